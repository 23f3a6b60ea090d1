// C = A · B for square, row-major f64 matrices, on the matrix units, which have twice the rate of the FMA units.
// `ptx/generate` makes gemm_double.ptx from this file, for sm_90 in PTX 7.8.
//
// Where the speed comes from, beyond what stream_k.cuh does:
// - `mma` has the shapes of sm_90, with 16 rows.
// - A warp reads the next fragments while it multiplies these, and the pitches keep its reads in different banks.

#include "stream_k.cuh"

// A warp has WM × WN sums, in fragments of 16 × 8. A step is 4 deep.
template <int LANES, int ROWS, int COLUMNS, int DEPTH, int WM, int WN, int RING> struct Tile {
  static constexpr int BM = ROWS, BN = COLUMNS, BK = DEPTH, STAGES = RING, PASSES = 1;
  // Any more would come out of the L1, through which copies of single elements pass.
  static constexpr int SHARED_BYTES = 153 << 10;
  static constexpr int WARPS_DOWN = BM / WM, WARPS_ACROSS = BN / WN;
  static constexpr int GROUPS = THREADS / 32 / (WARPS_DOWN * WARPS_ACROSS);
  static constexpr int STEPS = BK / GROUPS / 4, COPYING_STEPS = STEPS - 1;
  static constexpr int A_PITCH = BK + 4, B_PITCH = BN + 4;
  using A = Slice<double, BM, BK, A_PITCH, 1, LANES>;
  using B = Slice<double, BK, BN, B_PITCH, 1, LANES>;

  // A fragment's layout takes the lanes as 8 quads of 4 members.
  const int warp = threadIdx.x / 32, quad = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
  const int group = GROUPS == 1 ? 0 : warp / (WARPS_DOWN * WARPS_ACROSS);
  const int top = warp / WARPS_ACROSS % WARPS_DOWN * WM, left = warp % WARPS_ACROSS * WN;
  double x[2][WM / 8], y[2][WN / 8];
  Pack<double, 2> sum[WM / 8][WN / 8] = {};

  __device__ __forceinline__ void read(const double *a, const double *b, int step) {
    const int k = (group * STEPS + step) * 4 + member;
#pragma unroll
    for (int i = 0; i < WM / 8; i++) x[step % 2][i] = a[(top + 8 * i + quad) * A_PITCH + k];
#pragma unroll
    for (int j = 0; j < WN / 8; j++) y[step % 2][j] = b[k * B_PITCH + left + 8 * j + quad];
  }

  __device__ __forceinline__ void multiply(int step) {
#pragma unroll
    for (int i = 0; i < WM / 8; i += 2)
#pragma unroll
      for (int j = 0; j < WN / 8; j++)
        asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6},"
                     " {%0, %1, %2, %3};"
                     : "+d"(sum[i][j].at[0]), "+d"(sum[i][j].at[1]), "+d"(sum[i + 1][j].at[0]),
                       "+d"(sum[i + 1][j].at[1])
                     : "d"(x[step % 2][i]), "d"(x[step % 2][i + 1]), "d"(y[step % 2][j]));
  }

  __device__ __forceinline__ void write(double *sums, int) const {
#pragma unroll
    for (int i = 0; i < WM / 8; i++) {
      double *to = sums + (group * BM + top + 8 * i + quad) * (BN + SUMS_PADDING) + left + 2 * member;
#pragma unroll
      for (int j = 0; j < WN / 8; j++) *reinterpret_cast<Pack<double, 2> *>(to + 8 * j) = sum[i][j];
    }
  }
};

// A tile's sides, a warp's sides, and the stages.
GEMM_ENTRIES(double, 128, 128, 16, 32, 64, 4)
GEMM_ENTRIES(double, 128, 64, 16, 32, 32, 4)
GEMM_ENTRIES(double, 64, 64, 32, 32, 32, 4)
GEMM_ENTRIES(double, 32, 64, 64, 32, 32, 3)
GEMM_ENTRIES(double, 32, 32, 64, 32, 16, 4)
