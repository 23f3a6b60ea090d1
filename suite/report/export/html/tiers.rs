//! What portability costs on each model: the best of each tier, at one size.

use std::cmp::Reverse;

use itertools::Itertools;
use maud::{Markup, html};

use super::{FigureRef, TierComparison, View, bars, controls, gathered, marks, problems};
use crate::{
    record::{RowKind, Tier, Unit},
    report::words::{counted, joined, share},
    statistics::{grouped, harmonic_mean, sorted_by_score},
};

/// The line of the summary that says what WGSL reaches on the first model that has references.
pub fn verdict(view: &View) -> Option<Markup> {
    problems::by_model(view.ours().filter(|it| it.is_platform())).iter().find_map(|figures| verdict_on(figures))
}

fn verdict_on(model: &[FigureRef]) -> Option<Markup> {
    let tried = TierComparison::all(model).into_iter().filter(|it| it.reference.is_some());
    let tried = grouped(tried, |it| it.figures[0].problem());
    let drawbacks = |it: &&TierComparison| {
        // A layer counts once, at its largest shape, as it does under Portability.
        let extent = it.figures[0].is_a(RowKind::Layer).then(|| it.figures[0].case.extent());
        (it.portable.is_empty(), it.figures.iter().map(|it| it.drawbacks()).min(), Reverse(extent))
    };
    let most_ordinary = tried.iter().filter_map(|same| same.iter().min_by_key(drawbacks));
    let rated = sorted_by_score(most_ordinary.filter_map(|it| it.efficiency.zip(it.reference)), |it| it.0);
    let (least, worst) = *rated.first()?;
    let mean = |cases: &[(f64, FigureRef)]| harmonic_mean(cases.iter().map(|it| it.0)).map(share);
    // Any tier comes close to the memory's limit, and such cases are many, so the one mean would flatter.
    let (moving, rest): (Vec<_>, Vec<_>) = rated.iter().partition(|it| it.1.rate(Unit::Bytes).is_some());
    Some(html! {
        li {
            b { (mean(&rated)?) " of the best speed" }
            " is what portable WGSL reaches on " (worst.model_name()) ": the harmonic mean of "
            a href="#tiers" { (counted(rated.len(), "case")) " with a reference" } ", each under its best API."
            @if let Some((of_moving, of_rest)) = mean(&moving).zip(mean(&rest)) {
                " It is " (of_moving) " in " (moving.len()) " of bandwidth, "
                "and " (of_rest) " in the other " (rest.len()) "."
            }
            @if rated.len() > 1 { " The lowest is " (worst.problem()) ", at " (share(least)) "." }
            @if tried.len() > rated.len() { " In " (tried.len() - rated.len()) " more, WGSL has no figure." }
            (marks::caveats(worst))
        }
    })
}

pub fn cell(comparison: &TierComparison, tier: &str) -> Markup {
    let figures = comparison.figures.iter().copied().filter(|it| it.case.tier == tier);
    let Some(best) = problems::fastest_or_fault(figures.clone()) else { return html! { td data-v="" {} } };
    html! {
        td data-v=(controls::order(best.speed())) {
            (marks::cell(best, &best.code()))
            @for other in figures.filter(|it| it.id != best.id && it.is_fault()) {
                small { (other.code()) (marks::spans(marks::statuses(other))) (marks::source(other, other.source)) }
            }
        }
    }
}

fn line(comparison: &TierComparison, tiers: &[&str]) -> Markup {
    let first = comparison.figures[0];
    let efficiency = comparison.efficiency;
    html! {
        tr data-f=(controls::model_keys(Some(first.model), "", &first.problem())) {
            th scope="row" { (first.problem()) " " small { (joined([first.sizes(), first.conditions()], " · ")) } }
            td.ratio.none[efficiency.is_none()] data-v=(controls::order(efficiency)) {
                @match efficiency {
                    Some(efficiency) => (bars::share_bar(Tier::Portable.name(), efficiency)),
                    None if comparison.portable.iter().any(|it| it.value.is_some()) => "no reference",
                    None => "no portable figure",
                }
            }
            @for tier in tiers { (cell(comparison, tier)) }
        }
    }
}

fn table(comparisons: &[&TierComparison]) -> Markup {
    let tiers = comparisons.iter().flat_map(|it| &it.figures).map(|it| it.figure.case.tier.as_str());
    let tiers = tiers.unique().sorted_by_key(|tier| Tier::rank(tier)).collect_vec();
    let headings = html! {
        th { "Case" } th { "Portable ÷ best" }
        @for tier in &tiers { th.capital { (tier) } }
    };
    controls::sortable(headings, comparisons.iter().map(|comparison| line(comparison, &tiers)))
}

fn model(comparisons: &[TierComparison], is_open: bool) -> Markup {
    let ordered = comparisons.iter().sorted_by_key(|it| it.efficiency.is_none());
    let (tried, rest): (Vec<_>, Vec<_>) = ordered.partition(|it| it.reference.is_some());
    let coverage = match comparisons.iter().filter_map(|it| it.efficiency).count() {
        0 if tried.is_empty() => "no reference".into(),
        0 => "no portable figure beside a reference".into(),
        rated => format!("portable against a reference in {}", counted(rated, "case")),
    };
    html! {
        details.holder open[is_open] {
            summary { b { (comparisons[0].figures[0].model_name()) } " " span { (coverage) } }
            div.holder { (table(if tried.is_empty() { &rest } else { &tried })) }
            @if !tried.is_empty() && !rest.is_empty() {
                details.holder.inner { summary { (counted(rest.len(), "case")) " with no reference" } (table(&rest)) }
            }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let models = problems::by_model(view.ours()).into_iter().map(|figures| TierComparison::all(&figures));
    let models = models.filter(|it| !it.is_empty()).enumerate().map(|(at, comparisons)| model(&comparisons, at == 0));
    Some(html! {
        p.lead {
            "The best of each tier, under any API. Portable is one WGSL kernel for all devices, tuned is written for "
            "the chip, and library is someone else’s code. Where a model has only the first, there is no reference."
        }
        (gathered(models)?)
    })
}
