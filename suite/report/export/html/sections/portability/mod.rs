//! How well the portable kernels do across platforms.

mod cascade;
mod metric;

use maud::{Markup, html};

use self::{
    cascade::letter,
    metric::{Basis, Efficiencies, Kernel, Outcome},
};
use crate::{
    record::Unit,
    report::{
        export::html::{FigureRef, View, filters, marks, numbers::share, tiers::TierComparison},
        words::{counted, first_few},
    },
    statistics::{grouped, harmonic_mean},
};

/// The line of the summary that says what WGSL reaches on the first model that has references.
pub fn verdict(view: &View) -> Option<Markup> {
    view.by_model(view.ours().filter(metric::is_eligible)).iter().find_map(|figures| {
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

fn cell(outcome: Outcome, basis: Basis) -> Markup {
    let order = outcome.efficiency().map(|it| format!("{it:.4}")).unwrap_or_default();
    html! {
        @match outcome {
            Outcome::Rated(figure, efficiency, best) => td.heat data-v=(order) style={ "--loss:" (format!("{:.2}", 1.0 - efficiency)) } {
                b title={ (marks::tooltip(figure)) @if let Some(best) = best { "\n\nagainst " (marks::tooltip(best)) } } { (share(efficiency)) }
                (marks::caveats(figure)) " " (marks::marks(figure))
            },
            Outcome::Unsupported(figure) => td.heat data-v=(order) style="--loss:1" { b { "0%" } " " (marks::marks(figure)) },
            Outcome::Unrated(figure) => td.none data-v="" {
                @if basis == Basis::Best { "no reference" } @else if figure.ceiling.is_some() { "above the ceiling" } @else { "no ceiling" }
            },
            Outcome::NotRun => td.none data-v="" { "not run" },
        }
    }
}

fn line(kernel: &Kernel, basis: Basis) -> Markup {
    let (known, all, portability) = (kernel.cascade().len(), kernel.outcomes.len(), kernel.portability());
    html! {
        "\n" tr data-f=(filters::model_keys(None, "", &kernel.name)) {
            th scope="row" { (kernel.name) }
            td data-v=(format!("{portability:.4}")) {
                b { (share(portability)) } " "
                @if known < all { small.warn { "on only " (known) " of " (all) } } @else { small { "on all " (all) } }
            }
            @for &outcome in &kernel.outcomes { (cell(outcome, basis)) }
        }
    }
}

fn plot_and_table(view: &View, table: &Efficiencies, basis: Basis) -> Markup {
    let model = |at: usize| &view.digest.models[at].name;
    let names: Vec<_> = table.platforms.iter().map(|it| format!("{} · {}", model(it.model), it.api)).collect();
    html! {
        (cascade::figure(table, &names))
        details.holder.inner {
            summary { "Efficiency of " (counted(table.kernels.len(), "kernel")) " on " (counted(names.len(), "platform")) }
            div.scroll {
                table.sortable {
                    thead { tr {
                        th { "Kernel" } th { "Portability" }
                        @for (at, platform) in table.platforms.iter().enumerate() {
                            th { (letter(at)) " · " (platform.api) small { (model(platform.model)) } }
                        }
                    } }
                    tbody { @for kernel in &table.kernels { (line(kernel, basis)) } }
                }
            }
            @if !table.unrated.is_empty() {
                p.credits { "With nothing to be held against on any platform: " (first_few(&table.unrated, 60)) "." }
            }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let bases = [
        (
            Basis::Best,
            "Application efficiency",
            "against the best figure of any tier and API, on the same model at the same size",
        ),
        (Basis::Ceiling, "Architectural efficiency", "against the chip’s theoretical bandwidth or arithmetic rate"),
    ];
    let tables = bases.map(|(basis, title, against)| (Efficiencies::new(view, basis), basis, title, against));
    let tables: Vec<_> = tables.iter().filter(|it| !it.0.kernels.is_empty()).collect();
    let models = grouped(&tables.first()?.0.platforms, |platform| platform.model).len();
    Some(html! {
        p.lead {
            "Pennycook’s measure is the harmonic mean of a kernel’s efficiency over a set of platforms, and zero if it fails "
            "or is skipped on one. A platform here is a model under an API. One that has no reference or did not run the "
            "kernel is not counted as 100%: it is left out, and the figure says so."
            @if models == 1 { " " b { "All these platforms are one model" } ", so they show portability across APIs, and not across vendors." }
        }
        @for (at, (it, basis, title, against)) in tables.into_iter().enumerate() {
            details open[at == 0] { summary { b { (title) } " " span { (against) } } (plot_and_table(view, it, *basis)) }
        }
    })
}
