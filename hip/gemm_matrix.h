// A tile's product on the matrix units, for `gemm` and `linear`. It needs matrix.h and gemm.h.
//
// Where the speed comes from: in the largest tile a wavefront keeps 128 sums in each lane, which is
// 64 × 128 of C with MFMA and 64 × 64 with WMMA. The columns of a span go to the same lane of as many
// instructions, so the sums come out as neighbours in a row of C.

template <typename Instruction, typename Tile = GemmTile> struct OnMatrixUnits {
  using T = typename Instruction::Element;
  using Own = Runs<Instruction>;
  static constexpr unsigned SPAN = Tile::SPAN, SPANS = Tile::SPANS, WAVEFRONTS = THREADS / LANES;
  // How the wavefronts lie in the tile. Those that a small tile has no room for only fetch.
  static constexpr unsigned IN_A_ROW = LEAST<WAVEFRONTS / 2, SPANS / SIDE>;
  static constexpr unsigned IN_A_COLUMN = LEAST<WAVEFRONTS / IN_A_ROW, Tile::HEIGHT / SIDE>;
  // Each has DOWN × ACROSS × SPAN instructions' sums.
  static constexpr unsigned DOWN = Tile::HEIGHT / IN_A_COLUMN / SIDE, ACROSS = SPANS / IN_A_ROW / SIDE;
  // B's factors that are in registers together. WMMA's are wider, and more of them would spill.
  static constexpr unsigned AT_ONCE = Own::COUNT == 1 ? SPAN * ACROSS : LEAST<2, SPAN>;

  const unsigned top = threadIdx.x / LANES / IN_A_ROW * DOWN * SIDE;
  const unsigned first_span = threadIdx.x / LANES % IN_A_ROW * ACROSS * SIDE;
  typename Instruction::Sums sums[DOWN][ACROSS][SPAN] = {};

  DEVICE bool only_fetches() const { return IN_A_ROW * IN_A_COLUMN < WAVEFRONTS && top >= Tile::HEIGHT; }

  // `gemm`'s B is transposed in registers on its way into the LDS.
  static DEVICE Run<T> run_of_span(const Vector<T, SPAN> *rows, unsigned j) { return column_of<T>(rows, j); }

  DEVICE void add_step(Slice<T, Tile> &slice, unsigned step) {
    Own a[DOWN], b[AT_ONCE];
#pragma unroll
    for (unsigned i = 0; i < DOWN; i++) a[i].read(slice.a, step, top + i * SIDE);
#pragma unroll
    for (unsigned first = 0; first < SPAN * ACROSS; first += AT_ONCE) {
#pragma unroll
      for (unsigned j = first; j < first + AT_ONCE; j++)
        b[j - first].read(slice.b, step, j % SPAN * SPANS + first_span + j / SPAN * SIDE);
      // Or the compiler makes each read just before its use, and waits for it.
      __builtin_amdgcn_sched_barrier(0);
#pragma unroll
      for (unsigned j = first; j < first + AT_ONCE; j++)
#pragma unroll
        for (unsigned f = 0; f < Own::FACTORS; f++)
#pragma unroll
          for (unsigned i = 0; i < DOWN; i++) {
            auto &own = sums[i][j / SPAN][j % SPAN];
            own = Instruction::multiply_add(a[i].factor(f), b[j - first].factor(f), own);
          }
      __builtin_amdgcn_sched_barrier(0);
    }
  }

  DEVICE void add(Slice<T, Tile> &slice) {
    if (only_fetches()) return;
#pragma unroll
    for (unsigned step = 0; step < Tile::LAYERS / Own::LAYERS_IN_A_STEP; step++) add_step(slice, step);
  }

  template <typename Output> DEVICE void store(const Tile &tile, Output c) const {
    if (only_fetches()) return;
#pragma unroll
    for (unsigned i = 0; i < DOWN; i++)
#pragma unroll
      for (unsigned r = 0; r < HELD; r++)
#pragma unroll
        for (unsigned j = 0; j < ACROSS; j++) {
          Vector<float, SPAN> span;
#pragma unroll
          for (unsigned k = 0; k < SPAN; k++) span[k] = sums[i][j][k][r];
          tile.store(c, top + i * SIDE + row_held(r), first_span + j * SIDE + threadIdx.x % SIDE, span);
        }
  }
};
