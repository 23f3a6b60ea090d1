// Each block makes the same product of 128 × 128 × 128, with its operands laid out in another way.
// It follows `ptx/wgmma.cuh` and `ptx/shared_tile.cuh`, which spell the instructions and the descriptors.

constexpr int SIDE = 128, DEPTH = 64, THREADS = 256, TILE_BYTES = 2 * SIDE * DEPTH;

// A slice of an operand, in panels whose rows have WIDTH bytes. The buffer has the matrix along k, and then across k.
template <Rows ROWS, int WIDTH> struct Slice {
  static constexpr bool IS_ALONG = ROWS == Rows::ALONG_K;
  static constexpr int HEIGHT = IS_ALONG ? SIDE : DEPTH, PANEL_BYTES = HEIGHT * WIDTH;

  static __device__ void copy(SharedAddress tile, const char *matrices, int near) {
    const char *corner = IS_ALONG ? matrices + 2 * near : matrices + 2 * SIDE * (SIDE + near);
    for (int panel = 0; panel < TILE_BYTES / PANEL_BYTES; panel++, tile += PANEL_BYTES, corner += WIDTH) {
      if constexpr (WIDTH == 128) {
        using Panel = SharedTile<HEIGHT, WIDTH, THREADS>;
        Panel::copy(tile, Panel::source(corner, 2 * SIDE), 2 * SIDE, HEIGHT);
      } else {
        // As the copy engine's narrower swizzles do, each 128 bytes exchange their chunks by their own number.
        for (int at = 16 * threadIdx.x; at < PANEL_BYTES; at += 16 * THREADS)
          copy_async(tile + (at ^ at / 128 % (WIDTH / 16) * 16), corner + at / WIDTH * 2 * SIDE + at % WIDTH);
      }
    }
  }

  // The descriptor of the lines from `first` on.
  static __device__ unsigned long long at(SharedAddress tile, int first, int step) {
    tile += IS_ALONG ? first * WIDTH : 2 * first / WIDTH * PANEL_BYTES;
    if constexpr (WIDTH == 128) return (IS_ALONG ? Operand<ROWS>(tile) : Operand<ROWS>(tile, PANEL_BYTES)).at(step);
    tile += IS_ALONG ? 32 * step / WIDTH * PANEL_BYTES + 32 * step % WIDTH : 16 * step * WIDTH;
    return tile / 16 | PANEL_BYTES / 16 << 16 | 8ull * WIDTH / 16 << 32 | (WIDTH == 64 ? 2ull : 3ull) << 62;
  }
};

enum Way { FROM_MEMORY, FROM_REGISTERS, BY_WARPS };

template <Rows A, Rows B, int WIDTH, Way WAY = FROM_MEMORY>
__device__ void multiply(float *out, const char *a, const char *b) {
  extern __shared__ __align__(1024) char tiles[];
  const SharedAddress left = shared_address(tiles), right = left + TILE_BYTES;
  using Panel = SharedTile<SIDE, 128, THREADS>;
  using Wide = Product<SIDE, Spelling<F16, A, B>>;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  float sums[SIDE / 8][4] = {};
  for (int near = 0; near < SIDE; near += DEPTH) {
    Slice<A, WIDTH>::copy(left, a, near), Slice<B, WIDTH>::copy(right, b, near);
    commit_copies(), await_copies<0>();
    asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
    __syncthreads();
    for (int step = 0; step < DEPTH / 16; step++) {
      unsigned rows[4], columns[4];
      if (WAY != FROM_MEMORY) load_matrices(rows, left + Panel::down_first(16 * warp, 0, 0, step));
      if constexpr (WAY == BY_WARPS) {
#pragma unroll
        for (int j = 0; j < SIDE / 16; j++) {
          load_matrices(columns, right + Panel::across_first(0, j, step));
          multiply_add(F16(), sums[2 * j], rows, columns[0], columns[1]);
          multiply_add(F16(), sums[2 * j + 1], rows, columns[2], columns[3]);
        }
      } else {
        begin_products();
        const unsigned long long others = Slice<B, WIDTH>::at(right, 0, step);
        if constexpr (WAY == FROM_REGISTERS) Wide::add(&sums[0][0], rows, others, true);
        else Wide::add(&sums[0][0], Slice<A, WIDTH>::at(left, warp / 4 * 64, step), others, true);
        end_products(), await_products<0>(), pin<SIDE / 2>(&sums[0][0]);
      }
    }
    __syncthreads();
  }
  out += (blockIdx.x * SIDE + 16 * warp + lane / 4) * SIDE + lane % 4 * 2;
#pragma unroll
  for (int e = 0; e < SIDE / 2; e++) out[e / 2 % 2 * 8 * SIDE + e / 4 * 8 + e % 2] = sums[e / 4][e % 4];
}

extern "C" __global__ void __launch_bounds__(THREADS) layouts(float *out, const char *a, const char *b) {
  constexpr Rows ALONG = Rows::ALONG_K, ACROSS = Rows::ACROSS_K;
  switch (blockIdx.x) {
  case 0: return multiply<ALONG, ALONG, 128, BY_WARPS>(out, a, b);
  case 1: return multiply<ALONG, ALONG, 128>(out, a, b);
  case 2: return multiply<ACROSS, ALONG, 128>(out, a, b);
  case 3: return multiply<ALONG, ACROSS, 128, FROM_REGISTERS>(out, a, b);
  case 4: return multiply<ALONG, ACROSS, 64>(out, a, b);
  case 5: return multiply<ACROSS, ALONG, 64>(out, a, b);
  case 6: return multiply<ALONG, ACROSS, 32>(out, a, b);
  case 7: return multiply<ACROSS, ALONG, 32>(out, a, b);
  }
}
