// CUDA's spellings, for the kernels of `ptx/` on a made-up card with 32 lanes. It comes after `wavefront.h`.

using size_t = decltype(sizeof 0);

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

struct alignas(8) float2 {
    float x, y;
};

inline unsigned __ballot_sync(unsigned, bool vote) { return __ballot(vote); }
inline void __syncwarp() { __builtin_amdgcn_wave_barrier(); }
template <typename T> T __shfl_sync(unsigned, T value, int from) { return __shfl(value, from); }
template <typename T> T __shfl_xor_sync(unsigned, T value, int mask) { return __shfl_xor(value, mask); }

// A lane that has no such neighbour gets its own.
template <typename T> T __shfl_down_sync(unsigned, T value, int apart) {
    const unsigned from = __lane_id() + apart;
    return __shfl(value, from < 32 ? from : __lane_id());
}
template <typename T> T __shfl_up_sync(unsigned all, T value, int apart) { return __shfl_down_sync(all, value, -apart); }

inline int __syncthreads_count(bool vote) {
    static int votes;
    votes += vote;
    __syncthreads();
    const int result = votes;
    __syncthreads();
    votes = 0;
    __syncthreads();
    return result;
}
inline bool __syncthreads_or(bool vote) { return __syncthreads_count(vote); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
    const unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned word = 0;
    for (int at = 0; at < 4; at++) word |= (bytes >> 8 * (choices >> 4 * at & 7) & 0xff) << 8 * at;
    return word;
}

#define memcpy __builtin_memcpy

inline int __ffs(int a) { return __builtin_ffs(a); }
inline float __fdividef(float a, float b) { return a / b; }

inline unsigned __funnelshift_r(unsigned low, unsigned high, int by) {
    return ((unsigned long long)high << 32 | low) >> by;
}

// These stand in for the types of `half.cuh`.
struct F16 {
    static unsigned bits(float a) { return __builtin_bit_cast(unsigned short, _Float16(a)); }
    static float value(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
    static unsigned pack(float low, float high) { return bits(low) | bits(high) << 16; }
    static float2 unpack(unsigned pair) { return {value(pair), value(pair >> 16)}; }
};

struct Bf16 {
    static unsigned bits(float a) { return (__float_as_uint(a) + 0x7fff + (__float_as_uint(a) >> 16 & 1)) >> 16; }
    static unsigned pack(float low, float high) { return bits(low) | bits(high) << 16; }
    static float2 unpack(unsigned pair) { return {__uint_as_float(pair << 16), __uint_as_float(pair & 0xffff0000)}; }
};

// The entries of `vector.cuh` are in these.
namespace by_vectors {}
namespace by_elements {}
using namespace by_vectors;
using namespace by_elements;
