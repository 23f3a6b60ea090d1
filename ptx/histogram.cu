// bins[b] = how many of the n bytes of a are b.
// `ptx/generate` makes histogram.ptx from this file, for sm_50 in PTX 4.0.
//
// Where the speed comes from: each lane of a warp has its own bank of counters in shared memory, so
// no two atomics of an instruction meet, whatever the bytes are. The blocks all fit on the card at
// once and take every so-manyth tile, so each clears and adds up its counters only once. The last
// block to add to a bin's total writes the bin, so no step has to clear the bins first.

constexpr int THREADS = 1024, LOADS = 4, TILE = THREADS * LOADS, BINS = 256;

// A bin's count so far, above the number of blocks that have added to it.
using Total = unsigned long long;

// `totals` starts as zeroes, and is left so.
extern "C" __global__ void __launch_bounds__(THREADS)
    histogram(unsigned *bins, const uint4 *__restrict__ a, Total *totals, long long n) {
  __shared__ unsigned counters[BINS][32];
  const int t = threadIdx.x, lane = t % 32;
#pragma unroll
  for (int bin = 0; bin < BINS; bin += THREADS / 32) counters[bin + t / 32][lane] = 0;
  __syncthreads();

  auto count = [&](uint4 vector) {
    const unsigned words[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
    for (int i = 0; i < 16; i++) atomicAdd(&counters[__byte_perm(words[i / 4], 0, 0x4440 + i % 4)][lane], 1);
  };
  const long long whole = n / 16;
  long long i = (long long)blockIdx.x * TILE + t;
#pragma unroll 1
  for (; i + TILE - THREADS < whole; i += gridDim.x * TILE) {
    uint4 held[LOADS];
#pragma unroll
    for (int k = 0; k < LOADS; k++) held[k] = a[i + k * THREADS];
#pragma unroll
    for (int k = 0; k < LOADS; k++) count(held[k]);
  }
  // The array ends in this tile, or before it.
#pragma unroll 1
  for (; i < whole; i += THREADS) count(a[i]);
  const unsigned char *rest = reinterpret_cast<const unsigned char *>(a + whole);
  if (blockIdx.x == 0 && t < n % 16) atomicAdd(&counters[rest[t]][lane], 1);
  __syncthreads();

  if (t >= BINS) return;
  unsigned sum = 0;
#pragma unroll
  for (int k = 0; k < 32; k++) sum += counters[t][k ^ lane];
  const Total own = (Total)sum << 32 | 1, total = atomicAdd(totals + t, own) + own;
  if ((unsigned)total == gridDim.x) bins[t] = total >> 32, totals[t] = 0;
}
