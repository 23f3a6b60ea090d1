// The running softmax of attention_warpgroup.cu, over scores as `wgmma` leaves them.

#pragma once

#include "wgmma.cuh"

// The keys of a block.
constexpr int KEYS = 128;
// A weight may grow to 2 to this power before its row's maximum is raised. That is far inside the range of f16.
constexpr float HEADROOM = 8;

__device__ __forceinline__ float power_of_two(float x) {
  asm volatile("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// A lane has parts of two rows, and shares each with three neighbours.
template <int WIDTH> struct Softmax {
  // This takes a score to the exponent of 2 that its weight has.
  static constexpr float SCALE = WIDTH == 64 ? 0.18033688f : 0.12751743f;
  float peak[2], total[2];

  __device__ __forceinline__ void reset() { peak[0] = peak[1] = -1e30f, total[0] = total[1] = 0; }

  // Turns scores into weights. If it raises a maximum it gives true, and by what each row's earlier sums shrink.
  __device__ __forceinline__ bool weigh(float (&scores)[KEYS / 2], float (&shrink)[2]) {
    float most[4];
#pragma unroll
    for (int i = 0; i < KEYS / 2; i++) most[i % 4] = i < 4 ? scores[i] : fmaxf(most[i % 4], scores[i]);
    const float highest[2] = {SCALE * fmaxf(most[0], most[1]), SCALE * fmaxf(most[2], most[3])};
    const bool raises = __any_sync(~0u, highest[0] > peak[0] + HEADROOM || highest[1] > peak[1] + HEADROOM);
    if (raises) {
#pragma unroll
      for (int row = 0; row < 2; row++) {
        float raised = fmaxf(peak[row], highest[row]);
        raised = fmaxf(raised, __shfl_xor_sync(~0u, raised, 1));
        raised = fmaxf(raised, __shfl_xor_sync(~0u, raised, 2));
        shrink[row] = power_of_two(peak[row] - raised);
        peak[row] = raised, total[row] *= shrink[row];
      }
    }
#pragma unroll
    for (int i = 0; i < KEYS / 2; i++) {
      scores[i] = power_of_two(fmaf(scores[i], SCALE, -peak[i / 2 % 2]));
      total[i / 2 % 2] += scores[i];
    }
    pin<2>(total);
    return raises;
  }
};
