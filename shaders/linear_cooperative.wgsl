// out = a · bᵀ on the matrix units, all in f16.
// It follows halves.wgsl, halves_store.wgsl, pieces.wgsl, matrices.wgsl, halves_store_matrix.wgsl and product.wgsl.

@compute @workgroup_size(WG)
fn main(ids: Ids) {
    let tile = tile_of(ids);
    if tile.x >= m {
        return;
    }
    for (var first = 0u; first < PARTS; first += ids.subgroups) {
        let part = first + ids.subgroup;
        var sums = multiply(ids.t, tile, part);
        for (var i = 0u; i < DOWN * ACROSS; i++) {
            store_matrix(ids, part, sums[i], tile + corner_of(part, i), vec2(m, n));
        }
    }
}
