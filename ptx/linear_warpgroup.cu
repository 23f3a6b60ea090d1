// y = x · wᵀ on Hopper's matrix units. product_warpgroup.cuh says how it gets its speed.
// `ptx/generate` makes linear_warpgroup.ptx from this file, for sm_90a in PTX 8.0.

#include "product_warpgroup.cuh"

template <typename T> struct Plain : T {
  using Input = T;
  using Element = Half;
  static constexpr Rows A = Rows::ALONG_K;
};

struct Scaled {
  using Input = Fp8;
  using Element = Half;
  static constexpr Rows A = Rows::ALONG_K;
  const float scale;

  __device__ __forceinline__ Scaled(const float *x_scale, const float *w_scale) : scale(*x_scale * *w_scale) {}
  __device__ __forceinline__ unsigned pack(float low, float high) const {
    return Bf16::pack(scale * low, scale * high);
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, 1) linear_f16(PARAMETERS) {
  Multiplier<Plain<F16>>::run(a, b, {product, partial_sums, arrivals});
}

extern "C" __global__ void __launch_bounds__(THREADS, 1) linear_bf16(PARAMETERS) {
  Multiplier<Plain<Bf16>>::run(a, b, {product, partial_sums, arrivals});
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    linear_fp8(PARAMETERS, const float *x_scale, const float *w_scale) {
  Multiplier<Scaled>::run(a, b, {product, partial_sums, arrivals}, x_scale, w_scale);
}
