// Rewrites preprocessed CUDA C as C++ that calls the emulator. Every line keeps its number.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace warps::source {

using std::string;

inline bool is_in_word(char letter) { return isalnum(letter) || letter == '_'; }

inline string trimmed(const string& text) {
    const size_t first = text.find_first_not_of(" \t\n");
    return first == string::npos ? "" : text.substr(first, text.find_last_not_of(" \t\n") + 1 - first);
}

// The end of the word, the quoted text or the single letter that starts here.
inline size_t token_end(const string& text, size_t at) {
    const char first = text[at++];
    if (first == '"' || first == '\'') {
        while (at < text.size() && text[at] != first) at += text[at] == '\\' ? 2 : 1;
        return at + 1;
    }
    while (is_in_word(first) && is_in_word(text[at])) at++;
    return at;
}

// The first of these letters that is outside all brackets and quotes, or the text's end.
inline size_t find_outside(const string& text, size_t at, const string& letters) {
    for (int depth = 0; at < text.size(); at = token_end(text, at)) {
        if (depth == 0 && letters.find(text[at]) != string::npos) return at;
        depth += text[at] == '(' || text[at] == '[' || text[at] == '{';
        depth -= text[at] == ')' || text[at] == ']' || text[at] == '}';
    }
    return text.size();
}

inline std::vector<string> split(const string& text, char separator) {
    std::vector<string> parts;
    for (size_t at = 0, end; at <= text.size(); at = end + 1) {
        end = find_outside(text, at, {separator});
        parts.push_back(trimmed(text.substr(at, end - at)));
    }
    return parts;
}

// `inside` is what an `asm` statement has between its brackets.
inline string call_of_assembly(const string& inside) {
    std::vector<string> sections = split(inside, ':');
    sections.resize(3);
    string constraints, operands;
    for (const int section : {1, 2}) {
        for (const string& operand : split(sections[section], ',')) {
            if (operand.empty()) continue;
            const size_t end = token_end(operand, 0);
            constraints += operand.substr(1, end - 2) + " ";
            operands += (section == 1 ? ", &" : ", warps::bits") + operand.substr(end);
        }
    }
    return "warps::execute(" + sections[0] + ", \"" + constraints + "\"" + operands + ")";
}

// The variable becomes the one member of a struct, which g++ measures, and a reference to that in shared memory.
inline string shared_variable(string declaration, bool is_dynamic) {
    string name;
    for (size_t at = 0, end; at < declaration.size() && declaration[at] != '['; at = end) {
        end = token_end(declaration, at);
        const string word = declaration.substr(at, end - at);
        if (word == "(") end = find_outside(declaration, end, ")") + 1;
        if (is_in_word(word[0]) && word != "alignas" && word != "__attribute__") name = word;
    }
    const string holder = name + "_holder";
    if (is_dynamic) declaration.replace(declaration.rfind("[]"), 2, "[1]");
    const string measures = "\"" + name + "\", sizeof(" + holder + "), alignof(" + holder + ")";
    const string address = is_dynamic ? "warps::dynamic_memory()" : "warps::declared_memory(" + measures + ")";
    const string reference = (is_dynamic ? "auto* const " : "auto& ") + name;
    const string member = "((" + holder + "*)" + address + ")->" + name;
    return "struct " + holder + " {" + declaration + ";}; " + reference + " = " + member;
}

inline string rewritten(const string& text) {
    string result;
    for (size_t at = 0, end; at < text.size(); at = end) {
        end = token_end(text, at);
        const string word = text.substr(at, end - at);
        const bool is_dynamic = word == "extern" && text.compare(end, 11, " __shared__") == 0;
        string replacement;
        if (word == "asm") {
            const size_t start = text.find('(', end) + 1;
            end = find_outside(text, start, ")") + 1;
            replacement = call_of_assembly(text.substr(start, end - 1 - start));
        } else if (word == "__shared__" || is_dynamic) {
            const size_t start = end + (is_dynamic ? 11 : 0);
            end = find_outside(text, start, ";");
            replacement = shared_variable(text.substr(start, end - start), is_dynamic);
        } else {
            result += word;
            continue;
        }
        std::replace(replacement.begin(), replacement.end(), '\n', ' ');
        result += replacement + string(std::count(text.begin() + at, text.begin() + end, '\n'), '\n');
    }
    return result;
}

}  // namespace warps::source
