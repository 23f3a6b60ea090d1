// The algorithm of transpose.wgsl, in CUDA C++.

template <unsigned TILE>
__global__ void transpose(const float* __restrict__ a, float* __restrict__ b, unsigned side) {
    __shared__ float tile[TILE][TILE + 1];
    const unsigned left = blockIdx.x * TILE, top = blockIdx.y * TILE, x = threadIdx.x;
    for (unsigned row = threadIdx.y; row < TILE; row += 8) {
        if (left + x < side && top + row < side) tile[row][x] = a[(top + row) * side + left + x];
    }
    __syncthreads();
    for (unsigned row = threadIdx.y; row < TILE; row += 8) {
        if (top + x < side && left + row < side) b[(left + row) * side + top + x] = tile[x][row];
    }
}
