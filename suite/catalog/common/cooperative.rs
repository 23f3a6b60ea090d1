//! What the portable variants with cooperative matrices share: their shaders' files, and the tiles of a product.

use crossflop_backends::{Api, Checks, Error, Result, Shader};

use super::wgsl::{self, File};
use crate::benchmark::{PlanBuilder, Tunable};

pub const PIECES: File = wgsl::file!("pieces");
const PIECES_RAGGED: File = wgsl::file!("pieces_ragged");
const PIECES_BY_FOURS: File = wgsl::file!("pieces_by_fours");
const MATRICES: File = wgsl::file!("matrices");
pub const FILES: [File; 4] = [PIECES, PIECES_RAGGED, PIECES_BY_FOURS, MATRICES];
pub const PRODUCT: File = wgsl::file!("product");

pub const NAME: &str = "wgsl-cooperative";
pub const PRODUCT_TUNING: &[Tunable] = &[("DEPTH", &[16, 32, 64, 128]), ("ACROSS", &[4, 8, 16]), ("PARTS", &[4, 8])];

/// The numbers in a vector of 16 bytes.
const LANES: u64 = 8;

/// A shader with cooperative matrices, and what it was given.
pub struct Cooperative {
    pub shader: Shader,
    pub invocations: u64,
    /// The numbers that one load takes.
    pub piece: u64,
}

impl Cooperative {
    /// The shader of these files, for a workgroup with so many parts, whose inputs have rows of these lengths. If those
    /// are whole vectors, it starts with `whole_pieces`.
    pub fn new(plan: &dyn PlanBuilder, whole_pieces: File, files: &[File], parts: u64, rows: &[u64]) -> Result<Self> {
        let (side, invocations) = (wgsl::matrix_side(plan)?, wgsl::workgroup_of_subgroups(plan, parts));
        let (pieces, piece) = if are_whole_vectors(rows) { (whole_pieces, LANES) } else { (PIECES_RAGGED, 1) };
        let files = [pieces, MATRICES].iter().chain(files).flat_map(|file| file.shader().files).collect();
        let shader = Shader { files, ..MATRICES.with_matrices(side) }.set("WG", invocations).set("PARTS", parts);
        Ok(Self { shader, invocations, piece })
    }
}

fn are_whole_vectors(rows: &[u64]) -> bool {
    rows.iter().all(|it| it.is_multiple_of(LANES))
}

/// Whether the usual tile would spill. On AMD's GPUs it leaves no room for a test of each element, as checks and rows
/// that are not whole vectors need.
pub fn has_few_registers(plan: &dyn PlanBuilder, rows: &[u64]) -> bool {
    plan.device().id.api == Api::Hip && (plan.checks() == Checks::On || !are_whole_vectors(rows))
}

/// The parts and the matrices across each, of the tile for `wgmma` that takes the fewest rounds of the least work.
fn warpgroup_tile([m, n]: [u64; 2]) -> [u64; 2] {
    // Hopper's cards have 114 to 132. A shader must not depend on which, or it could not be built ahead.
    const MULTIPROCESSORS: u64 = 132;
    // A row or a column of a tile takes as long to copy as this many of its elements take to multiply.
    const COPYING: u64 = 48;
    let time = |&[parts, across]: &[u64; 2]| {
        let (height, width) = (16 * parts, 16 * across);
        (m.div_ceil(height) * n.div_ceil(width)).div_ceil(MULTIPROCESSORS)
            * (height * width + COPYING * (height + width))
    };
    [[8, 16], [4, 16], [8, 8], [8, 4], [4, 8], [4, 4]].into_iter().min_by_key(time).expect("there are tiles")
}

/// The pass of `product.wgsl` and these files, with its counts bound, and its grid. b is n × k if it is transposed.
pub fn product(
    plan: &dyn PlanBuilder,
    files: &[File],
    [m, n, k]: [u64; 3],
    is_transposed: bool,
) -> Result<(wgsl::Pass, [u64; 2])> {
    let (device, side) = (plan.device(), wgsl::matrix_side(plan)?);
    let rows = [k, if is_transposed { k } else { n }];
    let [parts, parts_across, down, across, depth] =
        if device.id.api == Api::Cuda && device.arch.as_deref() == Some("sm_90") {
            let [parts, across] = warpgroup_tile([m, n]);
            [parts, 1, 1, across, 64]
        } else if has_few_registers(plan, &rows) {
            [4, 1, 1, 4, if are_whole_vectors(&rows) { 32 } else { 16 }]
        } else {
            // RDNA's matrices take twice the registers of CDNA's.
            let most = if device.id.api == Api::Hip && wgsl::subgroup_size(plan) == 32 { 2 } else { 4 };
            let down = m.div_ceil(2 * side).next_power_of_two().min(most);
            [4, 2, down, 4, if down == 1 || device.id.api == Api::OpenCl { 64 } else { 32 }]
        };
    let [parts, across, depth] =
        [("PARTS", parts), ("ACROSS", across), ("DEPTH", depth)].map(|(name, it)| plan.constant(name, it));
    let [height, width] = [parts / parts_across * down, parts_across * across].map(|matrices| matrices * side);
    let pieces = if device.id.api == Api::Vulkan { PIECES_BY_FOURS } else { PIECES };
    let Cooperative { shader, invocations, piece } =
        Cooperative::new(plan, pieces, &[&[PRODUCT], files].concat(), parts, &rows)?;
    if down * across > 16 {
        return Err(Error::Unsupported(format!("{down} × {across} matrices are too many for a subgroup's registers")));
    }
    if [height, width].iter().any(|length| !(length * depth / piece).is_multiple_of(invocations)) {
        return Err(Error::Unsupported(format!("{invocations} invocations cannot share out a slice {depth} deep")));
    }
    let shader = shader
        .set("IS_TRANSPOSED", is_transposed)
        // NVIDIA's OpenCL has too little workgroup memory for the translator's stages to do better.
        .set("FETCHES_AHEAD", device.id.api != Api::Cuda && !has_few_registers(plan, &rows))
        .set("DEPTH", depth)
        .set("DOWN", down)
        .set("ACROSS", across)
        .set("PARTS_ACROSS", parts_across);
    // At worst one subgroup does every part. Each loop also counts the test that ends it.
    let per_slice =
        (height + width) * depth / piece / invocations * (piece + 3) + depth / side * (down + 2) * (across + 2) + 8;
    let per_part = (k.div_ceil(depth) + 1) * per_slice + down * across * (side * side / 4 + 3) + 4;
    let pass = wgsl::Pass::new(shader, parts * per_part).count("m", m).count("n", n).count("k", k);
    Ok((
        pass.count("mk", m * k).count("nk", n * k).count("mn", m * n),
        wgsl::grid(m.div_ceil(height) * n.div_ceil(width)),
    ))
}
