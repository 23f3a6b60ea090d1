// The instructions with which the lanes of a warp exchange registers.
#pragma once

#include "instruction.h"

namespace warps::shuffles {

// The operands are the result, the value, the other lane, the last lane of a segment, and the lanes that take part.
inline void exchange(const Step& step) {
    step.expect({1, 1, 1, 1, 1});
    if (step(3) != LANES - 1) fail("`%s` is known only for a whole warp", step.instruction.name.c_str());
    const unsigned lanes = step(4), from = (step.instruction.has(".bfly.") ? thread->lane ^ step(2) : step(2)) % LANES;
    const Meeting values = meet(step.frame, lanes, step(1));
    step(0) = lanes >> from & 1 ? values[from] : ~0u;
}

inline Action find(const Instruction& instruction) {
    return instruction.name == "shfl.sync.idx.b32" || instruction.name == "shfl.sync.bfly.b32" ? exchange : nullptr;
}

}  // namespace warps::shuffles
