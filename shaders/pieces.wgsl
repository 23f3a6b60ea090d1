// Reads f16 from rows that are whole vectors of 16 bytes. The shaders with cooperative matrices start with this file.

enable f16;

// What one load takes from a row, and the numbers in it.
alias Piece = vec4<u32>;
const PIECE: u32 = 8;
// What workgroup memory is an array of, and the numbers in that.
alias Slot = f16;
const SLOT: u32 = 1;

fn slot_of(piece: Piece, j: u32) -> Slot {
    return bitcast<vec2<f16>>(piece[j / 2])[j % 2];
}
