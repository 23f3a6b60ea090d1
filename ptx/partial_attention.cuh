// One head's attention over some of the keys, and the merging of several such into one.
//
// Scores are in powers of two. A key's weight is 2^(score - peak), where the peak is the highest score among these
// keys. In memory a record is the weighted sums of the values, and then the peak and the total of the weights.

#pragma once

#include "ampere.cuh"

// Stands for the score of a key that is not there. The difference of two infinities would be no number.
constexpr float NOTHING = -1e30f;

// A record is whole sectors of 32 bytes. The L2 would have to fetch the rest of one that was written in part.
__host__ __device__ constexpr int record_floats(int width) { return width + 8; }

// A thread's four columns of a record.
struct Partial {
  float4 sums = {};
  float peak = NOTHING, total = 0;

  static __device__ __forceinline__ Partial load(const float *record, int column, int width) {
    const float2 weights = *reinterpret_cast<const float2 *>(record + width);
    Partial partial;
    partial.sums = *reinterpret_cast<const float4 *>(record + column);
    partial.peak = weights.x, partial.total = weights.y;
    return partial;
  }

  // Merges `count` records that are `stride` floats apart, with the loads of BATCH in flight at once.
  static __device__ __forceinline__ Partial merged(const float *records, int count, int stride, int column, int width) {
    constexpr int BATCH = 16;
    Partial all;
#pragma unroll 1
    for (; count > 0; count -= BATCH, records += BATCH * stride) {
      Partial batch[BATCH], sum = {{}, all.peak};
#pragma unroll
      for (int i = 0; i < BATCH; i++)
        if (i < count) batch[i] = load(records + i * stride, column, width);
#pragma unroll
      for (int i = 0; i < BATCH; i++) sum.peak = fmaxf(sum.peak, batch[i].peak);
      sum.add(all, power_of_two(all.peak - sum.peak));
#pragma unroll
      for (int i = 0; i < BATCH; i++) sum.add(batch[i], power_of_two(batch[i].peak - sum.peak));
      all = sum;
    }
    return all;
  }

  // Adds another, which the factor `by` brings under this one's peak.
  __device__ __forceinline__ void add(const Partial &other, float by) {
    sums.x += by * other.sums.x, sums.y += by * other.sums.y, sums.z += by * other.sums.z, sums.w += by * other.sums.w;
    total += by * other.total;
  }

  __device__ __forceinline__ void store(float *record, int column, int width) const {
    *reinterpret_cast<float4 *>(record + column) = sums;
    if (width + column < record_floats(width)) *reinterpret_cast<float4 *>(record + width + column) = {peak, total};
  }

  // Writes the four columns of the output, once all the keys are merged.
  template <typename T> __device__ __forceinline__ void finish(Half *to) const {
    const float by = __fdividef(1, total);
    *reinterpret_cast<uint2 *>(to) = {T::pack(sums.x * by, sums.y * by), T::pack(sums.z * by, sums.w * by)};
  }
};
