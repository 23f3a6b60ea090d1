//! Spells types with WGSL's memory layout, and their values: constants, compositions and parts.
//!
//! A `vec3` is three scalars, so that a member can follow it at once. As an element of an array or a column of a
//! matrix it is wrapped in a struct with the alignment, and so the size, of four. An array is wrapped in a struct too,
//! so that it can be assigned, passed and returned, as in WGSL.

use itertools::Itertools;
use naga::{Literal, Scalar};

use super::{
    matrix_share,
    text::{bare, braces, list},
    unit::Unit,
};
use crate::ir::{Expr, Name, Op, Space, Struct, Type};

const LANES: [&str; 4] = ["x", "y", "z", "w"];

fn native_vector(unit: &Unit, ty: &Type) -> Option<String> {
    let &Type::Vector(lanes @ (2 | 4), scalar) = ty else { return None };
    let lane = match scalar {
        Scalar::I32 => "int",
        Scalar::U32 => "uint",
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        _ => return None,
    };
    unit.dialect.native_vectors.then(|| format!("{lane}{lanes}"))
}

/// A lane of bool is a word with 0 or 1.
fn strip_name(unit: &Unit, lanes: u32, scalar: Scalar) -> String {
    let scalar = if scalar == Scalar::BOOL { Scalar::U32 } else { scalar };
    let (lane, width) = (unit.scalar(scalar), u32::from(scalar.width));
    unit.define(format!("{lane}x{lanes}"), |name| {
        format!(
            "typedef {lane} {name} __attribute__((vector_size({})));\n\
             typedef {name} unaligned_{name} __attribute__((aligned({width})));\n",
            lanes * width
        )
    })
}

fn is_wrapped(element: &Type) -> bool {
    matches!(element, Type::Vector(3, _))
}

fn element_name(unit: &Unit, ty: &Type) -> String {
    let plain = name(unit, ty);
    if !is_wrapped(ty) {
        return plain;
    }
    let aligned = (unit.dialect.aligned)(ty.alignment());
    unit.define(format!("padded_{plain}"), |padded| format!("typedef struct {aligned} {{ {plain} v; }} {padded};\n"))
}

fn structure(unit: &Unit, it: &Struct) -> String {
    unit.define(unit.name_of(it, &it.name), |spelling| {
        let mut lines = String::new();
        for member in &it.members {
            let (ty, name) = (name(unit, &member.ty), unit.name_of(member, &member.name));
            lines += &match member.ty {
                // A compiler may take the index into an array of one to be 0.
                Type::Array(_, None) => format!("{ty} {name}; // The first of those that go on to the buffer's end.\n"),
                _ => format!("{ty} {name};\n"),
            };
            if member.padding > 0 {
                lines += &format!("char {name}padding[{}];\n", member.padding);
            }
        }
        format!("{} {spelling};\n", braces(&format!("typedef struct {}", (unit.dialect.aligned)(it.alignment)), &lines))
    })
}

/// The name of a type. A runtime-sized array is spelt as its first element.
pub fn name(unit: &Unit, ty: &Type) -> String {
    let array = |name, element: &Type, length: u32| {
        unit.define(name, |name| {
            format!("typedef struct {{ {} at[{length}]; }} {name};\n", element_name(unit, element))
        })
    };
    match *ty {
        Type::Void => "void".into(),
        Type::Scalar(scalar) | Type::Atomic(scalar) => unit.scalar(scalar),
        Type::Vector(lanes, scalar) => {
            let lane = unit.scalar(scalar);
            unit.define(format!("vec{lanes}_{lane}"), |name| match native_vector(unit, ty) {
                Some(native) => format!("typedef {native} {name};\n"),
                None => {
                    let aligned = if lanes == 3 { String::new() } else { (unit.dialect.aligned)(ty.alignment()) + " " };
                    format!("typedef struct {aligned}{{ {lane} {}; }} {name};\n", LANES[..lanes as usize].join(", "))
                }
            })
        }
        Type::Matrix { columns, rows, scalar } => {
            array(format!("mat{columns}x{rows}_{}", unit.scalar(scalar)), &ty.part(0), columns)
        }
        Type::Array(ref element, Some(length)) => {
            array(format!("array_{}_x{length}", name(unit, element)), element, length)
        }
        Type::Array(ref element, None) => element_name(unit, element),
        Type::Struct(ref it) => structure(unit, it),
        Type::Cooperative(role) => matrix_share::type_name(unit, role),
        Type::Strip(lanes, scalar) => strip_name(unit, lanes, scalar),
        Type::SubgroupSlot => unit.define("slot".into(), |name| {
            format!("typedef struct {{ {} bits; u32 is_active; }} {name};\n", unit.scalar(Scalar::U64))
        }),
    }
}

pub fn qualifiers(unit: &Unit, space: Space) -> String {
    match space {
        Space::Value | Space::Private => String::new(),
        Space::Workgroup => unit.dialect.workgroup_pointer.into(),
        Space::Argument => "const ".into(),
        Space::Buffer { writable: true } => unit.dialect.storage_pointer.into(),
        Space::Buffer { writable: false } => format!("{}const ", unit.dialect.storage_pointer),
    }
}

/// The name of the pointer through which a place is spelt, if the place is all that it points to.
fn pointer_to(place: &str) -> Option<&str> {
    bare(place).strip_prefix('*')
}

pub fn address_of(place: &str) -> String {
    pointer_to(place).map_or_else(|| format!("&{place}"), str::to_owned)
}

/// An element of an array, or a column of a matrix, which is spelt `whole` and has the type `ty`.
pub fn element(ty: &Type, whole: &str, index: &str) -> String {
    let elements = match (ty, pointer_to(whole)) {
        (Type::Array(_, None), Some(pointer)) => pointer.into(),
        (Type::Array(_, None), None) => format!("(&{whole})"),
        _ => format!("{whole}.at"),
    };
    format!("{elements}[{}]{}", bare(index), if is_wrapped(&ty.part(0)) { ".v" } else { "" })
}

/// A lane, column, element or member of what is spelt `whole` and has the type `ty`.
pub fn part(unit: &Unit, ty: &Type, whole: &str, at: u32) -> String {
    match ty {
        Type::Vector(..) => format!("{whole}.{}", LANES[at as usize]),
        Type::Struct(it) => {
            let member = &it.members[at as usize];
            let member = unit.name_of(member, &member.name);
            pointer_to(whole).map_or_else(|| format!("{whole}.{member}"), |pointer| format!("{pointer}->{member}"))
        }
        _ => element(ty, whole, &at.to_string()),
    }
}

/// What stands between the braces of a value with these parts.
pub fn initialisers(ty: &Type, parts: Vec<String>) -> String {
    match ty {
        Type::Matrix { .. } | Type::Array(..) => {
            let wrap = |part| if is_wrapped(&ty.part(0)) { format!("{{{part}}}") } else { part };
            format!("{{{}}}", list(&parts.into_iter().map(wrap).collect_vec()))
        }
        Type::Struct(it) => {
            let pad = |(part, padding)| if padding > 0 { format!("{part}, {{0}}") } else { part };
            list(&parts.into_iter().zip(it.members.iter().map(|member| member.padding)).map(pad).collect_vec())
        }
        _ => list(&parts),
    }
}

pub fn compose(unit: &Unit, ty: &Type, parts: Vec<String>) -> String {
    let spelling = name(unit, ty);
    let aggregate = |parts| (unit.dialect.aggregate)(&spelling, &initialisers(ty, parts));
    match ty {
        _ if native_vector(unit, ty).is_some() => format!("(({spelling})({}))", list(&parts)),
        Type::Array(..) | Type::Matrix { .. } if unit.dialect.hides_constant_lists => {
            let element = name(unit, &ty.part(0));
            let names = (0..parts.len()).map(|at| format!("a{at}"));
            let parameters = list(&names.clone().map(|name| format!("{element} {name}")).collect_vec());
            let body = || format!("return {};", aggregate(names.collect()));
            format!(
                "{}({})",
                unit.function(&format!("{spelling} make_{spelling}_of({parameters})"), body),
                list(&parts)
            )
        }
        _ => aggregate(parts),
    }
}

/// Statements that assign each scalar in `from` to its twin in `to`. `depth` counts the loops around them.
pub fn copy(unit: &Unit, ty: &Type, to: &str, from: &str, depth: usize) -> String {
    let copy_part = |at| copy(unit, &ty.part(at), &part(unit, ty, to, at), &part(unit, ty, from, at), depth);
    match (ty, ty.part_count()) {
        (_, None) => format!("{to} = {from};"),
        (Type::Array(inner, _), Some(length)) => {
            let i = format!("i{depth}");
            let body = copy(unit, inner, &element(ty, to, &i), &element(ty, from, &i), depth + 1);
            braces(&format!("for (u32 {i} = 0; {i} < {length}u; {i}++)"), &body)
        }
        (_, Some(count)) => (0..count).map(copy_part).join("\n"),
    }
}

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

pub fn number(unit: &Unit, value: u8, scalar: Scalar) -> String {
    initialiser(unit, &Expr::number(value, scalar))
}

/// The zero of an array or a struct. `{0}` would be a list of constants, which a dialect may have to hide.
pub fn zero(unit: &Unit, ty: &Type) -> String {
    (unit.dialect.aggregate)(&name(unit, ty), "")
}

fn initialiser(unit: &Unit, constant: &Expr) -> String {
    match &constant.op {
        &Op::Literal(value) => literal(unit, value),
        Op::Table(_, value) => initialiser(unit, value),
        Op::Zero => "{0}".into(),
        _ => {
            let parts = constant.operands.iter().map(|part| initialiser(unit, part)).collect();
            format!("{{{}}}", initialisers(&constant.ty, parts))
        }
    }
}

/// Defines a table, and gives its name. Equal tables that the shader has not named share a definition.
pub fn table(unit: &Unit, label: &Name, value: &Expr) -> String {
    let (ty, text) = (name(unit, &value.ty), || initialiser(unit, value));
    let key = if let Name::Source(label) = label { label.clone() } else { format!("{ty} {}", text()) };
    unit.define(unit.name(key, label), |name| {
        let directive = unit.dialect.offload.map(|offload| (offload.table)(name)).unwrap_or_default();
        format!("{} {ty} {name} = {};\n{directive}", unit.dialect.table, text())
    })
}
