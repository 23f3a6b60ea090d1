//! Each model's roofline: its measured roofs, and where the algorithms lie under them.

use itertools::{Itertools, chain};
use maud::{Markup, html};

use super::{
    FigureRef, View, bars, controls, gathered, marks,
    plot::{Axis, BOTTOM, Frame, LEFT, RIGHT, TOP, tenths},
    problems::{by_model, fastest, representative},
};
use crate::{
    record::{RowKind, TYPE_AXIS, Unit},
    report::words::{brief, joined, prefixed},
    statistics::{grouped, max_by_score, range, sorted_by_score},
};

/// The flat roofs: each one's name, and the kind and the type of the rows that measure it.
const PEAKS: [(&str, RowKind, &str); 3] = [
    ("f16 matrix", RowKind::MatrixPeak, "f16"),
    ("f32", RowKind::VectorPeak, "f32"),
    ("f64", RowKind::VectorPeak, "f64"),
];

/// These are drawn only if they are the roof of an algorithm.
const FURTHER_PEAKS: [(&str, RowKind, &str); 2] =
    [("bf16 matrix", RowKind::MatrixPeak, "bf16"), ("fp8 matrix", RowKind::MatrixPeak, "fp8")];

/// An algorithm that is this many times as fast as a flat roof ran on other units than those of the roof.
const BEYOND_THE_ROOF: f64 = 1.1;

struct Peak<'a> {
    name: &'static str,
    ty: &'static str,
    figure: FigureRef<'a>,
    flops: f64,
}

struct Roofline<'a> {
    memory: FigureRef<'a>,
    bandwidth: f64,
    peaks: Vec<Peak<'a>>,
    /// From the lowest intensity to the highest, and then those that count no FLOP.
    algorithms: Vec<FigureRef<'a>>,
    /// The best figure of the intensity sweep at each intensity.
    sweep: Vec<FigureRef<'a>>,
}

/// The FLOP for each byte, and the FLOP in a second. Only a row that counts both its FLOP and its bytes has them.
fn position(figure: FigureRef) -> Option<[f64; 2]> {
    let intensity = figure.flops? / figure.bytes?;
    Some([intensity, figure.rate(Unit::Flops).or(figure.rate(Unit::Bytes).map(|rate| rate * intensity))?])
}

fn placed<'a>(figures: &[FigureRef<'a>]) -> Vec<(FigureRef<'a>, [f64; 2])> {
    figures.iter().filter_map(|&figure| Some((figure, position(figure)?))).collect()
}

impl<'a> Roofline<'a> {
    /// `figures` are one model's. The roofs and what lies under them all come from one kind of run.
    fn of(figures: &[FigureRef<'a>]) -> Option<Self> {
        let sound = figures.iter().copied().filter(|it| it.value.is_some() && !it.is_doubtful);
        let moves_bytes = |it: &FigureRef, kind| it.is_a(kind) && it.rate(Unit::Bytes).is_some();
        let memory = representative(sound.clone().filter(|it| moves_bytes(it, RowKind::Stream)))?;
        let alike = sound.filter(|it| it.origin == memory.origin && it.conditions() == memory.conditions());
        let peak = |(name, kind, ty)| {
            let figure = representative(alike.clone().filter(|it| it.is_a(kind) && it.case.has(TYPE_AXIS, ty)))?;
            Some(Peak { name, ty, figure, flops: figure.rate(Unit::Flops)? })
        };

        let (sweep, kernels): (Vec<_>, Vec<_>) = alike.clone().partition(|it| it.is_a(RowKind::IntensitySweep));
        let steps = grouped(sweep.into_iter().filter(|it| it.is_default_size), |it| it.problem());
        let sweep = steps.into_iter().filter_map(fastest).collect();
        // The streams are the roof itself, so one type of each will do.
        let kernels =
            kernels.into_iter().filter(|it| !moves_bytes(it, RowKind::Stream) || it.case.has(TYPE_AXIS, "f32"));
        let problems = grouped(kernels, |it| (it.case.benchmark_id(), it.problem())).into_iter();
        // A layer has too many problems for one chart, so its first stands for it.
        let kernels = problems.filter_map(representative);
        let kernels = kernels.unique_by(|it| (it.case.benchmark_id(), (!it.is_a(RowKind::Layer)).then_some(it.id)));
        let algorithms = kernels.filter(|it| position(*it).is_some() || moves_bytes(it, RowKind::Algorithm));
        let algorithms = sorted_by_score(algorithms, |it| position(*it).map_or(f64::INFINITY, |at| at[0]));
        let used = FURTHER_PEAKS.into_iter().filter(|(.., ty)| algorithms.iter().any(|it| it.case.has(TYPE_AXIS, ty)));
        let peaks = chain(used, PEAKS).filter_map(peak).collect_vec();
        (!peaks.is_empty()).then_some(Self { memory, bandwidth: memory.value?, peaks, algorithms, sweep })
    }

    /// The share that an algorithm reaches of the roof above it, if that roof was measured. One that counts no FLOP
    /// has only the memory's roof.
    fn share(&self, figure: FigureRef) -> Option<f64> {
        let Some([intensity, flops]) = position(figure) else { return Some(figure.value? / self.bandwidth) };
        let peak = self.peaks.iter().find(|peak| figure.case.has(TYPE_AXIS, peak.ty));
        let peak = peak.or(self.peaks.iter().find(|peak| peak.ty == "f32" && figure.is_unclassified()))?;
        (flops < BEYOND_THE_ROOF * peak.flops).then(|| flops / peak.flops.min(intensity * self.bandwidth))
    }
}

/// About the room that a letter takes, at the size that it has on a phone.
const LETTER: [f64; 2] = [7.4, 14.0];

/// The left, top, right and bottom of a rectangle.
type Area = [f64; 4];

/// Keeps labels off each other, the points and the flat roofs.
struct Labels {
    points: Vec<[f64; 2]>,
    taken: Vec<Area>,
}

fn nearest_in(area: &Area, [x, y]: [f64; 2]) -> [f64; 2] {
    [x.clamp(area[0], area[2]), y.clamp(area[1], area[3])]
}

fn distance(area: &Area, point: [f64; 2]) -> f64 {
    let [x, y] = nearest_in(area, point);
    (x - point[0]).hypot(y - point[1])
}

impl Labels {
    /// Puts a label in a free place that is nearer to the point than to any other, or else in one with a
    /// line to it. With neither, the point has only its tooltip.
    fn put(&mut self, text: &str, [x, y]: [f64; 2]) -> Markup {
        let width = LETTER[0] * text.chars().count() as f64;
        let area = |(dx, dy): (f64, f64)| [x + dx, y + dy - LETTER[1] / 2.0, x + dx + width, y + dy + LETTER[1] / 2.0];
        let is_free = |it: &Area| {
            let is_inside = it[0] >= LEFT && it[2] <= RIGHT + 20.0 && it[1] >= TOP && it[3] <= BOTTOM;
            let is_apart =
                |other: &Area| it[2] <= other[0] || other[2] <= it[0] || it[3] <= other[1] || other[3] <= it[1];
            is_inside && self.taken.iter().all(is_apart) && self.points.iter().all(|point| distance(it, *point) > 5.0)
        };
        let is_unambiguous = |it: &Area| {
            let gap = distance(it, [x, y]);
            gap < 12.0 && self.points.iter().all(|point| *point == [x, y] || distance(it, *point) > gap + 3.0)
        };
        let (middle, left) = (-width / 2.0, -width - 7.0);
        let near = [(6.0, 8.0), (middle, 14.0), (left, -8.0), (left, 9.0), (middle, -14.0)];
        let far =
            [(left, -24.0), (middle, -38.0), (24.0, 4.0), (22.0, 16.0), (22.0, 30.0), (middle, 32.0), (60.0, 8.0)];
        let free = chain(far, near).map(area).filter(is_free);
        let Some(place) = free.min_by_key(|it| !is_unambiguous(it)) else { return html! {} };
        let has_line = !is_unambiguous(&place);
        self.taken.push(place);
        let end = nearest_in(&place, [x, y]).map(tenths);
        html! {
            @if has_line { line.leader x1=(x) y1=(y) x2=(end[0]) y2=(end[1]) {} }
            text.name x=(tenths(place[0] + width / 2.0)) y=(tenths(place[3] - 3.0)) text-anchor="middle" { (text) }
        }
    }
}

fn chart(Roofline { bandwidth, peaks, algorithms, sweep, .. }: &Roofline) -> Option<Markup> {
    // A benchmark's name needs its type only where the chart has it in several.
    let namesakes = algorithms.iter().counts_by(|it| &it.case.label);
    let name = |it: FigureRef| if namesakes[&it.case.label] > 1 { it.problem() } else { it.case.benchmark.clone() };
    let (algorithms, sweep) = (placed(algorithms), placed(sweep));
    let knees = peaks.iter().map(|peak| [peak.flops / bandwidth, peak.flops]);
    let all = chain(&algorithms, &sweep).map(|it| it.1).chain(knees.clone());
    let [left, right] = range(all.clone().map(|it| it[0]))?;
    let [low, high] = range(all.map(|it| it[1]))?;
    let (left, right) = ((left / 2.5).min(0.1), right * 4.0);
    let frame = Frame {
        x: Axis::log(left, right, 10.0, "FLOP for each byte moved", brief),
        y: Axis::log((low / 2.0).min(left * bandwidth), high * 2.5, 10.0, "FLOP/s", prefixed),
    };
    let spot = |[x, y]: [f64; 2]| [frame.x(x), frame.y(y)];
    let flats = knees.clone().map(spot).map(|[x, y]| [x, y - 1.0, RIGHT, y + 1.0]);
    let mut labels = Labels { points: algorithms.iter().map(|it| spot(it.1)).collect(), taken: flats.collect() };
    let body = html! {
        (frame.line("roof", [[left, left * bandwidth], max_by_score(knees.clone(), |knee| Some(knee[1]))?]))
        @for knee in knees.clone() { (frame.line("roof", [knee, [right, knee[1]]])) }
        g.probe { @for (figure, at) in sweep { (frame.point(figure, at, 2.2)) } }
        @for &(figure, at) in &algorithms { g class=(figure.colour()) { (frame.point(figure, at, 4.5)) } }
        // Two roofs of about one height have room for one name.
        @for (peak, [x, y]) in peaks.iter().zip(knees.map(spot)).dedup_by(|a, b| (a.1[1] - b.1[1]).abs() < 3.0) {
            text.roof x=(tenths(x - 9.0)) y=(y) text-anchor="end" { (peak.name) }
        }
        @for (figure, at) in algorithms { (labels.put(&name(figure), spot(at))) }
    };
    Some(frame.draw("Roofline", body))
}

fn row(figure: FigureRef, share: Option<f64>) -> Markup {
    let intensity = position(figure).map_or("bytes only".into(), |at| format!("{} FLOP/B", brief(at[0])));
    let facts = joined([figure.text().unwrap_or_default(), figure.sizes(), figure.code()], " · ");
    html! {
        div.row {
            span.label { (figure.problem()) " " small { (intensity) } }
            @if let Some(share) = share { (bars::share_bar(figure.colour(), share)) } @else { small { "no roof" } }
            div.below { small { (facts) } " " (marks::marks(figure)) }
        }
    }
}

fn card(roofline: &Roofline) -> Option<Markup> {
    let Roofline { memory, peaks, algorithms, .. } = roofline;
    let roofs = chain([("memory", *memory)], peaks.iter().map(|peak| (peak.name, peak.figure)));
    Some(html! {
        figure.card.split data-f=(controls::model_keys(Some(memory.model), "", "")) {
            figcaption { b { (memory.model_name()) } " " small { (memory.conditions()) } (marks::caveats(*memory)) }
            div {
                (chart(roofline)?)
                (bars::key(placed(algorithms).into_iter().map(|it| it.0)))
                table.roofs {
                    @for (name, figure) in roofs {
                        tr { th scope="row" { (name) " roof" } td { (marks::cell(figure, &figure.name())) } }
                    }
                }
            }
            div {
                h5 { "Share of the roof above it" }
                @for &figure in algorithms { (row(figure, roofline.share(figure))) }
            }
        }
    })
}

pub fn section(view: &View) -> Option<Markup> {
    let cards = by_model(view.ours()).into_iter().filter_map(|figures| card(&Roofline::of(&figures)?));
    Some(html! {
        p.lead {
            "The roofs are measured: the slope is the best bandwidth, and each flat the best arithmetic rate. Each "
            "algorithm is its fastest variant, placed by the fewest bytes that its problem needs. Small grey points "
            "are the roofline benchmark, which sweeps the intensity."
        }
        (gathered(cards)?)
    })
}
