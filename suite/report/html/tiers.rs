//! What portability costs on each model: the best of each tier, at one size.

use maud::{Markup, html};

use super::{
    bars::bar,
    filters::broad,
    marks,
    numbers::{count, share},
    problems::{fastest, grouped, problems, telling, without_sweeps},
    shown::{PORTABLE, Shown, TIERS, joined},
    view::View,
};
use crate::record::RowKind;

/// A model's figures for one problem, at one size and from one kind of run.
pub struct Contest<'a>(pub Vec<Shown<'a>>);

impl<'a> Contest<'a> {
    /// Of one model's figures.
    pub fn all(figures: &[Shown<'a>]) -> Vec<Self> {
        let kernels = figures.iter().copied().filter(|it| !it.is_a(RowKind::Transfer));
        let by_size = |problem: Vec<_>| grouped(without_sweeps(&problem), |it| (it.sizes(), it.origin));
        problems(kernels).into_iter().flat_map(by_size).map(Self).collect()
    }

    pub fn portable(&self) -> impl Iterator<Item = Shown<'a>> + Clone {
        self.0.iter().copied().filter(|it| it.tier == PORTABLE)
    }

    /// The fastest of any tier, if some tier but the portable one has a figure. Against itself alone, WGSL would be perfect.
    pub fn reference(&self) -> Option<Shown<'a>> {
        fastest(self.0.iter().copied().filter(|it| it.tier != PORTABLE)).and(fastest(self.0.iter().copied()))
    }

    pub fn efficiency(&self) -> Option<f64> {
        Some(fastest(self.portable())?.speed()? / self.reference()?.speed()?)
    }
}

fn line(contest: &Contest, tiers: &[&str]) -> Markup {
    let first = contest.0[0];
    html! {
        "\n" tr data-f=(broad(Some(first.model), "", &first.problem())) {
            th scope="row" { (first.problem()) " " small { (joined([first.sizes(), first.conditions()], " · ")) } }
            @match contest.efficiency() {
                Some(efficiency) => td.ratio data-v=(format!("{efficiency:.4}")) { b { (share(efficiency)) } (bar(PORTABLE, efficiency, None)) },
                None if fastest(contest.portable()).is_some() => td.ratio.none data-v="" { "no reference" },
                None => td.ratio.none data-v="" { "no portable figure" },
            }
            @for tier in tiers {
                @let figures = contest.0.iter().copied().filter(|it| it.tier == *tier);
                @let best = telling(figures.clone());
                td data-v=(best.and_then(|it| it.speed()).map(|speed| format!("{speed:.4e}")).unwrap_or_default()) {
                    @if let Some(best) = best {
                        (marks::cell(best, &best.way()))
                        @for other in figures.filter(|it| it.id != best.id && it.tally.status().is_fault()) {
                            small { (other.way()) " " (marks::statuses(other)) (marks::source(other)) }
                        }
                    }
                }
            }
        }
    }
}

fn table(contests: &[&Contest]) -> Markup {
    let used = grouped(contests.iter().flat_map(|it| &it.0).map(|it| it.figure.tier.as_str()), |tier| *tier);
    let mut tiers: Vec<_> = used.iter().map(|same| same[0]).collect();
    tiers.sort_by_key(|tier| TIERS.iter().position(|known| known == tier).unwrap_or(TIERS.len()));
    html! {
        div.scroll {
            table.sortable {
                thead { tr { th { "Case" } th { "Portable ÷ best" } @for tier in &tiers { th.capital { (tier) } } } }
                tbody { @for contest in contests { (line(contest, &tiers)) } }
            }
        }
    }
}

fn gist(contests: &[Contest]) -> String {
    match contests.iter().filter_map(Contest::efficiency).count() {
        0 if contests.iter().all(|it| it.reference().is_none()) => "no reference".into(),
        0 => "no portable figure beside a reference".into(),
        rated => format!("portable against a reference in {}", count(rated, "case")),
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let mut models: Vec<_> = view.by_model(view.ours()).iter().map(|figures| Contest::all(figures)).collect();
    models.retain(|contests| !contests.is_empty());
    models.iter_mut().for_each(|contests| contests.sort_by_key(|it| it.efficiency().is_none()));
    (!models.is_empty()).then(|| {
        html! {
            p.lead {
                "The best of each tier, under any API. Portable is one WGSL kernel for all devices, tuned is written for "
                "the chip, and library is someone else’s code. Where a model has only the first, there is no reference."
            }
            @for (at, contests) in models.iter().enumerate() {
                @let (rated, rest): (Vec<_>, Vec<_>) = contests.iter().partition(|it| it.reference().is_some());
                details.holder open[at == 0] {
                    summary {
                        b { (contests[0].0[0].model_name()) } " "
                        span { (gist(contests)) }
                    }
                    @if rated.is_empty() { (table(&rest)) } @else { div.holder { (table(&rated)) } }
                    @if !rated.is_empty() && !rest.is_empty() {
                        details.holder.inner { summary { (count(rest.len(), "case")) " with no reference" } (table(&rest)) }
                    }
                }
            }
        }
    })
}
