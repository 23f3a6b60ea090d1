// What every kernel here needs. The catalog puts this file, and then the other headers that a
// kernel's head names, in front of its text. With hipcc, pass them as `-include`.

#ifndef __HIPCC_RTC__
#include <hip/hip_runtime.h>
#endif

#define DEVICE __device__ __forceinline__

// The compiler's own vectors become packed instructions, and are what the matrix built-ins take.
#ifndef HAS_VECTORS
template <typename T, int N> struct VectorOf {
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
};
template <typename T, int N> using Vector = typename VectorOf<T, N>::Type;
#endif

typedef unsigned long long u64;

// As many as the widest access moves, which is 16 bytes.
template <typename T> constexpr int RUN = 16 / sizeof(T);
template <typename T> using Run = Vector<T, RUN<T>>;

// AMD's memory takes a wide access at any address.
template <typename V> DEVICE V load(const void *from) {
  V value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

// Before a loop, this keeps the waits for its inputs out of it.
DEVICE void await_loads() { __builtin_amdgcn_s_waitcnt(0); }

// For data that is used once, and so should push nothing out of the caches. The compiler joins the
// elements into one access, and these need no more than an element's alignment.
template <typename T> DEVICE Run<T> stream_in(const T *from) {
  Run<T> run;
#pragma unroll
  for (int k = 0; k < RUN<T>; k++) run[k] = __builtin_nontemporal_load(from + k);
  return run;
}

template <typename T> DEVICE void stream_out(T *to, Run<T> run) {
#pragma unroll
  for (int k = 0; k < RUN<T>; k++) __builtin_nontemporal_store(T(run[k]), to + k);
}
