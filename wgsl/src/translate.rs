//! Translates a program to CUDA C, HIP, OpenCL C or plain C. What cannot be translated exactly is refused.

use itertools::Itertools;

use crate::{
    Checks, Error, Program, Result, error::Refusal, lower::lower, options::Remark, passes, print::print,
    with_deep_stack,
};
pub use crate::{
    dialect::{C, CUDA, Dialect, HIP, OPENACC, OPENCL, OPENCL_NVIDIA, OPENMP},
    ir::Parameter,
    options::{Explanation, NvidiaGpu, Optimisation, Options},
    print::Signature,
    shading::{Shading, admit_to_spirv, shade},
};

#[derive(Clone, Debug)]
pub struct Translation {
    pub source: String,
    /// One for each of the program's entry points.
    pub kernels: Vec<Signature>,
    pub explanations: Vec<Explanation>,
}

pub fn translate(program: &Program, dialect: &'static Dialect, checks: Checks) -> Result<Translation> {
    translate_with(program, dialect, &Options { checks, ..Options::default() })
}

pub fn translate_with(program: &Program, dialect: &'static Dialect, options: &Options) -> Result<Translation> {
    let refuse = |Refusal { span, what }| {
        Error::Unsupported(program.text.describe(span, &format!("{what} cannot be translated to {}", dialect.name)))
    };
    let explain = |Remark { optimisation, span, outcome }| {
        let words = outcome.as_deref().unwrap_or_else(|why| why);
        Explanation { optimisation, is_applied: outcome.is_ok(), message: program.text.describe(span, words) }
    };
    with_deep_stack(|| {
        let mut module = lower(program, dialect, options.in_memory).map_err(refuse)?;
        let remarks = passes::run(&mut module, dialect, options).map_err(refuse)?;
        // A line that is inlined or unrolled has the same remark many times.
        let remarks = remarks.into_iter().unique_by(|it| (it.span.to_range(), it.outcome.clone()));
        let (source, kernels) = print(&module, dialect, options.checks);
        Ok(Translation { source, kernels, explanations: remarks.map(explain).collect() })
    })
}
