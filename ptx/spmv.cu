// y = A · x for a square matrix of side n in compressed sparse rows, in one launch and with no analysis beforehand.
// `ptx/generate` makes spmv.ptx from this file, for sm_70 in PTX 7.4.
//
// Where the speed comes from:
// - Blocks have equal shares of the entries, however uneven the rows are. A block searches for its first row while its
//   first entries arrive, and then walks the rows along with its tiles of entries.
// - While a tile is summed, the next one's values, offsets and parts of x arrive, and the columns of the one after.
// - Columns and values bypass the L1, which leaves it to x.
// - The products pass through shared memory. A thread sums a short row, and its whole warp a long one.
// - The block in which a row ends adds what earlier blocks carry of it, in a fixed order.

#include "warp.cuh"

constexpr int THREADS = 256, ITEMS = 8, TILE = THREADS * ITEMS, RESIDENT = 4;
// A thread sums a row of up to SHORT entries alone, with CHUNK reads in flight.
constexpr int SHORT = 64, CHUNK = 16;
// The bit above a carry's 32 that says that it has been written.
constexpr unsigned long long WRITTEN = 1ull << 32;

// Each lane gets the sum of its own run of terms.
__device__ __forceinline__ float sum_runs(const float *terms, int start, int end) {
  const int lane = threadIdx.x % 32;
  const bool is_long = end - start > SHORT;
  float sums[2] = {};
#pragma unroll 1
  for (int left = is_long ? 0 : end - start; left > 0; left -= CHUNK) {
#pragma unroll
    for (int i = 0; i < CHUNK; i++)
      if (i < left) sums[i % 2] += terms[end - left + i];
  }
  float sum = sums[0] + sums[1];
  for (unsigned waiting = __ballot_sync(ALL, is_long); waiting; waiting &= waiting - 1) {
    const int owner = __ffs(waiting) - 1, last = __shfl_sync(ALL, end, owner);
    float part = 0;
#pragma unroll 1
    for (int at = __shfl_sync(ALL, start, owner) + lane; at < last; at += 8 * 32) {
#pragma unroll
      for (int i = 0; i < 8 * 32; i += 32)
        if (i < last - at) part += terms[at + i];
    }
    part = warp_sum(part);
    if (lane == owner) sum = part;
  }
  return sum;
}

__device__ __forceinline__ unsigned load_once(const unsigned *from) {
  unsigned bits;
  asm volatile("ld.global.nc.L1::no_allocate.b32 %0, [%1];" : "=r"(bits) : "l"(from));
  return bits;
}

__device__ __forceinline__ float load_once(const float *from) {
  return __uint_as_float(load_once(reinterpret_cast<const unsigned *>(from)));
}

// A block takes `share` entries. It has one of `carries`, which are zero before and after. It waits only for earlier
// blocks, which write theirs before they wait for anything.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
    spmv(const unsigned *__restrict__ offsets, const unsigned *__restrict__ columns, const float *__restrict__ values,
         const float *__restrict__ x, float *__restrict__ y, volatile unsigned long long *carries, unsigned n,
         unsigned entries, unsigned share) {
  // Tiles take turns at these, so that a tile needs one barrier. The second has the sum so far of a row that goes on.
  __shared__ float terms[2][TILE], unfinished[2];
  const unsigned t = threadIdx.x, begin = blockIdx.x * share, limit = begin + min(share, entries - begin);

  // An entry past the limit keeps an earlier column and value. No row has it.
  unsigned places[ITEMS] = {};
  float factors[ITEMS] = {}, gathered[ITEMS];
  auto fetch = [&](auto &to, auto *from, unsigned base) {
    const int left = limit - base - t;
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
      if (i * THREADS < left) to[i] = load_once(from + (base + t) + i * THREADS);
  };
  auto gather = [&](unsigned base) {
#pragma unroll
    for (int i = 0; i < ITEMS; i++) gathered[i] = x[places[i]];
    fetch(factors, values, base);
    fetch(places, columns, base + TILE);
  };

  // The block's first row is the first that ends after `begin`, and is among `span` rows. Each thread tries one.
  // Block 0 also has the empty rows before that.
  unsigned row = 0, span = n;
  auto narrow = [&] {
    span = (span + THREADS - 1) / THREADS;
    row += span * __syncthreads_count(offsets[min(row + (t + 1) * span, n)] <= begin && begin > 0);
  };
  fetch(places, columns, begin);
  narrow();
  gather(begin);
  while (span > 1) narrow();

  // The first row belongs to thread 0, which stores it last.
  unsigned next_start = offsets[min(row + t, n)], next_end = offsets[min(row + t + 1, n)];
  const unsigned first_row = row, first_start = next_start;
  float first_sum = 0;
  for (unsigned base = begin, turn = 0; base < limit; base += TILE, turn ^= 1) {
    const unsigned tile_end = min(base + TILE, limit);
#pragma unroll
    for (int i = 0; i < ITEMS; i++) terms[turn][i * THREADS + t] = factors[i] * gathered[i];
    if (tile_end < limit) gather(tile_end);

    // Each thread takes a row, and again while all of those end in this tile.
    int ended;
    do {
      const unsigned own = row + t, start = next_start, end = next_end;
      const bool has_begun = own < n && start <= tile_end, has_ended = has_begun && end <= tile_end;
      ended = __syncthreads_count(has_ended);
      row += ended;
      next_start = offsets[min(row + t, n)], next_end = offsets[min(row + t + 1, n)];

      float sum = sum_runs(terms[turn], min(max(start, base), tile_end) - base, min(end, tile_end) - base);
      if (start < base && base > begin) sum += unfinished[turn ^ 1];
      if (own == first_row) first_sum = sum;
      else if (has_ended) y[own] = sum;
      if (has_begun && !has_ended) {
        unfinished[turn] = sum;
        if (tile_end == limit && start < limit) carries[blockIdx.x] = WRITTEN | __float_as_uint(sum);
      }
    } while (ended == THREADS);
  }

  if (t != 0 || row == first_row) return;
  for (unsigned block = first_start / share; block < blockIdx.x; block++) {
    unsigned long long word;
    while (!(word = carries[block])) {}
    carries[block] = 0;
    first_sum += __uint_as_float(word);
  }
  y[first_row] = first_sum;
}
