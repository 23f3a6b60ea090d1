// `gemm` in f32 on the vector units, for any GPU. It needs panel.h, and gemm.h, which feeds it.
//
// Where the speed comes from: a thread has 8 × 16 sums in registers, so 48 numbers from the LDS feed 256
// FMAs. They are on vectors, and so are `v_pk_fma_f32` on CDNA2 and CDNA3.

struct InRegisters {
  static constexpr unsigned SIDE = 16, SPANS = GemmTile::SPANS, ROWS = GemmTile::HEIGHT / SIDE, COLUMNS = SPANS / SIDE;
  const unsigned down = threadIdx.x / SIDE, across = threadIdx.x % SIDE;
  Run<float> sums[ROWS][COLUMNS] = {};

  // Line k * SPANS + s holds row k of span s.
  static DEVICE Run<float> run_of_span(const Run<float> *rows, unsigned k) { return rows[k]; }

  // Half a layer at a time: with a whole one's factors in registers, the next slice would spill.
  DEVICE void add(Slice<float, GemmTile> &slice) {
    using Two = Vector<float, 2>;
#pragma unroll 1
    for (unsigned half = 0; half < 2 * GemmTile::LAYERS; half++) {
      Two a[ROWS];
#pragma unroll
      for (unsigned i = 0; i < ROWS; i++)
        a[i] = reinterpret_cast<const Two *>(&slice.a.at(half / 2, down, i * SIDE))[half % 2];
#pragma unroll
      for (unsigned k = 0; k < 2; k++)
#pragma unroll
        for (unsigned j = 0; j < COLUMNS; j++) {
          const Run<float> b = slice.b.at(half / 2, across, (half % 2 * 2 + k) * SPANS + j * SIDE);
#pragma unroll
          for (unsigned i = 0; i < ROWS; i++) sums[i][j] += b * a[i][k];
        }
    }
  }

  DEVICE void store(const GemmTile &tile, Unrounded c) const {
#pragma unroll
    for (unsigned i = 0; i < ROWS; i++)
#pragma unroll
      for (unsigned j = 0; j < COLUMNS; j++) tile.store(c, down + i * SIDE, across + j * SIDE, sums[i][j]);
  }
};

GEMM(gemm_f32, float, InRegisters)
