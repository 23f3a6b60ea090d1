// out = a · bᵀ on the matrix units, all in f16.
// It follows halves.wgsl, halves_store.wgsl, pieces.wgsl, matrices.wgsl, halves_store_matrix.wgsl and product.wgsl.

fn store_sums(ids: Ids, tile: vec2<u32>, part: u32, sums: Sums, corner: vec2<u32>) {
    store_matrix(ids, part, sums, tile + corner, vec2(m, n));
}

@compute @workgroup_size(WG)
fn main(ids: Ids) {
    compute_tile(ids);
}
