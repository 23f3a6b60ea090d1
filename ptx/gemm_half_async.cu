// C = A · B on the matrix units of sm_80, for square, row-major matrices: A and B in f16, C in f32.
// product_async.cuh says how it gets its speed. The rows of A and B are `pitch` bytes apart, and n is below 2^15.
// `ptx/generate` makes gemm_half_async.ptx from this file, for sm_80 in PTX 7.4.

#include "product_async.cuh"

template <typename Shape>
__device__ __forceinline__ void gemm(float *c, const char *a, const char *b, float4 *partial_sums, unsigned *arrivals,
                                     int n, unsigned pitch) {
  extern __shared__ __align__(128) char shared[];
  Product<F16, Shape, BRows::ACROSS_K> product;
  const uint2 tile = product.tile((n + Shape::ROWS - 1) / Shape::ROWS);
  const int top = tile.x * Shape::ROWS, left = tile.y * Shape::COLUMNS, rows = n - top, columns = n - left;
  product.sum(shared_address(shared), {a + top * pitch, pitch, rows}, {b + 2 * left, pitch, columns}, 2 * n);
  if (!product.gather(partial_sums, arrivals)) return;

  c += top * n + left;
  if (n % 2 == 0)
    product.for_each_pair([&](int row, int column, float first, float second) {
      if (row < rows && column < columns) *reinterpret_cast<float2 *>(c + row * n + column) = {first, second};
    });
  else
    product.for_each_pair([&](int row, int column, float first, float second) {
      if (row < rows && column < columns) c[row * n + column] = first;
      if (row < rows && column + 1 < columns) c[row * n + column + 1] = second;
    });
}

#define KERNEL(ROWS, COLUMNS, DEPTH, STAGES)                                                                           \
  extern "C" __global__ void __launch_bounds__(THREADS) gemm_f16_##ROWS##x##COLUMNS(                                   \
      float4 *partial_sums, unsigned *arrivals, float *c, const char *a, const char *b, int n, unsigned pitch) {       \
    gemm<Block<ROWS, COLUMNS, DEPTH, STAGES>>(c, a, b, partial_sums, arrivals, n, pitch);                              \
  }
KERNEL(64, 64, 128, 4)
KERNEL(128, 128, 128, 3)
