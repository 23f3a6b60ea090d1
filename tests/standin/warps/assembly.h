// Parses a statement of inline PTX the first time that it runs, and runs it.
#pragma once

#include <cstdarg>
#include <map>

#include "arithmetic.h"
#include "copies.h"
#include "shuffles.h"
#include "source.h"
#include "wgmma.h"

namespace warps::assembly {

using std::string;

constexpr unsigned MOST_REGISTERS = 320;

struct Constraint {
    bool is_input, is_output;
    char letter;

    unsigned bytes() const { return letter == 'h' ? 2 : strchr("ldC", letter) ? 8 : 4; }
};

// The registers are the statement's operands, then `%laneid`, and then its own registers and its literals.
struct Statement {
    std::vector<Constraint> constraints;
    std::vector<Word> own_registers;
    std::vector<Instruction> instructions;
};

// By the place of the call.
inline std::map<const void*, Statement> statements;

class Parser {
    Statement& statement;
    std::vector<string> names;

    unsigned declare(const string& name, Word value) {
        names.push_back(name), statement.own_registers.push_back(value);
        if (names.size() > MOST_REGISTERS) fail("inline PTX has too many registers");
        return names.size() - 1;
    }

    unsigned find(const string& name) {
        const auto found = std::find(names.begin(), names.end(), name);
        if (found != names.end()) return found - names.begin();
        char* end;
        const Word value = strtoull(name.c_str(), &end, 0);
        if (name.empty() || *end) fail("the operand `%s` of inline PTX is not known", name.c_str());
        return declare(name, value);
    }

    Operand operand(string text) {
        Operand it;
        if (text[0] == '{' || text[0] == '[') text = text.substr(1, text.size() - 2);
        if (const size_t plus = text.find('+'); plus != string::npos)
            it.offset = strtoll(&text[plus + 1], nullptr, 0), text.resize(plus);
        for (const string& name : source::split(text, ',')) it.registers.push_back(find(name));
        return it;
    }

    static string take_word(string& text) {
        const size_t end = std::min(text.find_first_of(" \t\n"), text.size());
        const string word = text.substr(0, end);
        return text = source::trimmed(text.substr(end)), word;
    }

    void line(string text) {
        Instruction it;
        it.name = take_word(text);
        if (it.name == ".reg") {
            take_word(text);
            for (const string& name : source::split(text, ',')) declare(name, 0);
            return;
        }
        if (it.name[0] == '@') {
            it.runs_if = it.name[1] != '!', it.predicate = find(it.name.substr(it.runs_if ? 1 : 2));
            it.name = take_word(text);
        }
        it.action = nullptr;
        for (const auto family : {arithmetic::find, copies::find, matrices::find, shuffles::find, wgmma::find})
            it.action = it.action ? it.action : family(it);
        if (!it.action) fail("the instruction `%s` is not known on %s", it.name.c_str(), kernel->arch.c_str());
        for (const string& each : source::split(text, ','))
            if (!text.empty()) it.operands.push_back(operand(each));
        statement.instructions.push_back(it);
    }

public:
    Parser(Statement& statement, const char* constraints) : statement(statement) {
        for (const char* at = constraints; *at; at = strchr(at, ' ') + 1) {
            names.push_back("%" + std::to_string(statement.constraints.size()));
            statement.constraints.push_back({*at != '=', *at == '=' || *at == '+', strchr(at, ' ')[-1]});
        }
        declare("%%laneid", 0);
    }

    // The constraint `C` is for text that goes into the statement.
    void parse(string text, va_list operands) {
        for (size_t at = 0; at < statement.constraints.size(); at++) {
            const Word value = va_arg(operands, Word);
            if (statement.constraints[at].letter == 'C')
                text.replace(text.rfind(names[at]), names[at].size(), (char*)value);
        }
        for (size_t at = 0, end; (at = text.find_first_not_of("{} \t\n", at)) != string::npos; at = end + 1) {
            if ((end = text.find(';', at)) == string::npos) fail("`%s` does not end in a semicolon", text.c_str());
            line(text.substr(at, end - at));
        }
    }
};

}  // namespace warps::assembly

void warps::execute(const char* text, const char* constraints, ...) {
    va_list operands;
    const auto [entry, is_new] = assembly::statements.try_emplace(__builtin_return_address(0));
    if (is_new) {
        va_start(operands, constraints);
        assembly::Parser(entry->second, constraints).parse(text, operands);
        va_end(operands);
    }
    const assembly::Statement& statement = entry->second;
    const size_t count = statement.constraints.size();
    Word registers[assembly::MOST_REGISTERS];
    void* outputs[assembly::MOST_REGISTERS];

    va_start(operands, constraints);
    for (size_t at = 0; at < count; at++) {
        const assembly::Constraint it = statement.constraints[at];
        Word value = va_arg(operands, Word);
        if (it.is_output) outputs[at] = (void*)value;
        if (it.is_output && it.is_input) memcpy(&value, outputs[at], it.bytes());
        value = (it.is_input ? value : ~0ull) & ~0ull >> (64 - 8 * it.bytes());
        registers[at] = it.letter == 'f' ? wgmma::settled(value) : value;
    }
    va_end(operands);
    std::copy(statement.own_registers.begin(), statement.own_registers.end(), registers + count);
    registers[count] = thread->lane;

    for (const Instruction& it : statement.instructions)
        if (it.predicate < 0 || bool(registers[it.predicate]) == it.runs_if)
            it.action({it, registers, __builtin_frame_address(0)});

    for (size_t at = 0; at < count && statement.constraints[at].is_output; at++) {
        const assembly::Constraint it = statement.constraints[at];
        const Word value = it.letter == 'f' ? wgmma::settled(registers[at]) : registers[at];
        memcpy(outputs[at], &value, it.bytes());
        if (it.letter == 'f' && wgmma::product_of(value))
            wgmma::holders[thread_number()].push_back((uint32_t*)outputs[at]);
    }
}
