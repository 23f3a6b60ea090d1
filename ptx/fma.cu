// Turns each of n pairs (x, y) `iterations` times: x += e·y, then y -= e·x.
// `ptx/generate` makes fma.ptx from this file.
//
// Where the speed comes from: a thread keeps eight pairs going, which hides an FMA's latency, and
// the loop is unrolled until its three other instructions are 0.6% of what is issued.

constexpr int THREADS = 256, PAIRS = 8, UNROLL = 32;

template <typename T> __device__ __forceinline__ void turn(T (&x)[PAIRS], T (&y)[PAIRS], T e) {
#pragma unroll
  for (int k = 0; k < PAIRS; k++) x[k] = fma(y[k], e, x[k]);
#pragma unroll
  for (int k = 0; k < PAIRS; k++) y[k] = fma(x[k], -e, y[k]);
}

template <typename T>
__device__ __forceinline__ void turns(T *x_out, T *y_out, const T *x_in, const T *y_in, T e, unsigned iterations,
                                      long long n) {
  const long long first = (long long)blockIdx.x * THREADS * PAIRS + threadIdx.x;
  T x[PAIRS], y[PAIRS];
#pragma unroll
  for (int k = 0; k < PAIRS; k++) {
    const long long i = min(first + k * THREADS, n - 1);
    x[k] = x_in[i], y[k] = y_in[i];
  }
#pragma unroll 1
  for (; iterations >= UNROLL; iterations -= UNROLL) {
#pragma unroll
    for (int i = 0; i < UNROLL; i++) turn(x, y, e);
  }
#pragma unroll 1
  for (; iterations > 0; iterations--) turn(x, y, e);
#pragma unroll
  for (int k = 0; k < PAIRS; k++) {
    const long long i = first + k * THREADS;
    if (i < n) x_out[i] = x[k], y_out[i] = y[k];
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    fma_f32(float *x_out, float *y_out, const float *x, const float *y, float e, unsigned iterations, long long n) {
  turns(x_out, y_out, x, y, e, iterations, n);
}

extern "C" __global__ void __launch_bounds__(THREADS)
    fma_f64(double *x_out, double *y_out, const double *x, const double *y, double e, unsigned iterations, long long n) {
  turns(x_out, y_out, x, y, e, iterations, n);
}
