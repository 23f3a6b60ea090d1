//! Each model's roofline.

mod labels;
mod model;

use maud::{Markup, html};

use self::{labels::Labels, model::Roofline};
use crate::{
    report::{
        export::html::{
            FigureRef, View, bars, filters, marks,
            numbers::{brief, prefixed, share},
            plot::{Axis, Frame, RIGHT, tenths},
        },
        words::joined,
    },
    statistics::range,
};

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
