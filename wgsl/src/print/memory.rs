//! The loads and stores that cannot be plain C, and atomics, which are relaxed on every target as in WGSL.
//!
//! Most loads and stores here go scalar by scalar: a store to a buffer must leave its padding alone, and C++ cannot
//! copy a volatile struct.

use itertools::Itertools;
use naga::{Scalar, ScalarKind};

use super::{scalars, text::call, types, unit::Unit};
use crate::ir::{AtomicOp, Expr, Space, Type, unsigned};

/// A smaller buffer may stay in a cache, so it is not worth streaming to.
const LEAST_STREAMED_BYTES: u32 = 16 << 20;

/// Orders streaming stores before whatever follows the kernel.
pub const STREAMING_FENCE: &str = "#ifdef __x86_64__\n__asm__ volatile(\"sfence\" ::: \"memory\");\n#endif";

pub fn is_volatile(place: &Expr) -> bool {
    matches!(place.ty, Type::Atomic(_)) || place.root().is_some_and(|variable| variable.is_volatile)
}

pub fn is_plain_store(place: &Expr) -> bool {
    !(is_volatile(place) || matches!(place.space(), Space::Buffer { .. }) && place.ty.has_padding())
}

/// The type of a pointer through which to reach a place, and the end of a function's name that tells that type apart.
pub fn pointer(unit: &Unit, place: &Expr) -> (String, String) {
    let volatile = if is_volatile(place) { "volatile " } else { "" };
    let qualifiers = types::qualifiers(unit, place.space()) + volatile;
    let ty = types::name(unit, &place.ty);
    (format!("{qualifiers}{ty}*"), format!("{}{ty}_at", qualifiers.replace('_', "").replace(' ', "_")))
}

pub fn load(unit: &Unit, place: &Expr, address: &str) -> String {
    let (ty, (pointer, suffix)) = (types::name(unit, &place.ty), pointer(unit, place));
    let body = || format!("{ty} value;\n{}\nreturn value;", types::copy(unit, &place.ty, "value", "(*from)", 0));
    call(&unit.function(&format!("{ty} load_{suffix}({pointer} from)"), body), &[address])
}

pub fn store(unit: &Unit, place: &Expr, address: &str, value: &str) -> String {
    let (ty, (pointer, suffix)) = (types::name(unit, &place.ty), pointer(unit, place));
    let body = || types::copy(unit, &place.ty, "(*to)", "value", 0);
    call(&unit.function(&format!("void store_{suffix}({pointer} to, {ty} value)"), body), &[address, value])
}

/// The name of a function of an address, a vector and the length of the buffer. Only x86-64 bypasses its caches.
pub fn streaming_store(unit: &Unit, vector: &Type) -> String {
    let ty = types::name(unit, vector);
    let lane = types::name(unit, &vector.part(0));
    let bytes = vector.size();
    let lanes = (0..vector.part_count().unwrap_or(0)).map(|at| types::part(unit, vector, "value", at)).join(", ");
    unit.function(&format!("void stream_{ty}({ty}* to, {ty} value, u32 length)"), || {
        format!(
            "#ifdef __x86_64__\n\
             if (length >= {}u) {{\n    \
                 {lane} __attribute__((vector_size({bytes}))) lanes = {{{lanes}}};\n    \
                 __asm__(\"movntps %1, %0\" : \"=m\"(*to) : \"x\"(lanes));\n    \
                 return;\n\
             }}\n#endif\n*to = value;",
            LEAST_STREAMED_BYTES / bytes,
        )
    })
}

/// A call with which an invocation zeroes every `step`th word of a workgroup variable, from `first` on.
pub fn clear(unit: &Unit, ty: &Type, address: &str, first: &str, step: &str) -> String {
    let word = if ty.alignment() >= 4 && ty.size().is_multiple_of(4) { "u32" } else { "char" };
    let space = unit.dialect.workgroup_pointer;
    // By a byte offset, since a compiler makes an index into one past the first row of a nested array.
    let name = unit.function(&format!("void clear_{word}({space}char* bytes, u32 count, u32 first, u32 step)"), || {
        format!("for (u32 at = first; at < count; at += step) *({space}{word}*)(bytes + at * sizeof({word})) = 0;")
    });
    let count = format!("sizeof({}) / sizeof({word})", types::name(unit, ty));
    call(&name, &[format!("({space}char*){address}").as_str(), &count, first, step])
}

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
    let unshared_prefix = atomics.unshared_prefix.filter(|_| space == Space::Workgroup);
    let prefix = unshared_prefix.unwrap_or(scalars::for_width(atomics.prefix, scalar));
    let ty = unit.scalar(if is_typed { scalar } else { unsigned(scalar) });
    let pointer = format!("({}{}{ty}*){address}", atomics.qualifier, types::qualifiers(unit, space));
    let operand = |&text: &&str| if is_typed { text.into() } else { scalars::bits_of(unit, scalar, text) };
    let operands: Vec<_> = [pointer].into_iter().chain(operands.iter().map(operand)).collect();
    let call = call(&format!("{prefix}{}", atomics.names[op as usize]), &operands);
    if is_typed { call } else { scalars::with_bits(unit, scalar, &call) }
}

/// naga admits float atomics only in storage buffers, so one function serves.
fn float_addition(unit: &Unit, space: Space) -> String {
    let qualifiers = types::qualifiers(unit, space);
    unit.function(&format!("{} atomic_add_f32({qualifiers}f32* at, f32 a)", unit.scalar(Scalar::F32)), || {
        let old = scalars::with_bits(unit, Scalar::F32, "old");
        let sum = scalars::bits_of(unit, Scalar::F32, &format!("{old} + a"));
        let exchange = atomic(unit, AtomicOp::CompareExchange, Scalar::U32, space, "at", &["old", &sum]);
        format!(
            "u32 old, found = *(volatile {qualifiers}u32*)at;\n\
             do {{ old = found; found = {exchange}; }} while (found != old);\n\
             return {old};"
        )
    })
}
