// softmax(q · kᵀ / √width) · v on Hopper's matrix units, for any number of heads of any length.
// `ptx/generate` makes attention_warpgroup.ptx from this file, for sm_90a in PTX 8.0.
//
// A tile is 64 queries for each warpgroup. It goes over its keys in blocks, with a running maximum and sum for each
// row.
//
// Where the speed comes from:
// - One thread has the copy engine fill a ring with the blocks of k and v, in the order in which they are needed.
// - A warpgroup starts the scores of one block and the values of the block before together, and takes the softmax of
//   the scores while the values are multiplied. That goes on across tiles, so the matrix units never drain.
// - The warpgroups take turns at starting products, so one's softmax falls within another's products.
// - The weights go from one product to the next in registers.
// - A row's maximum is raised only when a score passes it by far, so the sums are seldom rescaled.
// - Blocks of threads draw tiles from a counter, longest first among heads whose k and v fit the L2 together.

#include "attention_softmax.cuh"
#include "staging.cuh"
#include "wgmma.cuh"

struct Shape {
  // `heads` counts those of the whole batch. They are taken in sections of so many.
  int heads, n, is_causal, section;
};

// `head_start` is the head's first row in a tensor, and `top` the tile's first query in the head. After the last tile
// comes one with no blocks.
struct Tile {
  int head_start, top, blocks;
};

template <typename T, int WIDTH, int GROUPS> struct Attention {
  static constexpr int HEIGHT = 64 * GROUPS, WARPS = 4 * GROUPS, THREADS = 32 * WARPS + 128, PANELS = WIDTH / 64;
  // The ring has 128 KiB. The next tile's queries arrive while this tile's are in use.
  static constexpr int SLOTS = 8 / PANELS, QS = 2;

  struct Shared {
    Half q[QS][PANELS][HEIGHT][64], slots[SLOTS][PANELS][KEYS][64];
    Staging<Half, 16, WIDTH> staged[WARPS];
    Handover queries[QS], blocks[SLOTS];
    Tile tile[QS];
  };
  static_assert(sizeof(Shared) <= 227 * 1024, "the launch asks for this much");

  Shared &shared;
  const Shape shape;
  Ring ring, queries;

  __device__ __forceinline__ Tile tile_of(unsigned ticket) const {
    const unsigned down = (shape.n - 1) / HEIGHT + 1, first = ticket / (shape.section * down) * shape.section;
    if (ticket >= shape.heads * down) return {};
    const unsigned heads = min(shape.section, shape.heads - first), within = ticket - first * down;
    const int top = (down - 1 - within / heads) * HEIGHT, keys = shape.is_causal ? min(shape.n, top + HEIGHT) : shape.n;
    return {int(first + within % heads) * shape.n, top, (keys - 1) / KEYS + 1};
  }

  // Rows past a head's end belong to the next head, or are zeroes. Their weights are 0, so any finite value will do.
  __device__ __forceinline__ void produce(const TensorMap &q, const TensorMap &k, const TensorMap &v, unsigned *drawn) {
    auto fetch = [&](const TensorMap &map, auto &panels, int row, Handover &handover, Eviction eviction) {
      handover.filled.arrive_expecting(sizeof panels);
#pragma unroll
      for (int i = 0; i < PANELS; i++) map.fetch(address(panels[i]), row, 64 * i, handover.filled, eviction);
    };
    auto fetch_block = [&](const TensorMap &map, int row) {
      shared.blocks[ring.stage].await_emptied(ring);
      fetch(map, shared.slots[ring.stage], row, shared.blocks[ring.stage], Eviction::NORMAL);
      ring.advance(SLOTS);
    };
    int last_row = -1;
    for (unsigned ticket = blockIdx.x;; queries.advance(QS)) {
      const Tile tile = tile_of(ticket);
      Handover &handover = shared.queries[queries.stage];
      handover.await_emptied(queries);
      shared.tile[queries.stage] = tile;
      if (tile.blocks == 0) return handover.filled.arrive(), fetch_block(v, last_row);
      fetch(q, shared.q[queries.stage], tile.head_start + tile.top, handover, Eviction::FIRST);
#pragma unroll 1
      for (int block = 0; block < tile.blocks; block++) {
        // Each tile draws one ticket, so the counter wraps back to zero. A late draw balances best.
        if (block == tile.blocks - 1) ticket = atomicInc(drawn, shape.heads * ((shape.n - 1) / HEIGHT + 1) - 1);
        fetch_block(k, tile.head_start + block * KEYS);
        if (last_row >= 0) fetch_block(v, last_row);
        last_row = tile.head_start + block * KEYS;
      }
      ticket += gridDim.x;
    }
  }

  __device__ __forceinline__ Tile take_tile() {
    shared.queries[queries.stage].await_filled(queries);
    Tile tile = shared.tile[queries.stage];
    // This tells the assembler that the whole warp goes round the loop together.
    tile.blocks = __shfl_sync(~0u, tile.blocks, 0);
    return tile;
  }

  __device__ __forceinline__ void release(Handover &handover) {
    if (threadIdx.x % 32 == 0) handover.emptied.arrive();
  }

  __device__ __forceinline__ int take_block() {
    const int slot = ring.stage;
    shared.blocks[slot].await_filled(ring);
    ring.advance(SLOTS);
    return slot;
  }

  // `top` is the warp's first query. Most blocks have nothing to hide.
  __device__ __forceinline__ void mask(float (&scores)[KEYS / 2], int top, int first_key) const {
    const int last = shape.n - 1;
    if (first_key + KEYS - 1 <= (shape.is_causal ? min(top, last) : last)) return;
    const int lane = lane_afresh();
#pragma unroll
    for (int row = 0; row < 2; row++) {
      const int seen = (shape.is_causal ? min(top + lane / 4 + 8 * row, last) : last) - first_key - lane % 4 * 2;
#pragma unroll
      for (int i = 0; i < KEYS / 4; i++)
        if (i / 2 * 8 + i % 2 > seen) scores[i / 2 * 4 + 2 * row + i % 2] = __int_as_float(0xff800000);
    }
  }

  __device__ __forceinline__ void store(Half *out, Tile tile, int warp, const float (&sums)[WIDTH / 2],
                                        const float (&totals)[2]) {
    float share[2];
#pragma unroll
    for (int row = 0; row < 2; row++) {
      const float half = totals[row] + __shfl_xor_sync(~0u, totals[row], 1);
      share[row] = __fdividef(1, half + __shfl_xor_sync(~0u, half, 2));
    }
    const unsigned lane = lane_afresh();
    auto &staged = shared.staged[warp];
#pragma unroll
    for (int i = 0; i < WIDTH / 2; i += 8) {
      unsigned pairs[4];
#pragma unroll
      for (int j = 0; j < 4; j++)
        pairs[j] = T::pack(sums[i + 2 * j] * share[j % 2], sums[i + 2 * j + 1] * share[j % 2]);
      staged.write(lane, 0, 2 * i, pairs);
    }
    __syncwarp();
    constexpr int PER_ROW = WIDTH / 8;
    const int top = tile.top + 16 * warp;
    uint4 *to = reinterpret_cast<uint4 *>(out + size_t(tile.head_start + top) * WIDTH) + lane;
#pragma unroll
    for (int i = 0; i < 16 * PER_ROW; i += 32) {
      const int row = i / PER_ROW + lane / PER_ROW;
      const uint4 eight = staged.template at<uint4>(row, lane % PER_ROW * 8);
      if (top + row < shape.n) to[i] = eight;
    }
    __syncwarp();
  }

  __device__ __forceinline__ void consume(Half *out, int warp) {
    unsigned weights[KEYS / 4];
    float scores[KEYS / 2], sums[WIDTH / 2] = {}, shrink[2];
    // If the sums had no value here, the assembler of CUDA 12 would run the products one at a time.
    pin<WIDTH / 2>(sums);
    Softmax<WIDTH> softmax;

    // Each warpgroup waits at a barrier of its own, at which the one before it arrives.
    auto await_turn = [&] { asm volatile("bar.sync %0, 256;" : : "r"(1 + warp / 4) : "memory"); };
    auto pass_turn = [&] { asm volatile("bar.arrive %0, 256;" : : "r"(1 + (warp / 4 + 1) % GROUPS) : "memory"); };
    auto start_scores = [&](int slot) {
      using Scores = Product<KEYS, Spelling<T, Rows::ALONG_K, Rows::ALONG_K>>;
      const Operand<Rows::ALONG_K> a(address(shared.q[queries.stage][0][warp / 4 * 64]));
      const Operand<Rows::ALONG_K> b(address(shared.slots[slot]));
      begin_products();
      // A panel is four steps deep, and each of its rows takes the room of four steps.
#pragma unroll
      for (int step = 0; step < WIDTH / 16; step++)
        Scores::add(scores, a.at(step / 4 * 4 * HEIGHT + step % 4), b.at(step / 4 * 4 * KEYS + step % 4), step > 0);
      end_products();
    };
    auto start_values = [&](int slot, bool adds) {
      using Values = Product<WIDTH, Spelling<T, Rows::ALONG_K, Rows::ACROSS_K>>;
      const Operand<Rows::ACROSS_K> values(address(shared.slots[slot]), sizeof shared.slots[0][0]);
      begin_products();
#pragma unroll
      for (int step = 0; step < KEYS / 16; step++)
        Values::add(sums, weights + 4 * step, values.at(step), adds || step > 0);
      end_products();
    };
    auto pack_weights = [&] {
#pragma unroll
      for (int i = 0; i < KEYS / 4; i++) weights[i] = T::pack(scores[2 * i], scores[2 * i + 1]);
    };

    if (warp / 4 == GROUPS - 1) pass_turn();
    Tile tile = take_tile();
    const int first_keys = take_block();
    await_turn(), start_scores(first_keys), pass_turn();
    await_products<0>();
    pin<KEYS / 2>(scores);
    release(shared.blocks[first_keys]);
    mask(scores, tile.top + 16 * warp, 0);
    softmax.reset();
    softmax.weigh(scores, shrink);
    pack_weights();
    shared.blocks[ring.stage].await_filled(ring);

    // `weights` are those of the block before this one, which may be another tile's.
#pragma unroll 1
    for (int block = 1;; block++) {
      const Tile before = tile;
      const bool adds = block > 1, ends_tile = block == tile.blocks;
      const float totals[2] = {softmax.total[0], softmax.total[1]};
      if (ends_tile) {
        // Every lane has read the tile, so every lane gives it back.
        shared.queries[queries.stage].emptied.arrive();
        queries.advance(QS);
        tile = take_tile(), block = 0;
        softmax.reset();
        if (tile.blocks == 0) {
          const int values = take_block();
          await_turn(), start_values(values, adds);
          if (warp / 4 < GROUPS - 1) pass_turn();
          await_products<0>();
          pin<WIDTH / 2>(sums);
          return store(out, before, warp, sums, totals);
        }
      }
      const int keys = ring.stage;
      ring.advance(SLOTS);
      const int values = take_block();
      await_turn(), start_scores(keys), start_values(values, adds), pass_turn();

      await_products<1>();
      pin<KEYS / 2>(scores);
      release(shared.blocks[keys]);
      mask(scores, tile.top + 16 * warp, block * KEYS);
      const bool is_raised = softmax.weigh(scores, shrink);

      // The wait for the next keys stands here because the assembler would else move the next line before the softmax.
      shared.blocks[ring.stage].await_filled(ring);
      await_products<0>();
      pin<WIDTH / 2>(sums);
      release(shared.blocks[values]);
      if (ends_tile) {
        store(out, before, warp, sums, totals);
      } else if (is_raised) {
#pragma unroll
        for (int i = 0; i < WIDTH / 2; i++) sums[i] *= shrink[i / 2 % 2];
      }
      pack_weights();
    }
  }

  // The maps' boxes are a panel of a tile's queries, and of a block's keys and values. `drawn` starts and ends as zero.
  static __device__ __forceinline__ void run(const TensorMap &q, const TensorMap &k, const TensorMap &v,
                                             Half *out, unsigned *drawn, Shape shape) {
    extern __shared__ __align__(1024) char bytes[];
    Attention self{*reinterpret_cast<Shared *>(bytes), shape};
    const int warp = warp_number();
    if (warp == WARPS && is_elected()) q.prefetch(), k.prefetch(), v.prefetch();
    if (warp < SLOTS + QS && is_elected()) {
      Handover &handover = warp < SLOTS ? self.shared.blocks[warp] : self.shared.queries[warp - SLOTS];
      handover.filled.start(1), handover.emptied.start(warp < SLOTS ? WARPS : 32 * WARPS);
      publish_barriers();
    }
    __syncthreads();
    if (warp >= WARPS) {
      lower_registers<GROUPS == 3 ? 32 : 40>();
      if (warp == WARPS && is_elected()) self.produce(q, k, v, drawn);
    } else {
      raise_registers<GROUPS == 3 ? 160 : 232>();
      self.consume(out, warp);
    }
  }
};

#define KERNEL(NAME, T, WIDTH, GROUPS)                                                                                 \
  extern "C" __global__ void __launch_bounds__(Attention<T, WIDTH, GROUPS>::THREADS, 1)                                \
      attention_##NAME##_##WIDTH##_##GROUPS(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,  \
                                            const __grid_constant__ TensorMap v, Half *out, unsigned *drawn,           \
                                            Shape shape) {                                                             \
    Attention<T, WIDTH, GROUPS>::run(q, k, v, out, drawn, shape);                                                      \
  }

// At a width of 64 the exponentials take as long as the products, so a third warpgroup helps.
#define KERNELS(NAME, T) KERNEL(NAME, T, 128, 2) KERNEL(NAME, T, 64, 2) KERNEL(NAME, T, 64, 3)
KERNELS(f16, F16)
KERNELS(bf16, Bf16)
