//! Every figure, with all that is known of it.

use maud::{Markup, html};

use super::{FigureRef, View, controls, marks, samples};
use crate::report::words::{Scale, counted, joined, percent, share};

fn line(figure: FigureRef) -> Markup {
    let case = &figure.case;
    let of_ceiling = figure.value.zip(figure.ceiling).map(|(value, ceiling)| value / ceiling);
    let conditions = joined([&*figure.sizes(), &case.mode, case.unusual_checks().unwrap_or_default()], " · ");
    html! {
        tr id={ "f" (figure.id) } data-f=(controls::keys(figure)) {
            th scope="row" { (figure.problem()) " " small { (conditions) } }
            td { (figure.model_name()) (marks::caveats(figure)) }
            td { (figure.code()) " " small { (case.tier) } }
            td data-v=(controls::order(figure.value)) {
                @if let Some(quantity) = figure.quantity() {
                    @let scale = Scale::on_page(quantity);
                    (marks::amount(&scale, quantity.value))
                    @if let Some([low, high]) = figure.range_of_runs() {
                        " " small { (scale.number(low)) " to " (scale.number(high)) }
                    }
                }
            }
            td data-v=(controls::order(of_ceiling)) { (of_ceiling.map(share).unwrap_or_default()) }
            td data-v=(controls::order(figure.spread)) {
                (samples::sparkline(figure).unwrap_or_default()) small.marks { (marks::spans(marks::spread(figure))) }
            }
            td { (marks::spans(marks::statuses(figure))) " " @for note in marks::notes(figure) { small { (note) } } }
            td {
                "[" (figure.source + 1) "] " (marks::source_name(figure, figure.source))
                @if let Some(credit) = marks::credit(figure) { " " small { (credit) } }
            }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let columns = ["Case", "Model", "API and variant", "Figure", "Of ceiling", "Spread", "Status", "Source"];
    view.figures.first()?;
    Some(html! {
        details.long.holder {
            summary {
                b { (counted(view.figures.len(), "figure")) } " "
                span { "each with a histogram of its times, " (percent(samples::WINDOW)) " either side of the median" }
            }
            (controls::sortable(html! { @for column in columns { th { (column) } } }, view.all().map(line)))
        }
    })
}
