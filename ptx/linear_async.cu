// y = x · wᵀ in f16, bf16 and fp8, on the matrix units of sm_80. product_async.cuh says how it gets its speed.
// `ptx/generate` makes linear_async.ptx from this file, for sm_80 in PTX 7.4.
//
// The rows of w need not be multiples of 16 bytes. Rows that are `classes` apart then start at the same place in their
// vectors, so a block takes rows of one class. It reads each from the start of its first vector, and has a copy of x
// whose rows begin with as many zeroes as that is too early. Those cancel the end of the row before, if it is finite.

#include "product_async.cuh"

template <typename Input, typename Output, typename Shape>
__device__ __forceinline__ void linear(Half *y, const char *x, const char *w, float4 *partial_sums, unsigned *arrivals,
                                       float scale, unsigned m, unsigned n, unsigned k_bytes, unsigned x_pitch,
                                       unsigned w_pitch, unsigned classes) {
  extern __shared__ __align__(128) char shared[];
  constexpr int ROWS = Shape::ROWS, COLUMNS = Shape::COLUMNS;
  Product<Input, Shape, BRows::ALONG_K> product;
  const uint2 tile = product.tile((m + ROWS - 1) / ROWS);
  const unsigned row_class = tile.y % classes, skew = row_class * w_pitch % 16;
  const unsigned top = tile.x * ROWS, left = (tile.y - row_class) * COLUMNS + row_class;
  if (left >= n) return;
  const int rows = min(m - top, ROWS), columns = min((n - left + classes - 1) / classes, COLUMNS);
  product.sum(shared_address(shared), {x + ((size_t)row_class * m + top) * x_pitch, x_pitch, rows},
              {w + (size_t)left * w_pitch - skew, classes * w_pitch, columns}, skew + k_bytes);
  if (!product.gather(partial_sums, arrivals)) return;

  // The results pass through shared memory, to leave in whole lines. The spare 16 bytes avoid bank conflicts.
  const auto results = reinterpret_cast<Half(*)[COLUMNS + 8]>(shared);
  product.for_each_pair([&](int row, int column, float first, float second) {
    *reinterpret_cast<unsigned *>(&results[row][column]) = Output::pack(scale * first, scale * second);
  });
  __syncthreads();
  y += (size_t)top * n + left;
  auto store = [&](auto unit) {
    using Unit = decltype(unit);
    constexpr unsigned LANES = sizeof(Unit) / sizeof(Half);
#pragma unroll 4
    for (unsigned at = threadIdx.x * LANES; at < rows * COLUMNS; at += THREADS * LANES) {
      const unsigned row = at / COLUMNS, column = at % COLUMNS;
      unit = *reinterpret_cast<Unit *>(&results[row][column]);
      if (column < columns) *reinterpret_cast<Unit *>(y + (size_t)row * n + column * classes) = unit;
    }
  };
  if (classes == 1 && n % 8 == 0) store(uint4{});
  else store(Half{});
}

// The last arguments are the parameters that only one type has.
#define KERNEL(TYPE, INPUT, OUTPUT, ROWS, COLUMNS, DEPTH, STAGES, SCALE, ...)                                          \
  extern "C" __global__ void __launch_bounds__(THREADS) linear_##TYPE##_##ROWS##x##COLUMNS(                            \
      float4 *partial_sums, unsigned *arrivals, Half *y, const char *x, const char *w, ##__VA_ARGS__, unsigned m,      \
      unsigned n, unsigned k_bytes, unsigned x_pitch, unsigned w_pitch, unsigned classes) {                            \
    linear<INPUT, OUTPUT, Block<ROWS, COLUMNS, DEPTH, STAGES>>(y, x, w, partial_sums, arrivals, SCALE, m, n, k_bytes,  \
                                                               x_pitch, w_pitch, classes);                             \
  }
#define KERNELS(ROWS, COLUMNS, DEPTH, STAGES)                                                                          \
  KERNEL(f16, F16, F16, ROWS, COLUMNS, DEPTH, STAGES, 1)                                                               \
  KERNEL(bf16, Bf16, Bf16, ROWS, COLUMNS, DEPTH, STAGES, 1)                                                            \
  KERNEL(fp8, E4m3, Bf16, ROWS, COLUMNS, DEPTH, STAGES, E4m3::SHORTFALL * E4m3::SHORTFALL * *x_scale * *w_scale,       \
         const float *x_scale, const float *w_scale)
KERNELS(16, 64, 256, 4)
KERNELS(64, 128, 128, 4)
KERNELS(128, 128, 128, 3)
