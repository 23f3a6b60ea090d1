// `reduce` sums the n terms of a, and `dot` those of a · b, in one launch.
// `ptx/generate` makes sum.ptx from this file, for sm_50 in PTX 6.0.
//
// Where the speed comes from:
// - A block takes every so-manyth tile, and a thread has eight 16-byte loads in flight.
// - The last block adds up the sums of the others, always in the same order. A partial sum is its own
//   flag, so it needs no fence and no counter, and arrives after one trip through the L2.

#include "warp.cuh"

constexpr int THREADS = 512, WARPS = THREADS / 32, LOADS = 8;
// A thread of the last block takes this many partial sums, which limits the grid.
constexpr int PARTIALS = 8;

template <typename T> struct alignas(16) Terms {
  static constexpr int LANES = 16 / sizeof(T);
  T at[LANES];
};

template <typename To, typename From> __device__ __forceinline__ To bit_cast(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Every thread gets the sum. Each call needs an array of its own.
template <typename T> __device__ __forceinline__ T block_sum(T own, T (&warps)[WARPS]) {
  const int lane = threadIdx.x % 32;
  own = warp_sum(own);
  if (lane == 0) warps[threadIdx.x / 32] = own;
  __syncthreads();
  return warp_sum(lane < WARPS ? warps[lane] : 0);
}

// The sum of this thread's terms.
template <bool IS_DOT, typename T>
__device__ __forceinline__ T thread_sum(const Terms<T> *__restrict__ a, const Terms<T> *__restrict__ b, long long n) {
  constexpr int LANES = Terms<T>::LANES, VECTORS = IS_DOT ? LOADS / 2 : LOADS, TILE = VECTORS * THREADS;
  const int t = threadIdx.x;
  const long long whole = n / LANES;
  // The first threads take the terms that fill no vector.
  T sum = 0;
  if (blockIdx.x == 0 && t < n % LANES) sum = a[whole].at[t] * (IS_DOT ? b[whole].at[t] : 1);

  T sums[LANES] = {};
#pragma unroll 1
  for (long long first = blockIdx.x * TILE + t; first < whole; first += gridDim.x * TILE) {
    const int left = min(whole - first, (long long)TILE);
    Terms<T> x[VECTORS] = {}, y[VECTORS] = {};
#pragma unroll
    for (int k = 0; k < VECTORS; k++) {
      if (k * THREADS >= left) continue;
      x[k] = a[first + k * THREADS];
      if (IS_DOT) y[k] = b[first + k * THREADS];
    }
#pragma unroll
    for (int k = 0; k < VECTORS; k++)
#pragma unroll
      for (int i = 0; i < LANES; i++) sums[i] += x[k].at[i] * (IS_DOT ? y[k].at[i] : 1);
  }
#pragma unroll
  for (int i = 0; i < LANES; i++) sum += sums[i];
  return sum;
}

// Waits for this thread's share of the earlier blocks' sums, adds them up, and clears them for the next launch.
template <typename T, typename Bits> __device__ __forceinline__ T collect(volatile Bits *partials) {
  const int left = blockIdx.x - threadIdx.x;
  partials += threadIdx.x;
  Bits seen[PARTIALS], least;
  do {
    // Where there is no block, -0 adds nothing.
#pragma unroll
    for (int k = 0; k < PARTIALS; k++) seen[k] = k * THREADS < left ? partials[k * THREADS] : bit_cast<Bits>(T(-0.0));
    least = seen[0];
#pragma unroll
    for (int k = 1; k < PARTIALS; k++) least = min(least, seen[k]);
  } while (least == 0);
  T sum = 0;
#pragma unroll
  for (int k = 0; k < PARTIALS; k++) {
    sum += bit_cast<T>(seen[k]);
    if (k * THREADS < left) partials[k * THREADS] = 0;
  }
  return sum;
}

// `partials` has a word of T's size for each block. It starts as zeroes, and is left so.
template <bool IS_DOT, typename T, typename Bits>
__device__ __forceinline__ void sum(T *out, Bits *partials, const Terms<T> *a, const Terms<T> *b, long long n) {
  __shared__ T warps[2][WARPS];
  const T own = block_sum(thread_sum<IS_DOT>(a, b, n), warps[0]);
  if (blockIdx.x < gridDim.x - 1) {
    // A word of zero means that the sum has not arrived, so a sum of 0 is sent as -0.
    if (threadIdx.x == 0) atomicExch(partials + blockIdx.x, bit_cast<Bits>(own == 0 ? T(-0.0) : own));
    return;
  }
  const T others = block_sum(collect<T>(partials), warps[1]);
  if (threadIdx.x == 0) *out = others + own;
}

#define KERNELS(TYPE, T, Bits)                                                                                         \
  extern "C" __global__ void __launch_bounds__(THREADS, 2)                                                             \
      reduce_##TYPE(T *out, const Terms<T> *__restrict__ a, Bits *partials, long long n) {                             \
    sum<false>(out, partials, a, a, n);                                                                                \
  }                                                                                                                    \
  extern "C" __global__ void __launch_bounds__(THREADS, 2) dot_##TYPE(                                                 \
      T *out, const Terms<T> *__restrict__ a, const Terms<T> *__restrict__ b, Bits *partials, long long n) {           \
    sum<true>(out, partials, a, b, n);                                                                                 \
  }

KERNELS(f32, float, unsigned)
KERNELS(f64, double, unsigned long long)
