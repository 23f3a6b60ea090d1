//! `coopStore` takes its arguments as they are written, wherever it stands, and what follows it sees what it stored.

use super::{UNTOUCHED, compare, element, floats, program, read_floats};
use crate::case::{Case, Data};

const SHADER: &str = "
@group(0) @binding(0) var<storage> given: array<f32>;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<uniform> pitch: u32;
override spare = 14u;
var<private> cursor: u32;

fn advance() -> u32 {
    cursor += AREA;
    return SIDE;
}

fn at_the_end_of_a_function(m: Sums, slot: u32) {
    coopStoreT(m + m, &out[slot * AREA], pitch);
}

@compute @workgroup_size(64)
fn main() {
    let x = coopLoadT<Sums>(&given[0]);
    var m = x;
    var at = 0u;
    var stride = SIDE;
    // Variables that change after the store, and stores in a row.
    coopStoreT(m, &out[at], stride);
    m += x;
    at += AREA;
    coopStoreT(m, &out[at], stride);
    coopStoreT(m + x, &out[at + AREA], pitch);
    coopStoreT(x * 4.0, &out[3 * AREA], SIDE);
    coopStoreT(Sums(), &out[4 * AREA]);

    // A load that follows a store, whose arguments do or do not need evaluating.
    let named = &out[5 * AREA];
    let named_stride = pitch;
    coopStoreT(x, named, named_stride);
    let seen = coopLoadT<Sums>(named, named_stride);
    coopStoreT(seen * 6.0, &out[6 * AREA], stride);
    coopStoreT(coopLoadT<Sums>(&out[6 * AREA], stride) + x, &out[7 * AREA], i32(stride));

    // The address is worked out before the call that changes it.
    cursor = 8 * AREA;
    coopStoreT(x * 8.0, &out[cursor], advance());
    for (var i = 0u; i < 2; coopStoreT(x * f32(8 + i), &out[(8 + i) * AREA], stride)) {
        i++;
    }
    loop {
        at += 10 * AREA;
        continuing {
            coopStoreT(x * 11.0, &out[at], stride);
            break if at > AREA;
        }
    }
    if pitch == SIDE {
        coopStoreT(x * 12.0, &out[at + AREA], stride);
    } else {
        coopStoreT(x, &out[at + AREA], stride);
    }
    switch pitch {
        default: {
            { coopStoreT(x * 13.0, &out[at + 2 * AREA], select(1u, stride, at > 0 && stride > 0)); }
        }
    }
    coopStoreT(x * f32(spare), &out[spare * AREA], stride + spare - 14);
    at_the_end_of_a_function(x * 8.0, 15);
}";

/// What each matrix of the output is a multiple of the input by. No store goes to the matrix after these.
const MULTIPLES: [i32; 16] = [1, 2, 3, 4, 0, 1, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16];

pub fn case(side: usize) -> Case {
    let area = side * side;
    let data = vec![
        ("given", floats((0..area).map(|at| element(0, at)))),
        ("out", floats(vec![UNTOUCHED; (MULTIPLES.len() + 1) * area])),
        ("pitch", Data::Value((side as u32).to_le_bytes().into())),
    ];
    Case::new(program("are_stored_as_the_arguments_say", side, SHADER, data), move |outputs, verdict| {
        for (slot, found) in read_floats(&outputs["out"]).chunks(area).enumerate() {
            let expected = |at| MULTIPLES.get(slot).map_or(UNTOUCHED, |times| times * element(0, at));
            compare(verdict, &format!("store {slot}"), found, expected);
        }
    })
}
