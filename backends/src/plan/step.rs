//! A plan, and each kind of step that it can have.

use std::{mem::discriminant, sync::Arc};

use crate::{Checks, Element, Error, Program, Result, Routine, Shader, Source, Span};

/// Work for a device. A backend keeps it with each step turned into a command of its API.
#[derive(Clone)]
pub struct Plan<S = Step> {
    /// The untimed steps before each execution, which put back the inputs that the timed ones change.
    pub restore: Vec<S>,
    /// The timed steps. Each sees what the earlier ones wrote.
    pub steps: Vec<S>,
}

#[derive(Clone)]
pub enum Step {
    Dispatch(Dispatch),
    Launch(Launch),
    /// The API's own copy, of `from.bytes` bytes, between two different buffers. Their places make it
    /// an upload, a download or a copy between devices.
    Copy {
        from: Span,
        to: Span,
    },
    /// Copies that run at the same time, on a stream each. Each goes from its first span to its second.
    ConcurrentCopies(Vec<[Span; 2]>),
    Zero(Span),
    Library(Routine),
    Call(Call),
}

impl From<Step> for Vec<Step> {
    fn from(step: Step) -> Self {
        vec![step]
    }
}

impl Step {
    /// Whether all that is compiled for one step serves the other too.
    pub fn has_program_of(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Dispatch(this), Self::Dispatch(other)) => this.has_program_of(other),
            (Self::Launch(this), Self::Launch(other)) => {
                (&this.entry, this.language, this.block, this.shared_bytes, &this.source)
                    == (&other.entry, other.language, other.block, other.shared_bytes, &other.source)
            }
            (Self::Library(this), Self::Library(other)) => discriminant(this) == discriminant(other),
            _ => discriminant(self) == discriminant(other),
        }
    }

    /// The error of a backend that has no way to run a step of this kind.
    pub(crate) fn unsupported(&self) -> Error {
        let kind = match self {
            Self::Dispatch(_) => "WGSL",
            Self::Launch(launch) => launch.language.into(),
            Self::Copy { .. } => "copies",
            Self::ConcurrentCopies(_) => "two copies at once",
            Self::Zero(_) => "fills",
            Self::Library(_) => "this library's routines",
            Self::Call(_) => "host functions",
        };
        Error::Unsupported(format!("this API does not run {kind}"))
    }
}

/// One entry point of a WGSL shader, over a grid of workgroups.
#[derive(Clone, Debug)]
pub struct Dispatch {
    pub shader: Shader,
    pub entry: String,
    pub workgroups: [u32; 3],
    /// What is bound to each of the shader's variables, by the variable's name.
    pub bindings: Vec<(String, Binding)>,
    pub checks: Checks,
    /// An upper bound on the loop iterations of one invocation, all loops together. Some drivers cap them.
    /// If no bound is known, such a driver is watched during the first execution.
    pub loop_iterations: Option<u64>,
}

#[derive(Clone, Debug)]
pub enum Binding {
    /// A part of a buffer. A uniform variable may be bound to one too, to read what an earlier step wrote.
    Storage(Span),
    /// The bytes of a uniform or an immediate, in WGSL's layout.
    Uniform(Vec<u8>),
}

impl Binding {
    pub(crate) fn bytes(&self) -> u64 {
        match self {
            Self::Storage(span) => span.bytes,
            Self::Uniform(bytes) => bytes.len() as u64,
        }
    }
}

impl Dispatch {
    pub(crate) fn has_program_of(&self, other: &Self) -> bool {
        // A translation also depends on which of its uniforms are in buffers.
        let [these, others] =
            [self, other].map(|it| it.bindings.iter().map(|(name, binding)| (name, discriminant(binding))));
        (&self.entry, self.checks, &self.shader) == (&other.entry, other.checks, &other.shader) && these.eq(others)
    }

    pub(crate) fn program(&self) -> Result<Program> {
        Ok(self.shader.program_of(&[&self.entry])?)
    }

    /// With checks on, an index is clamped into its array, which therefore has to have an element.
    pub(crate) fn binding(&self, name: &str, least_bytes: u64) -> Result<&Binding> {
        let found = self.bindings.iter().find(|(bound, binding)| bound == name && binding.bytes() >= least_bytes);
        let lack = || Error::Invalid(format!("{}: `{name}` needs at least {least_bytes} bytes", self.shader.path()));
        found.map(|(_, binding)| binding).ok_or_else(lack)
    }

    pub(crate) fn value(&self, name: &str, bytes: u64) -> Result<&[u8]> {
        match self.binding(name, bytes)? {
            Binding::Uniform(value) => Ok(&value[..bytes as usize]),
            Binding::Storage(_) => Err(Error::Invalid(format!("{}: `{name}` needs a value", self.shader.path()))),
        }
    }
}

/// The language of a native kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
pub enum Language {
    #[strum(serialize = "PTX")]
    Ptx,
    #[strum(serialize = "CUDA C")]
    Cuda,
    #[strum(serialize = "HIP")]
    Hip,
    #[strum(serialize = "OpenCL C")]
    OpenCl,
    /// The backend's own dialect, as the translator or the backend itself wrote it. Its kernels keep their names.
    Generated,
}

/// One native kernel, over a grid of blocks.
#[derive(Clone, Debug)]
pub struct Launch {
    pub source: Source,
    pub language: Language,
    /// The kernel's name, which in CUDA C and HIP may be an instance of a template.
    pub entry: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// The bytes of dynamic shared memory, which OpenCL does not have.
    pub shared_bytes: u32,
    pub arguments: Vec<Argument>,
    /// Whether the kernel is a user's own, so that no test has matched the arguments to it.
    pub is_user_code: bool,
}

impl Launch {
    /// One invocation of a generated kernel, with no arguments yet.
    pub(crate) fn generated(text: &str, entry: &str) -> Self {
        let (source, language, entry) = (Source::new("", text), Language::Generated, entry.into());
        Self {
            source,
            language,
            entry,
            grid: [1; 3],
            block: [1; 3],
            shared_bytes: 0,
            arguments: Vec::new(),
            is_user_code: false,
        }
    }

    pub(crate) fn is_generated(&self) -> bool {
        self.language == Language::Generated
    }

    /// The bytes of each argument. A tensor map counts as a pointer.
    pub(crate) fn argument_sizes(&self) -> Vec<usize> {
        let size = |argument: &Argument| if let Argument::Value(bytes) = argument { bytes.len() } else { 8 };
        self.arguments.iter().map(size).collect()
    }

    /// Names the hand-written file that an [`Error::Invalid`] is about.
    pub(crate) fn in_file(&self, error: Error) -> Error {
        match error {
            Error::Invalid(why) if !self.is_generated() => Error::Invalid(format!("{}: {why}", self.source.path)),
            other => other,
        }
    }
}

/// A native kernel's argument.
#[derive(Clone, Debug)]
pub enum Argument {
    Pointer(Span),
    /// The address of a copy of these bytes, which the backend keeps.
    Constant(Vec<u8>),
    Value(Vec<u8>),
    /// A matrix's description for the copy engine, which only CUDA has.
    TensorMap(TensorMap),
}

/// A row-major matrix, of which the copy engine moves boxes that are 128 bytes wide, and swizzles them.
#[derive(Clone, Copy, Debug)]
pub struct TensorMap {
    pub span: Span,
    pub element: Element,
    pub columns: u64,
    pub box_rows: u32,
}

impl Argument {
    pub fn value(value: impl bytemuck::NoUninit) -> Self {
        Self::Value(bytemuck::bytes_of(&value).to_vec())
    }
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
