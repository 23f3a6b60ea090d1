//! Translates a WGSL kernel, as naga's IR, into CUDA C or OpenCL C.
//!
//! There is one writer, and dialects differ by a table of spellings ([`Dialect`]). The writer
//! relies on no vector operator of the target: it spells each lane out, with WGSL's own result, and
//! moves whole vectors only in loads and stores. What it cannot translate exactly, it refuses.

mod bake;
mod dialect;
mod expressions;
mod functions;
mod names;
mod operators;
mod places;
mod scope;
mod statements;
mod types;

pub use dialect::{CUDA, Dialect, OPENCL};

use crate::{Argument, Checks, Dispatch, Error, Kernel};

/// A construct that is valid WGSL, and has no translation.
#[derive(Debug, thiserror::Error)]
#[error("{what}")]
struct Unsupported {
    what: String,
    span: naga::Span,
}

type Result<T> = std::result::Result<T, Unsupported>;

fn unsupported<T>(what: impl Into<String>) -> Result<T> {
    Err(Unsupported { what: what.into(), span: naga::Span::UNDEFINED })
}

impl Unsupported {
    /// Keeps the innermost place that is known.
    fn at(self, span: naga::Span) -> Self {
        if self.span.is_defined() { self } else { Self { span, ..self } }
    }
}

/// A parameter of the translated kernel, with the name of the WGSL variable that it comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The address of a storage buffer.
    Pointer(String),
    /// The elements in a storage buffer that is a runtime-sized array, as a `u32`.
    Length { of: String, stride: u32 },
    /// A uniform variable, by value.
    Value { of: String, bytes: u32 },
}

#[derive(Clone, Debug)]
pub struct Translation {
    pub source: String,
    /// The kernel's name in `source`.
    pub entry: String,
    pub parameters: Vec<Parameter>,
    pub workgroup_size: [u32; 3],
}

pub fn translate(kernel: &Kernel, dialect: &'static Dialect, checks: Checks) -> crate::Result<Translation> {
    functions::write(kernel, dialect, checks).map_err(|Unsupported { what, span }| {
        let location = span.is_defined().then(|| span.location(&kernel.source));
        let place = location.map(|at| format!(":{}:{}", at.line_number, at.line_position)).unwrap_or_default();
        Error::Unsupported(format!("{}{place}: {what} cannot be translated to {}", kernel.path, dialect.name))
    })
}

impl Translation {
    /// A dispatch's bindings as this kernel's arguments.
    pub(crate) fn arguments(&self, dispatch: &Dispatch) -> crate::Result<Vec<Argument>> {
        let argument = |parameter: &Parameter| match parameter {
            Parameter::Pointer(name) => Ok(Argument::Pointer(dispatch.storage(name)?)),
            Parameter::Length { of, stride } => {
                let elements = dispatch.storage(of)?.bytes / u64::from(*stride);
                Ok(Argument::value(u32::try_from(elements).unwrap_or(u32::MAX)))
            }
            Parameter::Value { of, bytes } => Ok(Argument::Value(dispatch.uniform(of, *bytes)?.to_vec())),
        };
        self.parameters.iter().map(argument).collect()
    }
}
