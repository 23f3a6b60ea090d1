//! What each atomic function returns and leaves behind. `wgsl/contention.wgsl` has them collide.

use super::integers::edges;
use crate::{
    case::{Case, Data},
    forms::table::{Operand, Table},
    numbers::{F32, I32, I64, Number, Scalar, U32, U64},
};

/// Gives `cell(i)` in the source: an atomic that no other invocation has.
fn finish(mut table: Table, scalar: Scalar, space: &str) -> Case {
    let invocations = table.invocations();
    let (declaration, cell) = match space {
        "storage" => (format!("@group(1) @binding(0) var<storage, read_write> cells: array<atomic<{scalar}>>;"), "i"),
        _ => (format!("var<workgroup> cells: array<atomic<{scalar}>, 2>;"), "i % 2"),
    };
    table.declarations = table.declarations.replace("cell(i)", &format!("&cells[{cell}]")) + &declaration;
    let mut case = table.case(&format!("atomics_return_the_old_value_of_{scalar}_in_{space}"));
    case.program.data.push(("cells", Data::Poisoned(invocations * scalar.bytes())));
    case
}

/// The row's result is what the function returns on a cell of `a`, and what the cell then holds.
fn add(table: &mut Table, name: &str, scalar: Scalar, x: &Operand, new: fn(Number, Number) -> Number) {
    table.declarations += &format!(
        "fn try{name}(i: u32, a: {scalar}, b: {scalar}) -> vec2<{scalar}> {{
           atomicStore(cell(i), a);
           let old = atomic{name}(cell(i), b);
           return vec2(old, atomicLoad(cell(i)));
         }}\n"
    );
    table.whole(&format!("try{name}(i, a, b)"), &[x, x], scalar.vector(2), move |v| {
        vec![v[0][0], new(v[0][0], v[1][0])]
    });
}

fn integers(int: Scalar, space: &str) -> Case {
    let (mut table, x) = (Table::default(), &edges(int));
    add(&mut table, "Add", int, x, |a, b| Number::Int(a.int() + b.int()));
    add(&mut table, "Sub", int, x, |a, b| Number::Int(a.int() - b.int()));
    add(&mut table, "And", int, x, |a, b| Number::Int(a.int() & b.int()));
    add(&mut table, "Or", int, x, |a, b| Number::Int(a.int() | b.int()));
    add(&mut table, "Xor", int, x, |a, b| Number::Int(a.int() ^ b.int()));
    add(&mut table, "Min", int, x, |a, b| Number::Int(a.int().min(b.int())));
    add(&mut table, "Max", int, x, |a, b| Number::Int(a.int().max(b.int())));
    add(&mut table, "Exchange", int, x, |_, b| b);
    // The exchange is weak: it may fail although the values are equal, and is then tried again.
    table.declarations += &format!(
        "fn tryCompareExchange(i: u32, a: {int}, b: {int}) -> vec3<{int}> {{
           atomicStore(cell(i), a);
           var result = atomicCompareExchangeWeak(cell(i), b, ~a);
           for (var tries = 0; tries < 100 && !result.exchanged && result.old_value == b; tries++) {{
             result = atomicCompareExchangeWeak(cell(i), b, ~a);
           }}
           return vec3(result.old_value, {int}(result.exchanged), atomicLoad(cell(i)));
         }}\n"
    );
    table.whole("tryCompareExchange(i, a, b)", &[x, x], int.vector(3), |v| {
        let a = v[0][0].int();
        if v[0] == v[1] { vec![a, 1, !a] } else { vec![a, 0, a] }
    });
    finish(table, int, space)
}

fn floats() -> Case {
    let (mut table, x) = (Table::default(), &Operand::floats(F32, &[0.0, 1.0, -2.5, 0.125, 1000.0]));
    add(&mut table, "Add", F32, x, |a, b| Number::Float(a.float() + b.float()));
    add(&mut table, "Sub", F32, x, |a, b| Number::Float(a.float() - b.float()));
    add(&mut table, "Exchange", F32, x, |_, b| b);
    finish(table, F32, "storage")
}

pub fn cases() -> Vec<Case> {
    let in_each_space = |int| ["storage", "workgroup"].map(|space| integers(int, space));
    [I32, U32, I64, U64].into_iter().flat_map(in_each_space).chain([floats()]).collect()
}
