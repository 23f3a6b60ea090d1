// `mma` in f16 for the cards that mma.cu is too new for. mma.cuh says what is computed.
// `ptx/generate` makes mma_volta.ptx from this file, for sm_70 in PTX 6.3.
//
// A warp keeps a quarter of the block and all of its factors in registers.

#include "wmma.cuh"

constexpr int THREADS = 128, BLOCK = 64, DEPTH = 32;

extern "C" __global__ void __launch_bounds__(THREADS)
    mma_f16(float *c, const Half *a, const Half *b, unsigned panels, unsigned iterations) {
  const int top = threadIdx.x / 64 * 32, left = threadIdx.x / 32 % 2 * 32;
  Factor rows[2][2], columns[2][2];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int at = i % 2 * 16 * DEPTH + i / 2 * 16;
    LOAD("a.row", global, rows[i / 2][i % 2], a + (blockIdx.x % panels * BLOCK + top) * DEPTH + at, DEPTH);
    LOAD("b.col", global, columns[i / 2][i % 2], b + left * DEPTH + at, DEPTH);
  }
  Sums sums[4];
#pragma unroll 2
  for (; iterations > 0; iterations--)
#pragma unroll
    for (int i = 0; i < 8; i++) MULTIPLY_ADD("row.col", sums[i % 4], rows[i / 4][i / 2 % 2], columns[i / 4][i % 2]);
#pragma unroll
  for (int i = 0; i < 4; i++)
    store(c + ((long long)blockIdx.x * BLOCK + top + i / 2 * 16) * BLOCK + left + i % 2 * 16, BLOCK, sums[i]);
}
