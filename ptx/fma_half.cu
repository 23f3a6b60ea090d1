// `fma` in f16, with two lanes in a register. fma.cuh has the kernel.
// `ptx/generate` makes fma_half.ptx from this file, for sm_53 in PTX 6.0.

#include "fma.cuh"

// Hopper has two pipes for them, and it takes this many chains to fill both.
struct Halves {
  using Element = unsigned short;
  using Register = unsigned;
  static constexpr int LANES = 2, CHAINS = 12, UNROLL = 64;
  static __device__ unsigned pack(const Element *lanes) { return lanes[0] | (unsigned)lanes[1] << 16; }
  static __device__ Element lane(unsigned value, int lane) { return value >> 16 * lane; }
  static __device__ unsigned multiply_add(unsigned a, unsigned b, unsigned c) {
    asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
    return c;
  }
  static __device__ unsigned negated(unsigned e, unsigned) {
    asm("neg.f16x2 %0, %0;" : "+r"(e));
    return e;
  }
};

KERNEL(fma_f16, Halves)
