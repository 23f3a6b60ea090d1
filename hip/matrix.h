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

// The row of the sum that this lane holds in register r.
DEVICE unsigned row_held(unsigned r) {
  const unsigned group = threadIdx.x % LANES / SIDE;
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
