//! The translator, and how a dispatch binds what it writes.

pub use crossflop_wgsl::translate::*;

use crate::{Argument, Binding, Dispatch, Program, Result};

/// Translates a program with one entry point, for the way in which a dispatch binds it.
pub fn for_dispatch(program: &Program, dialect: &'static Dialect, dispatch: &Dispatch) -> Result<(String, Signature)> {
    let buffers = dispatch.bindings.iter().filter(|(_, binding)| matches!(binding, Binding::Storage(_)));
    let in_memory: Vec<_> = buffers.map(|(name, _)| name.as_str()).collect();
    let Translation { source, mut kernels } = translate_with(program, dialect, dispatch.checks, &in_memory)?;
    Ok((source, kernels.swap_remove(0)))
}

/// A dispatch's bindings as a translated kernel's arguments.
pub(crate) fn arguments(signature: &Signature, dispatch: &Dispatch) -> Result<Vec<Argument>> {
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
