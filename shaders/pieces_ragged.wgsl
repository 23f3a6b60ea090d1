// Reads f16 from rows of any length. It takes the place of pieces.wgsl.

enable f16;

alias Piece = f16;
const PIECE: u32 = 1;

fn number(piece: Piece, j: u32) -> f16 {
    return piece;
}
