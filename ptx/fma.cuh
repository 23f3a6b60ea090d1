// Turns each of n pairs (x, y) `iterations` times: x += e·y, then y -= e·x.
//
// Where the speed comes from:
// - A thread keeps several chains going, which hides an FMA's latency, and the loop is unrolled until
//   its three other instructions are 0.2% of what is issued.
// - Blocks are small, so the last multiprocessor ends soon after the first.
// - Floats negate e within the instruction, so every FMA finds it in the operand cache.

constexpr int THREADS = 128;

// How a register holds a chain, which is `LANES` pairs. This is the case of one.
template <typename T, int N, int TURNS> struct Single {
  using Element = T;
  using Register = T;
  static constexpr int LANES = 1, CHAINS = N, UNROLL = TURNS;
  static __device__ T pack(const T *lanes) { return lanes[0]; }
  static __device__ T lane(T value, int) { return value; }
  static __device__ T multiply_add(T a, T b, T c) { return a * b + c; }
  // An integer multiply-add cannot negate an operand.
  static __device__ T negated(T e, T minus_e) { return T(-1) < T(0) ? -e : minus_e; }
};

template <typename K, typename R, int CHAINS>
__device__ __forceinline__ void turn(R (&x)[CHAINS], R (&y)[CHAINS], R e, R minus_e) {
#pragma unroll
  for (int k = 0; k < CHAINS; k++) x[k] = K::multiply_add(y[k], e, x[k]);
#pragma unroll
  for (int k = 0; k < CHAINS; k++) y[k] = K::multiply_add(x[k], K::negated(e, minus_e), y[k]);
}

template <typename K, typename T, typename R>
__device__ __forceinline__ void turns(T *x_out, T *y_out, const T *x_in, const T *y_in, R e, R minus_e,
                                      unsigned iterations, long long n) {
  constexpr int CHAINS = K::CHAINS, UNROLL = K::UNROLL;
  // Testing against `left` takes fewer instructions. But in f16, the assembler of CUDA 13.0 then schedules the loop
  // so that it loses a fifth.
  constexpr bool IS_SINGLE = K::LANES == 1;
  const long long first = (long long)blockIdx.x * THREADS * CHAINS * K::LANES + threadIdx.x;
  const int left = min(n - first, (long long)THREADS * CHAINS * K::LANES);
  R x[CHAINS], y[CHAINS];
#pragma unroll
  for (int k = 0; k < CHAINS; k++) {
    T xs[K::LANES], ys[K::LANES];
#pragma unroll
    for (int lane = 0; lane < K::LANES; lane++) {
      const int i = (k * K::LANES + lane) * THREADS;
      if (IS_SINGLE) xs[lane] = i < left ? x_in[first + i] : 0, ys[lane] = i < left ? y_in[first + i] : 0;
      else xs[lane] = x_in[min(first + i, n - 1)], ys[lane] = y_in[min(first + i, n - 1)];
    }
    x[k] = K::pack(xs), y[k] = K::pack(ys);
  }
#pragma unroll 1
  for (; iterations >= UNROLL; iterations -= UNROLL) {
#pragma unroll
    for (int i = 0; i < UNROLL; i++) turn<K>(x, y, e, minus_e);
  }
#pragma unroll 4
  for (; iterations > 0; iterations--) turn<K>(x, y, e, minus_e);
#pragma unroll
  for (int k = 0; k < CHAINS * K::LANES; k++) {
    const long long i = first + k * THREADS;
    if (IS_SINGLE ? k * THREADS < left : i < n)
      x_out[i] = K::lane(x[k / K::LANES], k % K::LANES), y_out[i] = K::lane(y[k / K::LANES], k % K::LANES);
  }
}

#define KERNEL(NAME, K)                                                                                                \
  extern "C" __global__ void __launch_bounds__(THREADS, 1)                                                             \
      NAME(K::Element *x_out, K::Element *y_out, const K::Element *x, const K::Element *y, K::Register e,              \
           K::Register minus_e, unsigned iterations, long long n) {                                                    \
    turns<K>(x_out, y_out, x, y, e, minus_e, iterations, n);                                                           \
  }
