//! Cooperative matrices of 16 × 16, f16 into f32, on matrix units.
//!
//! `matrix_share` says which elements a lane holds. A vendor's file has its instructions.

mod amd;
mod nvidia;
mod transfer;

use naga::{BinaryOperator, CooperativeRole as Role, Scalar};

use self::transfer::Transfer;
use super::{
    matrix_share::{element, share, type_name, units, unrolled},
    ptx, scalars,
    text::call,
    unit::Unit,
};
use crate::{
    dialect::MatrixUnits,
    ir::{Expr, Op, Type},
};

fn role_of(matrix: &Expr) -> Role {
    let Type::Cooperative(role) = matrix.ty else { unreachable!("{:?} is no cooperative matrix", matrix.ty) };
    role
}

/// The name of a function that does a load or a store. It takes the array as the address of its first element.
pub fn transfer(unit: &Unit, operation: &Expr, row_major: bool) -> String {
    let (x, is_store) = (&operation.operands, matches!(operation.op, Op::CooperativeStore { .. }));
    let (matrix, unbounded) = if is_store { (&x[3], 4) } else { (operation, 3) };
    let it = Transfer { unit, role: role_of(matrix), array: &x[0], row_major, is_bounded: x.len() > unbounded };
    match (units(unit), is_store) {
        (MatrixUnits::Nvidia, false) => it.loader(|| nvidia::load(&it)),
        (MatrixUnits::Nvidia, true) => it.storer(|| nvidia::store(&it)),
        (MatrixUnits::Amd, false) => it.loader(|| amd::load(&it)),
        (MatrixUnits::Amd, true) => it.storer(|| amd::store(&it)),
    }
}

/// The name of a function that gives a × b + c.
pub fn multiply_add(unit: &Unit) -> String {
    let [a, b, c] = [Role::A, Role::B, Role::C].map(|role| type_name(unit, role));
    unit.function(&format!("{c} coop_multiply_add({a} a, {b} b, {c} c)"), || match units(unit) {
        MatrixUnits::Nvidia => nvidia::multiply_add(),
        MatrixUnits::Amd => amd::MULTIPLY_ADD.into(),
    })
}

/// A call that gives the sum or the difference of two matrices, or the product of a matrix and a scalar.
pub fn arithmetic(unit: &Unit, op: BinaryOperator, operands: &[Expr], texts: &[&str]) -> String {
    let (role, is_scaling) = (role_of(&operands[0]), op == BinaryOperator::Multiply);
    let ty = type_name(unit, role);
    let second = if is_scaling { unit.scalar(element(role)) } else { ty.clone() };
    let body = || {
        let (a, b) = match role {
            _ if !is_scaling => ("a.at[e]", "b.at[e]"),
            Role::C => ("a.at[e]", "b"),
            Role::A | Role::B => ("a.at[e]", "((u32)b << 16 | b)"),
        };
        let each = match units(unit) {
            _ if role == Role::C => format!("{a} = {};", scalars::binary(unit, op, Scalar::F32, a, b)),
            MatrixUnits::Nvidia => nvidia::update_pair(op, a, b),
            MatrixUnits::Amd => amd::update_pair(unit, op, a, b),
        };
        format!("{}\nreturn a;", unrolled(share(unit, role).registers, 1, &each))
    };
    call(&unit.function(&format!("{ty} {}_{ty}({ty} a, {second} b)", ptx::instruction(op)), body), texts)
}
