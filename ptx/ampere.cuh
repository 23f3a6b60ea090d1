// The instructions of sm_80 that feed and drive the matrix units: asynchronous copies, `ldmatrix` and `mma.sync`.

#pragma once

#include "half.cuh"

// An address in shared memory, in bytes.
using SharedAddress = unsigned;

__device__ __forceinline__ SharedAddress shared_address(const void *pointer) {
  return __cvta_generic_to_shared(pointer);
}

// Starts a copy of 16 bytes that bypasses the L1. If they are not inside the tensor, nothing is read and zeroes arrive.
__device__ __forceinline__ void copy_async(SharedAddress to, const void *from, bool is_inside = true) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" : : "r"(to), "l"(from), "r"(is_inside ? 16 : 0));
}

// Makes a group of the copies that this thread has started since its last group.
__device__ __forceinline__ void commit_copies() { asm volatile("cp.async.commit_group;" : : : "memory"); }

// Waits for all but the thread's newest PENDING groups. Other threads see their bytes only after a barrier.
template <int PENDING> __device__ __forceinline__ void await_copies() {
  asm volatile("cp.async.wait_group %0;" : : "n"(PENDING) : "memory");
}

// Loads four matrices of 8 × 8 halves. Lane l names row l % 8 of matrix l / 8, and gets from each matrix the
// columns 2 (l % 4) and the next, of row l / 4.
__device__ __forceinline__ void load_matrices(unsigned (&to)[4], SharedAddress row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(row)
               : "memory");
}

// The same, but the lane gets the rows 2 (l % 4) and the next, of column l / 4.
__device__ __forceinline__ void load_matrices_transposed(unsigned (&to)[4], SharedAddress row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(row)
               : "memory");
}

// sums += a · b, for a of 16 × 16 and b of 16 × 8. With g = lane / 4 and t = 2 (lane % 4), a lane holds the pairs
// that start at a[g][t], a[g + 8][t], a[g][t + 8] and a[g + 8][t + 8]; at b[t][g] and b[t + 8][g], which run down a
// column; and at sums[g][t] and sums[g + 8][t].
#define MULTIPLY_ADD(TYPE, NAME)                                                                                       \
  __device__ __forceinline__ void multiply_add(TYPE, float (&sums)[4], const unsigned (&a)[4], unsigned b0,            \
                                               unsigned b1) {                                                          \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." NAME "." NAME ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9},"    \
        " {%0, %1, %2, %3};"                                                                                           \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                                   \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));                                               \
  }
MULTIPLY_ADD(F16, "f16")
MULTIPLY_ADD(Bf16, "bf16")
#undef MULTIPLY_ADD

// 2 to the power of x, in one instruction.
__device__ __forceinline__ float power_of_two(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}
