//! Translates a program to CUDA C, HIP, OpenCL C or plain C. What cannot be translated exactly is refused.

use crate::{Checks, Error, Program, Result, error::Refusal, lower::lower, passes, print::print, with_deep_stack};
pub use crate::{
    dialect::{C, CUDA, Dialect, HIP, OPENACC, OPENCL, OPENCL_NVIDIA, OPENMP},
    ir::Parameter,
    print::{Signature, Translation},
    shading::{Shading, admit_to_spirv, shade},
};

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
    let explain = |Refusal { span, what }| {
        Error::Unsupported(program.text.describe(span, &format!("{what} cannot be translated to {}", dialect.name)))
    };
    with_deep_stack(|| {
        let mut module = lower(program, dialect, in_memory).map_err(explain)?;
        passes::run(&mut module, dialect, checks).map_err(explain)?;
        Ok(print(&module, dialect, checks))
    })
}
