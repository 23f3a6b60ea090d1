// out[i] = a[0] + ... + a[i], modulo 2^32, in one pass over memory (Merrill and Garland's decoupled look-back).
// `ptx/generate` makes scan.ptx from this file, for sm_50 in PTX 6.0.
//
// Where the speed comes from:
// - A tile stays in registers between one read and one write, and is scanned by shuffles.
// - A state is published by an atomic, which the L2 carries out where the line lives. With a plain
//   store to a line that others are polling, an H100 loses a fifth of its speed.

#include "warp.cuh"

constexpr int THREADS = 256, VECTORS = 8, WARPS = THREADS / 32, TILE = 4 * VECTORS * THREADS;

// A flag above a sum, so it only rises. Before the tile has published anything, it is 0.
using State = unsigned long long;
constexpr State TOTAL = 1ull << 32, PREFIX = 2ull << 32;

// The sum of all the tiles before this one. A warp looks at 32 at a time, until one has its prefix.
__device__ __forceinline__ unsigned look_back(const volatile State *states, int tile) {
  const int lane = threadIdx.x % 32;
  unsigned sum = 0;
  for (int at = tile - 1 - lane;; at -= 32) {
    State seen = PREFIX;
    if (at >= 0) {
      do seen = states[at];
      while (seen < TOTAL);
    }
    const unsigned prefixes = __ballot_sync(ALL, seen >= PREFIX);
    if ((prefixes & ((1u << lane) - 1)) == 0) sum += (unsigned)seen;
    if (prefixes) return warp_sum(sum);
  }
}

// `chain` starts as zeroes: a line for the tickets, and a state for each tile.
extern "C" __global__ void __launch_bounds__(THREADS, 4)
    scan(unsigned *__restrict__ out, const unsigned *__restrict__ a, unsigned *chain, long long n) {
  __shared__ unsigned ticket, totals[WARPS], carries[WARPS];
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  // Tiles are handed out in order of arrival, so all those that a block waits for are running.
  if (threadIdx.x == 0) ticket = atomicAdd(chain, 1);
  __syncthreads();
  const int tile = ticket;
  const long long first = (long long)tile * TILE + (warp * 32 * VECTORS + lane) * 4;
  const int left = min(n - first, (long long)TILE);

  // The last vector may end past the array, within its 16 bytes. That reaches only sums that are never stored.
  uint4 held[VECTORS];
#pragma unroll
  for (int k = 0; k < VECTORS; k++)
    held[k] = 128 * k < left ? *reinterpret_cast<const uint4 *>(a + first + 128 * k) : uint4{};
  unsigned total = 0;
#pragma unroll
  for (int k = 0; k < VECTORS; k++) {
    uint4 &v = held[k];
    const unsigned own = v.x + v.y + v.z + v.w, through = warp_scan(own);
    v.x += total + through - own, v.y += v.x, v.z += v.y, v.w += v.z;
    total += __shfl_sync(ALL, through, 31);
  }
  if (lane == 0) totals[warp] = total;
  __syncthreads();

  if (warp == 0) {
    State *states = reinterpret_cast<State *>(chain + 32);
    const unsigned own = lane < WARPS ? totals[lane] : 0, through = warp_scan(own);
    if (lane == 31) atomicMax(states + tile, TOTAL | through);
    const unsigned before = look_back(states, tile);
    if (lane == 31) atomicMax(states + tile, PREFIX | (before + through));
    if (lane < WARPS) carries[lane] = before + through - own;
  }
  __syncthreads();

  const unsigned carry = carries[warp];
#pragma unroll
  for (int k = 0; k < VECTORS; k++) {
    const uint4 v = {held[k].x + carry, held[k].y + carry, held[k].z + carry, held[k].w + carry};
    unsigned *to = out + first + 128 * k;
    if (128 * k + 4 <= left) {
      *reinterpret_cast<uint4 *>(to) = v;
    } else {
      if (128 * k < left) to[0] = v.x;
      if (128 * k + 1 < left) to[1] = v.y;
      if (128 * k + 2 < left) to[2] = v.z;
    }
  }
}
