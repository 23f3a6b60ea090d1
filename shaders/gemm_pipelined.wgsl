// c = a · b on the matrix units, with c in f32. It follows pieces.wgsl, matrices.wgsl and product.wgsl.

@group(0) @binding(0) var<storage, read_write> c: array<f32>;

@compute @workgroup_size(WG)
fn main(ids: Ids) {
    let tile = tile_of(ids);
    if tile.x >= m {
        return;
    }
    // Vulkan stores a matrix only to rows that are aligned.
    let is_whole = PIECE > 1 && tile.x + HEIGHT <= m && tile.y + WIDTH <= n;
    for (var first = 0u; first < PARTS; first += ids.subgroups) {
        let part = first + ids.subgroup;
        var sums = multiply(ids.t, tile, part);
        if is_whole {
            for (var i = 0u; i < DOWN * ACROSS && part < PARTS; i++) {
                let at = tile + corner_of(part, i);
                coopStoreT(sums[i], &c[at.x * n + at.y], n);
            }
        } else {
            for (var i = 0u; i < DOWN * ACROSS; i++) {
                finish(part, sums[i]);
                for (var e = ids.lane; e < AREA && part < PARTS; e += ids.lanes) {
                    let at = tile + corner_of(part, i) + vec2(e / SIDE, e % SIDE);
                    if at.x < m && at.y < n {
                        c[at.x * n + at.y] = finished[part * AREA + e];
                    }
                }
            }
        }
    }
}
