//! The translator, and how it turns a dispatch into the launch of a native kernel.

pub use crossflop_wgsl::translate::*;
use naga::valid::Capabilities;

use crate::{
    Argument, Binding, Dispatch, Launch, Limits, Program, Result,
    compile::matrices::{self, Product},
};

/// Translates a program with one entry point, for the way in which a dispatch binds it.
pub fn for_dispatch(program: &Program, dialect: &'static Dialect, dispatch: &Dispatch) -> Result<(String, Signature)> {
    with_options(program, dialect, dispatch, Options::default())
}

/// The checks and the uniforms in memory are the dispatch's, whatever the options say.
fn with_options(
    program: &Program,
    dialect: &'static Dialect,
    dispatch: &Dispatch,
    options: Options,
) -> Result<(String, Signature)> {
    let buffers = dispatch.bindings.iter().filter(|(_, binding)| matches!(binding, Binding::Storage(_)));
    let in_memory: Vec<_> = buffers.map(|(name, _)| name.as_str()).collect();
    let options = Options { checks: dispatch.checks, in_memory: &in_memory, ..options };
    let Translation { source, mut kernels, .. } = translate_with(program, dialect, &options)?;
    Ok((source, kernels.swap_remove(0)))
}

/// The launch that does what a dispatch does, for a caller that chooses the GPU and the optimisations itself.
pub fn launch_with(dispatch: &Dispatch, dialect: &'static Dialect, options: Options) -> Result<Launch> {
    let (source, signature) = with_options(&dispatch.program()?, dialect, dispatch, options)?;
    bound(&Launch::generated(&source, &signature.entry), &signature, dispatch)
}

fn bound(kernel: &Launch, signature: &Signature, dispatch: &Dispatch) -> Result<Launch> {
    let (grid, block, shared_bytes) = (dispatch.workgroups, signature.workgroup_size, signature.shared_bytes);
    Ok(Launch { grid, block, shared_bytes, arguments: arguments(signature, dispatch)?, ..kernel.clone() })
}

fn arguments(signature: &Signature, dispatch: &Dispatch) -> Result<Vec<Argument>> {
    let argument = |parameter: &Parameter| match *parameter {
        Parameter::Pointer { ref of, least_bytes } => Ok(match dispatch.binding(of, least_bytes)? {
            Binding::Storage(span) => Argument::Pointer(*span),
            Binding::Uniform(bytes) => Argument::Constant(bytes.clone()),
        }),
        Parameter::Length { ref of, offset, stride } => {
            let elements = (dispatch.binding(of, offset + stride)?.bytes() - offset) / stride;
            Ok(Argument::value(u32::try_from(elements).unwrap_or(u32::MAX)))
        }
        Parameter::Value { ref of, bytes } => Ok(Argument::Value(dispatch.value(of, bytes)?.to_vec())),
    };
    signature.parameters.iter().map(argument).collect()
}

/// Translates dispatches to C for one device, unless the device could not run them.
pub(crate) struct Translator {
    dialect: &'static Dialect,
    pub limits: Limits,
    /// The cooperative matrices that a shader may have. At first they are those that the translator emulates.
    pub products: &'static [Product],
    /// The compute capability, if the device is one of NVIDIA's GPUs.
    pub capability: Option<i32>,
    /// What a shader may ask for and the device lacks, each with its name.
    pub lacking: Vec<(Capabilities, &'static str)>,
    /// The translations so far, each with a dispatch that has its program.
    known: Vec<(Dispatch, (Launch, Signature))>,
}

impl Translator {
    pub fn new(dialect: &'static Dialect, limits: Limits) -> Self {
        Self {
            dialect,
            limits,
            products: matrices::IN_SUBGROUPS_OF_32,
            capability: None,
            lacking: Vec::new(),
            known: Vec::new(),
        }
    }

    /// The dispatch's kernel, with neither a grid nor arguments, and the parameters that it takes.
    pub fn translate(&self, dispatch: &Dispatch) -> Result<(Launch, Signature)> {
        let program = dispatch.program()?;
        self.limits.admit(program.kernel(), dispatch.workgroups)?;
        program.admit_features(self.lacking.iter().copied())?;
        matrices::admit(&program, self.products)?;
        let gpu =
            self.capability.map(|capability| NvidiaGpu { capability, workgroup_bytes: self.limits.workgroup_bytes });
        let (source, signature) =
            with_options(&program, self.dialect, dispatch, Options { gpu, ..Options::default() })?;
        Ok((Launch::generated(&source, &signature.entry), signature))
    }

    /// The launch that does what the dispatch does. Each program is translated once, however many steps use it.
    pub fn launch(&mut self, dispatch: &Dispatch) -> Result<Launch> {
        let found = self.known.iter().position(|(known, _)| known.has_program_of(dispatch));
        if found.is_none() {
            self.known.push((dispatch.clone(), self.translate(dispatch)?));
        }
        let (_, (kernel, signature)) = &self.known[found.unwrap_or(self.known.len() - 1)];
        self.limits.admit_grid(dispatch.workgroups, signature.workgroup_size)?;
        bound(kernel, signature, dispatch)
    }
}
