// What the kernels for 4-bit weights share: their sizes, and how the weights are read.

#pragma once

#include "ampere.cuh"

// A tile is TILE_ROWS rows of w, one group deep.
constexpr int GROUP = 128, TILE_ROWS = 16, W_BYTES = GROUP / 2, X_BYTES = GROUP * 2, TILE_BYTES = TILE_ROWS * W_BYTES;

// Starts a copy of 16 bytes if they are wanted. The L2 also fetches the groups around them, which are needed next.
__device__ __forceinline__ void copy_if(bool is_wanted, SharedAddress to, const void *from) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p cp.async.cg.shared.global.L2::256B [%0], [%1], 16; }"
               :
               : "r"(to), "l"(from), "r"(unsigned(is_wanted)));
}

// Keeps a value in its register. The compiler would otherwise work it out again at each use.
__device__ __forceinline__ unsigned kept(unsigned value) {
  asm volatile("" : "+r"(value));
  return value;
}
