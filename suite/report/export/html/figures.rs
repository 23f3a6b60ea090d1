//! Every figure, with all that is known of it.

use maud::{Markup, html};

use super::{FigureRef, View, filters, marks, samples};
use crate::report::words::{Scale, counted, joined, percent, share};

/// The value by which the script sorts a cell.
fn order(value: Option<f64>) -> String {
    value.map(|value| format!("{value:.5e}")).unwrap_or_default()
}

fn line(figure: FigureRef) -> Markup {
    let of_ceiling = figure.value.zip(figure.ceiling).map(|(value, ceiling)| value / ceiling);
    html! {
        "\n" tr id={ "f" (figure.id) } data-f=(filters::keys(figure)) {
            th scope="row" { (figure.problem()) " " small { (joined([figure.sizes().as_str(), &figure.case.mode, figure.case.unusual_checks().unwrap_or_default()], " · ")) } }
            td { (figure.model_name()) (marks::caveats(figure)) }
            td { (figure.code()) " " small { (figure.case.tier) } }
            td data-v=(order(figure.value)) {
                @if let Some(quantity) = figure.quantity() {
                    @let scale = Scale::on_page(quantity);
                    (marks::amount(&scale, quantity.value))
                    @if let Some([low, high]) = figure.range.filter(|_| figure.tally.measured() > 1) {
                        " " small { (scale.number(low)) " to " (scale.number(high)) }
                    }
                }
            }
            td data-v=(order(of_ceiling)) { @if let Some(part) = of_ceiling { (share(part)) } }
            td data-v=(order(figure.spread)) { @if let Some(histogram) = samples::sparkline(figure) { (histogram) } small.marks { (marks::spread(figure)) } }
            td { (marks::statuses(figure)) @for note in marks::notes(figure) { small { (note) } } }
            td { "[" (figure.source + 1) "] " (marks::source_name(figure, figure.source)) @if let Some(credit) = marks::credit(figure) { " " small { (credit) } } }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let columns = ["Case", "Model", "API and variant", "Figure", "Of ceiling", "Spread", "Status", "Source"];
    (!view.figures.is_empty()).then(|| {
        html! {
            details.long.holder {
                summary {
                    b { (counted(view.figures.len(), "figure")) } " "
                    span { "each with a histogram of its times, " (percent(samples::WINDOW)) " either side of the median" }
                }
                div.scroll { table.sortable.dense {
                    thead { tr { @for column in columns { th { (column) } } } }
                    tbody { @for figure in view.all() { (line(figure)) } }
                } }
            }
        }
    })
}
