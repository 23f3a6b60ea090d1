// The force on each of n charged bodies from all of them, and its potential energy. A body is (x, y, z, charge), and a
// result is (force, energy).
// `ptx/generate` makes nbody.ptx from this file, for sm_50 in PTX 6.0.
//
// Where the speed comes from:
// - A thread holds several bodies, so a load serves them all, and little is issued but a pair's 14 instructions.
// - The sources come through the L1, a batch ahead of their use. The loop has no barrier.
// - A block has few bodies, and its teams of threads share out the sources. So even a small n fills the card evenly.

#include "vector.cuh"
#include "warp.cuh"

// The threads of a team have different bodies and the same sources.
constexpr int THREADS = 256, TEAM = 4, HELD = 4, BATCH = 4;

using Body = Vector<4>;
constexpr int CHARGE = 3;

// The softening keeps the argument from being subnormal, so `rsqrtf`'s care for those would be wasted.
__device__ __forceinline__ float reciprocal_root(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    nbody(const Body *__restrict__ bodies, Body *__restrict__ out, int n, float softening) {
  __shared__ Body partial[HELD][THREADS];
  const int t = threadIdx.x, first = blockIdx.x * TEAM * HELD;

  // A body past the end repeats the last, and its result is not stored.
  Body held[HELD], sums[HELD] = {};
#pragma unroll
  for (int i = 0; i < HELD; i++) held[i] = bodies[min(first + i * TEAM + t % TEAM, n - 1)];
  auto interact = [&](Body source) {
#pragma unroll
    for (int i = 0; i < HELD; i++) {
      float d[3], square = softening;
#pragma unroll
      for (int axis = 0; axis < 3; axis++) {
        d[axis] = held[i].at[axis] - source.at[axis];
        square = fmaf(d[axis], d[axis], square);
      }
      const float nearness = reciprocal_root(square), push = nearness * nearness * nearness * source.at[CHARGE];
#pragma unroll
      for (int axis = 0; axis < 3; axis++) sums[i].at[axis] = fmaf(d[axis], push, sums[i].at[axis]);
      sums[i].at[3] = fmaf(source.at[CHARGE], nearness, sums[i].at[3]);
    }
  };

  int at = t / TEAM * BATCH;
  if (at + BATCH <= n) {
    Body next[BATCH];
#pragma unroll
    for (int j = 0; j < BATCH; j++) next[j] = bodies[at + j];
#pragma unroll 1
    do {
      at += THREADS / TEAM * BATCH;
      const Body *ahead = bodies + min(at, n - BATCH);
#pragma unroll
      for (int j = 0; j < BATCH; j++) interact(next[j]), next[j] = ahead[j];
    } while (at + BATCH <= n);
  }
  // One team may have a short batch.
#pragma unroll 1
  for (; at < n; at++) interact(bodies[at]);

#pragma unroll
  for (int i = 0; i < HELD; i++) partial[i][t] = sums[i];
  __syncthreads();
  // Warp i adds up every team's `sums[i]`, and its first team stores them.
  const int i = t / 32, lane = t % 32, body = first + i * TEAM + lane;
  if (i >= HELD) return;
  const float charge = bodies[min(body, n - 1)].at[CHARGE];
  Body total = {};
#pragma unroll
  for (int from = 0; from < THREADS; from += 32) {
    const Body sum = partial[i][from + lane];
#pragma unroll
    for (int e = 0; e < 4; e++) total.at[e] += sum.at[e];
  }
#pragma unroll
  for (int e = 0; e < 4; e++) {
#pragma unroll
    for (int apart = 16; apart >= TEAM; apart /= 2) total.at[e] += __shfl_xor_sync(ALL, total.at[e], apart);
    total.at[e] *= charge;
  }
  if (lane < TEAM && body < n) out[body] = total;
}
