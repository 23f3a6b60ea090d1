// C = A · B on Hopper's matrix units, with A and B in f16 and C in f32.
// `ptx/generate` makes gemm_warpgroup.ptx from this file, for sm_90a in PTX 8.0.
//
// product_warpgroup.cuh says how it gets its speed. The operands are swapped, and C is stored transposed. B comes in
// panels of 64, and so suits the side of a tile that is a multiple of 64.

#include "product_warpgroup.cuh"

struct Swapped {
  using Input = F16;
  using Element = float;
  static constexpr Rows A = Rows::ACROSS_K;
};

extern "C" __global__ void __launch_bounds__(THREADS, 1) gemm_f16(PARAMETERS) {
  Multiplier<Swapped>::run(a, b, {product, partial_sums, arrivals});
}
