// C = A · B for square, row-major matrices, around any way of multiplying slices that lie in shared memory.
//
// - `cp.async` fills a ring of slices without passing through registers. What is outside a matrix arrives as zeroes,
//   so the loop has no branch. The copies are spread among the products.
// - A small tile still has eight warps: they form groups that split each slice's depth, and add up their sums last.
// - The first `whole_tiles` blocks take a tile each. The rest share the slices of the other tiles evenly (stream-k),
//   so that no multiprocessor idles through a last round. The block with a tile's last slice adds the others' partial
//   sums in a fixed order. It waits only for earlier blocks, which write theirs before they wait for anything.
//
// A `Tile` has the sums of a thread, and gives:
// - its `BM` rows and `BN` columns, the depth `BK` of a slice, and the `GROUPS` that share that depth;
// - `A` and `B`, the `Slice`s of the two matrices, the `STAGES` of their ring, and the `SHARED_BYTES` of a launch;
// - `read` and `multiply`, for each of the `STEPS` of a slice, of which the first `COPYING_STEPS` start copies;
// - `write`, which puts each group's sums in shared memory, a share of the rows in each of `PASSES`.

#include "ampere.cuh"

constexpr int THREADS = 256;
// The rows of tiles that are walked together, so that the blocks of a round share their slices in the L2.
constexpr int BAND = 8;
// The spare elements after a row of sums in shared memory, which keep a warp's stores in different banks.
constexpr int SUMS_PADDING = 8;

template <typename T, int LANES> struct alignas(sizeof(T) * LANES) Pack {
  T at[LANES];
};

// Unlike `copy_async` this takes single elements too, and its predicate costs fewer instructions than a size does.
template <int BYTES> __device__ __forceinline__ void copy_or_zero(SharedAddress to, const void *from, bool is_inside) {
  if constexpr (BYTES == 16)
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, p; }"
                 :
                 : "r"(to), "l"(from), "r"(int(is_inside)));
  else
    asm volatile("{ .reg .pred p; setp.eq.u32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], %3, p; }"
                 :
                 : "r"(to), "l"(from), "r"(int(is_inside)), "n"(BYTES));
}

// A thread's part in copying ROWS × COLUMNS of a matrix, LANES elements at a time, with at most WIDEST threads along a
// row. The strides are those in shared memory.
template <typename T, int ROWS, int COLUMNS, int ROW_STRIDE, int COLUMN_STRIDE, int LANES, int WIDEST = 32>
struct Slice {
  static constexpr int ACROSS = COLUMNS / LANES < WIDEST ? COLUMNS / LANES : WIDEST, DOWN = THREADS / ACROSS;
  static constexpr int IN_ROW = COLUMNS / LANES / ACROSS, COPIES = ROWS / DOWN * IN_ROW;
  static constexpr int SIZE = COLUMN_STRIDE == 1 ? ROWS * ROW_STRIDE : COLUMNS * COLUMN_STRIDE;
  static_assert(ROWS % DOWN == 0 && COLUMNS % (LANES * ACROSS) == 0);

  const T *from;
  int offset, rows_left, columns_left;

  __device__ Slice(const T *matrix, int n, int top, int bottom, int left, int right) {
    const int row = threadIdx.x / ACROSS, column = threadIdx.x % ACROSS * LANES;
    from = matrix + (long long)(top + row) * n + left + column;
    offset = sizeof(T) * (row * ROW_STRIDE + column * COLUMN_STRIDE);
    rows_left = bottom - top - row, columns_left = right - left - column;
  }

  // Starts the copies that fall to one of so many parts.
  __device__ __forceinline__ void fetch(SharedAddress to, int n, int part, int parts) const {
#pragma unroll
    for (int i = 0; i < COPIES; i++) {
      const int row = i / IN_ROW * DOWN, column = i % IN_ROW * ACROSS * LANES;
      if (i * parts / COPIES == part)
        copy_or_zero<sizeof(T) * LANES>(to + offset + sizeof(T) * (row * ROW_STRIDE + column * COLUMN_STRIDE),
                                        from + row * n + column, row < rows_left && column < columns_left);
    }
  }
};

// Adds to a tile's sums the products from depth `k` up to `k_end`.
template <typename Tile, typename T>
__device__ __forceinline__ void accumulate(Tile &tile, T *ring, const T *a, const T *b, int n, int top, int left, int k,
                                           int k_end) {
  constexpr int B_START = sizeof(T) * Tile::A::SIZE, STAGE = B_START + sizeof(T) * Tile::B::SIZE;
  constexpr int STAGES = Tile::STAGES, STEPS = Tile::STEPS, BK = Tile::BK;
  static_assert(STEPS % 2 == 0 && Tile::COPYING_STEPS < STEPS && STAGES * STAGE <= Tile::SHARED_BYTES);
  typename Tile::A a_slice(a, n, top, n, k, k_end);
  typename Tile::B b_slice(b, n, k, k_end, left, n);
  auto fetch = [&](int stage, int part, int parts) {
    const SharedAddress to = shared_address(ring) + stage;
    a_slice.fetch(to, n, part, parts);
    b_slice.fetch(to + B_START, n, part, parts);
    if (part != parts - 1) return;
    commit_copies();
    a_slice.from += BK, a_slice.columns_left -= BK;
    b_slice.from += BK * n, b_slice.rows_left -= BK;
  };
  auto await_the_oldest = [] {
    await_copies<STAGES - 2>();
    __syncthreads();
  };
  auto read = [&](int stage, int step) {
    const T *slices = reinterpret_cast<const T *>(reinterpret_cast<const char *>(ring) + stage);
    tile.read(slices, slices + Tile::A::SIZE, step);
  };

#pragma unroll 1
  for (int stage = 0; stage < STAGES - 1; stage++) fetch(stage * STAGE, 0, 1);
  await_the_oldest();
  read(0, 0);
  int stage = 0, vacant = (STAGES - 1) * STAGE;
#pragma unroll 1
  for (; k < k_end; k += BK) {
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
      if (step == STEPS - 1) {
        vacant = stage, stage = stage == (STAGES - 1) * STAGE ? 0 : stage + STAGE;
        await_the_oldest();
      }
      read(stage, (step + 1) % STEPS);
      if (step < Tile::COPYING_STEPS) fetch(vacant, step, Tile::COPYING_STEPS);
      tile.multiply(step);
    }
  }
  await_copies<0>();
}

// Adds up the groups' sums for ROWS rows, then `others` partial sums that are a tile apart, and stores the result in
// a matrix of this pitch, of which so many rows and columns exist.
template <typename Tile, int LANES, int ROWS, typename T>
__device__ __forceinline__ void add_and_store(const T *sums, const T *partials, int others, T *to, int pitch, int rows,
                                              int columns) {
  constexpr int BN = Tile::BN, PITCH = BN + SUMS_PADDING, EACH = ROWS * BN / THREADS;
  // A thread has up to 128 bytes of loads in flight.
  constexpr int BATCH = (EACH * sizeof(T) < 128 ? EACH : 128 / sizeof(T)) / LANES, DOWN = THREADS * LANES / BN;
  static_assert(sizeof(T) * Tile::GROUPS * ROWS * PITCH <= Tile::SHARED_BYTES);
  using Packed = Pack<T, LANES>;
  const int column = threadIdx.x * LANES % BN;
  auto add = [](Packed &total, const T *from) {
    const Packed term = *reinterpret_cast<const Packed *>(from);
#pragma unroll
    for (int e = 0; e < LANES; e++) total.at[e] += term.at[e];
  };
#pragma unroll 1
  for (int row = threadIdx.x * LANES / BN; row < ROWS; row += BATCH * DOWN) {
    Packed totals[BATCH];
#pragma unroll
    for (int i = 0; i < BATCH; i++) {
      const T *first = sums + (row + i * DOWN) * PITCH + column;
      totals[i] = *reinterpret_cast<const Packed *>(first);
#pragma unroll
      for (int group = 1; group < Tile::GROUPS; group++) add(totals[i], first + group * ROWS * PITCH);
    }
#pragma unroll 1
    for (int other = 0; other < others; other++) {
#pragma unroll
      for (int i = 0; i < BATCH; i++) add(totals[i], partials + (other * Tile::BM + row) * BN + column + i * DOWN * BN);
    }
#pragma unroll
    for (int i = 0; i < BATCH; i++)
      if (row + i * DOWN < rows && column < columns)
        *reinterpret_cast<Packed *>(to + (row + i * DOWN) * pitch + column) = totals[i];
  }
}

// LANES divides n. Each block that shares tiles has a tile of `partials`, and a flag in `written`, which is zero before
// and after. Those blocks are no more than the slices that they share.
template <typename Tile, int LANES, typename T>
__device__ __forceinline__ void gemm(const T *a, const T *b, T *c, T *partials, volatile unsigned *written, int n,
                                     int whole_tiles) {
  constexpr int BM = Tile::BM, BN = Tile::BN, BK = Tile::BK, ROWS = BM / Tile::PASSES;
  extern __shared__ __align__(16) char memory[];
  T *ring = reinterpret_cast<T *>(memory);
  const unsigned down = (n + BM - 1) / BM, across = (n + BN - 1) / BN, slices = (n + BK - 1) / BK;
  const int rank = blockIdx.x - whole_tiles;
  const unsigned sharers = gridDim.x - whole_tiles, shared = (down * across - whole_tiles) * slices;

  // The block's slices are numbered through all the tiles. It starts with its last tile, which a later block may need.
  unsigned begin = blockIdx.x * slices, end = begin + slices;
  if (rank >= 0) {
    begin = whole_tiles * slices + shared * rank / sharers;
    end = whole_tiles * slices + shared * (rank + 1) / sharers;
  }
  while (end > begin) {
    const unsigned index = (end - 1) / slices, start = index * slices;
    const unsigned band = index / (BAND * across), within = index % (BAND * across);
    const unsigned height = min(BAND, down - band * BAND);
    const int top = (band * BAND + within % height) * BM, left = within / height * BN;
    Tile tile;
    accumulate(tile, ring, a, b, n, top, left, (max(begin, start) - start) * BK, min((end - start) * BK, n));

    const bool ends_tile = end == start + slices;
    // The others run from the block that has the tile's first slice up to this one.
    int others = 0;
    if (ends_tile && begin > start) others = rank - ((start - whole_tiles * slices + 1) * sharers - 1) / shared;
    for (int other = rank - others + threadIdx.x; other < rank; other += THREADS) {
      while (!written[other]) {}
      written[other] = 0;
      __threadfence();
    }
#pragma unroll
    for (int pass = 0; pass < Tile::PASSES; pass++) {
      __syncthreads();
      tile.write(ring, pass);
      __syncthreads();
      const int row = top + pass * ROWS;
      T *partial = partials + (long long)((rank - others) * BM + pass * ROWS) * BN;
      T *to = ends_tile ? c + (long long)row * n + left : partial;
      add_and_store<Tile, LANES, ROWS>(ring, partial, others, to, ends_tile ? n : BN, ends_tile ? n - row : ROWS,
                                       ends_tile ? n - left : BN);
    }
    __syncthreads();
    if (!ends_tile && threadIdx.x == 0) {
      __threadfence();
      written[rank] = 1;
    }
    end = start;
  }
}

#define GEMM_ENTRY(NAME, T, LANES, ...)                                                                                \
  extern "C" __global__ void __launch_bounds__(THREADS, 1)                                                             \
      NAME(const T *a, const T *b, T *c, T *partials, unsigned *written, int n, int whole_tiles) {                     \
    gemm<Tile<LANES, __VA_ARGS__>, LANES>(a, b, c, partials, written, n, whole_tiles);                                 \
  }

// Two entries for a tile, named for its sides: one for rows that are whole vectors of 16 bytes, and one for any rows.
#define GEMM_ENTRIES(T, BM, BN, BK, ...)                                                                               \
  GEMM_ENTRY(gemm_##BM##x##BN##x##BK##_by_vectors, T, 16 / sizeof(T), BM, BN, BK, __VA_ARGS__)                         \
  GEMM_ENTRY(gemm_##BM##x##BN##x##BK##_by_elements, T, 1, BM, BN, BK, __VA_ARGS__)
