// How a warpgroup's 64 rows of a tile reach global memory: summed over the splits of k, staged, and copied out.

#pragma once

#include "product_tiles.cuh"
#include "staging.cuh"

// A lane's sums, for the widest tile and for the widest whose k is split.
constexpr int SUMS = 160, SPLIT_SUMS = 96;

struct Outputs {
  void *product;
  // With splits, these have each warpgroup's sums, and a count of arrivals, which starts and ends as zero.
  float4 *partial_sums;
  unsigned *arrivals;
};

// Waits for the thread's warpgroup, and gives whether any of its threads has a true flag.
__device__ __forceinline__ bool meet_warpgroup(int group, bool flag = false) {
  unsigned any;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; bar.red.or.pred p, %1, 128, p; selp.u32 %0, 1, 0, p; }"
               : "=r"(any)
               : "r"(2 + group), "r"(unsigned(flag))
               : "memory");
  return any;
}

// Leaves the warpgroup's sums in global memory. The last to do so for these rows adds up all of them, always in the
// same order, and it alone gets true.
__device__ __forceinline__ bool add_splits(float (&sums)[SUMS], const Outputs &outputs, const Tiles &tiles, int group) {
  const int splits = tiling::splits(), thread = threadIdx.x % 128, fours = tiling::width() / 8;
  const int part = tiles.number * (tiling::height() / 64) + group;
  const bool is_inside = tiles.top + threadIdx.x / 32 * 16 + thread % 32 / 4 < tiling::rows();
  float4 *const first = outputs.partial_sums + part * splits * fours * 128 + thread;
  float4 *const own = first + tiles.split * fours * 128;
#pragma unroll
  for (int i = 0; i < SPLIT_SUMS / 4; i++)
    if (is_inside & i < fours) __stcg(own + 128 * i, {sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]});

  meet_warpgroup(group);
  unsigned earlier = ~0u;
  if (thread == 0)
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(earlier)
                 : "l"(outputs.arrivals + part), "r"(splits - 1)
                 : "memory");
  if (!meet_warpgroup(group, earlier == splits - 1)) return false;

  // The latency of the loads is what this costs, so those of several splits are in flight together. The assembler drops
  // each addition of -0.
  constexpr int TOGETHER = 4;
#pragma unroll
  for (int i = 0; i < SPLIT_SUMS; i++) sums[i] = 0;
#pragma unroll 1
  for (int start = 0; start < splits && is_inside; start += TOGETHER) {
#pragma unroll
    for (int later = 0; later < TOGETHER; later++) {
      const float4 *const from = first + (start + later) * fours * 128;
      const bool exists = later < splits & (splits <= TOGETHER | start + later < splits);
#pragma unroll
      for (int i = 0; i < SPLIT_SUMS / 4; i++) {
        const float4 four = exists & i < fours ? __ldcg(from + 128 * i) : float4{-0.f, -0.f, -0.f, -0.f};
        sums[4 * i] += four.x, sums[4 * i + 1] += four.y, sums[4 * i + 2] += four.z, sums[4 * i + 3] += four.w;
      }
    }
  }
  return true;
}

// The 32 KiB of a warpgroup's rows that are staged at once. A product in f32 is always transposed.
template <typename Element> union Piece {
  static constexpr int COLUMNS = 512 / sizeof(Element);
  Staging<Element, 64, COLUMNS> upright;
  Staging<Element, COLUMNS, 64> transposed;

  static __device__ __forceinline__ int count() { return (tiling::width() - 1) / COLUMNS + 1; }
  static __device__ __forceinline__ bool is_transposed() { return sizeof(Element) == 4 || tiling::is_transposed(); }

  // Stages the piece that has this number in its tile. `sums` are the lane's first of it.
  template <typename Kind> __device__ __forceinline__ void write(Kind kind, const float *sums, int number, int warp) {
    const unsigned lane = lane_afresh(), top = warp % 4u * 16;
#pragma unroll
    for (int left = 0; left < COLUMNS && number * COLUMNS + left < 2 * SUMS; left += 16) {
      if (number * COLUMNS + left >= tiling::width()) break;
      const float *eight = sums + left / 2;
      if constexpr (sizeof(Element) == 4) {
#pragma unroll
        for (int i = 0; i < 8; i++) {
          const unsigned row = top + i / 2 % 2 * 8 + lane / 4, column = left + i / 4 * 8 + lane % 4 * 2 + i % 2;
          transposed.template at<float>(column, row) = eight[i];
        }
      } else {
        unsigned pairs[4];
#pragma unroll
        for (int i = 0; i < 4; i++) pairs[i] = kind.pack(eight[2 * i], eight[2 * i + 1]);
        if (is_transposed()) transposed.write_transposed(lane, left, top, pairs);
        else upright.write(lane, top, left, pairs);
      }
    }
  }

  // Copies the piece out, as far as it lies in the tile and in the product.
  template <int THREADS>
  __device__ __forceinline__ void copy(void *product, const Tiles &tiles, int group, int number) {
    const int top = tiles.top + 64 * group, left = tiles.left + number * COLUMNS, thread = threadIdx.x % THREADS;
    const int rows = min(64, tiling::rows() - top);
    const int columns = min(min(COLUMNS, tiling::width() - number * COLUMNS), tiling::columns() - left);
    const int pitch = is_transposed() ? tiling::rows() : tiling::columns();
    Element *const start = static_cast<Element *>(product);
    if (is_transposed())
      transposed.template copy<THREADS>(start + size_t(left) * pitch + top, pitch, columns, rows, thread);
    else
      upright.template copy<THREADS>(start + size_t(top) * pitch + left, pitch, rows, columns, thread);
  }
};
