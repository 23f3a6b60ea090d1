//! What portability costs on each model: the best of each tier, at one size.

use itertools::Itertools;
use maud::{Markup, html};

use super::{FigureRef, TierComparison, View, bars, efficiency::is_eligible, filters, marks, problems};
use crate::{
    record::{Tier, Unit},
    report::words::{counted, joined, share},
    statistics::{grouped, harmonic_mean},
};

/// The line of the summary that says what WGSL reaches on the first model that has references.
pub fn verdict(view: &View) -> Option<Markup> {
    view.by_model(view.ours().filter(is_eligible)).iter().find_map(|figures| {
        let comparisons = TierComparison::all(figures);
        let tried = comparisons.iter().filter(|it| it.reference().is_some());
        let most_ordinary = |same: Vec<_>| {
            let drawbacks = |it: &TierComparison| it.0.iter().map(|it| it.drawbacks()).min();
            same.into_iter().min_by_key(|it: &&TierComparison| (it.portable().next().is_none(), drawbacks(it)))
        };
        let tried: Vec<_> = grouped(tried, |it| it.0[0].problem()).into_iter().filter_map(most_ordinary).collect();
        let rated: Vec<_> = tried.iter().filter_map(|it| Some((it.efficiency()?, it.reference()?))).collect();
        let (least, worst) = *rated.iter().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let mean = |cases: &[(f64, FigureRef)]| harmonic_mean(cases.iter().map(|it| it.0));
        // Any tier comes close to the memory's limit, and such cases are many, so the one mean would flatter.
        let (moving, rest): (Vec<_>, Vec<_>) =
            rated.iter().partition(|it| it.1.rate(Unit::Bytes).is_some());
        Some(html! {
            li {
                b { (share(mean(&rated)?)) " of the best speed" }
                " is what portable WGSL reaches on " (worst.model_name()) ": the harmonic mean of "
                a href="#tiers" { (counted(rated.len(), "case")) " with a reference" } ", each under its best API."
                @if let Some((of_moving, of_rest)) = mean(&moving).zip(mean(&rest)) {
                    " It is " (share(of_moving)) " in " (moving.len()) " of bandwidth, and " (share(of_rest)) " in the other " (rest.len()) "."
                }
                @if rated.len() > 1 { " The lowest is " (worst.problem()) ", at " (share(least)) "." }
                @if tried.len() > rated.len() { " In " (tried.len() - rated.len()) " more, WGSL has no figure." }
                (marks::caveats(worst))
            }
        })
    })
}

fn line(comparison: &TierComparison, tiers: &[&str]) -> Markup {
    let first = comparison.0[0];
    html! {
        "\n" tr data-f=(filters::model_keys(Some(first.model), "", &first.problem())) {
            th scope="row" { (first.problem()) " " small { (joined([first.sizes(), first.conditions()], " · ")) } }
            @match comparison.efficiency() {
                Some(efficiency) => td.ratio data-v=(format!("{efficiency:.4}")) { b { (share(efficiency)) } (bars::bar(Tier::Portable.name(), efficiency, None)) },
                None if problems::fastest(comparison.portable()).is_some() => td.ratio.none data-v="" { "no reference" },
                None => td.ratio.none data-v="" { "no portable figure" },
            }
            @for tier in tiers {
                @let figures = comparison.0.iter().copied().filter(|it| it.case.tier == *tier);
                @let best = problems::fastest_or_fault(figures.clone());
                td data-v=(best.and_then(|it| it.speed()).map(|speed| format!("{speed:.4e}")).unwrap_or_default()) {
                    @if let Some(best) = best {
                        (marks::cell(best, &best.code()))
                        @for other in figures.filter(|it| it.id != best.id && it.is_fault()) {
                            small { (other.code()) " " (marks::statuses(other)) (marks::source(other)) }
                        }
                    }
                }
            }
        }
    }
}

fn table(comparisons: &[&TierComparison]) -> Markup {
    let tiers = comparisons.iter().flat_map(|it| &it.0).map(|it| it.figure.case.tier.as_str());
    let tiers = tiers.unique().sorted_by_key(|tier| Tier::rank(tier)).collect_vec();
    html! {
        div.scroll {
            table.sortable {
                thead { tr { th { "Case" } th { "Portable ÷ best" } @for tier in &tiers { th.capital { (tier) } } } }
                tbody { @for comparison in comparisons { (line(comparison, &tiers)) } }
            }
        }
    }
}

/// Says in how many of a model's cases the portable tier has something to be held against.
fn coverage(comparisons: &[TierComparison]) -> String {
    match comparisons.iter().filter_map(TierComparison::efficiency).count() {
        0 if comparisons.iter().all(|it| it.reference().is_none()) => "no reference".into(),
        0 => "no portable figure beside a reference".into(),
        rated => format!("portable against a reference in {}", counted(rated, "case")),
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let mut models: Vec<_> = view.by_model(view.ours()).iter().map(|figures| TierComparison::all(figures)).collect();
    models.retain(|comparisons| !comparisons.is_empty());
    models.iter_mut().for_each(|comparisons| comparisons.sort_by_key(|it| it.efficiency().is_none()));
    (!models.is_empty()).then(|| {
        html! {
            p.lead {
                "The best of each tier, under any API. Portable is one WGSL kernel for all devices, tuned is written for "
                "the chip, and library is someone else’s code. Where a model has only the first, there is no reference."
            }
            @for (at, comparisons) in models.iter().enumerate() {
                @let (rated, rest): (Vec<_>, Vec<_>) = comparisons.iter().partition(|it| it.reference().is_some());
                details.holder open[at == 0] {
                    summary {
                        b { (comparisons[0].0[0].model_name()) } " "
                        span { (coverage(comparisons)) }
                    }
                    @if rated.is_empty() { (table(&rest)) } @else { div.holder { (table(&rated)) } }
                    @if !rated.is_empty() && !rest.is_empty() {
                        details.holder.inner { summary { (counted(rest.len(), "case")) " with no reference" } (table(&rest)) }
                    }
                }
            }
        }
    })
}
