//! Kernels in CUDA C that hold the emulated warps to a real Hopper.
//!
//! They take their instructions and descriptors from `ptx/`, whose kernels are right on that card. Only the swizzles of
//! 32 and 64 bytes rest on the PTX ISA alone, until these same kernels have run on a card.

use crossflop_backends::{Argument, Buffer, Language, Launch, Source};
use itertools::{Itertools, iproduct};

use super::subject::Subject;
use crate::case::{Data, Program};

/// Small integers with no symmetry, along a row of A or a column of B.
fn element(matrix: usize, line: usize, k: usize) -> f32 {
    ((line * line * (matrix + 2) + k * k * 5 + line * k + k / 3) % 7) as f32 - 3.0
}

/// `places` has the line and the k of each element in turn.
fn halves(matrix: usize, places: impl Iterator<Item = (usize, usize)>) -> Data {
    Data::Storage(places.flat_map(|(line, k)| half::f16::from_f32(element(matrix, line, k)).to_le_bytes()).collect())
}

fn product([rows, columns, depth]: [usize; 3]) -> Vec<Option<f32>> {
    let sum = |(row, column)| Some((0..depth).map(|k| element(0, row, k) * element(1, column, k)).sum());
    iproduct!(0..rows, 0..columns).map(sum).collect()
}

/// The kernel takes `out`, `a` and `b`. `files` come in the order in which they include each other.
fn kernel(
    entry: &str,
    files: &[&str],
    threads: u32,
    [a, b]: [Data; 2],
    expected: Vec<Option<f32>>,
) -> (Subject, Launch) {
    let lines = files.iter().flat_map(|file| file.lines());
    let text = lines.filter(|line| !line.starts_with("#include") && *line != "#pragma once").join("\n");
    // Unlike nvcc, NVRTC wants a pointer for the constraint `C`, and has no `__is_same`. Every type here is F16.
    let text = text.replace("\"C\"(", "\"C\"((const char *)").replace("__is_same(T, F16)", "true");
    let data = vec![("out", Data::Poisoned(4 * expected.len())), ("a", a), ("b", b)];
    let launch = Launch {
        source: Source::new("", text),
        language: Language::Generated,
        entry: entry.into(),
        grid: [1; 3],
        block: [threads, 1, 1],
        shared_bytes: 0,
        arguments: (0..3).map(|at| Argument::Pointer(Buffer::NONE.span(at, 0))).collect(),
        is_user_code: false,
    };
    (Subject { program: Program::new(entry, "", data), expected }, launch)
}

fn layouts() -> (Subject, Launch) {
    const LAYOUTS: usize = 8;
    let files = [
        include_str!("../../../ptx/half.cuh"),
        include_str!("../../../ptx/ampere.cuh"),
        include_str!("../../../ptx/shared_tile.cuh"),
        include_str!("../../../ptx/hopper.cuh"),
        include_str!("../../../ptx/wgmma.cuh"),
        include_str!("layouts.cu"),
    ];
    let both_ways = || iproduct!(0..128, 0..128).chain(iproduct!(0..128, 0..128).map(|(k, line)| (line, k)));
    let factors = [0, 1].map(|matrix| halves(matrix, both_ways()));
    let (subject, launch) = kernel("layouts", &files, 256, factors, product([128; 3]).repeat(LAYOUTS));
    (subject, Launch { grid: [LAYOUTS as u32, 1, 1], shared_bytes: 32 << 10, ..launch })
}

/// The catalog's own kernel, unchanged: A is in registers, and B has no swizzle.
fn peak() -> (Subject, Launch) {
    const ITERATIONS: u32 = 9;
    let files = [include_str!("../../../ptx/mma.cuh"), include_str!("../../../ptx/mma_warpgroup.cu")];
    let expected = product([64, 64, 32]).into_iter().map(|it| Some(it? * ITERATIONS as f32)).collect();
    let factors = [0, 1].map(|matrix| halves(matrix, iproduct!(0..64, 0..32)));
    let (subject, mut launch) = kernel("mma_f16", &files, 128, factors, expected);
    launch.arguments.extend([1, ITERATIONS].map(Argument::value));
    (subject, launch)
}

pub fn sound() -> (Subject, Launch) {
    let squares = |lines: usize| {
        let places = iproduct!(0..2, 0..lines / 8, 0..2, 0..8, 0..8);
        places.map(|(step, band, half, line, k)| (8 * band + line, 16 * step + 8 * half + k))
    };
    kernel(
        "sound",
        &[include_str!("sound.cu")],
        128,
        [halves(0, squares(64)), halves(1, squares(8))],
        product([64, 8, 32]),
    )
}

pub fn all() -> [(Subject, Launch); 3] {
    [layouts(), peak(), sound()]
}
