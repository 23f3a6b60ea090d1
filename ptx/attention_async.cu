// softmax(q · kᵀ / √width) · v on the matrix units of sm_80, by the method of FlashAttention-2.
// `ptx/generate` makes attention_async.ptx from this file, for sm_80 in PTX 7.4.
//
// Where the speed comes from:
// - A warp has 32 queries, so a fragment of k or v feeds two products. Its scores never leave its registers, where they
//   already lie as the second product needs them.
// - A tile of v arrives during the first product, and the next tile of k during the softmax and the second. That needs
//   so little shared memory that two blocks fit, and one's softmax overlaps the other's products.
// - A row's reference for the exponent moves only when a score is far above it, so the sums are seldom rescaled.
// - The matrix units add up each row's weights too, as a product with ones. So it is the rounded weights that add to 1.
// - Under the causal mask, tiles above the diagonal are skipped, and the blocks with the most keys start first.

#include "shared_tile.cuh"

// A warp has DOWN times 16 queries.
constexpr int THREADS = 128, DOWN = 2, QUERIES = THREADS / 32 * 16 * DOWN;
// A lane has parts of so many rows, which are 8 apart.
constexpr int LANE_ROWS = 2 * DOWN;
// A weight is at most 2 to this power, which f16 holds with ease.
constexpr float SLACK = 6;
// The heads whose blocks are at work together, and so share k and v in the L2.
constexpr unsigned BAND_HEADS = 32;

// The lane's nth number in one of its rows.
template <int N> __device__ __forceinline__ float &in_row(float (&matrix)[DOWN][N][4], int row, int nth) {
  return matrix[row / 2][nth / 2][row % 2 * 2 + nth % 2];
}

template <typename T, int WIDTH> struct Attention {
  // A tile has as many keys as the registers have room for, beside the sums.
  static constexpr int ROW_BYTES = 2 * WIDTH, KEYS = WIDTH == 64 ? 128 : 64;
  // Takes a score to the exponent of 2: log₂ e / √width.
  static constexpr float SCALE = 1.44269504f * (WIDTH == 64 ? 0.125f : 0.0883883476f);
  using QTile = SharedTile<QUERIES, ROW_BYTES, THREADS>;
  using KeyTile = SharedTile<KEYS, ROW_BYTES, THREADS>;
  using Scores = float[DOWN][KEYS / 8][4];

  float sums[DOWN][WIDTH / 8][4] = {}, totals[DOWN][1][4] = {}, references[LANE_ROWS];

  // The warp's first query in the block, and the lane's.
  static __device__ __forceinline__ int top() { return threadIdx.x / 32 * 16 * DOWN; }
  static __device__ __forceinline__ int lane_top() { return top() + threadIdx.x % 32 / 4; }

  __device__ __forceinline__ void score(Scores &scores, SharedAddress q, SharedAddress k) {
#pragma unroll
    for (int step = 0; step < WIDTH / 16; step++) {
      unsigned a[DOWN][4], b[4];
#pragma unroll
      for (int i = 0; i < DOWN; i++) load_matrices(a[i], q + QTile::down_first(top(), 0, i, step));
#pragma unroll
      for (int j = 0; j < KEYS / 8; j++) {
        if (j % 2 == 0) load_matrices(b, k + KeyTile::across_first(0, j / 2, step));
#pragma unroll
        for (int i = 0; i < DOWN; i++) multiply_add(T{}, scores[i][j], a[i], b[j % 2 * 2], b[j % 2 * 2 + 1]);
      }
    }
  }

  // Hides the keys from `end` on, and those that are more than `diagonal` after the query. Both count in the tiles.
  static __device__ __forceinline__ void mask(Scores &scores, int end, int diagonal) {
#pragma unroll
    for (int row = 0; row < LANE_ROWS; row++) {
      const int last = min(end - 1, diagonal + lane_top() + 8 * row) - (int)threadIdx.x % 4 * 2;
#pragma unroll
      for (int nth = 0; nth < KEYS / 4; nth++)
        if (nth / 2 * 8 + nth % 2 > last) in_row(scores, row, nth) = -INFINITY;
    }
  }

  // Keeps each row's reference at most SLACK below its highest exponent. Every row sees the first key, so from the
  // first tile on the references are finite.
  __device__ __forceinline__ void raise_references(Scores &scores) {
    float highest[LANE_ROWS];
    bool is_too_high = false;
#pragma unroll
    for (int row = 0; row < LANE_ROWS; row++) {
      highest[row] = in_row(scores, row, 0);
#pragma unroll
      for (int nth = 1; nth < KEYS / 4; nth++) highest[row] = fmaxf(highest[row], in_row(scores, row, nth));
      is_too_high |= highest[row] * SCALE - references[row] > SLACK;
    }
    if (!__any_sync(~0u, is_too_high)) return;
#pragma unroll
    for (int row = 0; row < LANE_ROWS; row++) {
      float raised = fmaxf(references[row], highest[row] * SCALE);
      for (int apart = 1; apart < 4; apart *= 2) raised = fmaxf(raised, __shfl_xor_sync(~0u, raised, apart));
      const float factor = power_of_two(references[row] - raised);
      references[row] = raised;
      in_row(totals, row, 0) *= factor;
#pragma unroll
      for (int nth = 0; nth < WIDTH / 4; nth++) in_row(sums, row, nth) *= factor;
    }
  }

  __device__ __forceinline__ void add_values(Scores &scores, SharedAddress v) {
#pragma unroll
    for (int step = 0; step < KEYS / 16; step++) {
      unsigned a[DOWN][4], b[4];
#pragma unroll
      for (int row = 0; row < LANE_ROWS; row++)
#pragma unroll
        for (int pair = 0; pair < 2; pair++) {
          auto weight = [&](int nth) { return power_of_two(in_row(scores, row, nth) * SCALE - references[row]); };
          a[row / 2][2 * pair + row % 2] = T::pack(weight(4 * step + 2 * pair), weight(4 * step + 2 * pair + 1));
        }
#pragma unroll
      for (int i = 0; i < DOWN; i++) multiply_add(T{}, totals[i][0], a[i], T::pack(1, 1), T::pack(1, 1));
#pragma unroll
      for (int j = 0; j < WIDTH / 8; j++) {
        if (j % 2 == 0) load_matrices_transposed(b, v + KeyTile::down_first(0, 0, step, j / 2));
#pragma unroll
        for (int i = 0; i < DOWN; i++) multiply_add(T{}, sums[i][j], a[i], b[j % 2 * 2], b[j % 2 * 2 + 1]);
      }
    }
  }

  // The results take the place of the warp's own queries in shared memory, and leave from there in whole lines.
  __device__ __forceinline__ void store(char *out, char *tile, int rows) {
#pragma unroll
    for (int row = 0; row < LANE_ROWS; row++) {
      const float factor = __fdividef(1, in_row(totals, row, 0));
#pragma unroll
      for (int chunk = 0; chunk < WIDTH / 8; chunk++)
        *reinterpret_cast<unsigned *>(tile + QTile::place(lane_top() + 8 * row, chunk) + threadIdx.x % 4 * 4) =
            T::pack(factor * in_row(sums, row, 2 * chunk), factor * in_row(sums, row, 2 * chunk + 1));
    }
    __syncthreads();
#pragma unroll 4
    for (int row = QTile::row(); row < min(rows, QUERIES); row += QTile::PASS_ROWS)
      *reinterpret_cast<uint4 *>(out + row * ROW_BYTES + QTile::byte()) =
          *reinterpret_cast<uint4 *>(tile + QTile::place(row, QTile::byte() / 16));
  }

  __device__ __forceinline__ void run(char *out, const char *q, const char *k, const char *v, int n, unsigned heads,
                                      bool is_causal) {
    extern __shared__ __align__(128) char shared[];
    const SharedAddress q_tile = shared_address(shared), k_tile = q_tile + QTile::BYTES;
    const SharedAddress v_tile = k_tile + KeyTile::BYTES;
    const unsigned tiles = gridDim.x / heads;
    const uint2 block = in_bands(blockIdx.x, heads, tiles, BAND_HEADS);
    const int first_query = (tiles - 1 - block.y) * QUERIES;
    const size_t head = (size_t)block.x * n * ROW_BYTES, queries = head + (size_t)first_query * ROW_BYTES;
    // The keys that the block has yet to take, and how far past the first of them its first query can see.
    int keys = is_causal ? first_query + min(n - first_query, QUERIES) : n, diagonal = is_causal ? first_query : n;
    k = KeyTile::source(k + head, ROW_BYTES), v = KeyTile::source(v + head, ROW_BYTES);
    QTile::copy(q_tile, QTile::source(q + queries, ROW_BYTES), ROW_BYTES, n - first_query);
    KeyTile::copy(k_tile, k, ROW_BYTES, keys);
    commit_copies();
    for (float &reference : references) reference = -INFINITY;

#pragma unroll 1
    for (; keys > 0; keys -= KEYS, diagonal -= KEYS, v += KeyTile::BYTES) {
      await_copies<0>();
      __syncthreads();
      KeyTile::copy(v_tile, v, ROW_BYTES, keys);
      commit_copies();
      Scores scores = {};
      score(scores, q_tile, k_tile);
      await_copies<0>();
      __syncthreads();
      KeyTile::copy(k_tile, k += KeyTile::BYTES, ROW_BYTES, keys - KEYS);
      commit_copies();
      if (keys < KEYS || diagonal < KEYS) mask(scores, keys, min(diagonal, KEYS));
      raise_references(scores);
      add_values(scores, v_tile);
    }
    await_copies<0>();
    store(out + queries, shared, n - first_query);
  }
};

#define KERNEL(TYPE, T, WIDTH)                                                                                         \
  extern "C" __global__ void __launch_bounds__(THREADS, 2) attention_##TYPE##_##WIDTH(                                 \
      char *out, const char *q, const char *k, const char *v, int n, unsigned heads, int is_causal) {                  \
    Attention<T, WIDTH>().run(out, q, k, v, n, heads, is_causal);                                                      \
  }
KERNEL(f16, F16, 64)
KERNEL(f16, F16, 128)
KERNEL(bf16, Bf16, 64)
KERNEL(bf16, Bf16, 128)
