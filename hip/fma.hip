// Turns each of n pairs (x, y) `iterations` times: x += e·y, then y -= e·x.
//
// Where the speed comes from: a chain is a vector of two. That is one `v_pk_fma_f16`, one
// `v_pk_fma_f32` on CDNA2 and CDNA3, and two halves of `v_dual_fmac_f32` on RDNA3. A thread keeps
// eight chains going, which hides an FMA's latency. The loop is unrolled, and counts on the scalar unit.

constexpr unsigned THREADS = 256, CHAINS = 8, UNROLL = 16;

template <typename T> struct Chains {
  using Two = Vector<T, 2>;
  Two x[CHAINS], y[CHAINS];

  template <unsigned TIMES> DEVICE void turn(Two e, Two minus_e) {
#pragma unroll
    for (unsigned time = 0; time < TIMES; time++) {
#pragma unroll
      for (unsigned k = 0; k < CHAINS; k++) x[k] = y[k] * e + x[k];
#pragma unroll
      for (unsigned k = 0; k < CHAINS; k++) y[k] = x[k] * minus_e + y[k];
    }
  }
};

template <typename T>
DEVICE void circle(T *x_out, T *y_out, const T *x, const T *y, Vector<T, 2> e, Vector<T, 2> minus_e,
                   unsigned iterations, u64 n) {
  const u64 own = u64(blockIdx.x) * (2 * CHAINS * THREADS) + threadIdx.x;
  Chains<T> chains;
#pragma unroll
  for (unsigned pair = 0; pair < 2 * CHAINS; pair++) {
    const u64 i = own + pair * THREADS < n ? own + pair * THREADS : 0;
    chains.x[pair / 2][pair % 2] = x[i];
    chains.y[pair / 2][pair % 2] = y[i];
  }
  await_loads();
#pragma unroll 1
  for (unsigned left = iterations / UNROLL; left > 0; left--) chains.template turn<UNROLL>(e, minus_e);
#pragma unroll 1
  for (unsigned left = iterations % UNROLL; left > 0; left--) chains.template turn<1>(e, minus_e);
#pragma unroll
  for (unsigned pair = 0; pair < 2 * CHAINS; pair++) {
    const u64 i = own + pair * THREADS;
    if (i < n) x_out[i] = chains.x[pair / 2][pair % 2], y_out[i] = chains.y[pair / 2][pair % 2];
  }
}

// Each factor comes in both halves of its vector.
#define KERNEL(NAME, T)                                                                                                \
  extern "C" __global__ void __launch_bounds__(THREADS)                                                                \
      NAME(T *x_out, T *y_out, const T *x, const T *y, Vector<T, 2> e, Vector<T, 2> minus_e, unsigned iterations,      \
           u64 n) {                                                                                                    \
    circle(x_out, y_out, x, y, e, minus_e, iterations, n);                                                             \
  }

KERNEL(fma_f16, _Float16)
KERNEL(fma_f32, float)
KERNEL(fma_f64, double)
// Unsigned, so that it may wrap.
KERNEL(fma_i32, unsigned)
