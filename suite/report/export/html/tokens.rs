//! The least time a token of a network's layers on each model, with the terms of each sum.

use itertools::Itertools;
use maud::{Markup, html};

use super::{FigureRef, View, controls, gathered, marks, problems};
use crate::{
    record::{Pass, RowKind, Term},
    report::{
        token_time::{self, CAVEAT, COLUMNS, Part, Sum, Timing, column_name},
        words::brief,
    },
    statistics::grouped,
};

fn part(part: &Part<FigureRef>) -> Markup {
    let figure = part.source;
    html! {
        td {
            b { (token_time::time(part.seconds)) }
            @match part.scale {
                None => small { "measured" },
                Some(scale) => small.warn {
                    "scaled " @if scale < 1.0 { "÷" (brief(scale.recip())) } @else { "×" (brief(scale)) }
                    " from " (figure.sizes())
                },
            }
            small { (figure.code()) } (marks::marks(figure))
        }
    }
}

fn name(Term { name, count, benchmark, shape, .. }: &Term) -> Markup {
    let shape = shape.iter().map(|(axis, value)| format!("{axis}={value}")).join(" ");
    html! { th scope="row" { (name) small { (count) " × " (benchmark) " " (shape) } } }
}

fn terms(pass: &Pass, timings: &[Timing<FigureRef>]) -> Option<Markup> {
    let sums = COLUMNS.into_iter().filter_map(|tier| Some((tier, Sum::of(pass, timings, tier)?))).collect_vec();
    let (_, best) = sums.last()?;
    Some(html! {
        details.inner {
            summary { "The terms of " (pass.phase) ", in " (pass.ty) span { (best.text()) } }
            div.scroll {
                table.terms {
                    thead { tr { th { "Term" } @for (tier, _) in &sums { th.capital { (column_name(*tier)) } } } }
                    tbody {
                        @for (at, term) in pass.terms.iter().enumerate() {
                            "\n" tr { (name(term)) @for (_, sum) in &sums { (part(&sum.0[at])) } }
                        }
                        tr { th scope="row" { "sum for one token" } @for (_, sum) in &sums { td { b { (sum.text()) } } } }
                    }
                }
            }
        }
    })
}

/// `figures` are one model's, from one kind of run.
fn model(figures: &[FigureRef]) -> Option<Markup> {
    let (first, timings) = (figures[0], figures.iter().filter_map(|it| it.figure.timing(*it)).collect_vec());
    let passes = &first.digest.highlights.passes;
    let terms = gathered(passes.iter().filter_map(|pass| terms(pass, &timings)))?;
    Some(html! {
        div data-f=(controls::model_keys(Some(first.model), "", "")) {
            h3 { (first.model_name()) (marks::caveats(first)) }
            div.scroll {
                table.sums {
                    thead { tr { @for heading in token_time::headings() { th.capital { (heading) } } } }
                    tbody {
                        @for line in token_time::lines(passes, &timings) { tr { @for cell in line { td { (cell) } } } }
                    }
                }
            }
            (terms)
        }
    })
}

pub fn section(view: &View) -> Option<Markup> {
    let models = problems::by_model(view.ours().filter(|it| it.is_a(RowKind::Layer)));
    let runs = models.into_iter().flat_map(|figures| grouped(figures, |it| (it.origin, it.is_emulated())));
    let models = gathered(runs.filter_map(|figures| model(&figures)))?;
    Some(html! {
        p.lead {
            "The least time that a network’s layers take for each token of one sequence. " (CAVEAT)
            " A time that is scaled down is too short by most of a kernel’s fixed costs. "
            "! marks a sum with a row that has a warning. The best takes each term’s nearest shape from the tier that is fastest there."
        }
        (models)
    })
}
