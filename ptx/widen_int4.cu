// Turns int4 weights into f16, each times the scale of its group of 128, for a product with many rows.
// `ptx/generate` makes widen_int4.ptx from this file, for sm_80 in PTX 7.0.
//
// A thread reads a word of eight weights, and writes one vector.

#include "half.cuh"

constexpr int THREADS = 256;

extern "C" __global__ void __launch_bounds__(THREADS)
    widen_int4(const unsigned *__restrict__ w, const Half *__restrict__ scales, uint4 *widened, size_t words) {
  const size_t item = size_t(blockIdx.x) * THREADS + threadIdx.x;
  if (item >= words) return;
  const unsigned nibbles = w[item];
  const float scale = F16::unpack(scales[item / 16]).x;
  // A nibble in the low bits of 2^23 is worth itself, with no conversion.
  auto weight = [&](int i) { return scale * (__uint_as_float(0x4b000000 | nibbles >> 4 * i & 15) - (0x1p23f + 8)); };
  auto pair = [&](int i) { return F16::pack(weight(2 * i), weight(2 * i + 1)); };
  __stwb(widened + item, {pair(0), pair(1), pair(2), pair(3)});
}
