//! Subgroup operations under some control flow, judged for whatever subgroups the device forms.
//!
//! Each invocation reports its subgroup and lane, and the host works out who was active with it.
//! An expression sees the invocation's own number `x`, and `lane` and `size`.

use std::{collections::BTreeSet, fmt::Write};

use crate::{
    case::{Case, Data, POISON, Program, Verdict, words},
    numbers::{I32, Number, Want},
};

/// The active invocations of a subgroup, as one of them sees it.
pub struct Peers {
    pub lane: i128,
    pub size: i128,
    /// Each one's lane and `x`, by lane.
    pub active: Vec<(i128, i128)>,
}

impl Peers {
    pub fn all(&self) -> impl Iterator<Item = i128> {
        self.below(self.size)
    }

    pub fn below(&self, end: i128) -> impl Iterator<Item = i128> {
        self.active.iter().filter(move |(lane, _)| *lane < end).map(|&(_, x)| x)
    }

    /// `None`, which admits anything, if that lane is not active.
    pub fn at(&self, wanted: i128) -> Option<i128> {
        self.active.iter().find(|(lane, _)| *lane == wanted).map(|&(_, x)| x)
    }
}

/// An expression that converts to `i32`, and its reference.
pub type Operation = (String, fn(&Peers) -> Option<i128>);

#[derive(Clone, Copy)]
pub struct Flow {
    /// The invocations in a workgroup.
    pub invocations: usize,
    /// Statements in which `OPERATIONS` stands for the operations, and `operate(...)` calls a function of them.
    /// The atomics `turns` and the function `dawdle` are there to hold invocations up.
    pub statements: &'static str,
    /// Whether the second invocation is active when the first last runs the operations, by local index.
    pub together: fn(usize, usize) -> bool,
}

const WORKGROUPS: usize = 2;
/// Before an invocation's results: its subgroup, its lane, their size and their number.
const HEAD: usize = 4;

/// From -11 to 11, in no order that a subgroup's size shares.
fn x(invocation: usize) -> i32 {
    (invocation * invocation * 5 + invocation * 7) as i32 % 23 - 11
}

impl Flow {
    fn source(&self, operations: &[Operation]) -> String {
        let mut body = String::new();
        for (index, (expression, _)) in (HEAD..).zip(operations) {
            writeln!(body, "found[i][{index}] = i32({expression});").unwrap();
        }
        let invocations = self.invocations;
        format!(
            "@group(0) @binding(0) var<storage> given: array<i32>;
             @group(0) @binding(1) var<storage, read_write> found: array<array<i32, {}>>;
             fn operate(i: u32, x: i32, lane: u32, size: u32) {{\n{body}}}
             var<workgroup> turns: array<atomic<u32>, 3>;
             fn dawdle(t: u32) {{
                 for (var k = 0u; k < 9; k++) {{ if k == t % 11 {{ return; }} atomicAdd(&turns[k % 3], 1); }}
             }}
             struct Place {{ @builtin(subgroup_id) subgroup: u32, @builtin(num_subgroups) subgroups: u32 }}
             @compute @workgroup_size({invocations})
             fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u, place: Place,
                     @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_size) size: u32) {{
                 let i = group.x * {invocations} + t;
                 let x = given[i];
                 found[i][0] = i32(place.subgroup); found[i][1] = i32(lane);
                 found[i][2] = i32(size); found[i][3] = i32(place.subgroups);
                 {}
             }}",
            HEAD + operations.len(),
            self.statements.replace("OPERATIONS", &body).replace("...", "i, x, lane, size"),
        )
    }

    /// `rows` are one workgroup's, and `first` is the number of its first invocation.
    fn judge(&self, operations: &[Operation], first: usize, rows: &[&[i32]], verdict: &mut Verdict) {
        let (size, subgroups) = (rows[0][2], rows[0][3]);
        let places: BTreeSet<_> = rows.iter().map(|row| (row[0], row[1])).collect();
        let ids: BTreeSet<_> = rows.iter().map(|row| row[0]).collect();
        let is_sound = [4, 8, 16, 32, 64, 128].contains(&size)
            && places.len() == rows.len()
            && ids.iter().copied().eq(0..ids.len() as i32)
            && rows.iter().all(|row| (0..size).contains(&row[1]) && row[2..HEAD] == [size, subgroups]);
        if !is_sound {
            let heads: Vec<_> = rows.iter().map(|row| &row[..HEAD]).collect();
            return verdict.fail("the built-in values", format!("subgroup, lane, size and number are {heads:?}"));
        }
        verdict.compare("num_subgroups", self.invocations, (ids.len() as i128).into(), Number::Int(subgroups.into()));
        for (t, row) in rows.iter().enumerate() {
            let is_active = |&other: &usize| rows[other][0] == row[0] && (self.together)(t, other);
            let peer = |other: usize| (rows[other][1].into(), x(first + other).into());
            let mut active: Vec<_> = (0..rows.len()).filter(is_active).map(peer).collect();
            active.sort();
            let peers = Peers { lane: row[1].into(), size: size.into(), active };
            for ((expression, reference), &found) in operations.iter().zip(&row[HEAD..]) {
                let untouched = I32.decode(&[POISON; 4]);
                let want: Want = if (self.together)(t, t) { reference(&peers).into() } else { untouched.into() };
                let given = format_args!("lane {} among (lane, x) {:?}", peers.lane, peers.active);
                verdict.compare(expression, given, want.wrapped(I32), Number::Int(found.into()));
            }
        }
    }

    pub fn case(self, name: &str, operations: Vec<Operation>) -> Case {
        let (total, width) = (WORKGROUPS * self.invocations, HEAD + operations.len());
        let data = vec![("given", Data::words((0..total).map(x))), ("found", Data::Poisoned(4 * total * width))];
        let program = Program::new(name, &self.source(&operations), data);
        Case::new(Program { workgroups: [WORKGROUPS as u32, 1, 1], ..program }, move |outputs, verdict| {
            let found = words(&outputs["found"]);
            let rows: Vec<_> = found.chunks(width).collect();
            for (group, rows) in rows.chunks(self.invocations).enumerate() {
                self.judge(&operations, group * self.invocations, rows, verdict);
            }
        })
    }
}
