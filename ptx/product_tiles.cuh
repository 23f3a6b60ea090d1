// How product_warpgroup.cuh cuts a product into tiles, and which of them a block takes.

#pragma once

// The host writes each of these values into the PTX, and the driver's assembler then drops all the code that the case
// does not need. A short product would otherwise spend a fifth of its time on fetching instructions and on divisions.
#define CONSTANT(name)                                                                                                 \
  __device__ __forceinline__ int name() {                                                                              \
    int value;                                                                                                         \
    asm("mov.u32 %0, 1; // constant " #name : "=r"(value));                                                            \
    return value;                                                                                                      \
  }

// The assembler does not make a division by a constant cheap, so the host also gives 2^40 over it, rounded up. That is
// exact for numbers below 2^24 whose product with the divisor is below 2^40.
#define DIVISOR(name)                                                                                                  \
  CONSTANT(name)                                                                                                       \
  __device__ __forceinline__ unsigned over_##name(unsigned dividend) {                                                 \
    unsigned long long reciprocal;                                                                                     \
    asm("mov.u64 %0, 1; // constant over_" #name : "=l"(reciprocal));                                                  \
    return dividend * reciprocal >> 40;                                                                                \
  }

// suite/catalog/product/ chooses these.
namespace tiling {
// The product has a row for each row of A, and k has this many slices of 128 bytes.
CONSTANT(rows) CONSTANT(columns) CONSTANT(slices)
// A tile is 64, 128 or 192 rows high, and a multiple of 8 columns wide. It is multiplied by one instruction, or by two
// of which the first is 64, 96 or 128 wide. With one, `first_width` is 0.
CONSTANT(height) CONSTANT(width) CONSTANT(first_width)
// A stage of the ring holds a slice of A and then one of B. A's may be short of the height, if A itself is.
CONSTANT(a_bytes) CONSTANT(b_bytes) CONSTANT(stages)
// The blocks of a cluster, one above the other or side by side. At most one of the two is 2.
CONSTANT(pair_down) CONSTANT(pair_across)
// So many clusters cover the product. They go down a band before they move across, so that those at work share A and B
// in the L2. The last band may be short.
CONSTANT(down) DIVISOR(across) DIVISOR(band) DIVISOR(last_band)
// The clusters of the grid, and how many share a tile, each with a part of k. With splits, a block has only one tile.
CONSTANT(clusters) DIVISOR(splits)
// Whether the product is stored transposed, which lets a caller swap its operands.
CONSTANT(is_transposed)

__device__ __forceinline__ int pair() { return pair_down() * pair_across(); }
__device__ __forceinline__ int rank() { return blockIdx.x & pair() - 1; }
__device__ __forceinline__ int stage_bytes() { return a_bytes() + b_bytes(); }
__device__ __forceinline__ bool has_one_round() { return clusters() >= down() * across(); }
} // namespace tiling

// Goes over a block's tiles. The second tile of a pair may lie wholly past an edge.
struct Tiles {
  const unsigned cluster = blockIdx.x >> tiling::pair() - 1;
  unsigned next = tiling::over_splits(cluster);
  const unsigned split = cluster - next * tiling::splits(), first_slice = tiling::over_splits(split * tiling::slices());
  const unsigned slices = tiling::over_splits((split + 1) * tiling::slices()) - first_slice;
  // The tile's number among all of the product's, and its first row and column.
  int number, top, left;

  __device__ __forceinline__ Tiles() { advance(); }

  __device__ __forceinline__ bool is_last() const {
    return tiling::has_one_round() || next >= tiling::down() * tiling::across();
  }

  __device__ __forceinline__ void advance() {
    using namespace tiling;
    const unsigned band_top = over_band(over_across(next)) * band(), within = next - band_top * across();
    const bool is_short = last_band() < band() && band_top + band() > down();
    const unsigned column = is_short ? over_last_band(within) : over_band(within);
    const unsigned row = band_top + within - column * (is_short ? last_band() : band());
    top = (row * pair_down() + rank() * (pair_down() - 1)) * height();
    left = (column * pair_across() + rank() * (pair_across() - 1)) * width();
    number = next * pair() + rank();
    next += clusters();
  }
};
