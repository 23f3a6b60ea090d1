// C = A · B for square, row-major f32 matrices, on the FMA units alone (no TF32).
// `ptx/generate` makes gemm_async.ptx from this file, for sm_80 in PTX 7.0.
//
// Where the speed comes from, beyond what gemm.cu does:
// - `cp.async` fills a ring of slices without passing through registers, and transposes A as it goes.
// - The registers that this frees give a thread 8 × 16 sums, so over 90% of what is issued is FMAs.
// - The FMAs snake through the sums, so each shares an operand with the one before.
// - The short slice comes first, so the loop tests no edge.

#include "vector.cuh"

constexpr int TM = 8, TN = 16, BK = 8, STAGES = 3;
constexpr int THREADS = 256, BM = 128, BN = 256;
// The 4 spare floats put the transposing copies of a warp in different banks.
constexpr int A_PITCH = BM + 4, B_START = BK * A_PITCH, STAGE = B_START + BK * BN;

// What is not inside the matrix is not read, and arrives as zeroes.
template <int FLOATS> __device__ __forceinline__ void copy(unsigned to, const float *from, bool is_inside) {
  const int bytes = is_inside ? 4 * FLOATS : 0;
  if (FLOATS == 4) asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" : : "r"(to), "l"(from), "r"(bytes));
  if (FLOATS == 1) asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" : : "r"(to), "l"(from), "r"(bytes));
}

__device__ __forceinline__ void read4(float *to, const float *from) {
  const float4 v = *reinterpret_cast<const float4 *>(from);
  to[0] = v.x, to[1] = v.y, to[2] = v.z, to[3] = v.w;
}

// LANES divides n, and is 4 or 1. So many floats of B or C move at once.
template <int LANES>
__device__ __forceinline__ void multiply(const float *__restrict__ a, const float *__restrict__ b,
                                         float *__restrict__ c, int n) {
  __shared__ __align__(16) float ring[STAGES * STAGE];
  const int t = threadIdx.x, warp = t / 32, lane = t % 32;
  const int top = blockIdx.y * BM, left = blockIdx.x * BN;
  const int row = warp / 2 * (4 * TM) + lane / 8 * 4, column = warp % 2 * (8 * TN) + lane % 8 * 4;

  constexpr int A_STEP = THREADS / BK, A_COPIES = BM / A_STEP;
  constexpr int B_STEP = THREADS / (BN / LANES), B_COPIES = BK / B_STEP;
  const int a_row = t / BK, a_k = t % BK, b_k = t / (BN / LANES), b_column = t % (BN / LANES) * LANES;
  // The first slice starts before the matrix. Past the other edges, the last row or column is repeated.
  const int first_k = (n - 1) % BK + 1 - BK;
  const float *a_next[A_COPIES], *b_next[B_COPIES];
#pragma unroll
  for (int i = 0; i < A_COPIES; i++)
    a_next[i] = a + (long long)min(top + a_row + i * A_STEP, n - 1) * n + first_k + a_k;
#pragma unroll
  for (int i = 0; i < B_COPIES; i++)
    b_next[i] = b + (long long)(first_k + b_k + i * B_STEP) * n + min(left + b_column, n - LANES);

  auto fetch = [&](int stage, int missing) {
    const unsigned to = __cvta_generic_to_shared(ring + stage);
#pragma unroll
    for (int i = 0; i < A_COPIES; i++) {
      copy<1>(to + 4 * (a_k * A_PITCH + a_row + i * A_STEP), a_next[i], a_k >= missing);
      a_next[i] += BK;
    }
#pragma unroll
    for (int i = 0; i < B_COPIES; i++) {
      copy<LANES>(to + 4 * (B_START + (b_k + i * B_STEP) * BN + b_column), b_next[i], b_k + i * B_STEP >= missing);
      b_next[i] += (long long)BK * n;
    }
  };
  auto await_the_oldest = [] {
    asm volatile("cp.async.commit_group; cp.async.wait_group %0;" : : "n"(STAGES - 2) : "memory");
    __syncthreads();
  };

  float x[2][TM], y[2][TN], sum[TM][TN] = {};
  auto operands = [&](int stage, int k) {
#pragma unroll
    for (int i = 0; i < TM; i += 4) read4(&x[k % 2][i], ring + stage + k * A_PITCH + row + 4 * i);
#pragma unroll
    for (int j = 0; j < TN; j += 4) read4(&y[k % 2][j], ring + stage + B_START + k * BN + column + 8 * j);
  };

  fetch(0, -first_k);
  int unfetched = (n - 1) / BK;
#pragma unroll
  for (int stage = 1; stage < STAGES - 1; stage++) {
    asm volatile("cp.async.commit_group;");
    if (unfetched-- > 0) fetch(stage * STAGE, 0);
  }
  await_the_oldest();
  operands(0, 0);
  int stage = 0, vacant = (STAGES - 1) * STAGE;
#pragma unroll 1
  for (; unfetched > 1 - STAGES; unfetched--) {
    if (unfetched > 0) fetch(vacant, 0);
#pragma unroll
    for (int k = 0; k < BK; k++) {
      if (k == BK - 1) {
        vacant = stage, stage = stage == (STAGES - 1) * STAGE ? 0 : stage + STAGE;
        await_the_oldest();
      }
      operands(stage, (k + 1) % BK);
#pragma unroll
      for (int step = 0; step < TM * TN; step++) {
        const int j = step / TM, i = j % 2 ? TM - 1 - step % TM : step % TM;
        sum[i][j] = fmaf(x[k % 2][i], y[k % 2][j], sum[i][j]);
      }
    }
  }

#pragma unroll
  for (int i = 0; i < TM; i++) {
    const int r = top + row + i / 4 * 16 + i % 4;
#pragma unroll
    for (int j = 0; j < TN; j += LANES) {
      const int at = left + column + j / 4 * 32 + j % 4;
      // Stored straight from their registers, the sums would have to lie in the same banks as B's values.
      Vector<LANES> moved;
#pragma unroll
      for (int e = 0; e < LANES; e++) moved.at[e] = sum[i][j + e] + 0.0f;
      if (r < n && at < n) *reinterpret_cast<Vector<LANES> *>(c + (long long)r * n + at) = moved;
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    gemm_by_vectors(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
  multiply<4>(a, b, c, n);
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    gemm_by_elements(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
  multiply<1>(a, b, c, n);
}
