// CUDA C's words, for g++. `source.h` rewrites what no macro can: inline PTX, and `__shared__`.
#pragma once

#include "../device_functions.h"
#include "calls.h"

#define UNCHECKED [[gnu::no_sanitize("kernel-address")]]

namespace warps {

template <typename T> UNCHECKED Word bits(T value) {
    Word word = 0;
    __builtin_memcpy(&word, &value, sizeof value);
    return word;
}

template <typename T> UNCHECKED T shuffled(unsigned lanes, T value, unsigned from) {
    const Word word = shuffle(lanes, bits(value), from);
    __builtin_memcpy(&value, &word, sizeof value);
    return value;
}

template <typename T> T argument(void** arguments, unsigned index) {
    T value;
    read_argument(&value, arguments, index, sizeof value);
    return value;
}

template <unsigned... AT, typename... Parameters> void call_with(void (*entry)(Parameters...), void** arguments) {
    enter(__builtin_frame_address(0));
    entry(argument<Parameters>(arguments, AT)...);
}

template <typename... Parameters> void call(void (*entry)(Parameters...), void** arguments) {
    call_with<__integer_pack(unsigned(sizeof...(Parameters)))...>(entry, arguments);
}

}  // namespace warps

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(BYTES) __attribute__((aligned(BYTES)))
#define __builtin_assume(...)

#define threadIdx (warps::thread_index())
#define blockIdx (warps::block_index())
#define blockDim (warps::block_size())
#define gridDim (warps::grid_size())

#define __cvta_generic_to_shared(POINTER) size_t(warps::shared_address(POINTER))
#define __syncthreads warps::wait_for_block
#define __activemask warps::active_lanes
#define __ballot_sync warps::ballot
#define __shfl_sync warps::shuffled
#define __shfl_xor_sync(LANES, VALUE, MASK) warps::shuffled(LANES, VALUE, warps::lane() ^ (MASK))
inline void __syncwarp(unsigned lanes = ~0u) { warps::wait_for_lanes(lanes); }

using size_t = decltype(sizeof 0);
struct alignas(8) uint2 { unsigned x, y; };
struct alignas(16) uint4 { unsigned x, y, z, w; };
struct alignas(8) float2 { float x, y; };
struct alignas(16) float4 { float x, y, z, w; };

template <typename T> T min(T a, T b) { return b < a ? b : a; }
template <typename T> T max(T a, T b) { return a < b ? b : a; }

// No other thread runs meanwhile. The operands' types are not deduced, so that they convert as in CUDA's overloads.
#define WARPS_ATOMIC(NAME, VALUE)                                                                \
    template <typename T> UNCHECKED T NAME(T* at, decltype(T()) a, decltype(T()) b = T()) {      \
        warps::check_atomic(at, sizeof a);                                                       \
        const T old = *at;                                                                       \
        return *at = VALUE, old;                                                                 \
    }
WARPS_ATOMIC(atomicAdd, old + a)
WARPS_ATOMIC(atomicAnd, old & a)
WARPS_ATOMIC(atomicOr, old | a)
WARPS_ATOMIC(atomicXor, old ^ a)
WARPS_ATOMIC(atomicMin, min(old, a))
WARPS_ATOMIC(atomicMax, max(old, a))
WARPS_ATOMIC(atomicExch, a)
WARPS_ATOMIC(atomicCAS, old == a ? b : old)

#define for(...)                                                     \
    if (warps::InLoop in_loop(__builtin_frame_address(0)); false) {  \
    } else                                                           \
        for (__VA_ARGS__)                                            \
            if (++in_loop.passes == 0) {                             \
            } else
