// Stores a cooperative matrix as f16. It follows halves.wgsl, halves_store.wgsl and matrices.wgsl.

// The matrix starts at this row and column of the output. What lies past `end` is left out.
fn store_matrix(ids: Ids, part: u32, sums: Sums, corner: vec2<u32>, end: vec2<u32>) {
    finish(part, sums);
    for (var e = 8 * ids.lane; e < AREA && part < PARTS; e += 8 * ids.lanes) {
        let at = corner + vec2(e / SIDE, e % SIDE);
        let first = part * AREA + e;
        if at.x < end.x {
            store(place(at.x, at.y, end.y), Eight(four_finished(first), four_finished(first + 4)));
        }
    }
}
