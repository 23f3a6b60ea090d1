// Each row of out = exp(a - the row's maximum) / the sum of those. There are n elements in rows of
// `length`, and the last row may be short.
// `ptx/generate` makes softmax.ptx from this file, for sm_50 in PTX 6.0.
//
// Where the speed comes from: a team of threads holds a whole row in registers between one read and
// one write, and reduces it by shuffles. `team` is a power of two that divides the block, and is at
// least length / SHARE.

#include "vector.cuh"
#include "warp.cuh"

constexpr int SHARE = 32, MOST_THREADS = 1024;
// Stands for an element past the end. The difference of two infinities would be no number.
constexpr float NOTHING = -1e38f;

__device__ __forceinline__ float exponential(float x) {
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.44269504f));
  return x;
}

// Every member gets the team's value. `warps` has room for one from each warp.
template <typename Merge>
__device__ __forceinline__ float over_team(float value, unsigned team, float *warps, Merge merge) {
  auto among = [&](unsigned lanes) {
#pragma unroll
    for (int apart = 1; apart < 32; apart *= 2)
      if (apart < lanes) value = merge(value, __shfl_xor_sync(ALL, value, apart));
    return value;
  };
  among(team);
  if (team <= 32) return value;
  const unsigned t = threadIdx.x;
  if (t % 32 == 0) warps[t / 32] = value;
  __syncthreads();
  value = warps[(t & -team) / 32 + (t & (team / 32 - 1))];
  return among(team / 32);
}

template <int LANES>
__device__ __forceinline__ void softmax(Vector<LANES> *__restrict__ out, const Vector<LANES> *__restrict__ a,
                                        long long n, int length, int team) {
  constexpr int HELD = SHARE / LANES;
  __shared__ float peaks[MOST_THREADS / 32], sums[MOST_THREADS / 32];
  const int pitch = length / LANES, member = threadIdx.x & (team - 1);
  const long long start = (((long long)blockIdx.x * blockDim.x + threadIdx.x) >> (__ffs(team) - 1)) * pitch;
  const int left = min(n / LANES - start, (long long)pitch) - member;

  Vector<LANES> held[HELD];
  auto element = [&](int i) -> float & { return held[i / LANES].at[i % LANES]; };
#pragma unroll
  for (int i = 0; i < SHARE; i++) element(i) = NOTHING;
#pragma unroll
  for (int k = 0; k < HELD; k++)
    if (k * team < left) held[k] = a[start + member + k * team];

  float peak = NOTHING, sum = 0;
#pragma unroll
  for (int i = 0; i < SHARE; i++) peak = fmaxf(peak, element(i));
  peak = over_team(peak, team, peaks, [](float p, float q) { return fmaxf(p, q); });
#pragma unroll
  for (int i = 0; i < SHARE; i++) sum += element(i) = exponential(element(i) - peak);
  const float scale = __fdividef(1, over_team(sum, team, sums, [](float p, float q) { return p + q; }));

#pragma unroll
  for (int i = 0; i < SHARE; i++) element(i) *= scale;
#pragma unroll
  for (int k = 0; k < HELD; k++)
    if (k * team < left) out[start + member + k * team] = held[k];
}

KERNELS(softmax, MOST_THREADS,
        (Vector<LANES> *__restrict__ out, const Vector<LANES> *__restrict__ a, long long n, int length, int team),
        (out, a, n, length, team))
