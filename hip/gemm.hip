// `gemm` in f32 on the vector units, for any GPU. It needs gemm.h, which feeds it.
//
// Where the speed comes from: a thread has 8 × 16 sums in registers, so 48 numbers from the LDS feed 256
// FMAs. They are on vectors, and so are `v_pk_fma_f32` on CDNA2 and CDNA3.

struct InRegisters {
  static constexpr unsigned SIDE = 16, ROWS = HEIGHT / SIDE, COLUMNS = QUADS / SIDE;
  const unsigned down = threadIdx.x / SIDE, across = threadIdx.x % SIDE;
  Run<float> sums[ROWS][COLUMNS] = {};

  // Run k is the quad's row k.
  static DEVICE Run<float> run_of_quad(const Run<float> *rows, unsigned k) { return rows[k]; }

  // Half a layer at a time: with a whole one's factors in registers, the next slice would spill.
  DEVICE void add(Slice<float> &slice) {
    using Two = Vector<float, 2>;
#pragma unroll 1
    for (unsigned half = 0; half < 2 * LAYERS; half++) {
      const Two *rows = reinterpret_cast<const Two *>(&slice.a(half / 2, down)) + half % 2;
      Two a[ROWS];
#pragma unroll
      for (unsigned i = 0; i < ROWS; i++) a[i] = rows[2 * i * SIDE];
#pragma unroll
      for (unsigned k = 0; k < 2; k++)
#pragma unroll
        for (unsigned j = 0; j < COLUMNS; j++) {
          const Run<float> b = slice.of_b[half / 2][half % 2 * 2 + k][across + j * SIDE];
#pragma unroll
          for (unsigned i = 0; i < ROWS; i++) sums[i][j] += b * a[i][k];
        }
    }
  }

  DEVICE void store(const Tile &tile) const {
#pragma unroll
    for (unsigned i = 0; i < ROWS; i++)
#pragma unroll
      for (unsigned j = 0; j < COLUMNS; j++) tile.store(down + i * SIDE, across + j * SIDE, sums[i][j]);
  }
};

KERNEL(gemm_f32, float, InRegisters)
