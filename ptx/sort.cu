// A radix sort of n words, a byte at a time from the lowest (Adinets and Merrill's Onesweep): `count`
// once, and then `sweep` for each byte. n is below 2^31.
// `ptx/generate` makes sort.ptx from this file, for sm_50 in PTX 6.0.
//
// Where the speed comes from: a key takes its place in the tile with one atomic, and not by eight
// ballots. That keeps equal digits in order only if the card serves a warp's lanes in order. An H100
// does, but nothing promises it. So each tile's order is tested as it leaves, and mended if need be.

#include "warp.cuh"

constexpr int RADIX = 256, PASSES = 4;
// A sweep has a thread for each digit. Its tile is as large as 48 KiB of shared memory allow.
constexpr int THREADS = RADIX, KEYS = 36, WARPS = THREADS / 32, TILE = THREADS * KEYS;
// How many earlier tiles a digit's thread looks at together.
constexpr int WINDOW = 2;
constexpr int COUNTING_THREADS = 512, COPIES = 8;

// A state is 0, then 1 more than the tile's count, then PREFIX with where the next tile's keys go. So it only rises.
constexpr unsigned PREFIX = 0x80000000;

// `chain` starts as zeroes: a line for the passes' tickets, and then links. Link 0 is the prefix from
// the count, and tile i has link i + 1.
__device__ __forceinline__ unsigned *state(unsigned *chain, unsigned link, int place, int digit) {
  return chain + 32 + (link * PASSES + place) * RADIX + digit;
}

__device__ __forceinline__ unsigned digit_of(unsigned key, int place) { return __byte_perm(key, 0, 0x4440 + place); }

// The sum of `amount` over the threads before this one, for the first RADIX of them.
__device__ __forceinline__ unsigned scan_digits(unsigned amount, unsigned (&totals)[WARPS]) {
  const int t = threadIdx.x;
  unsigned sum = warp_scan(amount);
  if (t % 32 == 31 && t < RADIX) totals[t / 32] = sum;
  __syncthreads();
#pragma unroll
  for (int warp = 0; warp < WARPS - 1; warp++) sum += warp < t / 32 ? totals[warp] : 0;
  return sum - amount;
}

// A block adds the scan of its counts to link 0. The sum of the scans is the scan of the sum.
extern "C" __global__ void __launch_bounds__(COUNTING_THREADS)
    count(unsigned *chain, const uint4 *__restrict__ keys, unsigned n) {
  __shared__ unsigned counters[PASSES * RADIX][COPIES], totals[PASSES][WARPS];
  const int t = threadIdx.x;
  for (int i = t; i < PASSES * RADIX * COPIES; i += COUNTING_THREADS) counters[i / COPIES][i % COPIES] = 0;
  __syncthreads();
  auto tally = [&](unsigned key) {
#pragma unroll
    for (int place = 0; place < PASSES; place++)
      atomicAdd(&counters[place * RADIX + digit_of(key, place)][t % COPIES], 1);
  };
#pragma unroll 2
  for (unsigned i = blockIdx.x * COUNTING_THREADS + t; i < n / 4; i += gridDim.x * COUNTING_THREADS) {
    const uint4 four = keys[i];
    tally(four.x), tally(four.y), tally(four.z), tally(four.w);
  }
  if (blockIdx.x == 0 && t < n % 4) tally(reinterpret_cast<const unsigned *>(keys + n / 4)[t]);
  __syncthreads();
#pragma unroll
  for (int place = 0; place < PASSES; place++) {
    unsigned amount = 0;
#pragma unroll
    for (int copy = 0; copy < COPIES; copy++) amount += counters[place * RADIX + t % RADIX][copy];
    const unsigned start = scan_digits(amount, totals[place]);
    if (t < RADIX) atomicAdd(state(chain, 0, place, t), start + (blockIdx.x == 0 ? PREFIX : 0));
  }
}

// Where the keys of this thread's digit go, in the tile after `link`.
__device__ __forceinline__ unsigned look_back(unsigned *chain, int link, int place) {
  auto look = [&](int at) { return *static_cast<volatile unsigned *>(state(chain, max(at, 0), place, threadIdx.x)); };
  for (unsigned sum = 0;; link -= WINDOW) {
    unsigned seen[WINDOW];
#pragma unroll
    for (int k = 0; k < WINDOW; k++) seen[k] = look(link - k);
#pragma unroll
    for (int k = 0; k < WINDOW; k++) {
      while (seen[k] == 0) seen[k] = look(link - k);
      if (seen[k] >= PREFIX) return sum + seen[k] - PREFIX;
      sum += seen[k] - 1;
    }
  }
}

struct Shared {
  // A warp's count of each digit, and then the index in `ordered` of its next key with that digit.
  unsigned counters[WARPS][RADIX];
  // The greatest word follows the last key.
  unsigned ordered[TILE + 1];
  // For each digit, from a key's index in `ordered` to its index in `out`.
  unsigned moves[RADIX];
  unsigned totals[WARPS], ticket;
};

// The input is in order by the lower bytes. So the output has to be, by those and the pass's own.
__device__ __forceinline__ bool falls(unsigned key, unsigned next, int place) {
  return key << (24 - 8 * place) > next << (24 - 8 * place);
}

// Swaps neighbours until none is out of order. Keys are at most a warp from their places.
__device__ __forceinline__ void mend(unsigned *ordered, int size, int place) {
  for (int round = 0, quiet = 0; quiet < 2; round++) {
    bool has_swapped = false;
#pragma unroll 1
    for (int i = 2 * threadIdx.x + round % 2; i < size; i += 2 * THREADS) {
      const unsigned key = ordered[i], next = ordered[i + 1];
      if (falls(key, next, place)) ordered[i] = next, ordered[i + 1] = key, has_swapped = true;
    }
    quiet = __syncthreads_or(has_swapped) ? 0 : quiet + 1;
  }
}

template <bool WHOLE>
__device__ __forceinline__ void sweep_tile(Shared &shared, unsigned *__restrict__ out,
                                           const unsigned *__restrict__ keys, unsigned *chain, int place, int tile,
                                           int size) {
  const int t = threadIdx.x, first = t / 32 * 32 * KEYS + t % 32;
  auto has = [&](int k) { return WHOLE || first + 32 * k < size; };
  auto take = [&](unsigned key) { return atomicAdd(&shared.counters[t / 32][digit_of(key, place)], 1); };
  if (t == 0) shared.ordered[size] = ~0u;
  keys += tile * TILE + first;
  unsigned held[KEYS];
#pragma unroll
  for (int k = 0; k < KEYS; k++) held[k] = has(k) ? keys[32 * k] : 0;
#pragma unroll
  for (int k = 0; k < KEYS; k++)
    if (has(k)) take(held[k]);
  __syncthreads();

  unsigned amount = 0;
#pragma unroll
  for (int warp = 0; warp < WARPS; warp++) amount += shared.counters[warp][t];
  atomicMax(state(chain, tile + 1, place, t), amount + 1);
  const unsigned start = scan_digits(amount, shared.totals);
  unsigned next = start;
#pragma unroll
  for (int warp = 0; warp < WARPS; warp++) {
    const unsigned own = shared.counters[warp][t];
    shared.counters[warp][t] = next, next += own;
  }
  __syncthreads();

#pragma unroll
  for (int k = 0; k < KEYS; k++) {
    // Otherwise the compiler keeps each counter's address from the first time, and runs out of registers.
    asm volatile("" : "+r"(held[k]));
    if (has(k)) shared.ordered[take(held[k])] = held[k];
  }
  const unsigned before = look_back(chain, tile, place);
  atomicMax(state(chain, tile + 1, place, t), PREFIX | (before + amount));
  shared.moves[t] = before - start;
  __syncthreads();

  auto send = [&](int i) { out[shared.moves[digit_of(shared.ordered[i], place)] + i] = shared.ordered[i]; };
  bool is_out_of_order = false;
#pragma unroll
  for (int k = 0; k < KEYS; k++) {
    const int i = k * THREADS + t;
    if (!WHOLE && i >= size) break;
    is_out_of_order |= falls(shared.ordered[i], shared.ordered[i + 1], place);
    send(i);
  }
  if (!__syncthreads_or(is_out_of_order)) return;
  // Each index keeps its digit, so a thread writes over its own stores.
  mend(shared.ordered, size, place);
#pragma unroll 1
  for (int i = t; i < size; i += THREADS) send(i);
}

extern "C" __global__ void __launch_bounds__(THREADS, 3)
    sweep(unsigned *__restrict__ out, const unsigned *__restrict__ keys, unsigned *chain, unsigned n, int place) {
  __shared__ Shared shared;
  // Tiles are handed out in order of arrival, so all those that a block waits for are running.
  if (threadIdx.x == 0) shared.ticket = atomicAdd(chain + place, 1);
#pragma unroll
  for (int warp = 0; warp < WARPS; warp++) shared.counters[warp][threadIdx.x] = 0;
  __syncthreads();
  const int tile = shared.ticket, left = n - tile * TILE;
  if (left >= TILE) sweep_tile<true>(shared, out, keys, chain, place, tile, TILE);
  else sweep_tile<false>(shared, out, keys, chain, place, tile, left);
}
