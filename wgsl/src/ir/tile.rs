//! The operations with which NVIDIA's GPUs move tiles and multiply them.
//!
//! A *tile* is a rectangle of a buffer's elements in workgroup memory. An operand that is called `tile` is a place
//! there, and an `offset` is a number of bytes from its start.

use std::rc::Rc;

use super::Variable;

pub const WARP_SIZE: u32 = 32;
/// The subgroups that do one `wgmma` together.
pub const WARPGROUP_WARPS: u32 = 4;
/// The side of a cooperative matrix.
pub const SIDE: u32 = 16;
/// The elements of a cooperative matrix that one lane holds.
pub const SHARE: u32 = SIDE * SIDE / WARP_SIZE;
/// The bytes of the widest copy, and of the rows that `ldmatrix` reads.
pub const CHUNK_BYTES: u32 = 16;

/// The row and the column of a lane's `nth` element of an A, or of sums.
pub fn position_of(lane: u32, nth: u32) -> [u32; 2] {
    [nth / 2 % 2 * 8 + lane / 4, nth / 4 * 8 + lane % 4 * 2 + nth % 2]
}

#[derive(Clone, Debug)]
pub enum TileOp {
    /// `[tile, element, guard, is aligned, condition]`. The whole workgroup starts to copy the elements of a buffer for
    /// which the condition holds. One whose guard fails is taken as zero. If `is aligned`, which is uniform, each chunk
    /// of a row starts at a multiple of [`CHUNK_BYTES`] in the buffer, lies together there, and has one guard and
    /// condition.
    Copy(Rc<TileCopy>),
    /// `[tile, offset, element, guard]`. One invocation starts to copy so many bytes, or to zero them.
    StartCopy(u32),
    /// `[tile, offset, value]`.
    Store,
    /// Closes the group of the copies that the invocation has started since it last did this.
    CommitCopies,
    /// Waits for all but so many of the invocation's latest groups.
    AwaitCopies(u32),
    /// Lets `wgmma` see what the invocation has written to workgroup memory, once a barrier has followed.
    Publish,
    /// `[place]`. The low 32 bits of its address.
    Address,
    /// Gives its `[u32]`, and hides that fact from the compiler.
    Hidden,

    /// `[tile]`. A cooperative load.
    Load(Rc<View>),
    /// `[tile, offset]`. A cooperative load for which each lane names one row of one square of 8 × 8.
    LoadSquares {
        is_transposed: bool,
    },

    /// `[matrix]`. One of the lane's elements of an A, or of sums.
    Element(u32),
    /// `[matrix, scalar]`. The matrix with that element replaced.
    WithElement(u32),
    /// `[u32, lane]`. What that lane gives. All the lanes of the subgroup have to come here.
    Shuffle,

    /// `[sums...]`. Begins a batch of products into these places, which nothing else may touch until it is awaited.
    BeginProducts,
    /// `[a..., b..., sums...]`. Four subgroups each start to add a × b to a row of matrices. A factor in a tile has two
    /// operands, which are the tile and the offset. `a` may also be a cooperative matrix.
    Product {
        a: Option<Factor>,
        b: Factor,
    },
    CommitProducts,
    /// `[sums...]`. Waits for all but so many of the latest batches.
    AwaitProducts(u32),
}

#[derive(Clone, Debug)]
pub struct TileCopy {
    pub rows: u32,
    /// Neighbouring columns are neighbours in the buffer.
    pub columns: u32,
    /// These stand for an element's row and column, in the operands. Nothing declares them.
    pub row: Variable,
    pub column: Variable,
    pub placement: Placement,
}

/// Where a tile's elements lie in its variable.
#[derive(Clone, Copy, Debug)]
pub enum Placement {
    /// Where the shader put them. All three are in bytes.
    Strided {
        start: u32,
        row_step: u32,
        column_step: u32,
    },
    Swizzled(Swizzle),
}

/// The layout that `wgmma` reads, and in which no two rows of a square share a bank.
///
/// The tile is cut into panels that are 32, 64 or 128 bytes wide. Within each 128 bytes of a panel, the chunks of a row
/// change places, by an exclusive or with the low bits of that line's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Swizzle {
    /// A multiple of 8.
    pub rows: u32,
    /// A multiple of 32.
    pub row_bytes: u32,
}

impl Swizzle {
    pub fn panel_width(self) -> u32 {
        1 << self.row_bytes.trailing_zeros().min(7)
    }

    pub fn panel_bytes(self) -> u32 {
        self.rows * self.panel_width()
    }

    /// The bytes of eight rows of a panel, after which the pattern repeats.
    pub fn period(self) -> u32 {
        8 * self.panel_width()
    }
}

/// The matrix of a tile that each subgroup loads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct View {
    pub swizzle: Swizzle,
    /// For each subgroup, the row and the column of f16 at which its matrix starts.
    pub corners: Vec<[u32; 2]>,
    /// Whether the matrix's rows are along those of the tile.
    pub row_major: bool,
}

/// A factor that `wgmma` reads from a tile.
#[derive(Clone, Copy, Debug)]
pub struct Factor {
    pub swizzle: Swizzle,
    /// Whether the sum of a product runs down the tile's columns, and not along its rows.
    pub is_across: bool,
}
