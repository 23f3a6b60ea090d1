//! What the group's portable variants share: the files that their shaders start with.

use crossflop_backends::Shader;

use crate::catalog::common::*;

const HALVES: wgsl::File = wgsl::file!("halves");
const STORE: wgsl::File = wgsl::file!("halves_store");
const STORE_RAGGED: wgsl::File = wgsl::file!("halves_store_ragged");

/// The numbers in a vector of 16 bytes.
pub const LANES: u64 = 8;

pub fn variant<S: Into<Vec<Step>> + 'static>(
    file: wgsl::File,
    steps: fn(&Case, &mut dyn PlanBuilder) -> Result<S>,
) -> Variant {
    Variant::wgsl(&[HALVES, STORE, STORE_RAGGED, file], steps)
}

/// The shader of a file, for inputs and an output whose rows have these lengths.
pub fn shader(file: wgsl::File, element: Element, input_row: u64, output_row: u64) -> Shader {
    let store = if output_row.is_multiple_of(LANES) { STORE } else { STORE_RAGGED };
    let files = [HALVES, store, file].into_iter().flat_map(|file| file.shader().files).collect();
    let shader = Shader { files, settings: Vec::new() };
    shader.set("IS_BF16", element == Element::Bf16).set("ALIGNED", input_row.is_multiple_of(LANES))
}
