// Keeps f16 in workgroup memory by fours, which only Vulkan loads a matrix from. It takes the place of pieces.wgsl.
// NVIDIA's Vulkan driver joins two such stores into one of 16 bytes, and stores of scalars only into 8.

enable f16;

alias Piece = vec4<u32>;
const PIECE: u32 = 8;
alias Slot = vec4<f16>;
const SLOT: u32 = 4;

fn slot_of(piece: Piece, j: u32) -> Slot {
    return vec4(bitcast<vec2<f16>>(piece[2 * j]), bitcast<vec2<f16>>(piece[2 * j + 1]));
}
