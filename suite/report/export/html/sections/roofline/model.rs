//! A model's measured roofs, and where the algorithms lie under them.

use crate::{
    record::{RowKind, TYPE_AXIS, Unit},
    report::export::html::{
        FigureRef,
        problems::{fastest, representative},
    },
    statistics::grouped,
};

/// A rate of arithmetic, and the figure that reached it.
pub struct Peak<'a> {
    pub name: &'static str,
    ty: &'static str,
    pub figure: FigureRef<'a>,
    pub flops: f64,
}

/// An algorithm under the roofs.
pub struct Point<'a> {
    pub figure: FigureRef<'a>,
    /// The FLOP for each byte, and the FLOP in a second.
    pub at: Option<[f64; 2]>,
    /// The share that it reaches of the roof above it, if that roof was measured.
    pub share: Option<f64>,
}

pub struct Roofline<'a> {
    pub memory: FigureRef<'a>,
    pub bandwidth: f64,
    pub peaks: Vec<Peak<'a>>,
    pub algorithms: Vec<Point<'a>>,
    /// The best figure of the intensity sweep at each intensity.
    pub sweep: Vec<(FigureRef<'a>, [f64; 2])>,
}

/// Only a row that counts both its FLOP and its bytes has a position.
fn position(figure: FigureRef) -> Option<[f64; 2]> {
    let intensity = figure.flops? / figure.bytes?;
    Some([intensity, figure.rate(Unit::Flops).or(figure.rate(Unit::Bytes).map(|rate| rate * intensity))?])
}

impl<'a> Roofline<'a> {
    /// `figures` are one model's. The roofs and what lies under them all come from one kind of run.
    pub fn of(figures: &[FigureRef<'a>]) -> Option<Self> {
        let sound = figures.iter().copied().filter(|it| it.value.is_some() && !it.is_doubtful());
        let is_stream = |it: &FigureRef| it.is_a(RowKind::Stream) && it.rate(Unit::Bytes).is_some();
        let memory = representative(sound.clone().filter(is_stream))?;
        let alike = sound.filter(|it| it.origin == memory.origin && it.conditions() == memory.conditions());
        let peak = |(name, kind, ty)| {
            let figure = representative(alike.clone().filter(|it| it.is_a(kind) && it.case.has(TYPE_AXIS, ty)))?;
            Some(Peak { name, ty, figure, flops: figure.rate(Unit::Flops)? })
        };
        let peaks = [
            ("f16 matrix", RowKind::MatrixPeak, "f16"),
            ("f32", RowKind::VectorPeak, "f32"),
            ("f64", RowKind::VectorPeak, "f64"),
        ];
        let peaks: Vec<_> = peaks.into_iter().filter_map(peak).collect();
        let bandwidth = memory.value?;
        let place = |figure: FigureRef<'a>| {
            let at = position(figure);
            let roof = |[intensity, flops]: [f64; 2]| {
                let is_its = |peak: &&Peak| figure.case.has(TYPE_AXIS, peak.ty);
                let peak =
                    peaks.iter().find(is_its).or(peaks.iter().find(|it| it.ty == "f32" && figure.case.is_manifest()));
                Some(flops / peak?.flops.min(intensity * bandwidth))
            };
            // An algorithm that counts no FLOP has only the memory's roof.
            let only_moves = figure.is_a(RowKind::Algorithm) && figure.rate(Unit::Bytes).is_some();
            let share = at.map_or(figure.rate(Unit::Bytes).map(|rate| rate / bandwidth), roof);
            (at.is_some() || only_moves).then_some(Point { figure, at, share })
        };
        // The streams are the roof itself, so one type of each will do.
        let kernels = alike
            .clone()
            .filter(|it| !(it.is_a(RowKind::IntensitySweep) || is_stream(it) && !it.case.has(TYPE_AXIS, "f32")));
        let kernels = grouped(kernels, |it| (it.case.is_manifest(), it.problem()));
        let mut algorithms: Vec<_> = kernels.into_iter().filter_map(representative).filter_map(place).collect();
        let order = |it: &Point| it.at.map_or(f64::INFINITY, |at| at[0]);
        algorithms.sort_by(|a, b| order(a).total_cmp(&order(b)));
        let steps =
            grouped(alike.filter(|it| it.is_a(RowKind::IntensitySweep) && it.is_default_size), |it| it.problem());
        let mut sweep: Vec<_> =
            steps.into_iter().filter_map(fastest).filter_map(|it| Some((it, position(it)?))).collect();
        sweep.sort_by(|a, b| a.1[0].total_cmp(&b.1[0]));
        (!peaks.is_empty()).then_some(Self { memory, bandwidth, peaks, algorithms, sweep })
    }
}
