//! Cooperative matrices of 16 × 16, f16 into f32, on matrix units.
//!
//! A matrix is a struct with one lane's share of the elements, in the registers that the instruction takes: sums as
//! `f32`, and factors two to a `u32`. A vendor's file says which elements those are, and has its instructions.

mod amd;
mod nvidia;
mod transfer;

use naga::{BinaryOperator, CooperativeRole as Role, Scalar};

use self::transfer::Transfer;
use super::{
    ptx, scalars,
    text::{braces, call},
    unit::Unit,
};
use crate::{
    dialect::MatrixUnits,
    ir::{Expr, Op, Type},
};

/// The elements of a matrix that one lane holds, as expressions of C.
struct Share {
    elements: &'static str,
    registers: &'static str,
    /// The row and the column of the first, in terms of `lane`.
    first: [&'static str; 2],
    /// The rows and the columns from the first to element `e`.
    offset: [&'static str; 2],
}

fn units(unit: &Unit) -> MatrixUnits {
    unit.dialect.matrix_units().expect("the passes leave cooperative matrices only where there are matrix units")
}

fn share(unit: &Unit, role: Role) -> Share {
    match units(unit) {
        MatrixUnits::Nvidia => nvidia::share(role),
        MatrixUnits::Amd => amd::share(unit, role),
    }
}

fn role_of(matrix: &Expr) -> Role {
    let Type::Cooperative(role) = matrix.ty else { unreachable!("{:?} is no cooperative matrix", matrix.ty) };
    role
}

fn element(role: Role) -> Scalar {
    if role == Role::C { Scalar::F32 } else { Scalar::F16 }
}

/// A loop of `e` up to `end`, which has to be unrolled for the matrix to stay in registers.
fn unrolled(end: &str, step: u32, body: &str) -> String {
    format!("#pragma unroll\n{}", braces(&format!("for (u32 e = 0; e < {end}; e += {step})"), body))
}

pub fn type_name(unit: &Unit, role: Role) -> String {
    unit.define(format!("coop_{role:?}").to_lowercase(), |name| {
        let register = unit.scalar(if role == Role::C { Scalar::F32 } else { Scalar::U32 });
        format!("typedef struct {{ {register} at[{}]; }} {name};\n", share(unit, role).registers)
    })
}

/// The name of a function that does a load or a store. It takes the array as the address of its first element.
pub fn transfer(unit: &Unit, operation: &Expr, row_major: bool) -> String {
    let (x, is_store) = (&operation.operands, matches!(operation.op, Op::CooperativeStore { .. }));
    let (matrix, unbounded) = if is_store { (&x[3], 4) } else { (operation, 3) };
    let it = Transfer { unit, role: role_of(matrix), array: &x[0], row_major, is_bounded: x.len() > unbounded };
    match (units(unit), is_store) {
        (MatrixUnits::Nvidia, false) => it.loader(|| nvidia::load(&it)),
        (MatrixUnits::Nvidia, true) => it.storer(|| nvidia::store(&it)),
        (MatrixUnits::Amd, false) => it.loader(|| it.load_elements()),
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
