// Lets g++ compile header-free HIP for the CPU, where `grid.cc` runs it:
//
//   g++ -std=c++17 -O0 -shared -fPIC -fno-exceptions -fno-strict-aliasing -D__gfx942__ -DWAVEFRONT_SIZE=64 \
//       -include wavefront.h -x c++ FILE
//
// After the source, `WAVEFRONT_KERNEL(SYMBOL, ENTRY)` exports a kernel as a `wavefront::Kernel`.
// Workgroup memory is static, and so holds what the last workgroup left in it.
#pragma once

#ifdef __OPTIMIZE__
#error "lanes are ordered by their return addresses, which needs -O0"
#endif

#include "device_functions.h"
#include "grid.h"

// Or libraries in one process would share the static variables of templates with one name.
#pragma GCC visibility push(hidden)

namespace wavefront {

static Thread* thread;
static const Scheduler* scheduler;

// The values that lanes brought to one operation.
template <typename T> struct Offers {
    static_assert(sizeof(T) <= Meeting::MOST_BYTES);
    const Meeting& meeting;

    bool has(unsigned lane) const { return meeting.present >> lane & 1; }
    const T& operator[](unsigned lane) const { return *reinterpret_cast<const T*>(meeting.offers[lane]); }
};

template <typename T> Offers<T> meet(const T& offer) {
    return {scheduler->meet(__builtin_frame_address(0), &offer, sizeof offer)};
}

struct InLoop : Loop {
    explicit InLoop(const void* frame) : Loop{frame, __builtin_return_address(0), 0, thread->loop} {
        thread->loop = this;
    }
    ~InLoop() { thread->loop = outer; }
};

template <typename T> T argument(const void* bytes) {
    T value;
    __builtin_memcpy(&value, bytes, sizeof value);
    return value;
}

template <auto ENTRY> struct Entry;

template <typename... Parameters, void (*ENTRY)(Parameters...)> struct Entry<ENTRY> {
    static constexpr unsigned COUNT = sizeof...(Parameters);
    static constexpr unsigned SIZES[] = {sizeof(Parameters)..., 0}, ALIGNMENTS[] = {alignof(Parameters)..., 0};

    template <unsigned... AT> static void call(void** arguments) {
        thread->root = __builtin_frame_address(0);
        ENTRY(argument<Parameters>(arguments[AT])...);
    }

    static constexpr Kernel KERNEL = {
        call<__integer_pack(COUNT)...>, WAVEFRONT_SIZE, &thread, &scheduler, COUNT, SIZES, ALIGNMENTS};
};

// No other thread runs meanwhile.
template <typename T> T replace(T* at, T value) {
    const T old = *at;
    *at = value;
    return old;
}

}  // namespace wavefront

#define WAVEFRONT_KERNEL(SYMBOL, ...) \
    extern "C" [[gnu::visibility("default")]] const wavefront::Kernel SYMBOL = wavefront::Entry<__VA_ARGS__>::KERNEL;

#define __HIPCC_RTC__ 1
#define __global__
#define __device__
#define __host__
#define __constant__
#define __shared__ static
#define __forceinline__ inline
#define __launch_bounds__(...)

#define threadIdx (wavefront::thread->index)
#define blockIdx (wavefront::thread->workgroup)
#define blockDim (wavefront::thread->workgroup_size)
#define gridDim (wavefront::thread->grid_size)
constexpr int warpSize = WAVEFRONT_SIZE;

inline void __syncthreads() { wavefront::scheduler->wait_for_workgroup(); }
inline unsigned __lane_id() { return wavefront::thread->lane; }

inline unsigned long long __ballot(int vote) {
    const auto votes = wavefront::meet(vote);
    unsigned long long ayes = 0;
    for (int lane = 0; lane < warpSize; lane++) ayes |= (votes.has(lane) && votes[lane] ? 1ull : 0ull) << lane;
    return ayes;
}

// As with `ds_bpermute_b32`, a lane that is not there gives 0.
template <typename T> T __shfl(T value, int from) {
    const auto values = wavefront::meet(value);
    from &= warpSize - 1;
    return values.has(from) ? values[from] : T();
}

template <typename T> T __shfl_xor(T value, int mask) { return __shfl(value, __lane_id() ^ mask); }

inline void __builtin_amdgcn_wave_barrier() { wavefront::meet(0); }
inline void __builtin_amdgcn_fence(int, const char*) {}
inline void __builtin_amdgcn_sched_barrier(int) {}
inline void __builtin_amdgcn_s_waitcnt(int) {}
inline void __threadfence() {}
// g++ does not mangle such names, so they cannot be templates of more than one instance.
#define __builtin_nontemporal_load(from) (*(from))
#define __builtin_nontemporal_store(value, to) void(*(to) = (value))

template <typename T> T min(T a, T b) { return b < a ? b : a; }
template <typename T> T max(T a, T b) { return a < b ? b : a; }

// The operand's type is not deduced, so that it converts as it does in HIP's overloads.
#define WAVEFRONT_ATOMIC(NAME, VALUE) \
    template <typename T> T NAME(T* at, decltype(T()) a) { return wavefront::replace<T>(at, VALUE); }
WAVEFRONT_ATOMIC(atomicAdd, *at + a)
WAVEFRONT_ATOMIC(atomicAnd, *at & a)
WAVEFRONT_ATOMIC(atomicOr, *at | a)
WAVEFRONT_ATOMIC(atomicXor, *at ^ a)
WAVEFRONT_ATOMIC(atomicMin, min(*at, a))
WAVEFRONT_ATOMIC(atomicMax, max(*at, a))
WAVEFRONT_ATOMIC(atomicExch, a)
template <typename T> T atomicCAS(T* at, decltype(T()) expected, decltype(T()) a) {
    return wavefront::replace(at, *at == expected ? a : *at);
}

#include "matrix_cores.h"

// Assembly here only hides things from the optimiser.
#define asm
#define volatile(...)

// Counts a loop's passes, so that a lane which has gone round again waits for those that have not.
#define for(...)                                                         \
    if (wavefront::InLoop in_loop(__builtin_frame_address(0)); false) {  \
    } else                                                               \
        for (__VA_ARGS__)                                                \
            if (++in_loop.passes == 0) {                                 \
            } else
