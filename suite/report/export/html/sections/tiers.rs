//! What portability costs on each model: the best of each tier, at one size.

use itertools::Itertools;
use maud::{Markup, html};

use crate::{
    record::Tier,
    report::{
        export::html::{
            View, bars, filters, marks,
            numbers::share,
            problems::{fastest, fastest_or_fault},
            tiers::TierComparison,
        },
        words::{counted, joined},
    },
};

fn line(comparison: &TierComparison, tiers: &[&str]) -> Markup {
    let first = comparison.0[0];
    html! {
        "\n" tr data-f=(filters::model_keys(Some(first.model), "", &first.problem())) {
            th scope="row" { (first.problem()) " " small { (joined([first.sizes(), first.conditions()], " · ")) } }
            @match comparison.efficiency() {
                Some(efficiency) => td.ratio data-v=(format!("{efficiency:.4}")) { b { (share(efficiency)) } (bars::bar(Tier::Portable.name(), efficiency, None)) },
                None if fastest(comparison.portable()).is_some() => td.ratio.none data-v="" { "no reference" },
                None => td.ratio.none data-v="" { "no portable figure" },
            }
            @for tier in tiers {
                @let figures = comparison.0.iter().copied().filter(|it| it.case.tier == *tier);
                @let best = fastest_or_fault(figures.clone());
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
