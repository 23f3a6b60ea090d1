//! Atomic read-modify-write operations. The targets' are relaxed, as WGSL's are.

use naga::{Scalar, ScalarKind};

use super::conversions::{bits_of, for_width, with_bits};
use crate::{
    ir::{AtomicOp, Space, unsigned},
    print::{
        text::{bare, call, join},
        types::qualifiers,
        unit::Unit,
    },
};

/// A call that gives the old value at `address`.
pub fn atomic(unit: &Unit, op: AtomicOp, scalar: Scalar, space: Space, address: &str, operands: &[&str]) -> String {
    let atomics = unit.dialect.atomics;
    if scalar.width == 8 {
        unit.define("64-bit atomics".into(), |_| atomics.enable_wide.into());
    }
    let adds_floats = scalar.kind == ScalarKind::Float && op == AtomicOp::Add;
    if adds_floats && !atomics.adds_floats {
        return call(&float_addition(unit, space), &[address, operands[0]]);
    }
    // Only these depend on what the bits mean, and for the rest a target may lack the signed form.
    let is_typed = adds_floats || matches!(op, AtomicOp::Min | AtomicOp::Max);
    let operand =
        |text: &&str| if is_typed { bare(text).to_owned() } else { bare(&bits_of(unit, scalar, text)).into() };
    let call = format!(
        "{}{}(({}{}{}*){address}, {})",
        atomics.unshared_prefix.filter(|_| space == Space::Workgroup).unwrap_or(for_width(atomics.prefix, scalar)),
        atomics.names[op as usize],
        atomics.qualifier,
        qualifiers(unit, space),
        unit.scalar(if is_typed { scalar } else { unsigned(scalar) }),
        join(operands.iter().map(operand), ", "),
    );
    if is_typed { call } else { with_bits(unit, scalar, &call) }
}

/// naga admits float atomics only in storage buffers, so one function serves.
fn float_addition(unit: &Unit, space: Space) -> String {
    let qualifiers = qualifiers(unit, space);
    unit.function(&unit.scalar(Scalar::F32), "atomic_add_f32".into(), &format!("{qualifiers}f32* at, f32 a"), || {
        let old = with_bits(unit, Scalar::F32, "old");
        let sum = bits_of(unit, Scalar::F32, &format!("{old} + a"));
        let exchange = atomic(unit, AtomicOp::CompareExchange, Scalar::U32, space, "at", &["old", &sum]);
        format!(
            "u32 old, found = *(volatile {qualifiers}u32*)at;\n\
             do {{ old = found; found = {exchange}; }} while (found != old);\n\
             return {old};"
        )
    })
}
