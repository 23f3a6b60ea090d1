// c = a · b on the matrix units, with c in f32. It follows pieces.wgsl, matrices.wgsl and product.wgsl.

@group(0) @binding(0) var<storage, read_write> c: array<f32>;

fn store_sums(ids: Ids, tile: vec2<u32>, part: u32, sums: Sums, corner: vec2<u32>) {
    let first = tile + corner;
    // Vulkan stores a matrix only to rows that are aligned.
    if PIECE > 1 && tile.x + HEIGHT <= m && tile.y + WIDTH <= n {
        if part < PARTS {
            coopStoreT(sums, &c[first.x * n + first.y], n);
        }
        return;
    }
    finish(part, sums);
    for (var e = ids.lane; e < AREA && part < PARTS; e += ids.lanes) {
        let at = first + vec2(e / SIDE, e % SIDE);
        if at.x < m && at.y < n {
            c[at.x * n + at.y] = finished[part * AREA + e];
        }
    }
}

@compute @workgroup_size(WG)
fn main(ids: Ids) {
    compute_tile(ids);
}
