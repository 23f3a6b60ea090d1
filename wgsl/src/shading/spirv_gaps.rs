//! Refuses valid WGSL on which naga's SPIR-V writer panics, or for which it writes what Vulkan forbids.

use naga::{Expression, Function, MathFunction as M, Span, Statement, valid::FunctionInfo};

use crate::{
    error::{Error, Result},
    front::Program,
};

type Gap = (Span, &'static str);

fn has_another_width(program: &Program, function: &Function, info: &FunctionInfo) -> Option<Gap> {
    function.expressions.iter().find_map(|(handle, expression)| {
        let Expression::Math { fun, arg, .. } = *expression else { return None };
        let what = match fun {
            M::CountLeadingZeros
            | M::CountTrailingZeros
            | M::CountOneBits
            | M::FirstLeadingBit
            | M::FirstTrailingBit
            | M::ReverseBits
            | M::ExtractBits
            | M::InsertBits => "this function of an integer of 16 or 64 bits",
            // naga gives the exponent the width of the float, and SPIR-V has it as 32 bits.
            M::Frexp => "`frexp` of an f16 or an f64",
            _ => return None,
        };
        let width = info[arg].ty.inner_with(&program.module.types).scalar_width();
        (width != Some(4)).then(|| (function.expressions.get_span(handle), what))
    })
}

fn passes_an_inner_pointer(program: &Program, function: &Function, info: &FunctionInfo) -> Option<Gap> {
    let mut pending: Vec<_> = function.body.iter().collect();
    while let Some(statement) = pending.pop() {
        match statement {
            Statement::Block(block) => pending.extend(block),
            Statement::If { accept, reject, .. } => pending.extend(accept.iter().chain(reject)),
            Statement::Switch { cases, .. } => pending.extend(cases.iter().flat_map(|case| &case.body)),
            Statement::Loop { body, continuing, .. } => pending.extend(body.iter().chain(continuing)),
            _ => {}
        }
        let Statement::Call { arguments, .. } = statement else { continue };
        let inner = arguments.iter().find(|&&argument| {
            matches!(function.expressions[argument], Expression::Access { .. } | Expression::AccessIndex { .. })
                && info[argument].ty.inner_with(&program.module.types).pointer_space().is_some()
        });
        if let Some(&argument) = inner {
            return Some((function.expressions.get_span(argument), "an argument that points to a part of a variable"));
        }
    }
    None
}

pub fn admit_to_spirv(program: &Program) -> Result<()> {
    let gap = program.functions().find_map(|(function, info)| {
        has_another_width(program, function, info).or_else(|| passes_an_inner_pointer(program, function, info))
    });
    gap.map_or(Ok(()), |(span, what)| {
        Err(Error::Unsupported(program.text.describe(span, &format!("naga has no SPIR-V for {what}"))))
    })
}
