//! What the group's portable variants share: the files that their shaders start with.

use crossflop_backends::Shader;

use crate::{catalog::common::*, record::Params};

const HALVES: wgsl::File = wgsl::file!("halves");
const STORE: wgsl::File = wgsl::file!("halves_store");
const STORE_RAGGED: wgsl::File = wgsl::file!("halves_store_ragged");
const STORE_MATRIX: wgsl::File = wgsl::file!("halves_store_matrix");

/// The numbers in a vector of 16 bytes.
pub const LANES: u64 = 8;

pub fn variant<S: Into<Vec<Step>> + 'static>(
    files: &[wgsl::File],
    steps: fn(&Case, &mut dyn PlanBuilder) -> Result<S>,
) -> Variant {
    Variant::wgsl(&[&[HALVES, STORE, STORE_RAGGED], files].concat(), steps)
}

/// The variant with cooperative matrices, which WGSL has only of f16.
pub fn cooperative_variant(files: &[wgsl::File], step: fn(&Case, &mut dyn PlanBuilder) -> Result<Step>) -> Variant {
    let files = [&[HALVES, STORE, STORE_RAGGED, STORE_MATRIX], &cooperative::FILES[..], files].concat();
    let is_f16 = |params: &Params| params["type"].plain() == "f16";
    Variant::wgsl(&files, step).named(cooperative::NAME).taking(is_f16)
}

fn store(row: u64) -> wgsl::File {
    if row.is_multiple_of(LANES) { STORE } else { STORE_RAGGED }
}

/// A file with cooperative matrices, after those that store them to rows of this length.
pub fn storing_matrices(file: wgsl::File, output_row: u64) -> [wgsl::File; 4] {
    [HALVES, store(output_row), STORE_MATRIX, file]
}

/// The shader of a file, for inputs and an output whose rows have these lengths.
pub fn shader(file: wgsl::File, element: Element, input_row: u64, output_row: u64) -> Shader {
    let files = [HALVES, store(output_row), file].into_iter().flat_map(|file| file.shader().files).collect();
    let shader = Shader { files, settings: Vec::new() };
    shader.set("IS_BF16", element == Element::Bf16).set("ALIGNED", input_row.is_multiple_of(LANES))
}
