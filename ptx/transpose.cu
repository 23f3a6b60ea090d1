// out = the transpose of a, for square, row-major f32 matrices of side n.
// `ptx/generate` makes transpose.ptx from this file, for sm_50 in PTX 4.0.
//
// Where the speed comes from:
// - Consecutive blocks go down a's columns. The writes are then the long stretches, which the memory
//   minds more than it does the reads.
// - No two blocks write to one 32-byte sector, except where two rows of out meet.
// - In `by_vectors` a thread turns a square of 4 × 4 in its registers, so every access is 16 bytes wide.

#include "vector.cuh"

// The elements in a sector.
constexpr int SECTOR = 8, THREADS = 512;

// For rows that are whole sectors.
extern "C" __global__ void __launch_bounds__(THREADS)
    transpose_by_vectors(Vector<4> *__restrict__ out, const Vector<4> *__restrict__ a, unsigned n) {
  // The tile, in squares.
  constexpr int DOWN = 32, ACROSS = THREADS / DOWN;
  // The exclusive or on the last index puts both a row and a column into different banks.
  __shared__ Vector<4> turned[4][ACROSS][DOWN];
  const unsigned pitch = n / 4, top = blockIdx.x * DOWN, left = blockIdx.y * ACROSS;

  unsigned x = threadIdx.x % ACROSS, y = threadIdx.x / ACROSS;
  if (left + x < pitch && top + y < pitch) {
    Vector<4> rows[4];
#pragma unroll
    for (int i = 0; i < 4; i++) rows[i] = a[(size_t)(top + y) * n + i * pitch + left + x];
#pragma unroll
    for (int j = 0; j < 4; j++) {
      Vector<4> column;
#pragma unroll
      for (int i = 0; i < 4; i++) column.at[i] = rows[i].at[j];
      turned[j][x][y ^ x] = column;
    }
  }
  __syncthreads();

  x = threadIdx.x / DOWN, y = threadIdx.x % DOWN;
  if (left + x >= pitch || top + y >= pitch) return;
#pragma unroll
  for (int j = 0; j < 4; j++) out[(size_t)(left + x) * n + j * pitch + top + y] = turned[j][x][y ^ x];
}

// For any rows. The tile's part of each row of out moves back to the start of a sector, so a block also
// reads the rows above its tile, and the grid has to cover SECTOR - 1 more rows than there are.
extern "C" __global__ void __launch_bounds__(THREADS)
    transpose_by_elements(float *__restrict__ out, const float *__restrict__ a, unsigned n) {
  constexpr int SIDE = 64, STEP = THREADS / SIDE, LOADS = (SECTOR + SIDE) / STEP;
  // The spare column puts the elements of a column into different banks.
  __shared__ float tile[SECTOR + SIDE][SIDE + 1];
  // Above the matrix a row's number wraps around, and so is not below n.
  const unsigned top = blockIdx.x * SIDE - SECTOR, left = blockIdx.y * SIDE;
  const unsigned x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;

  const long long first = (long long)(int)(top + y) * n + left + x;
  float held[LOADS];
#pragma unroll
  for (int k = 0; k < LOADS; k++)
    held[k] = left + x < n && top + y + k * STEP < n ? a[first + (long long)k * STEP * n] : 0;
#pragma unroll
  for (int k = 0; k < LOADS; k++) tile[y + k * STEP][x] = held[k];
  __syncthreads();

  // A thread's rows of out are whole sectors apart, so they all move back alike.
  static_assert(STEP % SECTOR == 0);
  const unsigned at = SECTOR + x - (left + y) * n % SECTOR;
  if (top + at >= n) return;
  out += (size_t)(left + y) * n + (top + at);
#pragma unroll
  for (int k = 0; k < SIDE; k += STEP)
    if (left + y + k < n) out[(size_t)k * n] = tile[at][y + k];
}
