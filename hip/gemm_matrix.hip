// `gemm` on the matrix units: f16, and on CDNA also f32 in full precision. It needs matrix.h, and
// gemm.h, which feeds it.
//
// Where the speed comes from: a wavefront keeps 128 sums in each lane, which is 64 × 128 of C with
// MFMA and 64 × 64 with WMMA. The order of the depth does not matter if A and B agree on it, so a
// lane reads its factors 16 bytes at a time, whatever an instruction takes. B is transposed in
// registers on its way into the LDS. The four columns of a quad go to the same lane of four
// instructions, so the sums come out as 16 bytes of a row of C.

template <typename Instruction> struct OnMatrixUnits {
  using T = typename Instruction::Element;
  using Factor = typename Instruction::Factor;
  // The wavefronts lie in two rows. Each has DOWN × ACROSS × 4 instructions' sums.
  static constexpr unsigned IN_A_ROW = THREADS / LANES / 2, DOWN = HEIGHT / 2 / SIDE, ACROSS = QUADS / IN_A_ROW / SIDE;
  // The runs that a lane reads for a step through the slice, and the instructions that they feed.
  static constexpr unsigned RUNS = (sizeof(Factor) + 15) / 16, FACTORS = 16 * RUNS / sizeof(Factor);
  // B's factors that are in registers together. WMMA's are wider, and more of them would spill.
  static constexpr unsigned AT_ONCE = RUNS == 1 ? 4 * ACROSS : 2;

  struct Runs {
    Run<T> runs[RUNS];
    DEVICE Factor factor(unsigned f) const {
      return load<Factor>(reinterpret_cast<const char *>(runs) + f * sizeof(Factor));
    }
  };

  const unsigned top = threadIdx.x / LANES / IN_A_ROW * DOWN * SIDE;
  const unsigned quad = threadIdx.x / LANES % IN_A_ROW * ACROSS * SIDE + threadIdx.x % SIDE;
  typename Instruction::Sums sums[DOWN][ACROSS][4] = {};

  // Run j is the quad's column j.
  static DEVICE Run<T> run_of_quad(const Vector<T, 4> *rows, unsigned j) {
    Run<T> column;
#pragma unroll
    for (int k = 0; k < RUN<T>; k++) column[k] = rows[k][j];
    return column;
  }

  DEVICE void step(Slice<T> &slice, unsigned layer) {
    Runs a[DOWN], b[AT_ONCE];
#pragma unroll
    for (unsigned i = 0; i < DOWN; i++)
#pragma unroll
      for (unsigned r = 0; r < RUNS; r++) a[i].runs[r] = (&slice.a(layer + r, threadIdx.x % SIDE))[top + i * SIDE];
#pragma unroll
    for (unsigned first = 0; first < 4 * ACROSS; first += AT_ONCE) {
#pragma unroll
      for (unsigned j = first; j < first + AT_ONCE; j++)
#pragma unroll
        for (unsigned r = 0; r < RUNS; r++) b[j - first].runs[r] = slice.of_b[layer + r][j % 4][quad + j / 4 * SIDE];
      // Or the compiler makes each read just before its use, and waits for it.
      __builtin_amdgcn_sched_barrier(0);
#pragma unroll
      for (unsigned j = first; j < first + AT_ONCE; j++)
#pragma unroll
        for (unsigned f = 0; f < FACTORS; f++)
#pragma unroll
          for (unsigned i = 0; i < DOWN; i++) {
            auto &own = sums[i][j / 4][j % 4];
            own = Instruction::multiply_add(a[i].factor(f), b[j - first].factor(f), own);
          }
      __builtin_amdgcn_sched_barrier(0);
    }
  }

  DEVICE void add(Slice<T> &slice) {
#pragma unroll
    for (unsigned layer = 0; layer < LAYERS; layer += PARTS * RUNS) step(slice, layer + own_part() * RUNS);
  }

  DEVICE void store(const Tile &tile) const {
#pragma unroll
    for (unsigned i = 0; i < DOWN; i++)
#pragma unroll
      for (unsigned r = 0; r < HELD; r++)
#pragma unroll
        for (unsigned j = 0; j < ACROSS; j++) {
          const auto &four = sums[i][j];
          const Run<float> run = {four[0][r], four[1][r], four[2][r], four[3][r]};
          tile.store(top + i * SIDE + row_held(r), quad + j * SIDE, run);
        }
  }
};

KERNEL(gemm_f16, _Float16, OnMatrixUnits<F16>)
#ifdef HAS_MFMA
KERNEL(gemm_f32, float, OnMatrixUnits<F32>)
#endif
