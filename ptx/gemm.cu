// C = A · B for square, row-major matrices of f32 or f64, on the FMA units alone (no TF32).
// `ptx/generate` makes gemm.ptx from this file, for sm_50 in PTX 4.0.
//
// Where the speed comes from:
// - A block computes a 128 × 128 tile of C and each thread keeps 8 × 8 of it in registers, so a
//   value read from shared memory feeds at least 8 FMAs.
// - A thread's share is made of 4 × 4 squares, and a warp's lanes are laid out 4 × 8. Each
//   16-byte read of shared memory is then a broadcast with no bank conflict.
// - A is transposed on its way into shared memory, so that both operands are read as vectors.
// - Two stages: the next slice of A and B travels from global memory to registers while this one
//   is multiplied, and one barrier per slice is enough.
// - The operands of step k + 1 are read from shared memory before the FMAs of step k.

constexpr int THREADS = 256;
constexpr int TM = 8, TN = 8;
constexpr int BM = 16 * TM, BN = 16 * TN;

template <typename T> struct alignas(16) Four {
  T x, y, z, w;
};

// Four neighbours of a row, of which `valid` (any integer) lie inside the matrix; the rest are 0.
template <bool ALIGNED, typename T> __device__ __forceinline__ Four<T> load4(const T *p, int valid) {
  Four<T> v = {0, 0, 0, 0};
  if (ALIGNED) {
    if (valid > 0) v = *reinterpret_cast<const Four<T> *>(p);
  } else {
    if (valid > 0) v.x = p[0];
    if (valid > 1) v.y = p[1];
    if (valid > 2) v.z = p[2];
    if (valid > 3) v.w = p[3];
  }
  return v;
}

template <bool ALIGNED, typename T> __device__ __forceinline__ void store4(T *p, int valid, const T *v) {
  if (ALIGNED) {
    if (valid > 0) *reinterpret_cast<Four<T> *>(p) = {v[0], v[1], v[2], v[3]};
  } else {
#pragma unroll
    for (int i = 0; i < 4; i++)
      if (valid > i) p[i] = v[i];
  }
}

template <typename T> __device__ __forceinline__ void read4(T *to, const T *from) {
  const Four<T> v = *reinterpret_cast<const Four<T> *>(from);
  to[0] = v.x, to[1] = v.y, to[2] = v.z, to[3] = v.w;
}

// ALIGNED: n is a multiple of 4, so every row starts on a 16-byte boundary.
template <bool ALIGNED, typename T>
__device__ __forceinline__ void multiply(const T *__restrict__ a, const T *__restrict__ b, T *__restrict__ c, int n) {
  constexpr int BK = 64 / sizeof(T), A_LOADS = BM * BK / 4 / THREADS, B_LOADS = BN * BK / 4 / THREADS;
  // The 4 spare elements put the transposing stores of a warp in different banks.
  __shared__ __align__(16) T a_tile[2][BK][BM + 4];
  __shared__ __align__(16) T b_tile[2][BK][BN];

  const int t = threadIdx.x, warp = t / 32, lane = t % 32;
  const int top = blockIdx.y * BM, left = blockIdx.x * BN;
  const int row = warp / 2 * (4 * TM) + (lane / 16 * 2 + lane % 2) * 4;
  const int column = warp % 2 * (8 * TN) + lane % 16 / 2 * 4;

  const int a_row = t / (BK / 4), a_k = t % (BK / 4) * 4;
  const int b_k = t / (BN / 4), b_column = t % (BN / 4) * 4;
  constexpr int A_STEP = BM / A_LOADS, B_STEP = BK / B_LOADS;

  // A row past the edge repeats the last one; what is computed from it is never stored.
  const T *a_next[A_LOADS];
#pragma unroll
  for (int i = 0; i < A_LOADS; i++) a_next[i] = a + (long long)min(top + a_row + i * A_STEP, n - 1) * n + a_k;
  const T *b_next = b + (long long)b_k * n + left + b_column;
  const int b_valid = n - left - b_column;

  Four<T> a_slice[A_LOADS], b_slice[B_LOADS];
  auto fetch = [&](int remaining) {
#pragma unroll
    for (int i = 0; i < A_LOADS; i++) {
      a_slice[i] = load4<ALIGNED>(a_next[i], remaining - a_k);
      a_next[i] += BK;
    }
#pragma unroll
    for (int i = 0; i < B_LOADS; i++) {
      b_slice[i] = load4<ALIGNED>(b_next, b_k + i * B_STEP < remaining ? b_valid : 0);
      b_next += (long long)B_STEP * n;
    }
  };
  auto publish = [&](int stage) {
#pragma unroll
    for (int i = 0; i < A_LOADS; i++) {
      a_tile[stage][a_k + 0][a_row + i * A_STEP] = a_slice[i].x;
      a_tile[stage][a_k + 1][a_row + i * A_STEP] = a_slice[i].y;
      a_tile[stage][a_k + 2][a_row + i * A_STEP] = a_slice[i].z;
      a_tile[stage][a_k + 3][a_row + i * A_STEP] = a_slice[i].w;
    }
#pragma unroll
    for (int i = 0; i < B_LOADS; i++)
      *reinterpret_cast<Four<T> *>(&b_tile[stage][b_k + i * B_STEP][b_column]) = b_slice[i];
    __syncthreads();
  };

  T x[2][TM], y[2][TN], sum[TM][TN] = {};
  auto operands = [&](int stage, int k) {
#pragma unroll
    for (int i = 0; i < TM; i += 4) read4(&x[k % 2][i], &a_tile[stage][k][row + 4 * i]);
#pragma unroll
    for (int j = 0; j < TN; j += 4) read4(&y[k % 2][j], &b_tile[stage][k][column + 8 * j]);
  };

  fetch(n);
  publish(0);
  operands(0, 0);
  int stage = 0;
#pragma unroll 1
  for (int remaining = n; remaining > 0; remaining -= BK) {
    fetch(remaining - BK);
#pragma unroll
    for (int k = 0; k < BK; k++) {
      if (k == BK - 1) publish(stage ^= 1);
      operands(stage, (k + 1) % BK);
#pragma unroll
      for (int i = 0; i < TM; i++)
#pragma unroll
        for (int j = 0; j < TN; j++) sum[i][j] = fma(x[k % 2][i], y[k % 2][j], sum[i][j]);
    }
  }

#pragma unroll
  for (int i = 0; i < TM; i++) {
    const int r = top + row + i / 4 * 16 + i % 4;
#pragma unroll
    for (int j = 0; j < TN; j += 4) {
      const int first = left + column + 8 * j;
      store4<ALIGNED>(c + (long long)r * n + first, r < n ? n - first : 0, &sum[i][j]);
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    gemm_by_vectors(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
  multiply<true>(a, b, c, n);
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    gemm_by_elements(const float *__restrict__ a, const float *__restrict__ b, float *__restrict__ c, int n) {
  multiply<false>(a, b, c, n);
}

// An FMA in f64 takes so long that loads by elements cost little.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    gemm_f64(const double *__restrict__ a, const double *__restrict__ b, double *__restrict__ c, int n) {
  multiply<false>(a, b, c, n);
}
