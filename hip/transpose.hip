// Transposes a row-major matrix of side n. A workgroup has a tile of 64 × 64.
//
// Where the speed comes from: a thread turns a square of 4 × 4 in its registers, so every access, to
// memory and to the LDS, is 16 bytes. Those to memory are non-temporal, and cover 256 bytes of a row
// at a time. In the LDS a run's place is XORed with its square's row, which spreads a column over all
// the banks. Tiles are taken along diagonals, so that at a power of two the writes that are in
// flight do not all go to the same few channels. A tile that sticks out goes element by element.

constexpr unsigned SQUARES = 16, TILE = 4 * SQUARES, THREADS = SQUARES * SQUARES;

extern "C" __global__ void __launch_bounds__(THREADS) transpose_f32(float *out, const float *a, unsigned n) {
  const unsigned diagonal = blockIdx.x + blockIdx.y;
  const u64 top = u64(diagonal < gridDim.x ? diagonal : diagonal - gridDim.x) * TILE, left = u64(blockIdx.x) * TILE;
  if (top + TILE > n || left + TILE > n) {
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < TILE * TILE; at += THREADS) {
      const u64 row = top + at % TILE, column = left + at / TILE;
      if (row < n && column < n) out[column * n + row] = a[row * n + column];
    }
    return;
  }
  __shared__ Run<float> tile[TILE][SQUARES];
  const unsigned down = threadIdx.x / SQUARES, across = threadIdx.x % SQUARES;
  Run<float> rows[4];
#pragma unroll
  for (unsigned r = 0; r < 4; r++) rows[r] = stream_in(a + (top + 4 * down + r) * n + left + 4 * across);
#pragma unroll
  for (unsigned k = 0; k < 4; k++)
    tile[4 * across + k][down ^ across] = Run<float>{rows[0][k], rows[1][k], rows[2][k], rows[3][k]};
  __syncthreads();
#pragma unroll
  for (unsigned r = 0; r < 4; r++)
    stream_out(out + (left + 4 * down + r) * n + top + 4 * across, tile[4 * down + r][across ^ down]);
}
