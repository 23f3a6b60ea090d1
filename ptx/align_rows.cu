// Copies a matrix to rows that are whole vectors of 16 bytes, as asynchronous copies need them, and pads with zeroes.
// `ptx/generate` makes align_rows.ptx from this file, for sm_80 in PTX 7.0.
//
// A thread makes one vector, by shifting the five aligned words that hold its bytes. The grid's second side counts
// copies of the matrix. In copy c, each row starts after c · skew % 16 zeroes.

// The mask of a word's bytes from this one on.
__device__ __forceinline__ unsigned bytes_from(int first) { return __funnelshift_lc(0, ~0u, 8 * max(first, 0)); }

extern "C" __global__ void __launch_bounds__(256)
    align_rows(uint4 *to, const char *from, unsigned rows, int row_bytes, unsigned row_vectors, unsigned skew) {
  const size_t vector = (size_t)blockIdx.x * blockDim.x + threadIdx.x, row = vector / row_vectors;
  if (row >= rows) return;
  from += row * row_bytes;
  const int first = 16 * (vector - row * row_vectors) - blockIdx.y * skew % 16;
  const int shift = (size_t)(from + first) % 4;
  unsigned words[5];
#pragma unroll
  for (int i = 0; i < 5; i++) {
    const int at = first - shift + 4 * i;
    const unsigned inside = bytes_from(-at) & ~bytes_from(row_bytes - at);
    words[i] = (inside ? __ldg(reinterpret_cast<const unsigned *>(from + at)) : 0) & inside;
  }
  auto shifted = [&](int i) { return __funnelshift_r(words[i], words[i + 1], 8 * shift); };
  to[(size_t)blockIdx.y * rows * row_vectors + vector] = {shifted(0), shifted(1), shifted(2), shifted(3)};
}
