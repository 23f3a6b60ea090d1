//! Random kernels that copy tiles to workgroup memory and multiply them, written in the many ways that users do.
//!
//! Their data are small integers, so every sum is exact in any order, and the host works out each result.

mod attention;
mod cooperative;
mod passes;
mod product;
mod random;
mod scalar;
mod tile;

use std::{env, ops::Range};

use crossflop_backends::{Checks, Shader};

use super::subject::Subject;
use crate::case::{Data, Program};
pub use random::Random;

/// `default` is their number, unless the environment gives one.
pub fn seeds(default: u64) -> Range<u64> {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().expect(name));
    let first = setting("CROSSFLOP_FIRST_SEED", 0);
    first..first + setting("CROSSFLOP_TILE_PROGRAMS", default)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// A product of cooperative matrices.
    Cooperative,
    /// Steps of attention, whose sums go through workgroup memory to be worked on by rows.
    Attention,
    /// A product of tiles of f32, which ordinary loads read.
    Scalar,
}

impl Family {
    pub fn of(seed: u64) -> Self {
        use Family::{Attention, Cooperative, Scalar};
        [Cooperative, Attention, Cooperative, Scalar, Cooperative, Cooperative, Attention, Cooperative]
            [seed as usize % 8]
    }
}

/// A kernel, less what every family has.
struct Draft {
    /// The declarations, and the statements of the entry point.
    globals: String,
    body: String,
    subgroups: u32,
    workgroups: [u32; 2],
    sizes: Sizes,
    inputs: Vec<(&'static str, Data)>,
    expected: Vec<Option<f32>>,
}

/// The three sizes of a problem, which a shader gets as a uniform or has as constants.
#[derive(Clone, Copy)]
struct Sizes {
    values: [u32; 3],
    are_constant: bool,
}

/// One side of a matrix, and how the shader names it.
#[derive(Clone)]
struct Extent {
    value: u32,
    name: &'static str,
}

impl Sizes {
    /// WGSL refuses a constant `0u - 1u` even where it never runs, so a size of 0 is never constant.
    fn new(random: &mut Random, values: [u32; 3]) -> Self {
        Self { values, are_constant: random.one_in(4) && !values.contains(&0) }
    }

    fn extents(self) -> [Extent; 3] {
        let names = if self.are_constant { ["M", "N", "K"] } else { ["sizes.m", "sizes.n", "sizes.k"] };
        [0, 1, 2].map(|at| Extent { value: self.values[at], name: names[at] })
    }

    fn declaration(self) -> String {
        let [m, n, k] = self.values;
        if self.are_constant {
            return format!("const M = {m}u;\nconst N = {n}u;\nconst K = {k}u;");
        }
        format!(
            "struct Sizes {{ m: u32, n: u32, k: u32 }} // {m}, {n}, {k}
            @group(0) @binding(7) var<uniform> sizes: Sizes;"
        )
    }
}

/// Indents by braces, and drops empty lines, for whoever reads a program that has failed.
fn indented(text: &str) -> String {
    let mut depth = 0;
    let line = |line: &str| {
        let indent = "    ".repeat(depth - usize::from(line.starts_with('}')));
        depth = depth + line.matches('{').count() - line.matches('}').count();
        format!("{indent}{line}\n")
    };
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(line).collect()
}

pub fn subject(seed: u64) -> Subject {
    let random = &mut Random::new(seed);
    let checks = if random.one_in(3) { Checks::On } else { Checks::Off };
    let Draft { globals, body, subgroups, workgroups: [x, y], sizes, mut inputs, expected } = match Family::of(seed) {
        Family::Cooperative => cooperative::draft(random, checks),
        Family::Scalar => scalar::draft(random, checks),
        Family::Attention => attention::draft(random, checks),
    };
    let (parameter, subgroup) = match random.one_in(3) {
        true => ("", "let subgroup = t / 32u;"),
        false => ("@builtin(subgroup_id) subgroup: u32,", ""),
    };
    let source = format!(
        "// {x} x {y} workgroups, with checks {checks:?}.
        enable f16;
        enable wgpu_cooperative_matrix;
        alias Left = coop_mat16x16<f16, A>;
        alias Right = coop_mat16x16<f16, B>;
        alias Sums = coop_mat16x16<f32, C>;
        const WG = {}u;
        {}
        @group(0) @binding(0) var<storage, read_write> out: array<f32>;
        {globals}
        @compute @workgroup_size(WG)
        fn main(@builtin(local_invocation_index) t: u32, {parameter}
            @builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {{
            {subgroup}
            {body}
        }}",
        32 * subgroups,
        sizes.declaration(),
    );
    inputs.push(("out", Data::Poisoned(4 * expected.len())));
    let values = sizes.values.into_iter().flat_map(u32::to_le_bytes).collect();
    inputs.extend((!sizes.are_constant).then_some(("sizes", Data::Value(values))));
    let shader = Shader::new(format!("program_{seed}"), indented(&source));
    Subject { program: Program { shader, workgroups: [x, y, 1], data: inputs, checks }, expected }
}
