// AMD's matrix instructions of 16 × 16, for `wavefront.h`. Each exists only on the chips that have it.
//
// Which lane holds what is as AMD's Matrix Instruction Calculator gives it. IREE's tables of layouts
// say the same, and so does AMD's lab note on matrix cores for MFMA.
//
//                  lane l holds of A, and likewise of B's column     register r of its sums
//   MFMA, 64 lanes row l % 16, and quarter l / 16 of the depth       row 4 * (l / 16) + r, column l % 16
//   WMMA, 32 lanes row l % 16, and all of the depth                  row 2 * r + l / 16, column l % 16
//   RDNA4's WMMA   row l % 16, and half of the depth, by l / 16      row 8 * (l / 16) + r, column l % 16
#pragma once

namespace wavefront {

template <typename T, int N> struct Registers {
    typedef T Type __attribute__((vector_size(N * sizeof(T))));
};
template <typename T, int N> using Many = typename Registers<T, N>::Type;

struct Bf16 {
    unsigned short bits;
    operator float() const { return __uint_as_float(unsigned(bits) << 16); }
};

// The instruction drops all but 10 bits of the fraction.
struct Xf32 {
    unsigned bits;
    operator float() const { return __uint_as_float(bits & ~0u << 13); }
};

// CDNA3's E4M3 has a bias of 8 and no infinity, and its NaN is where -0 would be.
struct Fnuz {
    unsigned char bits;
    operator float() const {
        const int exponent = bits >> 3 & 15, fraction = bits & 7;
        const float size = exponent ? ldexpf(8 + fraction, exponent - 11) : ldexpf(fraction, -10);
        return bits == 0x80 ? __builtin_nanf("") : bits & 0x80 ? -size : size;
    }
};

// A lane's share of both factors, as numbers.
template <typename Sum, int N> struct Factors {
    Sum a[N], b[N];
};

template <typename Element, typename Sum, typename Operand> auto share(const Operand& a, const Operand& b) {
    constexpr int COUNT = sizeof(Operand) / sizeof(Element);
    Factors<Sum, COUNT> own;
    for (int k = 0; k < COUNT; k++)
        own.a[k] = reinterpret_cast<const Element*>(&a)[k], own.b[k] = reinterpret_cast<const Element*>(&b)[k];
    const auto all = meet(own);
    if (all.meeting.present != ~0ull >> (64 - warpSize)) scheduler->fail("a matrix instruction lacks some lanes");
    return all;
}

template <typename Sum, int N> Sum dot(const Factors<Sum, N>& row, const Factors<Sum, N>& column, Sum sum) {
    for (int k = 0; k < N; k++) sum += row.a[k] * column.b[k];
    return sum;
}

template <typename Element, typename Sum, typename Operand> Many<Sum, 4> mfma(Operand a, Operand b, Many<Sum, 4> sums) {
    const auto all = share<Element, Sum>(a, b);
    const int lane = __lane_id();
    for (int r = 0; r < 4; r++)
        for (int first = 0; first < 64; first += 16)
            sums[r] = dot(all[first + 4 * (lane / 16) + r], all[first + lane % 16], sums[r]);
    return sums;
}

template <typename Element, typename Sum, typename Operand> Many<Sum, 8> wmma(Operand a, Operand b, Many<Sum, 8> sums) {
    const auto all = share<Element, Sum>(a, b);
    const int lane = __lane_id();
    if (__builtin_memcmp(&all[lane], &all[lane ^ 16], sizeof all[0]))
        scheduler->fail("the halves of a wavefront gave WMMA different factors");
    for (int r = 0; r < 8; r++) sums[r] = dot(all[2 * r + lane / 16], all[lane % 16], sums[r]);
    return sums;
}

template <typename Element, typename Sum, typename Operand>
Many<Sum, 8> wmma_of_rdna4(Operand a, Operand b, Many<Sum, 8> sums) {
    const auto all = share<Element, Sum>(a, b);
    const int lane = __lane_id();
    for (int r = 0; r < 8; r++)
        for (int first = 0; first < 32; first += 16)
            sums[r] = dot(all[first + 8 * (lane / 16) + r], all[first + lane % 16], sums[r]);
    return sums;
}

}  // namespace wavefront

// clang names the generation as well as the chip.
#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__)
#define __GFX9__ 1
#elif defined(__gfx1100__)
#define __GFX11__ 1
#elif defined(__gfx1201__)
#define __GFX12__ 1
#endif

#define WAVEFRONT_MFMA(NAME, ELEMENT, SUM, ...)                                                                  \
    template <typename Sums>                                                                                     \
    Sums __builtin_amdgcn_mfma_##NAME(__VA_ARGS__ a, __VA_ARGS__ b, Sums sums, int cbsz, int abid, int blgp) {   \
        if (cbsz || abid || blgp) wavefront::scheduler->fail("MFMA's broadcasts are not emulated");              \
        return wavefront::mfma<ELEMENT, SUM>(a, b, sums);                                                        \
    }

#if defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx942__)
WAVEFRONT_MFMA(f32_16x16x4f32, float, float, float)
WAVEFRONT_MFMA(f32_16x16x16f16, _Float16, float, wavefront::Many<_Float16, 4>)
#endif

#if defined(__gfx90a__) || defined(__gfx942__)
WAVEFRONT_MFMA(f32_16x16x16bf16_1k, wavefront::Bf16, float, wavefront::Many<short, 4>)
#endif

#ifdef __gfx90a__
WAVEFRONT_MFMA(i32_16x16x16i8, signed char, int, int)
#endif

#ifdef __gfx942__
WAVEFRONT_MFMA(i32_16x16x32_i8, signed char, int, long)
WAVEFRONT_MFMA(f32_16x16x32_fp8_fp8, wavefront::Fnuz, float, long)
WAVEFRONT_MFMA(f32_16x16x8_xf32, wavefront::Xf32, float, wavefront::Many<float, 2>)
#endif

#ifdef __gfx1100__
template <typename Sums>
Sums __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(wavefront::Many<_Float16, 16> a, decltype(a) b, Sums sums) {
    return wavefront::wmma<_Float16, float>(a, b, sums);
}

template <typename Sums>
Sums __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(wavefront::Many<short, 16> a, decltype(a) b, Sums sums) {
    return wavefront::wmma<wavefront::Bf16, float>(a, b, sums);
}

template <typename Sums>
Sums __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(bool is_a_signed, wavefront::Many<int, 4> a, bool is_b_signed,
                                                decltype(a) b, Sums sums, bool clamps) {
    if (is_a_signed != is_b_signed || clamps) wavefront::scheduler->fail("mixed signs and clamps are not emulated");
    if (is_a_signed) return wavefront::wmma<signed char, int>(a, b, sums);
    return wavefront::wmma<unsigned char, int>(a, b, sums);
}
#endif

#ifdef __gfx1201__
template <typename Sums>
Sums __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(wavefront::Many<_Float16, 8> a, decltype(a) b, Sums sums) {
    return wavefront::wmma_of_rdna4<_Float16, float>(a, b, sums);
}
#endif
