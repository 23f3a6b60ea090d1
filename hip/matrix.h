// The matrix instructions: MFMA on CDNA2 and CDNA3, and WMMA on RDNA3. All have sums of 16 × 16,
// the shape that AMD recommends on MI300 for drawing less power than 32 × 32.
//
// Lane l holds row l % 16 of A, and column l % 16 of B and of the sums. With MFMA the depth is in
// four parts, one for each 16 lanes. With WMMA it is in one, which both halves of a wavefront hold.

#if defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__)
#define IS_CDNA3
#endif
#if defined(__gfx90a__) || defined(IS_CDNA3)
#define HAS_MFMA
#endif

#ifdef HAS_MFMA
constexpr unsigned LANES = 64, PARTS = 4;
#else
constexpr unsigned LANES = 32, PARTS = 1;
#endif
constexpr unsigned SIDE = 16, HELD = SIDE * SIDE / LANES;

// Which part of the depth this lane holds.
DEVICE unsigned own_part() { return threadIdx.x / SIDE % PARTS; }

// Which 16 lanes of its wavefront this one is among.
DEVICE unsigned own_group() { return threadIdx.x % LANES / SIDE; }

// The row of the sum that a group's lanes hold in register r.
DEVICE unsigned row_held(unsigned r, unsigned group = own_group()) {
  return PARTS == 4 ? 4 * group + r : 2 * r + group;
}

// An `Element` has the size of an element of A or B, and a `Factor` is a lane's elements of either.
#define INSTRUCTION(NAME, ELEMENT, FACTOR, SUM, CALL)                                                                  \
  struct NAME {                                                                                                        \
    using Element = ELEMENT;                                                                                           \
    using Factor = FACTOR;                                                                                             \
    using Sum = SUM;                                                                                                   \
    using Sums = Vector<SUM, HELD>;                                                                                    \
    static DEVICE Sums multiply_add(Factor a, Factor b, Sums c) { return CALL; }                                       \
  };

#ifdef HAS_MFMA

#define MFMA(FORM) __builtin_amdgcn_mfma_##FORM(a, b, c, 0, 0, 0)
using Halves = Vector<_Float16, 4>;
using Shorts = Vector<short, 4>;
INSTRUCTION(F32, float, float, float, MFMA(f32_16x16x4f32))
INSTRUCTION(F16, _Float16, Halves, float, MFMA(f32_16x16x16f16))
INSTRUCTION(Bf16, short, Shorts, float, MFMA(f32_16x16x16bf16_1k))
#ifdef IS_CDNA3
using Floats = Vector<float, 2>;
INSTRUCTION(Xf32, float, Floats, float, MFMA(f32_16x16x8_xf32))
INSTRUCTION(Fnuz, char, long, float, MFMA(f32_16x16x32_fp8_fp8))
INSTRUCTION(I8, char, long, int, MFMA(i32_16x16x32_i8))
#else
INSTRUCTION(I8, char, int, int, MFMA(i32_16x16x16i8))
#endif

#else

using Halves = Vector<_Float16, 16>;
using Shorts = Vector<short, 16>;
using Words = Vector<int, 4>;
INSTRUCTION(F16, _Float16, Halves, float, __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a, b, c))
INSTRUCTION(Bf16, short, Shorts, float, __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(a, b, c))
// Both factors are signed, and the sums are not clamped.
INSTRUCTION(I8, char, Words, int, __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(true, a, true, b, c, false))

#endif

// The runs that a lane reads for one step through the depth, and the factors that they make. The order of the
// depth does not matter if A and B agree on it, so a lane reads 16 bytes at a time, whatever an instruction takes.
template <typename Instruction> struct Runs {
  using Factor = typename Instruction::Factor;
  static constexpr unsigned COUNT = (sizeof(Factor) + 15) / 16, FACTORS = 16 * COUNT / sizeof(Factor);
  static constexpr unsigned LAYERS_IN_A_STEP = PARTS * COUNT;
  Run<typename Instruction::Element> runs[COUNT];

  // The layer of a step's run r.
  static DEVICE unsigned layer(unsigned step, unsigned r) { return step * LAYERS_IN_A_STEP + own_part() * COUNT + r; }

  // Reads this lane's line of the 16 from `first` on, in a `Panel`.
  template <typename Panel> DEVICE void read(Panel &panel, unsigned step, unsigned first) {
#pragma unroll
    for (unsigned r = 0; r < COUNT; r++) runs[r] = panel.at(layer(step, r), threadIdx.x % SIDE, first);
  }

  DEVICE Factor factor(unsigned f) const {
    return load<Factor>(reinterpret_cast<const char *>(runs) + f * sizeof(Factor));
  }
};

// The nearest element of F16 or of Bf16. In bf16 a tie goes away from zero, which takes one addition.
template <typename T> DEVICE T rounded(float value) { return T(value); }
template <> DEVICE short rounded<short>(float value) { return (__float_as_uint(value) + 0x8000) >> 16; }
