// One instruction of PTX, as the files that carry instructions out see it.
#pragma once

#include <cstring>

#include "threads.h"

namespace warps {

// The registers that an operand names: one, or several in braces. A literal has a register of its own.
struct Operand {
    std::vector<unsigned> registers;
    // What an address adds to its register.
    Word offset = 0;
};

struct Step;
using Action = void (*)(const Step&);

struct Instruction {
    std::string name;
    std::vector<Operand> operands;
    Action action;
    // The register of `@p` or `@!p`, or -1, and the value at which the instruction runs.
    int predicate = -1;
    bool runs_if = true;

    bool starts_with(const char* start) const { return name.rfind(start, 0) == 0; }
    bool has(const char* part) const { return name.find(part) != std::string::npos; }
};

// An instruction, as one thread runs it.
struct Step {
    const Instruction& instruction;
    Word* registers;
    // The frame of the call from the kernel.
    const void* frame;

    size_t operands() const { return instruction.operands.size(); }
    size_t parts(unsigned operand) const {
        return operand < operands() ? instruction.operands[operand].registers.size() : 0;
    }

    Word& operator()(unsigned operand, unsigned part = 0) const {
        if (part >= parts(operand)) fail("`%s` has too few operands", instruction.name.c_str());
        return registers[instruction.operands[operand].registers[part]];
    }

    Word address(unsigned operand) const { return (*this)(operand) + instruction.operands[operand].offset; }

    // Fails unless the operands have so many registers each.
    void expect(std::initializer_list<size_t> counts) const {
        unsigned at = 0;
        for (const size_t count : counts)
            if (parts(at++) != count || operands() != counts.size())
                fail("`%s` has the wrong number of operands", instruction.name.c_str());
    }
};

// The same instruction in each lane of a warp.
struct Warp {
    Meeting meeting;

    const Step& operator[](unsigned lane) const { return *reinterpret_cast<const Step*>(meeting[lane]); }
};

// For an instruction that is `.sync.aligned`: waits for all 32 lanes, and has the first do the work.
template <void (*WORK)(const Warp&)> void together(const Step& step) {
    const Meeting meeting = meet(step.frame, ~0u, Word(&step));
    if (meeting.is_led_here()) WORK({meeting}), last_meeting[warp_number()] = ++now;
}

inline float single(Word bits) { return __builtin_bit_cast(float, uint32_t(bits)); }
inline Word of_single(float value) { return __builtin_bit_cast(uint32_t, value); }
inline Word of_half(double value) { return __builtin_bit_cast(uint16_t, _Float16(value)); }

// The low 16 bits. The compiler's own conversion is a slow call.
inline float half(Word bits) {
    const uint32_t sign = (bits & 0x8000) << 16, rest = (bits & 0x7fff) << 13;
    return single(sign | (rest >= 0x7c00 << 13 ? rest | 0x7f800000 : of_single(single(rest) * 0x1p112f)));
}

}  // namespace warps
