// y = a · x, for a square, row-major f32 matrix of side n.
// `ptx/generate` makes gemv.ptx from this file, for sm_50 in PTX 6.0.
//
// Where the speed comes from: a thread has eight 16-byte loads of a in flight, or sixteen of single
// elements, with no branch between them, and a block takes only two rows. So the card reads one
// stretch of memory at a time, and the last blocks end together.

#include "vector.cuh"
#include "warp.cuh"

constexpr int THREADS = 256, ROWS = 2, WARPS = THREADS / 32;

template <int LANES>
__device__ __forceinline__ void gemv(float *__restrict__ y, const Vector<LANES> *__restrict__ a,
                                     const Vector<LANES> *__restrict__ x, unsigned n) {
  constexpr int UNROLL = LANES == 1 ? 8 : 4;
  __shared__ float sums[ROWS][WARPS];
  const unsigned t = threadIdx.x, warp = t / 32, lane = t % 32, top = blockIdx.x * ROWS, pitch = n / LANES;
  float own[ROWS] = {};
#pragma unroll 1
  for (unsigned first = t; first < pitch; first += UNROLL * THREADS) {
    // Past an edge the last row or column is repeated. That column meets zeroes, and that row is not stored.
    Vector<LANES> factors[UNROLL] = {}, held[UNROLL][ROWS];
#pragma unroll
    for (int k = 0; k < UNROLL; k++) {
      const unsigned column = first + k * THREADS;
#pragma unroll
      for (int row = 0; row < ROWS; row++)
        held[k][row] = a[(size_t)min(top + row, n - 1) * pitch + min(column, pitch - 1)];
      if (column < pitch) factors[k] = x[column];
    }
#pragma unroll
    for (int row = 0; row < ROWS; row++)
#pragma unroll
      for (int i = 0; i < UNROLL * LANES; i++)
        own[row] = fmaf(held[i / LANES][row].at[i % LANES], factors[i / LANES].at[i % LANES], own[row]);
  }

#pragma unroll
  for (int row = 0; row < ROWS; row++) {
    const float sum = warp_sum(own[row]);
    if (lane == 0) sums[row][warp] = sum;
  }
  __syncthreads();
  if (warp >= ROWS || top + warp >= n) return;
  const float sum = warp_sum(lane < WARPS ? sums[warp][lane] : 0);
  if (lane == 0) y[top + warp] = sum;
}

// Asking for only four blocks on a multiprocessor leaves a thread the registers for all its loads.
#define BOUNDS THREADS, 4
KERNELS(gemv, BOUNDS,
        (float *__restrict__ y, const Vector<LANES> *__restrict__ a, const Vector<LANES> *__restrict__ x, unsigned n),
        (y, a, x, n))
