// Each of n rows of out = x / √(mean(x²) + 10⁻⁶) · gain, in f16 or bf16 with the sum in f32.
// `ptx/generate` makes rmsnorm.ptx from this file, for sm_80 in PTX 7.0.
//
// Where the speed comes from:
// - A team of threads holds a row in registers between one read and one write. The gains are asked for with the row,
//   so a thread waits for memory once.
// - Rows of any length move in aligned vectors of 16 bytes. Only a row's two ends are stored by elements.
// - A row that is too long for the registers is cut into parts. A block sums them, and then scales them in the opposite
//   order, so as to start with what the L2 still has. If such rows are too few to fill the card, each part has a block,
//   and the sums have a launch of their own.

#include "half.cuh"
#include "warp.cuh"

// A thread holds up to HELD vectors of LANES elements.
constexpr int HELD = 4, LANES = 8, MOST_THREADS = 1024;
constexpr float EPSILON = 1e-6f;

union Halves {
  uint4 vector;
  unsigned pairs[LANES / 2];
};

// WHOLE takes whole rows. Otherwise a block takes one part, and SUM leaves its sum of squares in `part_sums` for SCALE.
enum Pass { WHOLE, SUM, SCALE };

// Every member gets the sum. A team is a power of two up to a warp, or else the whole block.
__device__ __forceinline__ float team_sum(float value, int team) {
  __shared__ float sums[MOST_THREADS / 32];
#pragma unroll
  for (int apart = 1; apart < 32; apart *= 2)
    if (apart < team) value += __shfl_xor_sync(ALL, value, apart);
  if (team <= 32) return value;
  const int lane = threadIdx.x % 32;
  if (lane == 0) sums[threadIdx.x / 32] = value;
  __syncthreads();
  return warp_sum(lane < team / 32 ? sums[lane] : 0);
}

// The gains from any column on, by way of the five words that hold them. Those outside the row are arbitrary.
__device__ __forceinline__ Halves unaligned_gains(const Half *gain, int column, int length) {
  unsigned words[LANES / 2 + 1];
#pragma unroll
  for (int j = 0; j <= LANES / 2; j++)
    words[j] = reinterpret_cast<const unsigned *>(gain)[min(max((column >> 1) + j, 0), (length - 1) / 2)];
  Halves gains;
#pragma unroll
  for (int j = 0; j < LANES / 2; j++) gains.pairs[j] = __funnelshift_r(words[j], words[j + 1], column % 2 ? 16 : 0);
  return gains;
}

// The grid's x has the rows, and its y their parts. IS_RAGGED says that LANES does not divide the length.
template <typename T, bool IS_RAGGED>
__device__ __forceinline__ void rmsnorm(Half *__restrict__ out, const Half *__restrict__ x,
                                        const Half *__restrict__ gain, float *part_sums, int n, int length, int team,
                                        int parts, Pass pass) {
  const int member = team > 32 ? threadIdx.x : threadIdx.x & (team - 1), shift = __ffs(team) - 1;
  const size_t row = team > 32 ? blockIdx.x : blockIdx.x * (blockDim.x >> shift) + (threadIdx.x >> shift);
  const int first_part = blockIdx.y, last_part = pass == WHOLE ? parts - 1 : first_part;
  x += row * length, out += row * length;
  // A ragged row's first vector starts before it, and its last may end past the tensor, within its 16 bytes.
  const int skew = IS_RAGGED ? row * length % LANES : 0, end = row < n ? length : -LANES;
  int part = first_part;
  auto column = [&](int i) { return ((part * HELD + i) * team + member) * LANES - skew; };
  auto is_partly_outside = [&](int i) { return IS_RAGGED && (column(i) < 0 || column(i) + LANES > end); };

  Halves held[HELD], gains[HELD];
  auto load = [&](bool with_gains) {
#pragma unroll
    for (int i = 0; i < HELD; i++)
      held[i].vector = column(i) < end ? *reinterpret_cast<const uint4 *>(x + column(i)) : uint4{};
#pragma unroll
    for (int i = 0; i < HELD; i++) {
      if (!with_gains || column(i) >= end) gains[i] = {};
      else if (IS_RAGGED) gains[i] = unaligned_gains(gain, column(i), length);
      else gains[i].vector = *reinterpret_cast<const uint4 *>(gain + column(i));
    }
  };

  float sum = 0;
#pragma unroll 1
  for (;; part++) {
    load(part == last_part && pass != SUM);
#pragma unroll
    for (int i = 0; i < HELD; i++) {
      if (is_partly_outside(i)) {
#pragma unroll
        for (int j = 0; j < LANES; j++)
          if (unsigned(column(i) + j) >= length) held[i].pairs[j / 2] &= j % 2 ? 0x0000ffff : 0xffff0000;
      }
#pragma unroll
      for (int j = 0; j < LANES / 2; j++) {
        const float2 values = T::unpack(held[i].pairs[j]);
        sum = fmaf(values.x, values.x, fmaf(values.y, values.y, sum));
      }
    }
    if (part == last_part) break;
  }
  if (pass == SCALE) {
    sum = 0;
#pragma unroll 1
    for (int other = member; other < parts; other += team) sum += part_sums[row * parts + other];
  }
  sum = team_sum(sum, team);
  if (pass == SUM) {
    if (member == 0) part_sums[row * parts + part] = sum;
    return;
  }

  const float scale = rsqrtf(__fdividef(sum, length) + EPSILON);
#pragma unroll 1
  for (;; load(true)) {
#pragma unroll
    for (int i = 0; i < HELD; i++) {
      if (column(i) >= end) continue;
      Halves scaled;
#pragma unroll
      for (int j = 0; j < LANES / 2; j++) {
        const float2 values = T::unpack(held[i].pairs[j]), by = T::unpack(gains[i].pairs[j]);
        scaled.pairs[j] = T::pack(values.x * scale * by.x, values.y * scale * by.y);
      }
      if (is_partly_outside(i)) {
#pragma unroll
        for (int j = 0; j < LANES; j++)
          if (unsigned(column(i) + j) < length) out[column(i) + j] = scaled.pairs[j / 2] >> j % 2 * 16;
      } else {
        *reinterpret_cast<uint4 *>(out + column(i)) = scaled.vector;
      }
    }
    if (part-- == first_part) break;
  }
}

#define KERNEL(NAME, T, IS_RAGGED)                                                                                     \
  extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1)                                                        \
      NAME(Half *__restrict__ out, const Half *__restrict__ x, const Half *__restrict__ gain, float *part_sums, int n, \
           int length, int team, int parts, Pass pass) {                                                               \
    rmsnorm<T, IS_RAGGED>(out, x, gain, part_sums, n, length, team, parts, pass);                                      \
  }
KERNEL(rmsnorm_f16_by_vectors, F16, false)
KERNEL(rmsnorm_f16_by_elements, F16, true)
KERNEL(rmsnorm_bf16_by_vectors, Bf16, false)
KERNEL(rmsnorm_bf16_by_elements, Bf16, true)
