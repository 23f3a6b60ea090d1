// A tile of a matrix in shared memory, which `cp.async` fills and `ldmatrix` reads.

#pragma once

#include "ampere.cuh"

// The 16-byte chunks of a row are permuted, so that the same chunk of eight rows lies in eight sets of banks.
template <int ROWS, int ROW_BYTES, int THREADS> struct SharedTile {
  static constexpr int BYTES = ROWS * ROW_BYTES, CHUNKS = ROW_BYTES / 16;
  // In one pass each thread copies a chunk.
  static constexpr int PASS_ROWS = THREADS / CHUNKS, PASSES = ROWS / PASS_ROWS;
  static_assert(CHUNKS % 8 == 0 && PASS_ROWS % 8 == 0 && ROWS % PASS_ROWS == 0);

  static __device__ __forceinline__ unsigned place(unsigned row, unsigned chunk) {
    return row * ROW_BYTES + 16 * (chunk ^ row % 8);
  }

  // The row and the byte that this thread copies in the first pass.
  static __device__ __forceinline__ int row() { return threadIdx.x / CHUNKS; }
  static __device__ __forceinline__ int byte() { return threadIdx.x % CHUNKS * 16; }

  // This thread's first chunk in the tile that starts at a corner.
  static __device__ __forceinline__ const char *source(const char *corner, unsigned pitch) {
    return corner + (size_t)row() * pitch + byte();
  }

  // Starts one of `parts` parts of the copy from a `source`. Only the tile's first `rows` rows are read, and of this
  // thread's chunks only the first `bytes` bytes. The rest arrives as zeroes.
  static __device__ __forceinline__ void copy(SharedAddress tile, const char *from, unsigned pitch, int rows,
                                              int bytes = 16, int part = 0, int parts = 1) {
    const SharedAddress to = tile + place(row(), byte() / 16);
#pragma unroll
    for (int pass = PASSES * part / parts; pass < PASSES * (part + 1) / parts; pass++)
      asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                   :
                   : "r"(to + pass * PASS_ROWS * ROW_BYTES), "l"(from + (size_t)pitch * (pass * PASS_ROWS)),
                     "r"(pass * PASS_ROWS < rows - row() ? bytes : 0)
                   : "memory");
  }

  // The lane's address for `ldmatrix` in a square of 16 × 16 halves. That square is so many `down` and `across` from
  // the one at a row and a chunk, and its four matrices go down first, as `mma` takes those of its a.
  static __device__ __forceinline__ unsigned down_first(unsigned top, unsigned chunk, int down, int across) {
    return (place(top + threadIdx.x % 16, chunk + threadIdx.x / 16 % 2) ^ 32 * across) + 16 * ROW_BYTES * down;
  }

  // The same with matrices that go across first. They are the b of two `mma`s, if the rows run along the sum.
  static __device__ __forceinline__ unsigned across_first(unsigned top, int down, int across) {
    const unsigned row = top + threadIdx.x % 8 + threadIdx.x / 16 % 2 * 8;
    return (place(row, threadIdx.x / 8 % 2) ^ 32 * across) + 16 * ROW_BYTES * down;
  }
};

// The row and the column of a grid's nth cell, in an order that goes down a band of rows before it moves across.
__device__ __forceinline__ uint2 in_bands(unsigned nth, unsigned rows, unsigned columns, unsigned band) {
  const unsigned top = nth / columns / band * band, height = min(band, rows - top), within = nth - top * columns;
  return {top + within % height, within / height};
}
