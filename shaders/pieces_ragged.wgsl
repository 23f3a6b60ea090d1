// Reads f16 from rows of any length. It takes the place of pieces.wgsl.

enable f16;

alias Piece = f16;
const PIECE: u32 = 1;
alias Slot = f16;
const SLOT: u32 = 1;

fn slot_of(piece: Piece, j: u32) -> Slot {
    return piece;
}
