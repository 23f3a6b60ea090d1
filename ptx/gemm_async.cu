// C = A · B for square, row-major f32 matrices, on the FMA units alone (no TF32).
// `ptx/generate` makes gemm_async.ptx from this file, for sm_80 in PTX 7.5.
//
// Where the speed comes from, beyond what stream_k.cuh does:
// - The copies transpose A as they go, so a thread reads both operands as vectors.
// - In the large tiles a thread has 16 × 8 sums, so about 90% of what is issued is FMAs.
// - The FMAs snake through the sums, so each shares an operand with the one before.

#include "stream_k.cuh"

// A thread has TM × TN sums, in squares of 4 × 4 that are spread evenly over the tile. A warp is 4 × 8 threads.
template <int LANES, int ROWS, int COLUMNS, int DEPTH, int TM, int TN, int RING, int COPYING> struct Tile {
  static constexpr int BM = ROWS, BN = COLUMNS, BK = DEPTH, STAGES = RING, COPYING_STEPS = COPYING;
  static constexpr int SHARED_BYTES = 75 << 10;
  static constexpr int WARPS_DOWN = BM / (4 * TM), WARPS_ACROSS = BN / (8 * TN);
  static constexpr int GROUPS = THREADS / 32 / (WARPS_DOWN * WARPS_ACROSS), STEPS = BK / GROUPS;
  // A pass has at most 64 sums of each thread, which fit in the shared memory of any card.
  static constexpr int PASSES = TM * TN > 64 ? 2 : 1;
  static constexpr int ROWS_APART = BM / (TM / 4), COLUMNS_APART = BN / (TN / 4);
  // The 4 spare floats put the transposing copies of a warp in different banks.
  static constexpr int A_PITCH = BM + 4;
  using A = Slice<float, BM, BK, 1, A_PITCH, 1, 8>;
  using B = Slice<float, BK, BN, BN, 1, LANES>;
  using Four = Pack<float, 4>;

  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const int group = warp / (WARPS_DOWN * WARPS_ACROSS);
  const int row = warp / WARPS_ACROSS % WARPS_DOWN * 16 + lane / 8 * 4;
  const int column = warp % WARPS_ACROSS * 32 + lane % 8 * 4;
  // One step's operands are read while the other's are multiplied.
  Four x[2][TM / 4], y[2][TN / 4];
  float sum[TM][TN] = {};

  __device__ __forceinline__ void read(const float *a, const float *b, int step) {
    const int k = group * STEPS + step;
#pragma unroll
    for (int i = 0; i < TM / 4; i++)
      x[step % 2][i] = *reinterpret_cast<const Four *>(a + k * A_PITCH + row + i * ROWS_APART);
#pragma unroll
    for (int j = 0; j < TN / 4; j++)
      y[step % 2][j] = *reinterpret_cast<const Four *>(b + k * BN + column + j * COLUMNS_APART);
  }

  __device__ __forceinline__ void multiply(int step) {
#pragma unroll
    for (int at = 0; at < TM * TN; at++) {
      const int i = at / TN, j = i % 2 ? TN - 1 - at % TN : at % TN;
      sum[i][j] = fmaf(x[step % 2][i / 4].at[i % 4], y[step % 2][j / 4].at[j % 4], sum[i][j]);
    }
  }

  __device__ __forceinline__ void write(float *sums, int pass) const {
#pragma unroll
    for (int i = 0; i < TM / PASSES; i++) {
      float *to = sums + (group * BM / PASSES + row + i / 4 * ROWS_APART + i % 4) * (BN + SUMS_PADDING) + column;
#pragma unroll
      for (int j = 0; j < TN; j += 4) {
        // Stored straight from their registers, the sums would have to lie in the same banks as B's values.
        Four moved;
#pragma unroll
        for (int e = 0; e < 4; e++) moved.at[e] = sum[pass * TM / PASSES + i][j + e] + 0.0f;
        *reinterpret_cast<Four *>(to + j / 4 * COLUMNS_APART) = moved;
      }
    }
  }
};

// A tile's sides, a thread's sides, the stages, and the copying steps. Copies that are spread further would take
// registers that 16 × 8 sums do not leave.
GEMM_ENTRIES(float, 128, 128, 16, 16, 8, 3, 2)
GEMM_ENTRIES(float, 64, 128, 32, 16, 8, 3, 3)
GEMM_ENTRIES(float, 64, 64, 32, 16, 8, 4, 3)
GEMM_ENTRIES(float, 32, 64, 64, 8, 8, 3, 7)
GEMM_ENTRIES(float, 32, 32, 64, 8, 4, 4, 7)
