//! The translator, and how it turns a dispatch into the launch of a native kernel.

pub use crossflop_wgsl::translate::*;
use naga::valid::Capabilities;

use crate::{
    Argument, Binding, Dispatch, Launch, Limits, Program, Result,
    compile::matrices::{self, Product},
};

/// Translates a program with one entry point, for the way in which a dispatch binds it.
pub fn for_dispatch(program: &Program, dialect: &'static Dialect, dispatch: &Dispatch) -> Result<(String, Signature)> {
    let buffers = dispatch.bindings.iter().filter(|(_, binding)| matches!(binding, Binding::Storage(_)));
    let in_memory: Vec<_> = buffers.map(|(name, _)| name.as_str()).collect();
    let Translation { source, mut kernels } = translate_with(program, dialect, dispatch.checks, &in_memory)?;
    Ok((source, kernels.swap_remove(0)))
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
    pub products: &'static [Product],
    /// What a shader may ask for and the device lacks, each with its name.
    pub lacking: Vec<(Capabilities, &'static str)>,
    /// The translations so far, each with a dispatch that has its program.
    known: Vec<(Dispatch, (Launch, Signature))>,
}

impl Translator {
    pub fn new(dialect: &'static Dialect, limits: Limits) -> Self {
        Self { dialect, limits, products: &[], lacking: Vec::new(), known: Vec::new() }
    }

    /// The dispatch's kernel, with neither a grid nor arguments, and the parameters that it takes.
    pub fn translate(&self, dispatch: &Dispatch) -> Result<(Launch, Signature)> {
        let program = dispatch.program()?;
        self.limits.admit(program.kernel(), dispatch.workgroups)?;
        program.admit_features(self.lacking.iter().copied())?;
        matrices::admit(&program, self.products)?;
        let (source, signature) = for_dispatch(&program, self.dialect, dispatch)?;
        Ok((Launch::generated(&source, &signature.entry), signature))
    }

    /// The launch that does what the dispatch does. Each program is translated once, however many steps use it.
    pub fn launch(&mut self, dispatch: &Dispatch) -> Result<Launch> {
        let found = self.known.iter().position(|(known, _)| known.has_program_of(dispatch));
        if found.is_none() {
            self.known.push((dispatch.clone(), self.translate(dispatch)?));
        }
        let (_, (kernel, signature)) = &self.known[found.unwrap_or(self.known.len() - 1)];
        let (grid, block) = (dispatch.workgroups, signature.workgroup_size);
        self.limits.admit_grid(grid, block)?;
        Ok(Launch { grid, block, arguments: arguments(signature, dispatch)?, ..kernel.clone() })
    }
}
