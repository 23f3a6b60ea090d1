//! The ways to cut a product into tiles, and the geometry of each. `ptx/product_tiles.cuh` says what its constants
//! mean.

use crossflop_backends::Element;
use itertools::iproduct;

/// A slice is this deep along k.
pub const SLICE_BYTES: u64 = 128;
/// A block's shared memory, less the part that has its barriers.
const ROOM: u64 = 226 << 10;
const BARRIER_BYTES: u64 = 1 << 10;
const MOST_STAGES: u64 = 24;
/// A warpgroup has this many rows of a tile, and stages its results in pieces of this size.
const GROUP_ROWS: u64 = 64;
const PIECE_BYTES: u64 = 32 << 10;
/// The clusters that are at work together should cover about a square, so a band has about this many rows.
const BAND_ROWS: u64 = 2048;

/// The product of `[m, k]` and `[n, k]` into 16 bits. In `gemm` the second is `[k, n]`, and the product is f32.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub m: u64,
    pub n: u64,
    pub k: u64,
    pub input: Element,
    pub is_gemm: bool,
}

impl Shape {
    pub fn row_bytes(self) -> u64 {
        self.k * self.input.bytes()
    }

    pub fn slices(self) -> u64 {
        self.row_bytes().div_ceil(SLICE_BYTES)
    }

    pub fn output_bytes(self) -> u64 {
        if self.is_gemm { 4 } else { 2 }
    }

    pub fn is_fp8(self) -> bool {
        self.input == Element::Fp8
    }
}

/// Each array has its count down the product and then across it.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub shape: Shape,
    pub multiprocessors: u64,
    /// Whether the rows of the product are those of the second operand.
    pub is_swapped: bool,
    pub height: u64,
    pub width: u64,
    /// The blocks of a cluster.
    pub cluster: [u64; 2],
    pub splits: u64,
    pub band: u64,
}

impl Tiling {
    /// Every tiling that the kernel can run, but for those that only pad a narrower one. Where the model sees no
    /// difference, earlier ones tend to be faster.
    pub fn all(shape: Shape, multiprocessors: u64) -> impl Iterator<Item = Self> {
        let (widths, clusters) = ((8..=320).step_by(8), [[1, 1], [2, 1], [1, 2]]);
        iproduct!([true, false], [64, 128, 192], widths, clusters, [1, 2, 3, 4, 6, 8])
            .map(move |(is_swapped, height, width, cluster, splits)| Self {
                shape,
                multiprocessors,
                is_swapped,
                height,
                width,
                cluster,
                splits,
                band: 1,
            })
            .filter(|tiling| tiling.can_run() && !tiling.is_wasteful())
            .flat_map(|tiling| {
                // Where the card merges neighbours' reads, a short band makes them neighbours along both sides.
                let bands = if tiling.merges_reads() { vec![2, 4, 1] } else { vec![tiling.square_band()] };
                let down = tiling.clusters()[0];
                bands.into_iter().map(move |most| Self { band: down.div_ceil(down.div_ceil(most)), ..tiling })
            })
    }

    fn square_band(self) -> u64 {
        BAND_ROWS / (self.height * self.cluster[0])
    }

    fn can_run(self) -> bool {
        // The registers set these limits. A third warpgroup has no copier, and no place for a third of `gemm`'s panels.
        let widest = match self.splits {
            _ if self.height > 128 && (self.splits > 1 || self.rounds() > 1 || self.shape.is_gemm) => 0,
            _ if self.height > 128 && self.shape.is_fp8() => 152,
            _ if self.height > 128 => 200,
            2.. => 192,
            _ if self.shape.is_fp8() || self.rounds() > 1 => 256,
            _ => 320,
        };
        // `gemm`'s B comes in panels of 64, which a pair cannot halve.
        let suits_operands = !self.shape.is_gemm || self.is_swapped && self.height / self.cluster[1] >= 64;
        let splits_evenly = self.splits == 1 || self.rounds() == 1 && self.shape.slices() >= 4 * self.splits;
        let divides_exactly = self.items() < 1 << 24 && self.items() * self.clusters()[1] < 1 << 40;
        self.width <= widest && suits_operands && splits_evenly && divides_exactly
    }

    fn is_wasteful(self) -> bool {
        let ([rows, columns], [down, across]) = (self.sides(), self.cluster);
        let has_idle_block = down == 2 && rows <= self.height || across == 2 && columns <= self.width;
        let has_idle_part = has_idle_block || rows + GROUP_ROWS <= self.height;
        // A width of whole lines is worth some padding.
        let narrower = Self { width: self.width.max(16) - 8, ..self };
        has_idle_part || self.width > 8 && !self.width.is_multiple_of(64) && narrower.clusters() == self.clusters()
    }

    /// The rows and the columns of the product, as the kernel sees it.
    pub fn sides(self) -> [u64; 2] {
        let Shape { m, n, .. } = self.shape;
        if self.is_swapped { [n, m] } else { [m, n] }
    }

    /// The clusters that cover the product.
    pub fn clusters(self) -> [u64; 2] {
        let [rows, columns] = self.sides();
        [rows.div_ceil(self.height * self.cluster[0]), columns.div_ceil(self.width * self.cluster[1])]
    }

    pub fn pair(self) -> u64 {
        self.cluster[0] * self.cluster[1]
    }

    /// There is room for two warpgroups of consumers at least, and one more fetches and copies.
    pub fn threads(self) -> u64 {
        128 * (1 + (self.height / GROUP_ROWS).max(2))
    }

    /// The parts of the work, each of which one cluster does.
    fn items(self) -> u64 {
        self.clusters().iter().product::<u64>() * self.splits
    }

    pub fn rounds(self) -> u64 {
        self.items().div_ceil((self.multiprocessors / self.pair()).max(1))
    }

    /// The blocks share the card's power, so we launch the fewest that finish in the fewest rounds.
    pub fn blocks(self) -> u64 {
        self.items().div_ceil(self.rounds()) * self.pair()
    }

    /// Blocks outside clusters start on neighbouring multiprocessors, whose reads of one line are merged for as long as
    /// they keep in step.
    pub fn merges_reads(self) -> bool {
        self.pair() == 1 && self.rounds() == 1 && self.splits == 1 && !self.straddles_lines()
    }

    /// Whether a row of a slice lies in two lines of the L2. Rows that are not whole vectors are first copied to lines.
    pub fn straddles_lines(self) -> bool {
        let bytes = self.shape.row_bytes();
        bytes.is_multiple_of(16) && !bytes.is_multiple_of(SLICE_BYTES)
    }

    /// The boxes in which a slice of A comes, and one of B. A box has at most 256 rows, or is one of `gemm`'s panels.
    fn boxes(self) -> [u64; 2] {
        let of_a = if self.shape.is_gemm { self.height / 64 } else { self.cluster[1] };
        [of_a, if self.width > 256 { 2 } else { self.cluster[0] }]
    }

    /// The rows of A and of B in a stage. A box has whole eights of them.
    pub fn stage_rows(self) -> [u64; 2] {
        let [of_a, of_b] = self.boxes();
        let a = if self.shape.is_gemm { self.height } else { self.sides()[0].next_multiple_of(8 * of_a) };
        [a.min(self.height), self.width.next_multiple_of(8 * of_b)]
    }

    pub fn box_rows(self) -> [u64; 2] {
        [0, 1].map(|operand| self.stage_rows()[operand] / self.boxes()[operand])
    }

    /// The widths of the two instructions. The first is 0 if one will do. In fp8 they are about equal, and the second
    /// is rounded up where the assembler would spill registers.
    fn instruction_widths(self) -> [u64; 2] {
        match (self.shape.is_fp8(), self.width) {
            (true, 136..=152) => [64, self.width - 64],
            (true, 160..=224) => [96, self.width - 96],
            (true, 232..) => [128, 128],
            (false, 264..) => [128, self.width - 128],
            _ => [0, self.width],
        }
    }

    fn stage_bytes(self) -> u64 {
        self.stage_rows().iter().sum::<u64>() * SLICE_BYTES
    }

    /// What follows the ring: a piece for each warpgroup, or else what `wgmma` reads past the end of the last stage.
    fn bytes_after_ring(self) -> u64 {
        if self.rounds() > 1 {
            return self.height / GROUP_ROWS * PIECE_BYTES;
        }
        let rows_read = self.height.max(self.stage_rows()[0] + self.instruction_widths().iter().sum::<u64>());
        (rows_read * SLICE_BYTES).saturating_sub(self.stage_bytes())
    }

    pub fn most_stages(self) -> u64 {
        ((ROOM - self.bytes_after_ring()) / self.stage_bytes()).min(MOST_STAGES)
    }

    /// A block with one short tile needs no more stages than slices.
    fn stages(self) -> u64 {
        let enough = if self.rounds() > 1 { MOST_STAGES } else { self.shape.slices().div_ceil(self.splits).max(2) };
        self.most_stages().min(enough)
    }

    pub fn shared_bytes(self) -> u64 {
        let pieces =
            self.height / GROUP_ROWS * (GROUP_ROWS * self.width * self.shape.output_bytes()).div_ceil(PIECE_BYTES);
        BARRIER_BYTES + (self.stages() * self.stage_bytes() + self.bytes_after_ring()).max(pieces * PIECE_BYTES)
    }

    pub fn constants(self) -> Vec<(String, u64)> {
        let ([rows, columns], [down, across]) = (self.sides(), self.clusters());
        let ([a_rows, b_rows], [first_width, last_width]) = (self.stage_rows(), self.instruction_widths());
        let plain = [
            ("rows", rows),
            ("columns", columns),
            ("slices", self.shape.slices()),
            ("height", self.height),
            ("width", self.width),
            ("first_width", first_width),
            ("last_width", last_width),
            ("a_bytes", a_rows * SLICE_BYTES),
            ("b_bytes", b_rows * SLICE_BYTES),
            ("stages", self.stages()),
            ("pair_down", self.cluster[0]),
            ("pair_across", self.cluster[1]),
            ("down", down),
            ("clusters", self.blocks() / self.pair()),
            ("is_transposed", self.is_swapped.into()),
        ];
        let last_band = (down - 1) % self.band + 1;
        let divisors = [("across", across), ("band", self.band), ("last_band", last_band), ("splits", self.splits)];
        let reciprocals = divisors.map(|(name, value)| (format!("over_{name}"), (1_u64 << 40).div_ceil(value)));
        plain.into_iter().chain(divisors).map(|(name, value)| (name.into(), value)).chain(reciprocals).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::benchmark::scramble;

    /// The limits are the card's and the kernel's, as NVIDIA's guide and `product_warpgroup.cuh` state them.
    #[test]
    fn every_tiling_of_any_shape_fits_the_card_and_the_kernel() {
        for case in 0..60 {
            let [m, n, k] = [1, 2, 3].map(|side| 1 + scramble(side, case) % (2 << (scramble(side + 3, case) % 15)));
            let (input, is_gemm) =
                [(Element::F16, false), (Element::Fp8, false), (Element::F16, true)][case as usize % 3];
            let all: Vec<_> = Tiling::all(Shape { m, n, k, input, is_gemm }, [132, 14][case as usize % 2]).collect();
            assert!(!all.is_empty(), "{m} by {n} by {k}");
            for tiling in all {
                let ([down, across], [rows, columns]) = (tiling.clusters(), tiling.sides());
                let is_covered = down * tiling.cluster[0] * tiling.height >= rows
                    && across * tiling.cluster[1] * tiling.width >= columns;
                let has_sound_boxes = tiling.box_rows().iter().all(|rows| rows % 8 == 0 && (8..=256).contains(rows));
                let fits = tiling.shared_bytes() <= 227 << 10 && (2..=24).contains(&tiling.stages());
                assert!(
                    is_covered && has_sound_boxes && fits && tiling.blocks() <= tiling.multiprocessors,
                    "{tiling:?}"
                );

                // The last tile is staged in the ring, while a copier may still read the pieces after it.
                let last_piece = if is_gemm { (tiling.width - 1) % 128 * 256 + 256 } else { 32_768 };
                let pieces = tiling.height / 64 * tiling.width.div_ceil(if is_gemm { 128 } else { 256 });
                let staged = (pieces - 1) * 32_768 + last_piece;
                assert!(tiling.rounds() == 1 || staged <= tiling.stages() * tiling.stage_bytes(), "{tiling:?}");
            }
        }
    }
}
