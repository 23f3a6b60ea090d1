//! What a variant hands to a backend: steps over buffers.

use std::{borrow::Cow, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, Shader, Span};

#[derive(Clone, Default)]
pub struct Plan {
    /// Untimed, before each execution: puts back the inputs that the steps change.
    pub restore: Vec<Step>,
    /// Timed, all of them. Each sees what the earlier ones wrote.
    pub steps: Vec<Step>,
}

#[derive(Clone)]
pub enum Step {
    Dispatch(Dispatch),
    Launch(Launch),
    /// The API's own copy, of `from.bytes` bytes, between two different buffers.
    Copy {
        from: Span,
        to: Span,
    },
    Zero(Span),
    Blas(Blas),
    Call(Call),
}

impl Step {
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Dispatch(_) => "WGSL",
            Self::Launch(_) => "PTX",
            Self::Copy { .. } => "copies",
            Self::Zero(_) => "fills",
            Self::Blas(_) => "BLAS routines",
            Self::Call(_) => "host functions",
        }
    }
}

/// WGSL's runtime checks: bounds, division by zero, and zeroed workgroup memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Checks {
    #[default]
    Off,
    On,
}

/// One entry point of a WGSL shader, over a grid of workgroups.
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub shader: Shader,
    pub entry: String,
    pub workgroups: [u32; 3],
    /// By the name of the shader's variable.
    pub bindings: Vec<(String, Binding)>,
    pub checks: Checks,
    /// At least the loop iterations of one invocation, all loops together. Some drivers cap them.
    pub loop_iterations: u64,
}

#[derive(Clone, Debug)]
pub enum Binding {
    Storage(Span),
    /// The bytes of a uniform variable, in WGSL's layout.
    Uniform(Vec<u8>),
}

impl Dispatch {
    fn binding(&self, name: &str) -> Option<&Binding> {
        self.bindings.iter().find(|(bound, _)| bound == name).map(|(_, binding)| binding)
    }

    pub(crate) fn storage(&self, name: &str) -> Result<Span> {
        match self.binding(name) {
            Some(Binding::Storage(span)) => Ok(*span),
            _ => Err(Error::Failed(format!("{}: no buffer is bound to `{name}`", self.shader.path))),
        }
    }

    pub(crate) fn uniform(&self, name: &str, size: u32) -> Result<&[u8]> {
        match self.binding(name) {
            Some(Binding::Uniform(bytes)) if bytes.len() == size as usize => Ok(bytes),
            _ => Err(Error::Failed(format!("{}: `{name}` needs a value of {size} bytes", self.shader.path))),
        }
    }
}

/// One kernel of a PTX module, over a grid of blocks.
#[derive(Clone, Debug)]
pub struct Launch {
    pub ptx: Cow<'static, str>,
    pub entry: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub arguments: Vec<Argument>,
}

/// A native kernel's argument.
#[derive(Clone, Debug)]
pub enum Argument {
    Pointer(Span),
    Value(Vec<u8>),
}

impl Argument {
    pub fn value(value: impl bytemuck::NoUninit) -> Self {
        Self::Value(bytemuck::bytes_of(&value).to_vec())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    F32,
    F64,
}

impl Float {
    pub fn bytes(self) -> u64 {
        match self {
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
        }
    }
}

/// A routine of the vendor's BLAS.
#[derive(Clone, Copy, Debug)]
pub enum Blas {
    Dot {
        float: Float,
        n: u64,
        x: Span,
        y: Span,
        sum: Span,
    },
    /// C = A · B for square, row-major f32 matrices, in full f32 arithmetic.
    Sgemm {
        n: u64,
        a: Span,
        b: Span,
        c: Span,
    },
}

/// Takes the bytes of a call's inputs and of its outputs, and runs in the backend's rayon pool.
pub type HostFunction = Arc<dyn Fn(&[&[u8]], &mut [&mut [u8]]) + Send + Sync>;

/// A function on the host. No output may share a buffer with another input or output.
#[derive(Clone)]
pub struct Call {
    pub inputs: Vec<Span>,
    pub outputs: Vec<Span>,
    pub function: HostFunction,
}
