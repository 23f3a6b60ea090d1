// HIP's functions on bits and on floats, for `wavefront.h`.
#pragma once

inline unsigned __float_as_uint(float a) { return __builtin_bit_cast(unsigned, a); }
inline float __uint_as_float(unsigned a) { return __builtin_bit_cast(float, a); }
inline long long __double_as_longlong(double a) { return __builtin_bit_cast(long long, a); }
inline double __longlong_as_double(long long a) { return __builtin_bit_cast(double, a); }

inline int __clz(int a) { return a ? __builtin_clz(a) : 32; }
inline int __clzll(long long a) { return a ? __builtin_clzll(a) : 64; }
inline unsigned __popc(unsigned a) { return __builtin_popcount(a); }
inline unsigned __popcll(unsigned long long a) { return __builtin_popcountll(a); }

inline unsigned long long __brevll(unsigned long long a) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; bit++) reversed = reversed << 1 | (a >> bit & 1);
    return reversed;
}

inline unsigned __brev(unsigned a) { return __brevll(a) >> 32; }

// The C library's, declared here because its header takes longer to compile than a kernel does.
#define WAVEFRONT_MATH(T, F)                                                                                      \
    extern "C" T fabs##F(T), rint##F(T), ceil##F(T), floor##F(T), trunc##F(T), sqrt##F(T), exp##F(T), exp2##F(T), \
        log##F(T), log2##F(T), sin##F(T), cos##F(T), tan##F(T), asin##F(T), acos##F(T), atan##F(T), sinh##F(T),   \
        cosh##F(T), tanh##F(T), asinh##F(T), acosh##F(T), atanh##F(T), fmin##F(T, T), fmax##F(T, T),              \
        fmod##F(T, T), pow##F(T, T), atan2##F(T, T), copysign##F(T, T), fma##F(T, T, T), ldexp##F(T, int),        \
        frexp##F(T, int*);                                                                                        \
    inline T rsqrt##F(T a) { return 1 / sqrt##F(a); }
WAVEFRONT_MATH(float, f)
WAVEFRONT_MATH(double, )
