//! Spells literals, zeroes and tables.

use naga::{Literal, Scalar};

use super::{
    types,
    unit::{Identity, Unit},
};
use crate::ir::{Expr, Name, Op, Table, Type};

pub fn literal(unit: &Unit, literal: Literal) -> String {
    let ty = unit.scalar(literal.scalar());
    let text = match literal {
        Literal::Bool(value) => value.to_string(),
        Literal::U32(value) => format!("{value}u"),
        // C has no negative literals, and the magnitude of the least value is too large for its type.
        Literal::I32(i32::MIN) => "-2147483647 - 1".to_owned(),
        Literal::I64(i64::MIN) => format!("(({ty})(-9223372036854775807 - 1))"),
        Literal::I32(value) => value.to_string(),
        Literal::I16(value) => format!("(({ty}){value})"),
        Literal::U16(value) => format!("(({ty}){value})"),
        Literal::I64(value) | Literal::AbstractInt(value) => format!("(({ty}){value})"),
        Literal::U64(value) => format!("(({ty}){value}u)"),
        Literal::F16(value) => format!("(({ty}){:#06x} /* {value} */)", value.to_bits()),
        // naga's validator admits only finite floats.
        Literal::F32(value) => format!("{value:?}f"),
        Literal::F64(value) | Literal::AbstractFloat(value) => format!("{value:?}"),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

/// A small whole number, in any scalar type.
pub fn number(unit: &Unit, value: u8, scalar: Scalar) -> String {
    initialiser(unit, &Expr::number(value, scalar))
}

/// The zero of an array or a struct. `{0}` would be a list of constants, which a dialect may have to hide.
pub fn zero(unit: &Unit, ty: &Type) -> String {
    (unit.dialect.aggregate)(&types::name(unit, ty), "")
}

/// A constant, as C takes it outside a function.
fn initialiser(unit: &Unit, constant: &Expr) -> String {
    match &constant.op {
        &Op::Literal(value) => literal(unit, value),
        Op::Table(table) => initialiser(unit, &table.value),
        Op::Zero => "{0}".into(),
        _ => {
            let parts = constant.operands.iter().map(|part| initialiser(unit, part)).collect();
            format!("{{{}}}", types::initialisers(&constant.ty, parts))
        }
    }
}

/// Defines a table, and gives its name. Equal tables that the shader has not named share a definition.
pub fn table(unit: &Unit, table: &Table) -> String {
    let (ty, text) = (types::name(unit, &table.value.ty), || initialiser(unit, &table.value));
    let name = match table.name {
        Name::Source(_) => unit.name_of(table, &table.name),
        Name::Generated(_) => unit.global_name(Identity::Text(format!("{ty} {}", text())), &table.name),
    };
    unit.define(name, |name| {
        let directive = unit.dialect.offload().map(|offload| (offload.table)(name)).unwrap_or_default();
        format!("{} {ty} {name} = {};\n{directive}", unit.dialect.table, text())
    })
}
