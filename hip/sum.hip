// `dot` and `reduce`, on n elements. The workgroups take tiles in turn, and each writes its sum to `out`.
//
// Where the speed comes from: a thread has four non-temporal loads of 16 bytes in flight, over all
// its inputs, and the loop over whole tiles is scalar and tests no lane. A wavefront adds up its
// lanes by shuffles, so a workgroup needs one barrier and no atomic.

constexpr unsigned THREADS = 512, LOADS = 4, NARROWEST_WAVEFRONT = 32;

// Every lane gets the sum.
template <typename T> DEVICE T over_wavefront(T sum) {
#pragma unroll
  for (int apart = warpSize / 2; apart > 0; apart /= 2) sum += __shfl_xor(sum, apart);
  return sum;
}

template <typename T> DEVICE void over_workgroup(T *out, T sum) {
  __shared__ T sums[THREADS / NARROWEST_WAVEFRONT];
  const unsigned lanes = warpSize;
  sum = over_wavefront(sum);
  if (threadIdx.x % lanes == 0) sums[threadIdx.x / lanes] = sum;
  __syncthreads();
  if (threadIdx.x >= lanes) return;
  sum = over_wavefront(threadIdx.x < THREADS / lanes ? sums[threadIdx.x] : T(0));
  if (threadIdx.x == 0) *out = sum;
}

template <unsigned INPUTS, typename T> DEVICE void add_up(T *out, const T *a, const T *b, u64 n) {
  constexpr unsigned RUNS = LOADS / INPUTS, STRIDE = THREADS * RUN<T>, TILE = RUNS * STRIDE;
  const unsigned own = threadIdx.x * RUN<T>;
  Run<T> sums[RUNS] = {};
  u64 first = u64(blockIdx.x) * TILE;
#pragma unroll 1
  for (; first + TILE <= n; first += u64(gridDim.x) * TILE) {
#pragma unroll
    for (unsigned r = 0; r < RUNS; r++) {
      const u64 at = first + r * STRIDE;
      sums[r] += INPUTS == 2 ? stream_in(a + at + own) * stream_in(b + at + own) : stream_in(a + at + own);
    }
  }
  T sum = 0;
  // This is empty but for the workgroup whose turn the last, short tile is.
#pragma unroll 1
  for (u64 i = first + threadIdx.x; i < n; i += THREADS) sum += INPUTS == 2 ? a[i] * b[i] : a[i];
#pragma unroll
  for (unsigned r = 1; r < RUNS; r++) sums[0] += sums[r];
#pragma unroll
  for (int k = 0; k < RUN<T>; k++) sum += sums[0][k];
  over_workgroup(out + blockIdx.x, sum);
}

#define KERNELS(TYPE, T)                                                                                               \
  extern "C" __global__ void __launch_bounds__(THREADS) dot_##TYPE(T *out, const T *a, const T *b, u64 n) {            \
    add_up<2>(out, a, b, n);                                                                                           \
  }                                                                                                                    \
  extern "C" __global__ void __launch_bounds__(THREADS) reduce_##TYPE(T *out, const T *a, u64 n) {                     \
    add_up<1>(out, a, a, n);                                                                                           \
  }

KERNELS(f32, float)
KERNELS(f64, double)
