//! Each model's roofline: its measured roofs, and where the algorithms lie under them.

use maud::{Markup, html};

use super::{
    FigureRef, View, bars, filters, marks,
    plot::{Axis, BOTTOM, Frame, LEFT, RIGHT, TOP, tenths},
    problems::{fastest, representative},
};
use crate::{
    record::{RowKind, TYPE_AXIS, Unit},
    report::words::{brief, joined, prefixed, share},
    statistics::{grouped, range},
};

/// A rate of arithmetic, and the figure that reached it.
struct Peak<'a> {
    name: &'static str,
    ty: &'static str,
    figure: FigureRef<'a>,
    flops: f64,
}

/// An algorithm under the roofs.
struct Point<'a> {
    figure: FigureRef<'a>,
    /// The FLOP for each byte, and the FLOP in a second.
    at: Option<[f64; 2]>,
    /// The share that it reaches of the roof above it, if that roof was measured.
    share: Option<f64>,
}

struct Roofline<'a> {
    memory: FigureRef<'a>,
    bandwidth: f64,
    peaks: Vec<Peak<'a>>,
    algorithms: Vec<Point<'a>>,
    /// The best figure of the intensity sweep at each intensity.
    sweep: Vec<(FigureRef<'a>, [f64; 2])>,
}

/// Only a row that counts both its FLOP and its bytes has a position.
fn position(figure: FigureRef) -> Option<[f64; 2]> {
    let intensity = figure.flops? / figure.bytes?;
    Some([intensity, figure.rate(Unit::Flops).or(figure.rate(Unit::Bytes).map(|rate| rate * intensity))?])
}

impl<'a> Roofline<'a> {
    /// `figures` are one model's. The roofs and what lies under them all come from one kind of run.
    fn of(figures: &[FigureRef<'a>]) -> Option<Self> {
        let sound = figures.iter().copied().filter(|it| it.value.is_some() && !it.is_doubtful);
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
        let free = |places: &[(f64, f64)]| places.iter().copied().map(area).filter(is_free).collect::<Vec<_>>();
        let plain = free(&near).into_iter().find(is_unambiguous);
        let Some(place) = plain.or(free(&far).first().copied()) else { return html! {} };
        self.taken.push(place);
        let end = nearest_in(&place, [x, y]).map(tenths);
        html! {
            @if plain.is_none() { line.leader x1=(x) y1=(y) x2=(end[0]) y2=(end[1]) {} }
            text.name x=(tenths(place[0] + width / 2.0)) y=(tenths(place[3] - 3.0)) text-anchor="middle" { (text) }
        }
    }
}

/// The benchmark's name, with its type where the chart has it in several.
fn short_name(figure: FigureRef, roofline: &Roofline) -> String {
    let namesakes = roofline.algorithms.iter().filter(|it| it.figure.case.label == figure.case.label);
    if namesakes.count() > 1 { figure.problem() } else { figure.case.benchmark.clone() }
}

fn chart(roofline: &Roofline) -> Option<Markup> {
    let Roofline { bandwidth, peaks, algorithms, sweep, .. } = roofline;
    let placed = || algorithms.iter().filter_map(|it| Some((it.figure, it.at?)));
    let knees = peaks.iter().map(|peak| [peak.flops / bandwidth, peak.flops]);
    let all = || placed().chain(sweep.iter().copied()).map(|it| it.1).chain(knees.clone());
    let ([left, right], [low, high]) = (range(all().map(|it| it[0]))?, range(all().map(|it| it[1]))?);
    let (left, right) = ((left / 2.5).min(0.1), right * 4.0);
    let frame = Frame {
        x: Axis::log(left, right, 10.0, "FLOP for each byte moved", brief),
        y: Axis::log((low / 2.0).min(left * bandwidth), high * 2.5, 10.0, "FLOP/s", prefixed),
    };
    let spot = |[x, y]: [f64; 2]| [frame.x(x), frame.y(y)];
    let flats = knees.clone().map(spot).map(|[x, y]| [x, y - 1.0, RIGHT, y + 1.0]);
    let mut labels = Labels { points: placed().map(|it| spot(it.1)).collect(), taken: flats.collect() };
    let top = peaks.iter().map(|peak| peak.flops).fold(0.0, f64::max);
    let body = html! {
        (frame.line("roof", [[left, left * bandwidth], [top / bandwidth, top]].into_iter()))
        @for peak in peaks { (frame.line("roof", [[peak.flops / bandwidth, peak.flops], [right, peak.flops]].into_iter())) }
        g.probe { @for &(figure, at) in sweep { (frame.point(figure, at, 2.2)) } }
        @for (figure, at) in placed() { g class=(figure.colour()) { (frame.point(figure, at, 4.5)) } }
        @for peak in peaks {
            @let [x, y] = spot([peak.flops / bandwidth, peak.flops]);
            text.roof x=(tenths(x - 9.0)) y=(y) text-anchor="end" { (peak.name) }
        }
        @for (figure, at) in placed() { (labels.put(&short_name(figure, roofline), spot(at))) }
    };
    Some(frame.draw("Roofline", body))
}

fn card(roofline: &Roofline) -> Option<Markup> {
    let memory = roofline.memory;
    let roofs = [("memory", memory)].into_iter().chain(roofline.peaks.iter().map(|peak| (peak.name, peak.figure)));
    Some(html! {
        figure.card.split data-f=(filters::model_keys(Some(memory.model), "", "")) {
            figcaption { b { (memory.model_name()) } " " small { (memory.conditions()) } (marks::caveats(memory)) }
            div {
                (chart(roofline)?)
                (bars::key(roofline.algorithms.iter().filter(|it| it.at.is_some()).map(|it| it.figure)))
                table.roofs { @for (name, figure) in roofs {
                    tr {
                        th scope="row" { (name) " roof" }
                        td { (marks::cell(figure, &joined([figure.full_case(), figure.code()], " · "))) }
                    }
                } }
            }
            div {
                h5 { "Share of the roof above it" }
                @for it in &roofline.algorithms {
                    div.row {
                        span.label {
                            (it.figure.problem()) " "
                            small { @if let Some([intensity, _]) = it.at { (brief(intensity)) " FLOP/B" } @else { "bytes only" } }
                        }
                        @if let Some(part) = it.share {
                            span.amount { b { (share(part)) } } (bars::bar(it.figure.colour(), part, None))
                        } @else {
                            small { "no roof" }
                        }
                        div.below {
                            small { (joined([it.figure.text().unwrap_or_default(), it.figure.sizes(), it.figure.code()], " · ")) } " "
                            (marks::marks(it.figure))
                        }
                    }
                }
            }
        }
    })
}

pub fn section(view: &View) -> Option<Markup> {
    let models = view.by_model(view.ours());
    let cards: Vec<_> = models.iter().filter_map(|figures| card(&Roofline::of(figures)?)).collect();
    (!cards.is_empty()).then(|| {
        html! {
            p.lead {
                "The roofs are measured: the slope is the best bandwidth, and each flat the best arithmetic rate. "
                "Each algorithm is its fastest variant, placed by the fewest bytes that its problem needs. "
                "Small grey points are the roofline benchmark, which sweeps the intensity."
            }
            @for card in cards { (card) }
        }
    })
}
