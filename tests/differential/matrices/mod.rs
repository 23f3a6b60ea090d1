//! Cooperative matrices. These cases are apart from the rest, since their shape is the device's.
//!
//! A workgroup has 64 invocations, which is whole subgroups on any device. Where all of its subgroups store a matrix,
//! they store the same values in the same places.

mod arguments;
mod arithmetic;
mod products;
mod transfers;

use crossflop_backends::{Api, Checks, Device};
use half::f16;

use crate::{
    case::{Case, Data, Program, Verdict},
    numbers::Number,
};

/// What an output holds where nothing has been stored.
const UNTOUCHED: i32 = -999;

/// Small integers with no symmetry.
fn element(matrix: usize, at: usize) -> i32 {
    ((at * at * (2 * matrix + 3) + at / 7) % 23) as i32 - 11
}

fn halves(values: impl IntoIterator<Item = i32>) -> Data {
    Data::Storage(values.into_iter().flat_map(|it| f16::from_f32(it as f32).to_le_bytes()).collect())
}

fn floats(values: impl IntoIterator<Item = i32>) -> Data {
    Data::Storage(values.into_iter().flat_map(|it| (it as f32).to_le_bytes()).collect())
}

fn read_halves(bytes: &[u8]) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(bytes).into_iter().map(|bits| f16::from_bits(bits).into()).collect()
}

fn read_floats(bytes: &[u8]) -> Vec<f32> {
    bytemuck::pod_collect_to_vec(bytes)
}

/// Every value in these cases is a whole number, and exact.
fn compare(verdict: &mut Verdict, what: &str, found: &[f32], expected: impl Fn(usize) -> i32) {
    for (at, &found) in found.iter().enumerate() {
        if found.fract() != 0.0 {
            verdict.fail(what, format!("given {at}: found {found}"));
        }
        verdict.compare(what, at, i128::from(expected(at)).into(), Number::Int(found as i128));
    }
}

/// The source may use `SIDE`, `AREA`, and the types `Left`, `Right` and `Sums`.
fn program(name: &str, side: usize, source: &str, data: Vec<(&'static str, Data)>) -> Program {
    let source = format!(
        "enable wgpu_cooperative_matrix;
        const SIDE = {side}u;
        const AREA = SIDE * SIDE;
        alias Left = coop_mat{side}x{side}<f16, A>;
        alias Right = coop_mat{side}x{side}<f16, B>;
        alias Sums = coop_mat{side}x{side}<f32, C>;
        {source}"
    );
    Program::new(&format!("cooperative_matrices_{name}").to_lowercase(), &source, data)
}

/// The translator emulates them in C, and in OpenCL on all but NVIDIA's GPUs.
pub fn are_emulated_on(device: &Device) -> bool {
    match device.id.api {
        Api::OpenCl => !device.driver.contains("NVIDIA"),
        api => matches!(api, Api::Cpu | Api::OpenMp | Api::OpenAcc),
    }
}

/// The translator defines more than Vulkan does: matrices at any alignment, and past the ends of their arrays.
pub fn cases(side: usize, is_translated: bool) -> Vec<Case> {
    let mut cases = vec![arithmetic::case(side), arguments::case(side)];
    for checks in [Checks::Off, Checks::On] {
        cases.extend([transfers::case(side, checks, is_translated), products::case(side, checks)]);
    }
    cases
}
