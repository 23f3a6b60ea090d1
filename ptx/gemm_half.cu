// C = A · B on any card's matrix units, for square, row-major matrices: A and B in f16, C in f32.
// n is below 2^15.
// `ptx/generate` makes gemm_half.ptx from this file, for sm_70 in PTX 6.3.
//
// Where the speed comes from:
// - A block computes 128 × 128 of C and a warp a quarter of that, so a matrix read from shared
//   memory feeds four products.
// - The next slice travels from global memory to registers, in whole lines, while this one is multiplied.

#include "wmma.cuh"

constexpr int THREADS = 128, TILE = 128, DEPTH = 64, SHARE = TILE * DEPTH / 8 / THREADS;
// The spare 16 bytes keep the rows of a matrix out of each other's banks.
constexpr int A_PITCH = DEPTH + 8, B_PITCH = TILE + 8;

// A thread's share of a slice that is COLUMNS wide. ALIGNED: n is a multiple of 8.
template <bool ALIGNED, int COLUMNS> struct Share {
  static constexpr int ACROSS = COLUMNS / 8, STEP = THREADS / ACROSS;
  uint4 eights[SHARE];

  // What lies past an edge is zero.
  __device__ __forceinline__ void fetch(const Half *matrix, int n, int top, int left) {
    const int row = top + threadIdx.x / ACROSS, column = left + threadIdx.x % ACROSS * 8;
#pragma unroll
    for (int i = 0; i < SHARE; i++) {
      const Half *from = matrix + (unsigned)((row + i * STEP) * n + column);
      const int inside = row + i * STEP < n ? n - column : 0;
      auto one = [&](int j) -> unsigned { return j < inside ? __ldg(from + j) : 0; };
      if (ALIGNED) eights[i] = inside > 0 ? __ldg(reinterpret_cast<const uint4 *>(from)) : uint4{};
      else eights[i] = {one(0) | one(1) << 16, one(2) | one(3) << 16, one(4) | one(5) << 16, one(6) | one(7) << 16};
    }
  }

  __device__ __forceinline__ void stage(Half (*slice)[COLUMNS + 8]) const {
#pragma unroll
    for (int i = 0; i < SHARE; i++)
      reinterpret_cast<uint4 *>(slice[threadIdx.x / ACROSS + i * STEP])[threadIdx.x % ACROSS] = eights[i];
  }
};

template <bool ALIGNED> __device__ __forceinline__ void multiply(const Half *a, const Half *b, float *c, int n) {
  __shared__ __align__(32) Half a_slice[TILE][A_PITCH], b_slice[DEPTH][B_PITCH];
  __shared__ __align__(32) float finished[THREADS / 32][16][16];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int top = blockIdx.y * TILE, left = blockIdx.x * TILE, own_top = warp / 2 * 64, own_left = warp % 2 * 64;

  Share<ALIGNED, DEPTH> a_next;
  Share<ALIGNED, TILE> b_next;
  a_next.fetch(a, n, top, 0), b_next.fetch(b, n, 0, left);
  Sums sums[4][4];
#pragma unroll 1
  for (int done = 0; done < n; done += DEPTH) {
    a_next.stage(a_slice), b_next.stage(b_slice);
    a_next.fetch(a, n, top, done + DEPTH), b_next.fetch(b, n, done + DEPTH, left);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < DEPTH; k += 16) {
      Factor rows, columns[4];
#pragma unroll
      for (int j = 0; j < 4; j++) LOAD("b.row", shared, columns[j], &b_slice[k][own_left + 16 * j], B_PITCH);
#pragma unroll
      for (int i = 0; i < 4; i++) {
        LOAD("a.row", shared, rows, &a_slice[own_top + 16 * i][k], A_PITCH);
#pragma unroll
        for (int j = 0; j < 4; j++) MULTIPLY_ADD("row.row", sums[i][j], rows, columns[j]);
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int i = 0; i < 16; i++) {
    const int row = top + own_top + i / 4 * 16, column = left + own_left + i % 4 * 16;
    float *to = c + (long long)row * n + column;
    if (ALIGNED && row + 16 <= n && column + 16 <= n) {
      store(to, n, sums[i / 4][i % 4]);
      continue;
    }
    // A matrix can only be stored whole.
    store(finished[warp][0], 16, sums[i / 4][i % 4]);
    __syncwarp();
#pragma unroll 1
    for (int r = lane / 16; r < min(16, n - row); r += 2)
      if (column + lane % 16 < n) to[r * n + lane % 16] = finished[warp][r][lane % 16];
    __syncwarp();
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    gemm_by_vectors(const Half *a, const Half *b, float *c, int n) {
  multiply<true>(a, b, c, n);
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    gemm_by_elements(const Half *a, const Half *b, float *c, int n) {
  multiply<false>(a, b, c, n);
}
