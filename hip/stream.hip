// `copy`, `mul`, `add`, `triad` and `nstream`, on n elements. A workgroup has one tile of them.
//
// Where the speed comes from: every access is 16 bytes and non-temporal, and a wavefront's are side
// by side. A thread issues all its loads before it waits for the first. Only the last workgroup
// looks at n, and the tile's address is a scalar, so a lane works out one 32-bit offset.

constexpr unsigned THREADS = 512, RUNS = 2;

enum Operation { COPY, MUL, ADD, TRIAD, NSTREAM };

// `read` gives the element, or the run of them, that is due from an array.
template <Operation OP, typename T, typename Read>
DEVICE auto result(T *out, const T *a, const T *b, T scalar, Read read) {
  if constexpr (OP == COPY) return read(a);
  if constexpr (OP == MUL) return read(a) * scalar;
  if constexpr (OP == ADD) return read(a) + read(b);
  if constexpr (OP == TRIAD) return read(a) + read(b) * scalar;
  if constexpr (OP == NSTREAM) return read(out) + (read(a) + read(b) * scalar);
}

template <Operation OP, typename T> DEVICE void stream(T *out, const T *a, const T *b, T scalar, u64 n) {
  constexpr unsigned STRIDE = THREADS * RUN<T>, TILE = RUNS * STRIDE;
  const u64 first = u64(blockIdx.x) * TILE;
  if (first + TILE > n) {
#pragma unroll 1
    for (u64 i = first + threadIdx.x; i < n; i += THREADS)
      out[i] = result<OP>(out, a, b, scalar, [=](const T *array) { return array[i]; });
    return;
  }
  const unsigned own = threadIdx.x * RUN<T>;
  Run<T> runs[RUNS];
#pragma unroll
  for (unsigned r = 0; r < RUNS; r++) {
    const auto read = [=](const T *array) { return stream_in(array + first + r * STRIDE + own); };
    runs[r] = result<OP>(out, a, b, scalar, read);
  }
#pragma unroll
  for (unsigned r = 0; r < RUNS; r++) stream_out(out + first + r * STRIDE + own, runs[r]);
}

// One that has no use for `b` or `scalar` takes them all the same.
#define KERNEL(NAME, OP, T)                                                                                            \
  extern "C" __global__ void __launch_bounds__(THREADS) NAME(T *out, const T *a, const T *b, T scalar, u64 n) {        \
    stream<OP>(out, a, b, scalar, n);                                                                                  \
  }
#define KERNELS(NAME, OP) KERNEL(NAME##_f32, OP, float) KERNEL(NAME##_f64, OP, double)

KERNELS(copy, COPY)
KERNELS(mul, MUL)
KERNELS(add, ADD)
KERNELS(triad, TRIAD)
KERNELS(nstream, NSTREAM)
