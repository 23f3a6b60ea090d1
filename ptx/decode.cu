// out = softmax(q · kᵀ / √width) · v for one query a head, in f16 or bf16 with sums in f32.
// `ptx/generate` makes decode.ptx from this file, for sm_80 in PTX 7.0.
//
// A block takes one head of the cache, or a split of its keys, for the heads that share it. A warp has up to 16 of
// those, as the rows of `mma.sync`. The warps that together have them all are a team, and teams take turns at the keys.
//
// Where the speed comes from:
// - The cache is read once, however many heads share it.
// - Each team fills a ring of its own with `cp.async`, so a team of one warp needs no barrier.
// - The last block of a head's splits to finish merges them, which saves a launch. Where that would be much work for
//   one block, the kernel `merge` spreads it over the card.

#include "ampere.cuh"
#include "partial_attention.cuh"
#include "warp.cuh"

constexpr int WARP_HEADS = 16, STAGES = 3, MOST_THREADS = 256;

// Whether this block is the last of so many to arrive. That one sees what the others wrote, and leaves the count at 0.
__device__ __forceinline__ bool is_last(unsigned *arrivals, unsigned blocks) {
  __syncthreads();
  unsigned before = 0;
  if (threadIdx.x == 0)
    asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;"
                 : "=r"(before)
                 : "l"(arrivals), "r"(blocks - 1)
                 : "memory");
  return __syncthreads_or(before == blocks - 1);
}

// A warp's attention over the keys so far. A lane has two of the heads, lane / 4 and 8 after it.
template <typename T, int WIDTH> struct Attention {
  // A stage has a tile of KEYS keys, and then a tile of their values. A row is CHUNKS times 16 bytes.
  static constexpr int KEYS = WIDTH == 64 ? 32 : 16, CHUNKS = WIDTH / 8, TILE_BYTES = KEYS * WIDTH * 2;
  unsigned query[WIDTH / 16][4];
  float sums[WIDTH / 8][4] = {}, peaks[2] = {NOTHING, NOTHING}, totals[2] = {};

  // Where a chunk lies in its tile, so that a column of eight chunks reaches all the banks.
  static __device__ __forceinline__ unsigned place(unsigned key, unsigned chunk) {
    return 16 * (key * CHUNKS + (chunk ^ key % 8));
  }

  // Takes in a stage, of whose keys the first `keys` count.
  __device__ __forceinline__ void add(SharedAddress stage, int keys, float scale) {
    const int lane = threadIdx.x % 32;
    float scores[KEYS / 8][4] = {};
#pragma unroll
    for (int i = 0; i < WIDTH / 16; i++)
#pragma unroll
      for (int j = 0; j < KEYS / 16; j++) {
        unsigned b[4];
        load_matrices(b, stage + place(lane / 16 * 8 + lane % 8, i % 4 * 2 + lane / 8 % 2) + place(16 * j, i / 4 * 8));
        multiply_add(T{}, scores[2 * j], query[i], b[0], b[1]);
        multiply_add(T{}, scores[2 * j + 1], query[i], b[2], b[3]);
      }

    unsigned weights[KEYS / 16][4];
    float kept[2];
#pragma unroll
    for (int row = 0; row < 2; row++) {
      float peak = peaks[row];
#pragma unroll
      for (int i = 0; i < KEYS / 4; i++) {
        float &score = scores[i / 2][2 * row + i % 2];
        score = i / 2 * 8 + lane % 4 * 2 + i % 2 < keys ? score * scale : NOTHING;
        peak = fmaxf(peak, score);
      }
      peak = fmaxf(peak, __shfl_xor_sync(ALL, peak, 1));
      peak = fmaxf(peak, __shfl_xor_sync(ALL, peak, 2));
      kept[row] = power_of_two(peaks[row] - peak);
      peaks[row] = peak, totals[row] *= kept[row];
#pragma unroll
      for (int j = 0; j < KEYS / 8; j++) {
        const float low = power_of_two(scores[j][2 * row] - peak), high = power_of_two(scores[j][2 * row + 1] - peak);
        totals[row] += low + high;
        weights[j / 2][j % 2 * 2 + row] = T::pack(low, high);
      }
    }
    if (__any_sync(ALL, kept[0] != 1 || kept[1] != 1)) {
#pragma unroll
      for (int i = 0; i < WIDTH / 2; i++) sums[i / 4][i % 4] *= kept[i / 2 % 2];
    }

    const SharedAddress values = stage + TILE_BYTES;
#pragma unroll
    for (int j = 0; j < KEYS / 16; j++)
#pragma unroll
      for (int i = 0; i < WIDTH / 16; i++) {
        unsigned b[4];
        load_matrices_transposed(b, values + place(lane % 16, i % 4 * 2 + lane / 16) + place(16 * j, i / 4 * 8));
        multiply_add(T{}, sums[2 * i], weights[j], b[0], b[1]);
        multiply_add(T{}, sums[2 * i + 1], weights[j], b[2], b[3]);
      }
  }

  // Writes a record for each of the warp's first `heads` heads, under the highest peak that any team has for the head.
  // So the teams' records can simply be added. The whole block calls this, and the records may overwrite the rings.
  __device__ __forceinline__ void store(float *records, int heads, int width, int team_warps) const {
    __shared__ float warp_peaks[MOST_THREADS / 32][WARP_HEADS];
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    if (lane % 4 < 2) warp_peaks[warp][lane % 4 * 8 + lane / 4] = lane % 4 ? peaks[1] : peaks[0];
    __syncthreads();
#pragma unroll
    for (int row = 0; row < 2; row++) {
      const int head = 8 * row + lane / 4;
      float peak = NOTHING, total = totals[row];
      // Each of a head's four lanes looks at up to two teams.
#pragma unroll
      for (int i = 0; i < 2; i++) {
        const int other = (4 * i + lane % 4) * team_warps + (warp & (team_warps - 1));
        if (other < blockDim.x / 32) peak = fmaxf(peak, warp_peaks[other][head]);
      }
#pragma unroll
      for (int apart = 1; apart < 4; apart *= 2)
        peak = fmaxf(peak, __shfl_xor_sync(ALL, peak, apart)), total += __shfl_xor_sync(ALL, total, apart);
      if (head >= heads) continue;
      const float by = power_of_two(peaks[row] - peak);
      float2 *to = reinterpret_cast<float2 *>(records + head * record_floats(width)) + lane % 4;
#pragma unroll
      for (int i = 0; i < WIDTH / 8; i++)
        if (8 * i < width) to[4 * i] = {by * sums[i][2 * row], by * sums[i][2 * row + 1]};
      to[width / 2] = {peak, by * total};
    }
  }
};

// The grid's x has the heads of the cache, its y the splits of `share` keys each, and its z the parts of a group that
// is too large for one team. `width` is a multiple of 8, and is padded to WIDTH with zeroes. `scale` is
// log₂(e) / √width. With several splits, `by_split` gets their records, and is merged here only if `merges` is set.
template <typename T, int WIDTH>
__device__ __forceinline__ void decode(Half *out, const Half *q, const Half *k, const Half *v, float *by_split,
                                       unsigned *arrivals, int group, int n, int width, int team_warps, int share,
                                       bool merges, float scale) {
  Attention<T, WIDTH> attention;
  constexpr int KEYS = attention.KEYS, CHUNKS = attention.CHUNKS, TILE_BYTES = attention.TILE_BYTES;
  extern __shared__ __align__(128) float shared[];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32, shift = __ffs(team_warps) - 1;
  const int teams = blockDim.x / 32 >> shift, team = warp >> shift, member = warp & (team_warps - 1);
  const int split = blockIdx.y, splits = gridDim.y, keys = min(share, n - split * share);
  const int skipped = blockIdx.z * team_warps * WARP_HEADS, heads = min(team_warps * WARP_HEADS, group - skipped);
  const size_t first_head = (size_t)blockIdx.x * group + skipped;
  q += first_head * width, out += first_head * width;

#pragma unroll
  for (int i = 0; i < WIDTH / 4; i++) {
    const int head = member * WARP_HEADS + i % 2 * 8 + lane / 4, column = i / 2 * 8 + lane % 4 * 2;
    const bool is_inside = head < heads && column < width;
    attention.query[i / 4][i % 4] = is_inside ? *reinterpret_cast<const unsigned *>(q + head * width + column) : 0;
  }

  const SharedAddress ring = shared_address(shared) + team * STAGES * 2 * TILE_BYTES;
  const int chunk = lane % CHUNKS, own_key = (member * 32 + lane) / CHUNKS, key_step = team_warps * 32 / CHUNKS;
  const size_t start = ((size_t)blockIdx.x * n + split * share + own_key) * width + 8 * chunk;
  // `left` counts the split's keys from the stage's first on.
  auto fetch = [&](int stage, int left) {
    if (left > 0) {
      size_t from = start + (size_t)(keys - left) * width;
#pragma unroll
      for (int i = 0; i < KEYS * CHUNKS / 32; i++, from += key_step * width) {
        // A team is a power of two, so only there can its copies end.
        if ((i & (i - 1)) == 0 && i * key_step >= KEYS) break;
        const int key = own_key + i * key_step;
        const SharedAddress to = ring + stage * 2 * TILE_BYTES + attention.place(key, chunk);
        copy_async(to, k + from, key < left && 8 * chunk < width);
        copy_async(to + TILE_BYTES, v + from, key < left && 8 * chunk < width);
      }
    }
    commit_copies();
  };
#pragma unroll 1
  for (int stage = 0; stage < STAGES - 1; stage++) fetch(stage, keys - (stage * teams + team) * KEYS);
  // All teams take as many steps, so that they meet at each barrier.
#pragma unroll 1
  for (int left = keys - team * KEYS, stage = 0; left + team * KEYS > 0; left -= teams * KEYS) {
    await_copies<STAGES - 2>();
    if (team_warps == 1) __syncwarp();
    else __syncthreads();
    fetch(stage ? stage - 1 : STAGES - 1, left - (STAGES - 1) * teams * KEYS);
    if (left > 0) attention.add(ring + stage * 2 * TILE_BYTES, left, scale);
    stage = stage == STAGES - 1 ? 0 : stage + 1;
  }

  const int pitch = record_floats(width);
  float *const records = shared + (team * heads + member * WARP_HEADS) * pitch;
  attention.store(records, heads - member * WARP_HEADS, width, team_warps);
  __syncthreads();

  const int column = threadIdx.x % (WIDTH / 4) * 4, head_step = blockDim.x / (WIDTH / 4);
  const int own_head = column < width ? threadIdx.x / (WIDTH / 4) : heads;
  by_split += first_head * splits * pitch;
#pragma unroll 1
  for (int head = own_head; head < heads; head += head_step) {
    Partial partial = Partial::load(shared + head * pitch, column, width);
#pragma unroll 1
    for (int other = 1; other < teams; other++)
      partial.add(Partial::load(shared + (other * heads + head) * pitch, column, width), 1);
    if (splits == 1) partial.finish<T>(out + head * width + column);
    else partial.store(by_split + (head * splits + split) * pitch, column, width);
  }
  if (splits == 1 || !merges || !is_last(arrivals + blockIdx.x * gridDim.z + blockIdx.z, splits)) return;
#pragma unroll 1
  for (int head = own_head; head < heads; head += head_step)
    Partial::merged(by_split + head * splits * pitch, splits, pitch, column, width)
        .finish<T>(out + head * width + column);
}

// The grid's x has the heads. A warp takes 16 columns of one, and its eight fours of lanes take turns at the splits.
template <typename T> __device__ __forceinline__ void merge(Half *out, const float *by_split, int splits, int width) {
  const int lane = threadIdx.x % 32, turn = lane / 4, pitch = record_floats(width);
  const int column = (blockIdx.y * blockDim.x + threadIdx.x) / 32 * 16 + lane % 4 * 4;
  const int count = column < width ? (splits - turn + 7) / 8 : 0;
  const Partial own =
      Partial::merged(by_split + ((size_t)blockIdx.x * splits + turn) * pitch, count, 8 * pitch, column, width);
  Partial all = {{}, own.peak};
#pragma unroll
  for (int apart = 4; apart < 32; apart *= 2) all.peak = fmaxf(all.peak, __shfl_xor_sync(ALL, all.peak, apart));
  all.add(own, power_of_two(own.peak - all.peak));
#pragma unroll
  for (int apart = 4; apart < 32; apart *= 2) {
    auto other = [&](float value) { return __shfl_xor_sync(ALL, value, apart); };
    all.add({{other(all.sums.x), other(all.sums.y), other(all.sums.z), other(all.sums.w)}, 0, other(all.total)}, 1);
  }
  if (turn == 0 && column < width) all.finish<T>(out + (size_t)blockIdx.x * width + column);
}

#define DECODE(NAME, T, WIDTH)                                                                                         \
  extern "C" __global__ void __launch_bounds__(MOST_THREADS) decode_##NAME##_##WIDTH(                                  \
      Half *out, const Half *q, const Half *k, const Half *v, float *by_split, unsigned *arrivals, int group, int n,   \
      int width, int team_warps, int share, int merges, float scale) {                                                 \
    decode<T, WIDTH>(out, q, k, v, by_split, arrivals, group, n, width, team_warps, share, merges, scale);             \
  }
#define KERNELS(NAME, T)                                                                                               \
  DECODE(NAME, T, 64)                                                                                                  \
  DECODE(NAME, T, 128)                                                                                                 \
  DECODE(NAME, T, 256)                                                                                                 \
  extern "C" __global__ void __launch_bounds__(MOST_THREADS)                                                           \
      merge_##NAME(Half *out, const float *by_split, int splits, int width) {                                          \
    merge<T>(out, by_split, splits, width);                                                                            \
  }
KERNELS(f16, F16)
KERNELS(bf16, Bf16)
