// What HIP has and CUDA C lacks, for NVRTC. A wavefront is a warp.

#define __HIPCC_RTC__ 1
#define HIP_DEVICE __device__ __forceinline__

HIP_DEVICE unsigned __lane_id() {
    unsigned lane;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    return lane;
}

// At 100 MHz.
HIP_DEVICE long long wall_clock64() {
    long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds / 10;
}

// These take the lanes that happen to be together. After a branch, NVIDIA's GPUs do not promise that those are all.
#define __ballot(vote) ((unsigned long long)__ballot_sync(__activemask(), vote))
#define __shfl(value, from) __shfl_sync(__activemask(), value, from)
#define __shfl_xor(value, mask) __shfl_xor_sync(~0u, value, mask)
#define __builtin_amdgcn_wave_barrier() __syncwarp(__activemask())
#define __builtin_amdgcn_fence(order, scope) __threadfence_block()

#define __builtin_amdgcn_s_waitcnt(counts) ((void)0)
#define __builtin_amdgcn_sched_barrier(mask) ((void)0)
#define __builtin_nontemporal_load(from) (*(from))
#define __builtin_nontemporal_store(value, to) (*(to) = (value))
#define __builtin_memcpy memcpy

// Arithmetic goes through f32.
struct Half {
    unsigned short bits;

    Half() = default;

    // The bits pass through a word. If a byte of the f16 itself is stored, CUDA 13.0's assembler converts its value.
    HIP_DEVICE Half(float value) {
        unsigned word;
        asm("{ .reg .b16 half; cvt.rn.f16.f32 half, %1; mov.b32 %0, {half, half}; }" : "=r"(word) : "f"(value));
        bits = word >> 16;
    }

    HIP_DEVICE operator float() const {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
        return value;
    }
};
#define _Float16 Half

// In place of the vectors of clang, which the kernels of `hip/` use.
#define HAS_VECTORS
template <typename T, int N> struct alignas(N * sizeof(T)) Vector {
    T lanes[N];

    HIP_DEVICE T& operator[](int k) { return lanes[k]; }
    HIP_DEVICE const T& operator[](int k) const { return lanes[k]; }
    HIP_DEVICE Vector operator-() const { return T(0) - *this; }

#define HIP_LANES(OP, A, B, A_LANE, B_LANE)                        \
    friend HIP_DEVICE Vector operator OP(A a, B b) {               \
        Vector c;                                                  \
        for (int k = 0; k < N; k++) c[k] = T(A_LANE OP B_LANE);    \
        return c;                                                  \
    }
#define HIP_OPERATOR(OP)                      \
    HIP_LANES(OP, Vector, Vector, a[k], b[k]) \
    HIP_LANES(OP, Vector, T, a[k], b)         \
    HIP_LANES(OP, T, Vector, a, b[k])         \
    HIP_DEVICE Vector& operator OP##=(Vector b) { return *this = *this OP b; }
    HIP_OPERATOR(+)
    HIP_OPERATOR(-)
    HIP_OPERATOR(*)
};

// RDNA3's WMMA, by shuffles. Lane l has row l % 16 of A and column l % 16 of B, and gets rows 2 * r + l / 16 of
// that column of the sums. It is a call, since a kernel with a copy for each use would be slow to compile.
template <typename Element, typename Factor, typename Sum>
__device__ __noinline__ Vector<Sum, 8> wmma(Factor a, Factor b, Vector<Sum, 8> sums) {
    union {
        Factor factor;
        unsigned words[sizeof(Factor) / 4];
        Element elements[16];
    } own{a}, column{b}, row;
#pragma unroll
    for (int r = 0; r < 8; r++) {
#pragma unroll
        for (int w = 0; w < sizeof(Factor) / 4; w++) row.words[w] = __shfl_sync(~0u, own.words[w], 2 * r + __lane_id() / 16);
#pragma unroll
        for (int k = 0; k < 16; k++) sums[r] += Sum(row.elements[k]) * Sum(column.elements[k]);
    }
    return sums;
}

struct UpperHalf {
    unsigned short bits;
    HIP_DEVICE operator float() const { return __uint_as_float(unsigned(bits) << 16); }
};

#define __builtin_amdgcn_wmma_f32_16x16x16_f16_w32 wmma<Half>
#define __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32 wmma<UpperHalf>
#define __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(is_a_signed, a, is_b_signed, b, c, clamps) wmma<signed char>(a, b, c)
