//! Translates a WGSL program, as naga's IR, into CUDA C, HIP, OpenCL C or plain C.
//!
//! There is one writer, and dialects differ by a table of spellings ([`Dialect`]). The writer
//! relies on no vector operator of the target: it spells each lane out, with WGSL's own result, and
//! moves whole vectors only in loads and stores. What it cannot translate exactly, it refuses.

mod atomics;
mod bake;
mod bits;
mod constants;
mod cooperative;
mod dialect;
mod expressions;
mod flow;
mod functions;
mod geometry;
mod kernels;
mod lockstep;
mod looped;
mod math;
mod memory;
mod names;
mod operators;
mod places;
mod ptx;
mod rejoin;
mod shading;
mod spirv;
mod statements;
mod subgroups;
mod types;
mod unit;
mod writer;

pub use dialect::{C, CUDA, Dialect, HIP, OPENACC, OPENCL, OPENCL_NVIDIA, OPENMP};
pub use shading::{Shading, shade};
pub use spirv::admit_to_spirv;

use crate::{Checks, Error, Program, Result, shader::with_deep_stack};

/// A parameter of a translated kernel, with the name of the WGSL variable that it comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The address of a storage buffer, or of a uniform that is too large to pass by value.
    Pointer { of: String, least_bytes: u64 },
    /// The elements in a storage buffer's runtime-sized array, as a `u32`.
    Length { of: String, offset: u64, stride: u64 },
    /// A uniform or an immediate, by value.
    Value { of: String, bytes: u64 },
}

/// How to launch one translated kernel.
#[derive(Clone, Debug)]
pub struct Signature {
    /// The kernel's name in the source.
    pub entry: String,
    pub parameters: Vec<Parameter>,
    pub workgroup_size: [u32; 3],
}

#[derive(Clone, Debug)]
pub struct Translation {
    pub source: String,
    /// One for each of the program's entry points.
    pub kernels: Vec<Signature>,
}

pub fn translate(program: &Program, dialect: &'static Dialect, checks: Checks) -> Result<Translation> {
    translate_with(program, dialect, checks, &[])
}

/// The uniforms named `in_memory` are passed by address, whatever their size.
pub fn translate_with(
    program: &Program,
    dialect: &'static Dialect,
    checks: Checks,
    in_memory: &[&str],
) -> Result<Translation> {
    program.admit_resources()?;
    with_deep_stack(|| {
        let unit = unit::Unit::new(program, dialect, checks, in_memory);
        let translation = kernels::write(&unit);
        unit.refusal.get().map_or(Ok(translation), |(span, what)| {
            let message = format!("{what} cannot be translated to {}", dialect.name);
            Err(Error::Unsupported(program.text.describe(*span, &message)))
        })
    })
}
