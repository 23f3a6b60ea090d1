// `linear`: y = x · wᵀ on the matrix units, by `gemm`'s kernel. It needs matrix.h, panel.h, gemm.h and
// gemm_matrix.h.
//
// Where the speed comes from, besides what the last two say:
// - The rows of both x and w lie along the depth, so nothing is transposed.
// - The catalog has three tiles, and takes the one that fills the card best. The smallest is for a few
//   rows of x, where the time goes into reading w: its slices take 512 bytes of each row.
// - fp8 and int4 stay packed until they go into the LDS, and are unpacked two or four at a time.

using Pair = Vector<_Float16, 2>;

#ifdef IS_CDNA3

// CDNA3 multiplies a kind of fp8 whose bias is one more than E4M3's, so it reads each number as half its value.
struct Fp8 : Matrix<char> {
  using Instruction = Fnuz;
  using Matrix::Matrix;
  static constexpr float SCALE = 4;

  // That kind's NaN is E4M3's -0. A byte keeps its sign only if its other bits carry into it.
  static DEVICE Run<char> unpack(Packed run) {
    constexpr unsigned UNSIGNED = 0x7f7f7f7f;
    auto words = load<Vector<unsigned, 4>>(&run);
#pragma unroll
    for (unsigned j = 0; j < 4; j++) words[j] &= ((words[j] & UNSIGNED) + UNSIGNED) | UNSIGNED;
    return load<Run<char>>(&words);
  }
};

#else

// The other chips have no fp8, and multiply the same numbers in f16.
struct Fp8 : Matrix<_Float16, char> {
  using Instruction = F16;
  using Matrix::Matrix;
  static constexpr float SCALE = 1;

  // With its fields moved to those of an f16, a number has 1/256 of its value. It gets that back here, and not
  // in the sums, because CDNA2's MFMA takes subnormals for zero.
  static DEVICE Run<_Float16> unpack(Packed run) {
    const auto words = load<Vector<unsigned, 2>>(&run);
    Pair pairs[4];
#pragma unroll
    for (unsigned j = 0; j < 4; j++) {
      const unsigned two = words[j / 2] >> j % 2 * 16, apart = (two & 0xff) << 8 | (two & 0xff00) << 16;
      const unsigned bits = (apart & 0x80008000) | (apart >> 1 & 0x3f803f80);
      pairs[j] = load<Pair>(&bits) * Pair{256, 256};
    }
    return load<Run<_Float16>>(pairs);
  }
};

#endif

// Weights of four bits, as a `Matrix` of f16. The depth is a whole number of groups, each of which has a scale.
struct Int4 {
  using Element = _Float16;
  static constexpr unsigned GROUP = 128, IN_A_WORD = 8;
  struct Packed {
    unsigned nibbles;
    _Float16 scale;
  };
  const unsigned *words;
  const _Float16 *scales;
  unsigned depth;

  DEVICE Int4(const unsigned *words, const _Float16 *scales, unsigned first, unsigned depth)
      : words(words + u64(first) * (depth / IN_A_WORD)), scales(scales + u64(first) * (depth / GROUP)), depth(depth) {}

  DEVICE Packed fetch(unsigned row, unsigned at) const {
    const unsigned index = row * depth + at;
    return {load_at<unsigned>(words, index / IN_A_WORD), load_at<_Float16>(scales, index / GROUP)};
  }

  // Past the row's end x is zero, so any weights will do.
  DEVICE Packed fetch_last(unsigned row, unsigned at) const { return fetch(row, min(at, depth - IN_A_WORD)); }

  // A nibble in the lowest bits of the f16 1024 adds itself to that.
  static DEVICE Run<_Float16> unpack(Packed run) {
    Pair pairs[4];
#pragma unroll
    for (unsigned j = 0; j < 4; j++) {
      const unsigned two = run.nibbles >> 8 * j & 0xff, bits = ((two | two << 12) & 0x000f000f) | 0x64006400;
      pairs[j] = (load<Pair>(&bits) - Pair{1024 + 8, 1024 + 8}) * Pair{run.scale, run.scale};
    }
    return load<Run<_Float16>>(pairs);
  }
};

template <typename T> struct Rounded {
  T *elements;
  float scale = 1;
  DEVICE T element(float sum) const { return rounded<T>(sum * scale); }
};

// x begins at the tile's top, and w at its left.
template <typename Instruction, typename Tile, typename X, typename W, typename T>
DEVICE void linear(const Tile &tile, X x, W w, Rounded<T> y) {
  const Rows<X, Tile::HEIGHT, Tile::LAYERS> a(x, tile.m - tile.top);
  const Rows<W, Tile::WIDTH, Tile::LAYERS, Tile::SPAN> b(w, tile.n - tile.left);
  multiply<OnMatrixUnits<Instruction, Tile>>(tile, a, b, y, x.depth);
}

template <unsigned HEIGHT, unsigned WIDTH>
ENTRY linear_f16(const _Float16 *x, const _Float16 *w, _Float16 *y, unsigned m, unsigned n, unsigned k) {
  const Tile<HEIGHT, WIDTH> tile(m, n);
  linear<F16>(tile, Matrix<_Float16>(x, tile.top, k), Matrix<_Float16>(w, tile.left, k), Rounded<_Float16>{y});
}

template <unsigned HEIGHT, unsigned WIDTH>
ENTRY linear_bf16(const short *x, const short *w, short *y, unsigned m, unsigned n, unsigned k) {
  const Tile<HEIGHT, WIDTH> tile(m, n);
  linear<Bf16>(tile, Matrix<short>(x, tile.top, k), Matrix<short>(w, tile.left, k), Rounded<short>{y});
}

template <unsigned HEIGHT, unsigned WIDTH>
ENTRY linear_fp8(const char *x, const char *w, const float *x_scale, const float *w_scale, short *y, unsigned m,
                 unsigned n, unsigned k) {
  const Tile<HEIGHT, WIDTH> tile(m, n);
  const Rounded<short> scaled{y, Fp8::SCALE * *x_scale * *w_scale};
  linear<Fp8::Instruction>(tile, Fp8(x, tile.top, k), Fp8(w, tile.left, k), scaled);
}

template <unsigned HEIGHT, unsigned WIDTH>
ENTRY linear_int4(const _Float16 *x, const unsigned *w, const _Float16 *scales, _Float16 *y, unsigned m, unsigned n,
                  unsigned k) {
  const Tile<HEIGHT, WIDTH> tile(m, n);
  linear<F16>(tile, Matrix<_Float16>(x, tile.top, k), Int4(w, scales, tile.left, k), Rounded<_Float16>{y});
}
