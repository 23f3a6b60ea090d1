//! A model's measured roofs, and where the algorithms lie under them.

use crate::{
    catalog::{Axis, Value},
    record::Unit,
    report::{
        digest::Measure,
        html::{
            problems::{champion, fastest, grouped},
            shown::Shown,
        },
    },
};

const STREAMS: [&str; 7] = ["copy", "mul", "add", "triad", "nstream", "dot", "reduce"];

/// The algorithms that do no floating-point work that can be counted, and so have only the memory's roof.
const MOVERS: [&str; 4] = ["scan", "histogram", "transpose", "softmax"];

/// A rate of arithmetic, and the figure that reached it.
pub struct Peak<'a> {
    pub name: &'static str,
    pub figure: Shown<'a>,
    pub flops: f64,
}

pub struct Placed<'a> {
    pub figure: Shown<'a>,
    /// FLOP for each byte, and FLOP in a second.
    pub at: Option<[f64; 2]>,
    /// Its share of the roof above it, if that was measured.
    pub share: Option<f64>,
}

pub struct Roofline<'a> {
    pub memory: Shown<'a>,
    pub bandwidth: f64,
    pub peaks: Vec<Peak<'a>>,
    pub algorithms: Vec<Placed<'a>>,
    /// The best figure of the `roofline` benchmark at each intensity.
    pub sweep: Vec<(Shown<'a>, [f64; 2])>,
}

fn rate(figure: Shown, unit: Unit) -> Option<f64> {
    figure.value.filter(|_| figure.measure == Some(Measure::Rate(unit)))
}

/// FLOP for each byte that the problem has to move. Where a row counts only one of the two, the other follows from
/// the benchmark's definition.
fn intensity(figure: Shown) -> Option<f64> {
    if let Some((flops, bytes)) = figure.flops.zip(figure.bytes) {
        return Some(flops / bytes);
    }
    let count =
        |axis| if let Value::Integer(count @ 1..) = figure.case.param(axis)? { Some(*count as f64) } else { None };
    let width = [("f16", 2.0), ("f32", 4.0), ("f64", 8.0)].into_iter().find(|it| figure.has(Axis::TYPE, it.0))?.1;
    Some(match figure.listed?.name {
        "triad" => 2.0 / (3.0 * width),
        "dot" => 2.0 / (2.0 * width),
        // Six additions and two multiplications for a cell.
        "stencil" => 8.0 / (2.0 * width),
        // By convention 5 log₂ L for a point, which is two numbers.
        "fft" => 5.0 * count("length").filter(|length| *length > 1.0)?.log2() / (4.0 * width),
        // A and B are read, and C is written in f32.
        "gemm" => 2.0 * count(Axis::SIZE)? / (2.0 * width + 4.0),
        // Four numbers are read for a body, and four written.
        "nbody" => 19.0 * count(Axis::SIZE)? / (8.0 * width),
        _ => return None,
    })
}

fn position(figure: Shown) -> Option<[f64; 2]> {
    let intensity = intensity(figure)?;
    Some([intensity, rate(figure, Unit::Flops).or(rate(figure, Unit::Bytes).map(|rate| rate * intensity))?])
}

impl<'a> Roofline<'a> {
    /// Of one model's figures. The roofs and what lies under them all come from one kind of run.
    pub fn of(figures: &[Shown<'a>]) -> Option<Self> {
        let sound = figures.iter().copied().filter(|it| it.value.is_some() && !it.is_doubtful());
        let is_stream = |it: &Shown| STREAMS.iter().any(|name| it.is(name)) && rate(*it, Unit::Bytes).is_some();
        let memory = champion(sound.clone().filter(is_stream))?;
        let alike = sound.filter(|it| it.origin == memory.origin && it.conditions() == memory.conditions());
        let peak = |(name, benchmark, ty)| {
            let figure = champion(alike.clone().filter(|it| it.is(benchmark) && it.has(Axis::TYPE, ty)))?;
            Some(Peak { name, figure, flops: rate(figure, Unit::Flops)? })
        };
        let peaks = [("f16 matrix", "mma", "f16"), ("f32", "fma", "f32"), ("f64", "fma", "f64")];
        let peaks: Vec<_> = peaks.into_iter().filter_map(peak).collect();
        let bandwidth = memory.value?;
        let place = |figure: Shown<'a>| {
            let at = position(figure);
            let roof = |[intensity, flops]: [f64; 2]| {
                let is_its = |peak: &&Peak| figure.has(Axis::TYPE, &peak.name[..3]);
                let peak = peaks.iter().find(is_its).or(peaks.iter().find(|it| it.name == "f32" && figure.case.is_own));
                Some(flops / peak?.flops.min(intensity * bandwidth))
            };
            let is_mover = MOVERS.iter().any(|name| figure.is(name));
            let share = at.map_or(rate(figure, Unit::Bytes).map(|rate| rate / bandwidth), roof);
            (at.is_some() || is_mover).then_some(Placed { figure, at, share })
        };
        // The streams are the roof itself, so one type of each will do.
        let kernels = alike.clone().filter(|it| !(it.is("roofline") || is_stream(it) && !it.has(Axis::TYPE, "f32")));
        let kernels = grouped(kernels, |it| (it.case.is_own, it.problem()));
        let mut algorithms: Vec<_> = kernels.iter().filter_map(|same| place(champion(same.iter().copied())?)).collect();
        let order = |it: &Placed| it.at.map_or(f64::INFINITY, |at| at[0]);
        algorithms.sort_by(|a, b| order(a).total_cmp(&order(b)));
        let steps = grouped(alike.filter(|it| it.is("roofline") && it.is_default_size), |it| it.problem());
        let mut sweep: Vec<_> =
            steps.into_iter().filter_map(fastest).filter_map(|it| Some((it, position(it)?))).collect();
        sweep.sort_by(|a, b| a.1[0].total_cmp(&b.1[0]));
        (!peaks.is_empty()).then_some(Self { memory, bandwidth, peaks, algorithms, sweep })
    }
}
