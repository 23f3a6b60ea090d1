// out = the transpose of a, for square, row-major f32 matrices of side n.
// `ptx/generate` makes transpose.ptx from this file, for sm_50 in PTX 4.0.
//
// Where the speed comes from:
// - A thread turns a square of 4 × 4 in its registers, so every access is 16 bytes wide.
// - Consecutive blocks go down a's columns, and a tile is taller than it is wide. The writes are
//   then the long stretches, which the memory minds more than it does the reads.

#include "vector.cuh"

// A tile, in squares.
constexpr int DOWN = 32, ACROSS = 16, THREADS = DOWN * ACROSS;

template <int LANES>
__device__ __forceinline__ void transpose(Vector<LANES> *__restrict__ out, const Vector<LANES> *__restrict__ a,
                                          unsigned n) {
  // The exclusive or on the last index puts both a row and a column into different banks.
  __shared__ Vector<LANES> turned[LANES][ACROSS][DOWN];
  const unsigned pitch = n / LANES, top = blockIdx.x * DOWN, left = blockIdx.y * ACROSS;

  unsigned x = threadIdx.x % ACROSS, y = threadIdx.x / ACROSS;
  if (left + x < pitch && top + y < pitch) {
    Vector<LANES> rows[LANES];
#pragma unroll
    for (int i = 0; i < LANES; i++) rows[i] = a[(size_t)(top + y) * n + i * pitch + left + x];
#pragma unroll
    for (int j = 0; j < LANES; j++) {
      Vector<LANES> column;
#pragma unroll
      for (int i = 0; i < LANES; i++) column.at[i] = rows[i].at[j];
      turned[j][x][y ^ x * (LANES == 1 ? 2 : 1)] = column;
    }
  }
  __syncthreads();

  x = threadIdx.x / DOWN, y = threadIdx.x % DOWN;
  if (left + x >= pitch || top + y >= pitch) return;
#pragma unroll
  for (int j = 0; j < LANES; j++)
    out[(size_t)(left + x) * n + j * pitch + top + y] = turned[j][x][y ^ x * (LANES == 1 ? 2 : 1)];
}

KERNELS(transpose, THREADS, (Vector<LANES> *__restrict__ out, const Vector<LANES> *__restrict__ a, unsigned n),
        (out, a, n))
