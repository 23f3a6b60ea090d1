// y = x · wᵀ, for f16 x and y, and 4-bit weights with an f16 scale for each group of 128 along k. Sums are in f32.
// `ptx/generate` makes linear_int4.ptx from this file, for sm_80 in PTX 7.4.
//
// A block takes some rows of w and up to TOKENS rows of x, and its warps take turns at the groups.
//
// Where the speed comes from:
// - The weights are the 16-row operand of `mma.sync`, and need one instruction a pair: a nibble alone in a half is a
//   subnormal f16, which the matrix units multiply exactly. The offset of 8 and the scale are applied to a group's sum.
// - A warp keeps its group of x in registers, in the order of the nibbles, for all of the block's rows.
// - Each warp fills a ring of its own with `cp.async`, so the loop has no barrier. x goes through the ring too. A
//   multiprocessor's loads return in order, so a plain load would wait for all the weights before it.

#include "int4.cuh"

// As an f16, a nibble in the lowest four bits is worth its number over NIBBLE_SCALE, and one in the next four 16 times
// that.
constexpr unsigned EVEN_NIBBLES = 0x000f000f, ODD_NIBBLES = 0x00f000f0, MINUS_EIGHTS = 0x80088008;
constexpr float NIBBLE_SCALE = 0x1p24f;

// Where a row's chunk of 16 bytes lies, so that a quarter of a warp reaches all the banks.
__device__ __forceinline__ unsigned w_place(unsigned row, unsigned chunk) {
  return row * W_BYTES + 16 * (chunk ^ row / 2 % 4);
}
__device__ __forceinline__ unsigned x_place(unsigned token, unsigned chunk) {
  return token * X_BYTES + 16 * (chunk ^ token % 2 * 4);
}

// A lane's share of one group of x, as operands. Its four words of a row of w meet its four chunks of x, and each has
// one product for the even nibbles and one for the odd.
template <int TOKENS> struct Activations {
  unsigned operands[TOKENS / 8][4][2][2];
  // What a row of weights that were all -8 would give.
  float offsets[TOKENS / 8][4] = {};

  __device__ __forceinline__ Activations(const char *group, unsigned lane) {
#pragma unroll
    for (int word = 0; word < 4; word++)
#pragma unroll
      for (int j = 0; j < TOKENS / 8; j++) {
        const uint4 chunk = *reinterpret_cast<const uint4 *>(group + x_place(8 * j + lane / 4, 4 * word + lane % 4));
#pragma unroll
        for (int odd = 0; odd < 2; odd++) {
          const unsigned halves = odd ? 0x7632 : 0x5410;
          unsigned(&b)[2] = operands[j][word][odd];
          b[0] = __byte_perm(chunk.x, chunk.z, halves), b[1] = __byte_perm(chunk.y, chunk.w, halves);
          multiply_add(F16{}, offsets[j], {MINUS_EIGHTS, MINUS_EIGHTS, MINUS_EIGHTS, MINUS_EIGHTS}, b[0], b[1]);
        }
      }
  }

  // Adds the product with a tile, of which the lane has an upper and a lower row.
  __device__ __forceinline__ void add_product(float (&sums)[TOKENS / 8][4], const unsigned (&rows)[2][4],
                                              const float (&scales)[2]) const {
    float products[TOKENS / 8][2][4] = {};
#pragma unroll
    for (int e = 0; e < TOKENS / 2; e++) products[e / 4][0][e % 4] = offsets[e / 4][e % 4];
#pragma unroll
    for (int word = 0; word < 4; word++)
#pragma unroll
      for (int odd = 0; odd < 2; odd++) {
        const unsigned mask = odd ? ODD_NIBBLES : EVEN_NIBBLES, upper = rows[0][word], lower = rows[1][word];
        const unsigned a[] = {upper & mask, lower & mask, upper >> 8 & mask, lower >> 8 & mask};
#pragma unroll
        for (int j = 0; j < TOKENS / 8; j++)
          multiply_add(F16{}, products[j][odd], a, operands[j][word][odd][0], operands[j][word][odd][1]);
      }
#pragma unroll
    for (int j = 0; j < TOKENS / 8; j++)
#pragma unroll
      for (int e = 0; e < 4; e++)
        sums[j][e] = fmaf(fmaf(products[j][1][e], 1.0f / 16, products[j][0][e]), scales[e / 2], sums[j][e]);
  }
};

// Adds up the warps' sums by way of shared memory, which also turns them into rows of y.
template <int TOKENS, int ROWS>
__device__ __forceinline__ void store(Half *y, size_t n, int tokens, int rows, char *shared,
                                      const float (&sums)[ROWS / TILE_ROWS][TOKENS / 8][4]) {
  const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  const auto parts = reinterpret_cast<float(*)[ROWS + 4]>(shared);
  __syncthreads();
#pragma unroll
  for (int j = 0; j < TOKENS / 4; j++) {
    const int token = j / 2 * 8 + lane % 4 * 2 + j % 2;
    if (token >= tokens) continue;
#pragma unroll
    for (int i = 0; i < ROWS / 8; i++)
      parts[warp * tokens + token][8 * i + lane / 4] = sums[i / 2][j / 2][i % 2 * 2 + j % 2];
  }
  __syncthreads();
#pragma unroll 1
  for (unsigned at = threadIdx.x; at < tokens * (ROWS / 4); at += blockDim.x) {
    const int token = at / (ROWS / 4), row = at % (ROWS / 4) * 4;
    float four[4] = {};
#pragma unroll 4
    for (unsigned other = 0; other < blockDim.x / 32; other++) {
      const float4 part = *reinterpret_cast<const float4 *>(&parts[other * tokens + token][row]);
      four[0] += part.x, four[1] += part.y, four[2] += part.z, four[3] += part.w;
    }
#pragma unroll
    for (int i = 0; i < 4; i++)
      if (row + i < rows) y[token * n + row + i] = F16::pack(four[i] * NIBBLE_SCALE, 0);
  }
}

// The grid's x has the tokens, and its y the rows of w. `block_rows` is whole tiles, and at most ROWS. Shared memory
// has a ring for each warp, with room for one group, and then the block's scales.
//
// A group is copied in pieces: x, and then each tile. The copies run AHEAD pieces before the products. That should put
// about 64 KiB in flight on a multiprocessor, since more only delays the first product.
//
// Past the last row or token the ring holds arbitrary bits, which reach only sums that are never stored.
template <int TOKENS, int ROWS, int AHEAD>
__device__ __forceinline__ void linear(Half *y, const char *x, const char *w, const Half *scales, unsigned m,
                                       unsigned n, unsigned groups, unsigned block_rows) {
  constexpr int TILES = ROWS / TILE_ROWS, PIECES = 1 + TILES;
  constexpr int W_START = TOKENS * X_BYTES, RING_BYTES = W_START + TILES * TILE_BYTES;
  static_assert(AHEAD <= PIECES);
  extern __shared__ __align__(128) char shared[];
  const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32, warps = blockDim.x / 32;
  const unsigned top = blockIdx.y * block_rows, first_token = blockIdx.x * TOKENS;
  const int rows = kept(min(block_rows, n - top)), tokens = min(TOKENS, m - first_token);
  const char *const ring = shared + warp * RING_BYTES;
  const Half *const block_scales = reinterpret_cast<Half *>(shared + warps * RING_BYTES);

  // The last copy may end past the tensor, within its 16 bytes.
#pragma unroll 1
  for (unsigned i = 8 * threadIdx.x; i < rows * groups; i += 8 * blockDim.x)
    copy_async(shared_address(block_scales + i), scales + (size_t)top * groups + i);
  commit_copies();

  x += ((size_t)(first_token + lane / 16) * groups + warp) * X_BYTES + lane % 16 * 16;
  w += ((size_t)(top + lane / 4) * groups + warp) * W_BYTES + lane % 4 * 16;
  const SharedAddress x_to = kept(shared_address(ring) + x_place(lane / 16, lane % 16));
  const SharedAddress w_to = kept(shared_address(ring) + W_START + w_place(lane / 4, lane % 4));
  const SharedAddress w_from = kept(shared_address(ring) + W_START + w_place(lane % 8, lane / 8));
  const int x_rows = kept(tokens - lane / 16), w_rows = kept(rows - lane / 4);
  // A copy by the whole warp takes two rows of x or eight of w, which are as many bytes apart.
  const unsigned stride = kept(2 * groups * X_BYTES);
  // Pieces are counted from the start of `group`, and go on into the warp's next.
  auto fetch = [&](unsigned group, int piece) {
    const int tile = piece % PIECES - 1;
    const bool is_inside = group + piece / PIECES * warps < groups;
    if (tile < 0) {
#pragma unroll
      for (int i = 0; i < TOKENS / 2; i++)
        copy_if(is_inside && 2 * i < x_rows, x_to + 2 * i * X_BYTES, x + (size_t)i * stride);
      x += warps * X_BYTES;
    } else {
#pragma unroll
      for (int i = 2 * tile; i < 2 * tile + 2; i++)
        copy_if(is_inside && 8 * i < w_rows, w_to + 8 * i * W_BYTES, w + (size_t)i * stride);
      if (tile == TILES - 1) w += warps * W_BYTES;
    }
    commit_copies();
  };
#pragma unroll
  for (int piece = 0; piece < AHEAD; piece++) fetch(warp, piece);
  await_copies<AHEAD>();
  __syncthreads();

  float sums[TILES][TOKENS / 8][4] = {};
#pragma unroll 1
  for (unsigned group = warp; group < groups; group += warps) {
    await_copies<AHEAD - 1>();
    __syncwarp();
    const Activations<TOKENS> activations(ring, lane);
    __syncwarp();
    fetch(group, AHEAD);
    const Half *scale = block_scales + lane / 4 * groups + group;
#pragma unroll
    for (int tile = 0; tile < TILES; tile++) {
      if (tile * TILE_ROWS < rows) {
        await_copies<AHEAD - 1>();
        __syncwarp();
        unsigned words[2][4];
        float row_scales[2];
#pragma unroll
        for (int i = 0; i < 2; i++, scale += 8 * groups) {
          load_matrices(words[i], w_from + tile * TILE_BYTES + 8 * i * W_BYTES);
          row_scales[i] = F16::unpack(*scale).x;
        }
        __syncwarp();
        activations.add_product(sums[tile], words, row_scales);
      }
      fetch(group, AHEAD + 1 + tile);
    }
  }
  store<TOKENS, ROWS>(y + (size_t)first_token * n + top, n, tokens, rows, shared, sums);
}

#define KERNEL(TOKENS, ROWS, AHEAD, MOST_WARPS)                                                                        \
  extern "C" __global__ void __launch_bounds__(32 * MOST_WARPS, 1)                                                     \
      linear_int4_##TOKENS##_##ROWS(Half *y, const char *x, const char *w, const Half *scales, unsigned m, unsigned n, \
                                    unsigned groups, unsigned block_rows) {                                            \
    linear<TOKENS, ROWS, AHEAD>(y, x, w, scales, m, n, groups, block_rows);                                            \
  }
KERNEL(8, 32, 3, 16)
KERNEL(8, 64, 4, 16)
KERNEL(8, 96, 4, 16)
KERNEL(8, 128, 4, 16)
KERNEL(16, 32, 3, 16)
KERNEL(16, 64, 4, 16)
KERNEL(16, 128, 7, 12)
KERNEL(16, 224, 9, 8)
