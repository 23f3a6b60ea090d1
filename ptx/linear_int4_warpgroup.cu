// y = x · wᵀ as in linear_int4.cu, for more tokens than `mma.sync` can multiply while the weights stream by.
// `ptx/generate` makes linear_int4_warpgroup.ptx from this file, for sm_90a in PTX 8.0.
//
// A block takes TOKENS rows of x, and each of its warpgroups 64 rows of w. Each scaled weight is rounded to f16.
//
// Where the speed comes from:
// - The weights are the operand that `wgmma` takes from registers, so they are never stored as f16. A warp unpacks half
//   a group while the half before, or another warpgroup's, is multiplied.
// - The copy engine fills one ring with x for the whole block, and each warp fills its own with weights and scales.

#include "int4.cuh"
#include "wgmma.cuh"

// A warp's stage has a tile, and then a line with the aligned word that holds each row's scale.
constexpr int STAGES = 4, STAGE_BYTES = TILE_BYTES + 128;
// A group of x is two panels, each of which is STEPS products deep.
constexpr int PANEL_DEPTH = GROUP / 2, STEPS = PANEL_DEPTH / 16;

// A lane multiplies two neighbouring rows, so that it can store their results as one word. This is where a chunk of
// 16 bytes lies, so that the same chunk of the eight pairs of rows reaches all the banks.
__device__ __forceinline__ unsigned w_place(unsigned row, unsigned chunk) {
  return 16 * ((4 * row + chunk) ^ row / 2);
}

// Turns the two weights in a lane's byte of a word into scaled f16. In the fraction of 1024, the low nibble counts once
// and the high one 16 times.
struct Unpacker {
  static constexpr unsigned NIBBLES = 0x00f0000f, MINUS_1032_AND_72 = 0xd480e408;
  unsigned byte = kept(threadIdx.x % 4 * 0x1111), twice_1024 = 0x64006400, one_and_a_sixteenth = 0x2c003c00;

  // The assembler cannot know that `zero` is 0, so it keeps the constants in registers and does not make them anew.
  __device__ __forceinline__ explicit Unpacker(unsigned zero) { twice_1024 += zero, one_and_a_sixteenth += zero; }

  __device__ __forceinline__ unsigned operator()(unsigned word, unsigned scales) const {
    unsigned pair;
    asm("prmt.b32 %0, %1, 0, %2; lop3.b32 %0, %0, %3, %4, 0xea; fma.rn.f16x2 %0, %0, %5, %6; mul.rn.f16x2 %0, %0, %7;"
        : "=&r"(pair)
        : "r"(word), "r"(byte), "r"(NIBBLES), "r"(twice_1024), "r"(one_and_a_sixteenth), "r"(MINUS_1032_AND_72),
          "r"(scales));
    return pair;
  }
};

// The grid's x has the tokens, and its y the rows of w. Shared memory has `x_stages` groups of x, then a ring of STAGES
// groups for each warp, and then the barriers. `x_stages` is at least 2.
template <int TOKENS>
__device__ __forceinline__ void linear(Half *y, const char *w, const Half *scales, const TensorMap &x, int m, int n,
                                       int groups, int x_stages) {
  using Instruction = Product<TOKENS, Spelling<F16, Rows::ALONG_K, Rows::ALONG_K>>;
  constexpr int PANEL_BYTES = TOKENS * PANEL_DEPTH * 2;
  // The halves whose products go on while the next is unpacked. The sums of 128 tokens leave no registers for one.
  constexpr int RUNNING = TOKENS < 128;
  extern __shared__ __align__(1024) char shared[];
  const int warp = warp_number(), lane = threadIdx.x % 32, warps = blockDim.x / 32;
  const int block_top = blockIdx.y * warps * TILE_ROWS, top = block_top + warp * TILE_ROWS;
  const int first_token = blockIdx.x * TOKENS;
  const unsigned rings = x_stages * 2 * PANEL_BYTES, ring = rings + warp * STAGES * STAGE_BYTES;
  Handover *const handovers = reinterpret_cast<Handover *>(shared + rings + warps * STAGES * STAGE_BYTES);

  auto fetch_x = [&](int stage, int group) {
    Barrier &filled = handovers[stage].filled;
    filled.arrive_expecting(2 * PANEL_BYTES);
#pragma unroll
    for (int half = 0; half < 2; half++)
      x.fetch(address(shared) + (2 * stage + half) * PANEL_BYTES, first_token, group * GROUP + half * PANEL_DEPTH,
              filled, Eviction::NORMAL);
  };
  // Past the last row of w, that row is repeated. A lane copies the scale of one of the two rows that it multiplies.
  const int rows = min(n - top, TILE_ROWS);
  auto first_group = [&](int row) { return (min(top + row, n - 1) - block_top) * groups; };
  const unsigned w_offsets[] = {kept(first_group(lane / 4) * W_BYTES + lane % 4 * 16),
                                kept(first_group(lane / 4 + 8) * W_BYTES + lane % 4 * 16)};
  const unsigned scale_offset = kept(first_group(lane / 4 * 2 + lane % 2));
  const unsigned w_to = kept(ring + w_place(lane / 4, lane % 4)), scale_to = kept(ring + TILE_BYTES + 4 * lane);
  w += (size_t)block_top * groups * W_BYTES, scales += (size_t)block_top * groups;
  auto fetch_w = [&](int group) {
    const SharedAddress stage = address(shared) + unsigned(group) % STAGES * STAGE_BYTES;
    if (group < groups) {
      // Eight rows on, the same chunk has the other half of its line.
#pragma unroll
      for (int i = 0; i < 2; i++)
        copy_if(true, stage + (w_to ^ 64 * i) + 8 * W_BYTES * i, w + (w_offsets[i] + group * W_BYTES));
      // The last word may end past the tensor.
      asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"
                   :
                   : "r"(stage + scale_to), "l"(scales + ((scale_offset + group) & ~1)));
    }
    commit_copies();
  };

  if (warp == 0 && is_elected()) {
#pragma unroll 1
    for (int stage = 0; stage < x_stages; stage++)
      handovers[stage].filled.start(1), handovers[stage].emptied.start(warps);
    publish_barriers();
#pragma unroll 1
    for (int stage = 0; stage < min(x_stages, groups); stage++) fetch_x(stage, stage);
  }
#pragma unroll 1
  for (int group = 0; group < STAGES; group++) fetch_w(group);
  __syncthreads();

  const Unpacker unpack(kept(threadIdx.y));
  const unsigned w_from = kept(ring + w_place(lane / 4 * 2, 0));
  float sums[TOKENS / 2] = {};
  // The zeroes have to be in place before the loop, or the assembler makes each product wait for the one before.
  pin<TOKENS / 2>(sums);
  __builtin_assume(groups > 0);
  unsigned weights[2][STEPS][4];
  Ring current, previous;
#pragma unroll 1
  for (int group = 0; group < groups; group++) {
    const unsigned start = unsigned(group) % STAGES * STAGE_BYTES;
    await_copies<STAGES - 1>();
    __syncwarp();
    // Which half of its word a scale is in goes by its index, in which only the lower row is odd.
    const uint2 words = *reinterpret_cast<const uint2 *>(shared + (scale_to & ~7) + start);
    const unsigned row_scales[] = {__byte_perm(words.x, 0, group & 1 ? 0x3232 : 0x1010),
                                   __byte_perm(words.y, 0, (group + groups) & 1 ? 0x3232 : 0x1010)};
#pragma unroll
    for (int half = 0; half < 2; half++) {
#pragma unroll
      for (int i = 0; i < STEPS; i++) {
        const int row = i % 2, step = i / 2 * 2;
        const unsigned from = (w_from + start) ^ w_place(row, 2 * half + i / 2);
        const uint4 chunk = *reinterpret_cast<const uint4 *>(shared + from);
        const unsigned four[] = {chunk.x, chunk.y, chunk.z, chunk.w};
#pragma unroll
        for (int j = 0; j < 4; j++) weights[half][step + j / 2][j % 2 * 2 + row] = unpack(four[j], row_scales[row]);
      }
      if (half == 0) handovers[current.stage].await_filled(current);
      const Operand<Rows::ALONG_K> panel(address(shared) + (2 * current.stage + half) * PANEL_BYTES);
      begin_products();
#pragma unroll
      for (int step = 0; step < STEPS; step++) Instruction::add(sums, weights[half][step], panel.at(step), true);
      end_products();
      if (half == 1) {
        __syncwarp();
        fetch_w(group + STAGES);
      }
      await_products<RUNNING>();
      if (group > 0 && half == 0 && is_elected()) handovers[previous.stage].emptied.arrive();
    }
    if (warp == 0 && group > 0 && group - 1 + x_stages < groups) {
      handovers[previous.stage].emptied.await(previous.parity);
      if (is_elected()) fetch_x(previous.stage, group - 1 + x_stages);
    }
    previous = current;
    current.advance(x_stages);
  }
  await_products<0>();
  pin<TOKENS / 2>(sums);

  const int row = lane_afresh() / 4 * 2, token = first_token + lane_afresh() % 4 * 2;
  if (row >= rows) return;
  y += (size_t)token * n + top + row;
#pragma unroll
  for (int i = 0; i < TOKENS / 4; i++) {
    const int later = i / 2 * 8 + i % 2;
    const unsigned pair = F16::pack(sums[i / 2 * 4 + i % 2], sums[i / 2 * 4 + i % 2 + 2]);
    Half *const to = y + (size_t)later * n;
    const bool is_inside = later < m - token;
    if (is_inside && n % 2 == 0) *reinterpret_cast<unsigned *>(to) = pair;
    if (is_inside && n % 2 != 0) to[0] = pair;
    if (is_inside && n % 2 != 0 && row + 1 < rows) to[1] = pair >> 16;
  }
}

#define KERNEL(TOKENS)                                                                                                 \
  extern "C" __global__ void __launch_bounds__(512, 1)                                                                 \
      linear_int4_##TOKENS(Half *y, const char *w, const Half *scales, const __grid_constant__ TensorMap x, int m,     \
                           int n, int groups, int x_stages) {                                                          \
    linear<TOKENS>(y, w, scales, x, m, n, groups, x_stages);                                                           \
  }
KERNEL(64)
KERNEL(128)
