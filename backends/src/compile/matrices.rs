//! The shapes of cooperative matrices that a device multiplies.
//!
//! naga lets a shader use any shape and type, and what a driver does with one that it does not list is undefined.

use itertools::Itertools;
use naga::{CooperativeRole, Expression, Scalar, TypeInner, valid::FunctionInfo};

use crate::{Error, Program, Result};

/// The product of a matrix of `rows` × `depth` and one of `depth` × `columns`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Product {
    pub rows: u32,
    pub columns: u32,
    pub depth: u32,
    pub factors: Scalar,
    pub sums: Scalar,
    /// The invocations that hold the matrices together, if the size of a subgroup is known in advance.
    pub subgroup_size: Option<u32>,
}

/// The rows, the columns and the elements of a cooperative matrix.
type Shape = (u32, u32, Scalar);

impl Product {
    const fn of_halves(side: u32, subgroup_size: Option<u32>) -> Self {
        Self { rows: side, columns: side, depth: side, factors: Scalar::F16, sums: Scalar::F32, subgroup_size }
    }

    fn operand(self, role: CooperativeRole) -> Shape {
        match role {
            CooperativeRole::A => (self.rows, self.depth, self.factors),
            CooperativeRole::B => (self.depth, self.columns, self.factors),
            CooperativeRole::C => (self.rows, self.columns, self.sums),
        }
    }
}

/// What the translator offers where a subgroup has 32 invocations: on matrix units, or else by emulation.
pub(crate) const IN_SUBGROUPS_OF_32: &[Product] = &[Product::of_halves(16, Some(32))];
pub(crate) const IN_SUBGROUPS_OF_64: &[Product] = &[Product::of_halves(16, Some(64))];

/// What the translator offers on an NVIDIA GPU, where 80 stands for sm_80.
pub(crate) fn translated(capability: i32) -> &'static [Product] {
    if capability >= 80 { IN_SUBGROUPS_OF_32 } else { &[] }
}

/// The side of the largest square product of f16 into f32 among these.
pub(crate) fn side(products: &[Product]) -> Option<u32> {
    [16, 8].into_iter().find(|&side| products.iter().any(|it| *it == Product::of_halves(side, it.subgroup_size)))
}

/// A subgroup that lacks some invocations lacks their elements of each matrix too.
fn admit_workgroups(program: &Program, product: &Product) -> Result<()> {
    let Some(size) = product.subgroup_size else { return Ok(()) };
    let mut workgroups = program.kernels().map(|it| it.entry.workgroup_size.into_iter().fold(1, u32::saturating_mul));
    let Some(invocations) = workgroups.find(|invocations| !invocations.is_multiple_of(size)) else { return Ok(()) };
    Err(Error::Unsupported(format!(
        "cooperative matrices need whole subgroups of {size} invocations, and the workgroup has {invocations}"
    )))
}

/// Skips a program that has a matrix, or a product of them, that is not among `products`.
pub(crate) fn admit(program: &Program, products: &[Product]) -> Result<()> {
    let operand = |info: &FunctionInfo, handle: naga::Handle<Expression>| {
        let ty = info[handle].ty.inner_with(&program.module.types);
        let TypeInner::CooperativeMatrix { rows, columns, scalar, role } = *ty else { return None };
        Some((role, (rows as u32, columns as u32, scalar)))
    };
    for (function, info) in program.functions() {
        for (handle, expression) in function.expressions.iter() {
            let handles = match *expression {
                Expression::CooperativeMultiplyAdd { a, b, c } => vec![a, b, c],
                _ => vec![handle],
            };
            let operands: Vec<_> = handles.into_iter().filter_map(|it| operand(info, it)).collect();
            if operands.is_empty() {
                continue;
            }
            let has_them = |product: &&Product| operands.iter().all(|&(role, shape)| product.operand(role) == shape);
            let Some(product) = products.iter().find(has_them) else {
                let describe = |(role, (rows, columns, scalar)): &(_, Shape)| {
                    format!("{role:?} of {rows}x{columns} f{}", 8 * scalar.width)
                };
                let wanted = operands.iter().map(describe).join(", ");
                let which = if products.is_empty() { String::new() } else { format!(" with {wanted}") };
                return Err(Error::Unsupported(format!("the device has no cooperative matrices{which}")));
            };
            admit_workgroups(program, product)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Shader;

    fn verdict(side: u32, sums: &str, products: &[Product]) -> Result<(), String> {
        let source = format!(
            "enable f16; enable wgpu_cooperative_matrix;
            @group(0) @binding(0) var<storage> x: array<f16>;
            @group(0) @binding(1) var<storage, read_write> y: array<{sums}>;
            @compute @workgroup_size(32) fn main() {{
                let a = coopLoad<coop_mat{side}x{side}<f16, A>>(&x[0]);
                let b = coopLoad<coop_mat{side}x{side}<f16, B>>(&x[0]);
                coopStore(coopMultiplyAdd(a, b, coop_mat{side}x{side}<{sums}, C>()), &y[0]);
            }}"
        );
        admit(&Shader::new("test", source).program_of(&[]).unwrap(), products).map_err(|error| error.to_string())
    }

    #[test]
    fn only_a_listed_shape_and_type_is_admitted() {
        assert_eq!(verdict(16, "f32", translated(90)), Ok(()));
        assert!(verdict(16, "f32", translated(75)).unwrap_err().ends_with("no cooperative matrices"));
        assert!(verdict(8, "f32", translated(90)).unwrap_err().ends_with("with A of 8x8 f16"));
        assert!(verdict(16, "f16", translated(90)).unwrap_err().ends_with("with C of 16x16 f16"));
    }

    #[test]
    fn a_workgroup_has_to_be_whole_subgroups() {
        let refusal = verdict(16, "f32", IN_SUBGROUPS_OF_64).unwrap_err();
        assert!(refusal.ends_with("whole subgroups of 64 invocations, and the workgroup has 32"), "{refusal}");
    }

    #[test]
    fn operands_that_are_each_listed_must_also_be_listed_together() {
        let of = |scalar| Product { factors: scalar, sums: scalar, ..Product::of_halves(8, None) };
        let unmixed = [of(Scalar::F16), of(Scalar::F32)];
        assert_eq!(verdict(8, "f16", &unmixed), Ok(()));
        assert!(verdict(8, "f32", &unmixed).unwrap_err().ends_with("B of 8x8 f16, C of 8x8 f32"));
        assert_eq!(side(&unmixed), None);
    }
}
