// One step of heat diffusion in a cube of side n: out = a / 4 + (the six neighbours in a) / 8.
// A neighbour beyond a face is the cell itself. x runs fastest in memory, and z slowest.
// `ptx/generate` makes stencil.ptx from this file, for sm_50 in PTX 6.0.
//
// Where the speed comes from:
// - A thread takes a vector in each of 2 rows of 4 planes, and has every load in flight before it
//   uses the first. The cells on either side come from the next lanes.
// - The blocks at work cover only a few planes, so the cells around a patch are in the L2, and the
//   memory sees one sweep from front to back.

#include "vector.cuh"
#include "warp.cuh"

// A block is a warp across, and WARPS down.
constexpr int WARPS = 4, ROWS = 2, DEPTH = 4, THREADS = 32 * WARPS;

template <int LANES>
__device__ __forceinline__ void stencil(Vector<LANES> *__restrict__ out, const Vector<LANES> *__restrict__ a, int n) {
  const int pitch = n / LANES, lane = threadIdx.x % 32;
  // A lane past the edge repeats the last, since its neighbours' shuffles need it.
  const int wanted = blockIdx.x * 32 + lane, x = min(wanted, pitch - 1);
  const int top = (blockIdx.y * WARPS + threadIdx.x / 32) * ROWS, front = blockIdx.z * DEPTH;
  auto inside = [&](int at) { return max(min(at, n - 1), 0); };
  auto place = [&](int y, int z) { return ((size_t)inside(front + z) * n + inside(top + y)) * pitch + x; };

  Vector<LANES> patch[DEPTH + 2][ROWS + 2];
  // Of the warp's first and last lane, the cell that no lane has.
  float outer[DEPTH][ROWS] = {};
  const int outwards = lane == 0 ? -(x > 0) : LANES - (x == pitch - 1);
#pragma unroll
  for (int z = -1; z <= DEPTH; z++)
#pragma unroll
    for (int y = -1; y <= ROWS; y++) {
      const int borders = (z < 0 || z == DEPTH) + (y < 0 || y == ROWS);
      if (borders < 2) patch[z + 1][y + 1] = a[place(y, z)];
      if (borders == 0 && lane % 31 == 0) outer[z][y] = reinterpret_cast<const float *>(a + place(y, z))[outwards];
    }

#pragma unroll
  for (int z = 0; z < DEPTH; z++)
#pragma unroll
    for (int y = 0; y < ROWS; y++) {
      const float *own = patch[z + 1][y + 1].at;
      float west = __shfl_up_sync(ALL, own[LANES - 1], 1), east = __shfl_down_sync(ALL, own[0], 1);
      if (lane == 0) west = outer[z][y];
      if (lane == 31) east = outer[z][y];
      if (x == pitch - 1) east = own[LANES - 1];
      Vector<LANES> result;
#pragma unroll
      for (int j = 0; j < LANES; j++) {
        const float along = (j == 0 ? west : own[j - 1]) + (j == LANES - 1 ? east : own[j + 1]);
        const float down = patch[z + 1][y].at[j] + patch[z + 1][y + 2].at[j];
        const float through = patch[z][y + 1].at[j] + patch[z + 2][y + 1].at[j];
        result.at[j] = 0.25f * own[j] + 0.125f * (along + (down + through));
      }
      if (wanted < pitch && top + y < n && front + z < n) out[place(y, z)] = result;
    }
}

KERNELS(stencil, THREADS, (Vector<LANES> *__restrict__ out, const Vector<LANES> *__restrict__ a, int n), (out, a, n))
