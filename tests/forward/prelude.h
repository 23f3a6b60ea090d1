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
    HIP_DEVICE Half(float value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }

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

