// The algorithm of transpose.wgsl, in OpenCL C. The manifest defines TILE.

kernel void transpose(global const float* restrict a, global float* restrict b, uint side) {
    local float tile[TILE][TILE + 1];
    const uint left = get_group_id(0) * TILE, top = get_group_id(1) * TILE, x = get_local_id(0);
    for (uint row = get_local_id(1); row < TILE; row += 8) {
        if (left + x < side && top + row < side) tile[row][x] = a[(top + row) * side + left + x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint row = get_local_id(1); row < TILE; row += 8) {
        if (top + x < side && left + row < side) b[(left + row) * side + top + x] = tile[x][row];
    }
}
