// A product of two matrices of any shape on Hopper's matrix units, which `linear` and `gemm` share.
//
// Where the speed comes from:
// - Two threads have the copy engine fill a ring of slices, and one to three warpgroups do nothing but multiply them.
// - A tile has any width in steps of 8, so that the tiles fill the card evenly. A caller can swap the operands, to have
//   that freedom along the other side. Where there are too few tiles, blocks split k.
// - A narrow tile has a long ring, and a short A takes only its own rows of a stage. So a product with few rows keeps
//   enough of B in flight to be bound by the memory. What `wgmma` reads past those rows gives sums that no one stores.
// - Two blocks can form a cluster, and each fetches half of the operand that they share.
// - A block stays on its multiprocessor and takes tile after tile. Two spare warps copy a finished tile out, while the
//   next is multiplied.
// - The kernel is assembled for one shape, whose sizes are constants.
// - An operand that is read only once leaves the L2 first.

#pragma once

#include "product_output.cuh"
#include "wgmma.cuh"

// A tile of 192 rows has a third warpgroup of consumers, and the host then raises the bound on a block's threads.
constexpr int WARPS = 12, THREADS = 32 * WARPS, MOST_STAGES = 2 * WARPS;
// A copier is done with a piece by the time that so many slices have been multiplied.
constexpr int SLICES_A_PIECE = 6;

// After the consumers come a warp that fetches A, one that fetches B, and two copiers, each for one warpgroup.
__device__ __forceinline__ int first_producer() { return tiling::height() > 128 ? 12 : 8; }
__device__ __forceinline__ int first_copier() { return first_producer() + 2; }

// `Kind` has the type `Input` for `wgmma`, the way that A's rows run, and the `Element` of the product. If that has
// 16 bits, `pack` makes two of them.
template <typename Kind> struct Multiplier {
  using Staged = Piece<typename Kind::Element>;
  using Spelt = Spelling<typename Kind::Input, Kind::A, Rows::ALONG_K>;
  static constexpr bool IS_FP8 = __is_same(typename Kind::Input, Fp8);
  // A lane's sums of one piece.
  static constexpr int PIECE_SUMS = Staged::COLUMNS / 2;

  struct Shared {
    Handover staging[2], stages[MOST_STAGES];
    // If a block has several tiles, a piece for each warpgroup follows the ring. The last tile is staged in the ring.
    alignas(1024) char ring[];
  };

  Shared &shared;
  const Outputs &outputs;
  const int warp, group;
  Ring ring, staging;
  // In f32, the previous tile's second piece waits here until the copier has room.
  float held[64];
  bool is_holding;

  __device__ __forceinline__ Staged &own_piece() const {
    return reinterpret_cast<Staged *>(shared.ring + tiling::stages() * tiling::stage_bytes())[group];
  }

  // Fills one operand's part of each stage. Of an operand that a pair shares, each block fetches half for both.
  template <bool IS_B> __device__ __forceinline__ void produce(const TensorMap &map) {
    using namespace tiling;
    constexpr int DEPTH = IS_FP8 ? 128 : 64;
    constexpr bool IS_ACROSS = !IS_B && Kind::A == Rows::ACROSS_K;
    const int bytes = IS_B ? b_bytes() : a_bytes(), sharers = IS_B ? pair_down() : pair_across();
    // A box has at most 256 rows, or else is a panel of 64 × 64.
    const bool has_two_boxes = sharers == 2 || bytes > (IS_ACROSS ? 64 : 256) * 128;
    const int box_bytes = bytes >> has_two_boxes;
    const bool is_read_once = IS_B ? down() == 1 && across() > 1 : across() == 1 && down() > 1;
    const Eviction eviction = is_read_once ? Eviction::FIRST : Eviction::NORMAL;
    for (Tiles tiles;; tiles.advance()) {
      const int end = (tiles.first_slice + tiles.slices) * DEPTH;
#pragma unroll 1
      for (int k = tiles.first_slice * DEPTH; k < end; k += DEPTH, ring.advance(stages())) {
        Handover &stage = shared.stages[ring.stage];
        auto fetch = [&](int box) {
          const unsigned to = address(shared.ring) + ring.stage * stage_bytes() + IS_B * a_bytes() + box * box_bytes;
          const int line = (IS_B ? tiles.left : tiles.top) + box * box_bytes / 128;
          const int row = IS_ACROSS ? k : line, column = IS_ACROSS ? line : k;
          if (sharers == 2) map.fetch_for_pair(to, row, column, stage.filled, eviction);
          else map.fetch(to, row, column, stage.filled, eviction);
        };
        stage.await_emptied(ring);
        stage.filled.arrive_expecting(bytes);
        fetch(sharers == 2 ? rank() : 0);
        if (has_two_boxes && sharers == 1) fetch(1);
      }
      if (tiles.is_last()) return;
    }
  }

  // Copies out each tile but the last, which the consumers have time for themselves.
  __device__ __forceinline__ void copy_tiles() {
    for (Tiles tiles; !tiles.is_last(); tiles.advance()) {
#pragma unroll 1
      for (int piece = 0; piece < Staged::count(); piece++, staging.advance(1)) {
        shared.staging[group].await_filled(staging);
        own_piece().template copy<32>(outputs.product, tiles, group, piece);
        shared.staging[group].emptied.arrive();
      }
    }
  }

  __device__ __forceinline__ void hand_to_copier(Kind kind, const float *sums, int piece) {
    shared.staging[group].await_emptied(staging);
    own_piece().write(kind, sums, piece, warp);
    shared.staging[group].filled.arrive();
    staging.advance(1);
  }

  // Both blocks of a pair write to a stage, so both are told.
  __device__ __forceinline__ void release(int stage) {
    const int lane = threadIdx.x % 32;
    if (tiling::pair() == 2 && lane < 2) shared.stages[stage].emptied.arrive_in(lane);
    if (tiling::pair() == 1 && lane == 0) shared.stages[stage].emptied.arrive();
  }

  // Starts the product of the slice at the head of the ring, for N columns from this one.
  template <int N, typename Width> __device__ __forceinline__ void start_slice(float *sums, int column, bool adds) {
    const unsigned later = ring.stage * (tiling::stage_bytes() / 16);
    const auto a = Operand<Kind::A>(address(shared.ring) + group * 64 * 128).moved(later);
    const auto b = Operand<Rows::ALONG_K>(address(shared.ring) + tiling::a_bytes() + column * 128).moved(later);
#pragma unroll
    for (int step = 0; step < 4; step++) {
      if (IS_FP8 && step == 0) Product<N, Spelt, Width>::set(sums, a.at(0), b.at(0));
      else Product<N, Spelt, Width>::add(sums, a.at(step), b.at(step), adds || step > 0);
    }
  }

  template <int FIRST> __device__ __forceinline__ void multiply(Kind kind, float (&sums)[SUMS], int slices) {
    int running = 0, done = 0;
    auto hand_over_held = [&] {
      if constexpr (PIECE_SUMS == 64)
        if (is_holding) hand_to_copier(kind, held, 1), is_holding = false;
    };
#pragma unroll 1
    do {
      shared.stages[ring.stage].await_filled(ring);
      begin_products();
      if constexpr (FIRST > 0) start_slice<FIRST, Fixed>(sums, 0, done > 0);
      start_slice<FIRST ? 192 : 256, Narrowed>(sums + FIRST / 2, FIRST, done > 0);
      end_products();
      await_products<1>();
      if (done > 0) release(running);
      running = ring.stage;
      ring.advance(tiling::stages());
      if (++done == SLICES_A_PIECE && FIRST == 0) hand_over_held();
    } while (done < slices);
    await_products<0>();
    release(running);
    pin<FIRST ? SUMS : 128>(sums);
    if (FIRST == 0) hand_over_held();
  }

  // In fp8 the matrix units keep only 14 bits of a sum, so each slice's is added to one in f32. The registers allow
  // that for 128 columns at a time. One warpgroup adds while the other multiplies.
  template <int N, typename Width> __device__ __forceinline__ void add_slice(float (&sums)[SUMS], int column) {
    float partial[N / 2];
    begin_products();
    start_slice<N, Width>(partial, column, false);
    end_products();
    await_products<0>();
    pin<N / 2>(partial);
    if (__is_same(Width, Narrowed)) release(ring.stage);
#pragma unroll
    for (int i = 0; i < N / 2; i++) sums[column / 2 + i] += partial[i];
  }

  template <int FIRST> __device__ __forceinline__ void multiply_fp8(float (&sums)[SUMS], int slices) {
#pragma unroll
    for (float &sum : sums) sum = 0;
#pragma unroll 1
    do {
      shared.stages[ring.stage].await_filled(ring);
      if constexpr (FIRST > 0) add_slice<FIRST, Fixed>(sums, 0), pin<FIRST / 2>(sums);
      add_slice<128, Narrowed>(sums, FIRST);
      ring.advance(tiling::stages());
    } while (--slices > 0);
  }

  __device__ __forceinline__ void store_last(Kind kind, float (&sums)[SUMS], const Tiles &tiles) {
    // Neither block of a pair may end while the other can still arrive at its barriers.
    if (tiling::pair() == 2) arrive_in_cluster();
    // After this, no one reads the ring.
    asm volatile("bar.sync 1, %0;" : : "r"(2 * tiling::height()) : "memory");
    if (tiling::splits() == 1 || add_splits(sums, outputs, tiles, group)) {
      Staged *staged = reinterpret_cast<Staged *>(shared.ring) + group * Staged::count();
#pragma unroll
      for (int piece = 0; piece * PIECE_SUMS < SUMS; piece++)
        staged[piece].write(kind, sums + piece * PIECE_SUMS, piece, warp);
      meet_warpgroup(group);
      int piece = 0;
#pragma unroll 1
      do staged[piece].template copy<128>(outputs.product, tiles, group, piece);
      while (++piece < Staged::count());
    }
    if (tiling::pair() == 2) await_cluster();
  }

  // A tile is wider than 256, or higher than 128, only if it is its block's only one.
  __device__ __forceinline__ void consume(Kind kind) {
    float sums[SUMS] = {};
    for (Tiles tiles;; tiles.advance()) {
      if constexpr (!IS_FP8) {
        if (tiling::first_width() == 0) multiply<0>(kind, sums, tiles.slices);
        else multiply<128>(kind, sums, tiles.slices);
      } else if (tiling::first_width() == 0) multiply_fp8<0>(sums, tiles.slices);
      else if (tiling::first_width() == 64) multiply_fp8<64>(sums, tiles.slices);
      else if (tiling::first_width() == 96) multiply_fp8<96>(sums, tiles.slices);
      else multiply_fp8<128>(sums, tiles.slices);
      if (tiles.is_last()) return store_last(kind, sums, tiles);

      hand_to_copier(kind, sums, 0);
      is_holding = Staged::count() > 1;
#pragma unroll
      for (int i = 0; i < 64; i++) held[i] = sums[64 + i];
    }
  }

  // A thread takes tens of cycles to start a barrier, so all the warps share that work.
  __device__ __forceinline__ void start_barriers() {
    if (is_elected()) {
#pragma unroll
      for (int lap = 0; lap < MOST_STAGES; lap += WARPS) {
        if (lap >= tiling::stages() || lap + warp >= tiling::stages()) break;
        Handover &stage = shared.stages[lap + warp];
        stage.filled.start(2), stage.emptied.start(tiling::height() / 16 * tiling::pair());
      }
      if (!tiling::has_one_round() && warp >= first_copier())
        shared.staging[group].filled.start(128), shared.staging[group].emptied.start(32);
      publish_barriers();
    }
    __syncwarp();
    if (tiling::pair() == 2) arrive_in_cluster(), await_cluster();
    else __syncthreads();
  }

  // `given` is what a `Kind` is made from.
  template <typename... Given>
  static __device__ __forceinline__ void run(const TensorMap &a, const TensorMap &b, const Outputs &outputs,
                                             Given... given) {
    extern __shared__ __align__(1024) char bytes[];
    const int warp = warp_number(), group = warp < first_producer() ? warp / 4u : warp - first_copier();
    if (warp == first_producer() && is_elected()) a.prefetch(), b.prefetch();
    Multiplier self{*reinterpret_cast<Shared *>(bytes), outputs, warp, group};
    self.start_barriers();
    // With two warpgroups of consumers a thread starts with 168 registers, which hold a tile up to this width.
    const int widest = IS_FP8 || tiling::splits() > 1 ? 96 : tiling::has_one_round() ? 256 : 128;
    const bool has_three_groups = tiling::height() > 128, needs_registers = tiling::width() > widest;
    if (warp >= first_producer()) {
      if (has_three_groups) lower_registers<32>();
      else if (needs_registers) lower_registers<40>();
      if (warp >= first_copier()) {
        if (64 * group < tiling::height()) self.copy_tiles();
      } else if (is_elected()) {
        if (warp == first_producer()) self.template produce<false>(a);
        else self.template produce<true>(b);
      }
    } else {
      if (has_three_groups) raise_registers<160>();
      else if (needs_registers) raise_registers<232>();
      if (64 * group < tiling::height()) self.consume(Kind(given...));
    }
  }
};

#define PARAMETERS                                                                                                     \
  const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b, void *product, float4 *partial_sums,       \
      unsigned *arrivals
