// A tile of a product on the matrix units of sm_80, for `linear` and `gemm`. Rows start at multiples of 16 bytes.
//
// Where the speed comes from:
// - Slices of k travel to a ring in shared memory by `cp.async`, ahead of the one in use, with one barrier each.
// - A warp loads the fragments of one step while it multiplies those of the step before, also across that barrier.
// - Only one slice can be ragged, and it is taken first, so the loop copies whole chunks or none.
// - Blocks go down a band of tiles before they move across, so those at work share their operands in the L2.
// - If the tiles are too few for the card, several blocks share the k of each.

#pragma once

#include "shared_tile.cuh"

constexpr int THREADS = 128;
// The rows of the result in a band of tiles.
constexpr int BAND_ROWS = 2048;

// E4M3, which is multiplied as f16.
struct E4m3 {
  // Its bits in the places of an f16's are worth exactly a 256th as much, subnormals too. Only NaN becomes a number.
  static constexpr float SHORTFALL = 256;

  // The first or the second pair of a word's bytes. `prmt` extends their signs to 16 bits.
  static __device__ __forceinline__ unsigned widen(unsigned four, int pair) {
    asm("prmt.b32 %0, %0, 0, %1;" : "+r"(four) : "r"(pair ? 0xb3a2 : 0x9180));
    return four << 7 & 0xbf80bf80;
  }
};

// A tile's part of a or b. `pitch` is the bytes from one row to the next, and `extent` is how many of the result's
// rows, or columns, exist from the tile's first on.
struct Operand {
  const char *corner;
  unsigned pitch;
  int extent;
};

// Whether a row of b has all k for one column of the result, or all columns for one k.
enum class BRows { ALONG_K, ACROSS_K };

// A block's tile, the bytes of k in a slice, and the slices in the ring. `Tile` in the catalog has the same numbers.
template <int TILE_ROWS, int TILE_COLUMNS, int SLICE_BYTES, int SLICES> struct Block {
  static constexpr int ROWS = TILE_ROWS, COLUMNS = TILE_COLUMNS, DEPTH = SLICE_BYTES, STAGES = SLICES;
};

template <typename Input, typename Shape, BRows B_ROWS> struct Product {
  static constexpr int ROWS = Shape::ROWS, COLUMNS = Shape::COLUMNS, DEPTH = Shape::DEPTH, STAGES = Shape::STAGES;
  // A step is the 32 bytes of k that a fragment spans.
  static constexpr int STEPS = DEPTH / 32;
  static constexpr int WARPS_DOWN = ROWS == COLUMNS ? 2 : 1, WARPS_ACROSS = THREADS / 32 / WARPS_DOWN;
  // A warp has so many squares of 16 × 16.
  static constexpr int DOWN = ROWS / WARPS_DOWN / 16, ACROSS = COLUMNS / WARPS_ACROSS / 16;
  static constexpr bool IS_ALONG = B_ROWS == BRows::ALONG_K;
  using ATile = SharedTile<ROWS, DEPTH, THREADS>;
  using BTile = SharedTile<IS_ALONG ? COLUMNS : DEPTH / 2, IS_ALONG ? DEPTH : 2 * COLUMNS, THREADS>;
  static constexpr int STAGE_BYTES = ATile::BYTES + BTile::BYTES;

  float sums[DOWN][2 * ACROSS][4] = {};

  // The row and the column of this block's tile, if there are so many rows of tiles.
  static __device__ __forceinline__ uint2 tile(unsigned down) {
    return in_bands(blockIdx.x, down, gridDim.x / down, BAND_ROWS / ROWS);
  }

  // The warp's first row and column in the tile.
  static __device__ __forceinline__ unsigned top() { return threadIdx.x / 32 / WARPS_ACROSS * 16 * DOWN; }
  static __device__ __forceinline__ unsigned left() { return threadIdx.x / 32 % WARPS_ACROSS * 16 * ACROSS; }

  struct Fragments {
    unsigned a[DOWN][4], b[ACROSS][4];

    __device__ __forceinline__ void load(SharedAddress stage, int step) {
#pragma unroll
      for (int i = 0; i < DOWN; i++) load_matrices(a[i], stage + ATile::down_first(top(), 0, i, step));
#pragma unroll
      for (int j = 0; j < ACROSS; j++)
        if (IS_ALONG) load_matrices(b[j], stage + ATile::BYTES + BTile::across_first(left(), j, step));
        else load_matrices_transposed(b[j], stage + ATile::BYTES + BTile::down_first(0, left() / 8, step, j));
    }
  };

  template <typename T> __device__ __forceinline__ void multiply(T type, const Fragments &from) {
#pragma unroll
    for (int j = 0; j < 2 * ACROSS; j++)
#pragma unroll
      for (int i = 0; i < DOWN; i++)
        multiply_add(type, sums[i][j], from.a[i], from.b[j / 2][j % 2 * 2], from.b[j / 2][j % 2 * 2 + 1]);
  }

  // This takes k out of order, but in the same order for a and b, which is all that a sum needs.
  __device__ __forceinline__ void multiply(E4m3, const Fragments &from) {
#pragma unroll
    for (int pair = 0; pair < 2; pair++) {
      Fragments wide;
#pragma unroll
      for (int i = 0; i < 4 * DOWN; i++) wide.a[i / 4][i % 4] = E4m3::widen(from.a[i / 4][i % 4], pair);
#pragma unroll
      for (int j = 0; j < 4 * ACROSS; j++) wide.b[j / 4][j % 4] = E4m3::widen(from.b[j / 4][j % 4], pair);
      multiply(F16{}, wide);
    }
  }

  // Adds up this block's share of a k of so many bytes. The grid's second side counts the shares.
  __device__ __forceinline__ void sum(SharedAddress ring, Operand a, Operand b, int k_bytes) {
    const unsigned all_slices = (k_bytes + DEPTH - 1) / DEPTH;
    const int first = all_slices * blockIdx.y / gridDim.y, last = all_slices * (blockIdx.y + 1) / gridDim.y - 1;
    const char *from_a = ATile::source(a.corner, a.pitch), *from_b = BTile::source(b.corner, b.pitch);
    // Starts a part of the copy of a slice, of which so many bytes of k exist.
    auto fetch = [&](unsigned stage, int slice, int depth, bool is_ragged, int part, int parts) {
      const int bytes = is_ragged ? min(max(depth - ATile::byte(), 0), 16) : 16;
      const SharedAddress to_a = ring + stage, to_b = to_a + ATile::BYTES;
      ATile::copy(to_a, from_a + slice * DEPTH, a.pitch, depth > 0 ? a.extent : 0, bytes, part, parts);
      if (IS_ALONG) BTile::copy(to_b, from_b + slice * DEPTH, b.pitch, depth > 0 ? b.extent : 0, bytes, part, parts);
      else
        BTile::copy(to_b, from_b + (size_t)(slice * DEPTH / 2) * b.pitch, b.pitch,
                    BTile::byte() < 2 * b.extent ? depth / 2 : 0, 16, part, parts);
    };
    fetch(0, last, last < first ? 0 : k_bytes - last * DEPTH, true, 0, 1);
    commit_copies();
    int next = first;
#pragma unroll 1
    for (int stage = 1; stage < STAGES - 1; stage++, next++) {
      fetch(stage * STAGE_BYTES, next, next < last ? DEPTH : 0, false, 0, 1);
      commit_copies();
    }

    Fragments fragments[2] = {};
    unsigned stage = 0, vacant = (STAGES - 1) * STAGE_BYTES;
#pragma unroll 1
    for (; next <= last + STAGES - 2; next++) {
      await_copies<STAGES - 2>();
      __syncthreads();
#pragma unroll
      for (int step = 0; step < STEPS; step++) {
        fragments[step % 2].load(ring + stage, step);
        fetch(vacant, next, next < last ? DEPTH : 0, false, step, STEPS);
        multiply(Input{}, fragments[1 - step % 2]);
      }
      commit_copies();
      vacant = stage;
      stage = stage == (STAGES - 1) * STAGE_BYTES ? 0 : stage + STAGE_BYTES;
    }
    multiply(Input{}, fragments[1]);
    // Zeroes may still be on their way to the ring, which the caller may use for something else.
    await_copies<0>();
    __syncthreads();
  }

  // Says whether this block has the tile's whole sums. Of the blocks that share a tile, the last to finish adds up the
  // sums of all, in a fixed order. Its count of arrivals then wraps to zero, for the next launch.
  __device__ __forceinline__ bool gather(float4 *partial_sums, unsigned *arrivals) {
    if (gridDim.y == 1) return true;
    constexpr int FOURS = DOWN * 2 * ACROSS;
    auto four = [&](int i) -> float(&)[4] { return sums[i % DOWN][i / DOWN]; };
    partial_sums += (size_t)blockIdx.x * gridDim.y * FOURS * THREADS + threadIdx.x;
    float4 *own = partial_sums + blockIdx.y * FOURS * THREADS;
#pragma unroll
    for (int i = 0; i < FOURS; i++) {
      own[i * THREADS] = {four(i)[0], four(i)[1], four(i)[2], four(i)[3]};
      four(i)[0] = four(i)[1] = four(i)[2] = four(i)[3] = 0;
    }
    __syncthreads();
    bool is_last = false;
    if (threadIdx.x == 0) {
      unsigned earlier;
      asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                   : "=r"(earlier)
                   : "l"(__cvta_generic_to_global(arrivals + blockIdx.x)), "r"(gridDim.y - 1)
                   : "memory");
      is_last = earlier == gridDim.y - 1;
    }
    if (!__syncthreads_or(is_last)) return false;
#pragma unroll(FOURS <= 4 ? 4 : 1)
    for (unsigned share = 0; share < gridDim.y; share++, partial_sums += FOURS * THREADS)
#pragma unroll
      for (int i = 0; i < FOURS; i++) {
        const float4 part = __ldcg(partial_sums + i * THREADS);
        four(i)[0] += part.x, four(i)[1] += part.y, four(i)[2] += part.z, four(i)[3] += part.w;
      }
    return true;
  }

  // Calls a function with the row and the column in the tile, and the values, of each pair of sums that the lane has.
  template <typename Visit> __device__ __forceinline__ void for_each_pair(Visit visit) const {
    const int row = top() + threadIdx.x % 32 / 4, column = left() + threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < 2 * DOWN; i++)
#pragma unroll
      for (int j = 0; j < 2 * ACROSS; j++)
        visit(row + 8 * i, column + 8 * j, sums[i / 2][j][i % 2 * 2], sums[i / 2][j][i % 2 * 2 + 1]);
  }
};
