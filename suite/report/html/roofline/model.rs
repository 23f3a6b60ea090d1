//! A model's measured roofs, and where the algorithms lie under them.

use crate::{
    record::Unit,
    record::{RowKind, TYPE_AXIS},
    report::{
        digest::Measure,
        html::{
            problems::{champion, fastest, grouped},
            shown::Shown,
        },
    },
};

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

fn position(figure: Shown) -> Option<[f64; 2]> {
    let intensity = figure.flops? / figure.bytes?;
    Some([intensity, rate(figure, Unit::Flops).or(rate(figure, Unit::Bytes).map(|rate| rate * intensity))?])
}

impl<'a> Roofline<'a> {
    /// Of one model's figures. The roofs and what lies under them all come from one kind of run.
    pub fn of(figures: &[Shown<'a>]) -> Option<Self> {
        let sound = figures.iter().copied().filter(|it| it.value.is_some() && !it.is_doubtful());
        let is_stream = |it: &Shown| it.is_a(RowKind::Stream) && rate(*it, Unit::Bytes).is_some();
        let memory = champion(sound.clone().filter(is_stream))?;
        let alike = sound.filter(|it| it.origin == memory.origin && it.conditions() == memory.conditions());
        let peak = |(name, kind, ty)| {
            let figure = champion(alike.clone().filter(|it| it.is_a(kind) && it.has(TYPE_AXIS, ty)))?;
            Some(Peak { name, figure, flops: rate(figure, Unit::Flops)? })
        };
        let peaks = [
            ("f16 matrix", RowKind::MatrixPeak, "f16"),
            ("f32", RowKind::VectorPeak, "f32"),
            ("f64", RowKind::VectorPeak, "f64"),
        ];
        let peaks: Vec<_> = peaks.into_iter().filter_map(peak).collect();
        let bandwidth = memory.value?;
        let place = |figure: Shown<'a>| {
            let at = position(figure);
            let roof = |[intensity, flops]: [f64; 2]| {
                let is_its = |peak: &&Peak| figure.has(TYPE_AXIS, &peak.name[..3]);
                let peak = peaks.iter().find(is_its).or(peaks.iter().find(|it| it.name == "f32" && figure.case.is_own));
                Some(flops / peak?.flops.min(intensity * bandwidth))
            };
            let is_mover = figure.is_a(RowKind::Algorithm) && rate(figure, Unit::Bytes).is_some();
            let share = at.map_or(rate(figure, Unit::Bytes).map(|rate| rate / bandwidth), roof);
            (at.is_some() || is_mover).then_some(Placed { figure, at, share })
        };
        // The streams are the roof itself, so one type of each will do.
        let kernels = alike
            .clone()
            .filter(|it| !(it.is_a(RowKind::IntensitySweep) || is_stream(it) && !it.has(TYPE_AXIS, "f32")));
        let kernels = grouped(kernels, |it| (it.case.is_own, it.problem()));
        let mut algorithms: Vec<_> = kernels.iter().filter_map(|same| place(champion(same.iter().copied())?)).collect();
        let order = |it: &Placed| it.at.map_or(f64::INFINITY, |at| at[0]);
        algorithms.sort_by(|a, b| order(a).total_cmp(&order(b)));
        let steps =
            grouped(alike.filter(|it| it.is_a(RowKind::IntensitySweep) && it.is_default_size), |it| it.problem());
        let mut sweep: Vec<_> =
            steps.into_iter().filter_map(fastest).filter_map(|it| Some((it, position(it)?))).collect();
        sweep.sort_by(|a, b| a.1[0].total_cmp(&b.1[0]));
        (!peaks.is_empty()).then_some(Self { memory, bandwidth, peaks, algorithms, sweep })
    }
}
