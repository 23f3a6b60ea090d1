//! Loads and stores of each role, in each order and kind of memory, at starts and strides that come at run time.
//!
//! Each workgroup has one route. A matrix is stored in the other order than it was loaded in, so that a fault which
//! both had would not cancel.

use crossflop_backends::Checks;
use itertools::{Itertools, iproduct};

use super::{UNTOUCHED, compare, element, floats, halves, program, read_floats, read_halves};
use crate::case::{Case, Data, Program};

const LEN: u32 = 400;

/// The first index and the stride of a load, and those of a store.
type Route = [u32; 4];

/// The matrices of the second end where their arrays do, if the side is 16.
const ALIGNED: [Route; 2] = [[16, 24, 8, 16], [144, 16, 144, 16]];
const UNALIGNED: [Route; 5] = [[3, 24, 5, 24], [8, 17, 16, 19], [2, 18, 4, 22], [9, 23, 1, 17], [8, 0, 0, 16]];
/// 15 times this stride is 104 in 32 bits.
const WRAPPING: u32 = 0x1111_1118;
const PAST_THE_END: [Route; 5] =
    [[LEN, 16, 0, 16], [0, 16, LEN + 8, 16], [0, WRAPPING, 0, WRAPPING], [146, 16, 146, 16], [152, 16, 152, 16]];

const SHADER: &str = "
@group(0) @binding(0) var<storage> routes: array<vec4u>;
@group(0) @binding(1) var<storage> far_halves: array<f16>;
@group(0) @binding(2) var<storage> far_floats: array<f32>;
@group(0) @binding(3) var<storage, read_write> out_halves: array<array<f16, LEN>>;
@group(0) @binding(4) var<storage, read_write> out_floats: array<array<f32, LEN>>;
@group(0) @binding(5) var<storage, read_write> last: array<f32>;
var<workgroup> near_halves: array<f16, LEN>;
var<workgroup> near_floats: array<f32, LEN>;
var<workgroup> staged_halves: array<array<f16, LEN>, 4>;
var<workgroup> staged_floats: array<array<f32, LEN>, 2>;

@compute @workgroup_size(64)
fn main(
    @builtin(local_invocation_index) t: u32,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(workgroup_id) group: vec3u,
) {
    let route = routes[2 * group.x];
    let factors_route = routes[2 * group.x + 1];
    for (var i = t; i < LEN; i += 64) {
        near_halves[i] = far_halves[i];
        near_floats[i] = far_floats[i];
        for (var j = 0u; j < 4; j++) {
            staged_halves[j][i] = UNTOUCHED;
            staged_floats[j / 2][i] = UNTOUCHED;
        }
    }
    workgroupBarrier();
    TRANSFERS
    let sums = coopLoadT<Sums>(&far_floats[route.x], route.y);
    if subgroup == 0 && group.x + 1 == arrayLength(&routes) / 2 {
        coopStoreT(sums, &last[route.z], route.w);
    }
    workgroupBarrier();
    for (var i = t; i < LEN; i += 64) {
        for (var j = 0u; j < 4; j++) {
            out_halves[8 * group.x + 4 + j][i] = staged_halves[j][i];
            out_floats[4 * group.x + 2 + j / 2][i] = staged_floats[j / 2][i];
        }
    }
}";

#[derive(Clone, Copy, Debug)]
struct Transfer {
    ty: &'static str,
    is_in_workgroup: bool,
    loads_rows: bool,
}

impl Transfer {
    /// In the order of a workgroup's outputs.
    fn all(types: &'static [&'static str]) -> Vec<Self> {
        let all = iproduct!([false, true], types, [false, true]);
        all.map(|(is_in_workgroup, ty, loads_rows)| Self { ty, is_in_workgroup, loads_rows }).collect()
    }

    fn uses_ldmatrix(self) -> bool {
        self.is_in_workgroup && self.ty != "Sums"
    }

    /// This is the transfer at `position` among `count` of its kind of element.
    fn source(self, kind: &str, position: usize, count: usize) -> String {
        let (load, store) = if self.loads_rows { ("T", "") } else { ("", "T") };
        let route = if self.uses_ldmatrix() { "factors_route" } else { "route" };
        let (from, to) = if self.is_in_workgroup {
            ("near", format!("staged_{kind}[{}]", position - count / 2))
        } else {
            ("far", format!("out_{kind}[{count} * group.x + {position}]"))
        };
        format!(
            "{{ let m = coopLoad{load}<{}>(&{from}_{kind}[{route}.x], {route}.y);
            if subgroup == 0 {{ coopStore{store}(m, &{to}[{route}.z], {route}.w); }} }}\n",
            self.ty
        )
    }
}

const KINDS: [(&str, &[&str]); 2] = [("halves", &["Left", "Right"]), ("floats", &["Sums"])];

/// What an array holds after a store. Indices wrap as `u32`s do.
fn stored([from, from_stride, to, to_stride]: Route, side: u32, is_transposed: bool) -> Vec<i32> {
    let mut array = vec![UNTOUCHED; LEN as usize];
    for (line, within) in iproduct!(0..side, 0..side) {
        let index = |first: u32, stride, (line, within): (u32, u32)| line.wrapping_mul(stride) + first + within;
        let source = index(from, from_stride, if is_transposed { (within, line) } else { (line, within) });
        if let Some(place) = array.get_mut(index(to, to_stride, (line, within)) as usize) {
            *place = if source < LEN { element(0, source as usize) } else { 0 };
        }
    }
    array
}

pub fn case(side: usize, checks: Checks, is_translated: bool) -> Case {
    let mut routes = ALIGNED.to_vec();
    routes.extend(UNALIGNED.into_iter().filter(|_| is_translated));
    routes.extend(PAST_THE_END.into_iter().filter(|_| is_translated && checks == Checks::On));
    // With checks off, a factor's lines in workgroup memory have to be aligned for a load.
    let for_factors = move |route @ [from, stride, to, to_stride]: Route| {
        if checks == Checks::On { route } else { [from / 8 * 8, stride.next_multiple_of(8), to, to_stride] }
    };
    let transfers = KINDS.iter().flat_map(|(kind, types)| {
        let all = Transfer::all(types).into_iter().enumerate();
        all.map(|(position, transfer)| transfer.source(kind, position, 4 * types.len()))
    });
    let source = SHADER.replace("TRANSFERS", &transfers.collect::<String>());
    let source = format!("const LEN = {LEN}u; const UNTOUCHED = {UNTOUCHED};{source}");
    let (given, len) = (|| (0..LEN as usize).map(|at| element(0, at)), LEN as usize);
    let data = vec![
        ("routes", Data::words(routes.iter().flat_map(|&it| [it, for_factors(it)]).flatten().map(u32::cast_signed))),
        ("far_halves", halves(given())),
        ("far_floats", floats(given())),
        ("out_halves", halves(vec![UNTOUCHED; routes.len() * 8 * len])),
        ("out_floats", floats(vec![UNTOUCHED; routes.len() * 4 * len])),
        ("last", floats(vec![UNTOUCHED; len])),
    ];
    let program = program(&format!("move_anywhere_with_checks_{checks:?}"), side, &source, data);
    Case::new(Program { checks, workgroups: [routes.len() as u32, 1, 1], ..program }, move |outputs, verdict| {
        let found = [read_halves(&outputs["out_halves"]), read_floats(&outputs["out_floats"])];
        for ((_, types), found) in KINDS.iter().zip(found) {
            for ((&route, transfer), found) in iproduct!(&routes, Transfer::all(types)).zip_eq(found.chunks(len)) {
                let route = if transfer.uses_ldmatrix() { for_factors(route) } else { route };
                let expected = stored(route, side as u32, true);
                compare(verdict, &format!("{transfer:?} by {route:?}"), found, |at| expected[at]);
            }
        }
        let expected = stored(routes[routes.len() - 1], side as u32, false);
        compare(verdict, "a store to a runtime-sized array", &read_floats(&outputs["last"]), |at| expected[at]);
    })
}
