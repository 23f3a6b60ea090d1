// The instructions that a thread runs on its own registers.
#pragma once

#include <cmath>

#include "instruction.h"

namespace warps::arithmetic {

// Copies a register, or joins two halves, or takes them apart.
template <unsigned BITS> void move(const Step& step) {
    const Word mask = ~0ull >> (64 - BITS / 2);
    const Word value = step.parts(1) == 2 ? (step(1, 0) & mask) | (step(1, 1) & mask) << BITS / 2 : step(1);
    if (step.parts(0) == 2) step(0, 0) = value & mask, step(0, 1) = value >> BITS / 2 & mask;
    else step(0) = value;
}

// A double holds the product of two f16 exactly. The instruction's first letter tells which it is.
template <unsigned HALVES> void on_halves(const Step& step) {
    Word result = 0;
    for (unsigned shift = 0; shift < 16 * HALVES; shift += 16) {
        const auto x = [&](unsigned operand) -> double { return half(step(operand) >> shift); };
        const char which = step.instruction.name[0];
        const double value = which == 'a'   ? x(1) + x(2)
                             : which == 's' ? x(1) - x(2)
                             : which == 'm' ? x(1) * x(2)
                             : which == 'f' ? x(1) * x(2) + x(3)
                                            : -x(1);
        result |= of_half(value) << shift;
    }
    step(0) = result;
}

inline float flushed(float value) {
    return std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0f, value) : value;
}
inline float rsqrt(float value) { return 1 / sqrtf(value); }

template <float (*FUNCTION)(float)> void special(const Step& step) {
    step(0) = of_single(flushed(FUNCTION(flushed(single(step(1))))));
}

inline Action find(const Instruction& instruction) {
    const std::pair<const char*, Action> actions[] = {
        {" mov.u32 mov.b32 mov.f32 ", move<32>},
        {" mov.u64 mov.b64 ", move<64>},
        {" add.u32 add.s32 ", [](const Step& step) { step(0) = uint32_t(step(1) + step(2)); }},
        {" add.u64 add.s64 ", [](const Step& step) { step(0) = step(1) + step(2); }},
        {" setp.ne.u32 setp.ne.s32 setp.ne.b32 ", [](const Step& step) { step(0) = uint32_t(step(1) ^ step(2)) != 0; }},
        {" cvt.f32.f16 ", [](const Step& step) { step(0) = of_single(half(step(1))); }},
        {" cvt.rn.f16.f32 ", [](const Step& step) { step(0) = of_half(single(step(1))); }},
        {" cvt.rn.f16x2.f32 ",
         [](const Step& step) { step(0) = of_half(single(step(1))) << 16 | of_half(single(step(2))); }},
        {" add.f16 sub.f16 mul.f16 fma.rn.f16 neg.f16 ", on_halves<1>},
        {" add.f16x2 sub.f16x2 mul.f16x2 fma.rn.f16x2 neg.f16x2 ", on_halves<2>},
        {" ex2.approx.ftz.f32 ", special<exp2f>},
        {" sin.approx.ftz.f32 ", special<sinf>},
        {" cos.approx.ftz.f32 ", special<cosf>},
        {" rsqrt.approx.ftz.f32 ", special<rsqrt>},
    };
    for (const auto& [names, action] : actions)
        if (strstr(names, (" " + instruction.name + " ").c_str())) return action;
    return nullptr;
}

}  // namespace warps::arithmetic
