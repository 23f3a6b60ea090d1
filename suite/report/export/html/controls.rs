//! The markup that the script acts on: the filters, what they know of each thing that they can hide, and tables to sort.

use itertools::Itertools;
use maud::{Markup, html};

use super::{FigureRef, View, problems::by_model};

/// The script reads a line each: the model's index, the API, the tier, the status, and the text to search. An empty
/// line passes any filter.
fn lines(parts: [&str; 5]) -> String {
    parts.map(|part| part.replace('\n', " ")).join("\n")
}

pub fn keys(figure: FigureRef) -> String {
    let text = format!("{} {}", figure.problem(), figure.case.variant);
    lines([&figure.model.to_string(), &figure.api, &figure.case.tier, figure.status(), &text])
}

/// The keys of something that is made from several of a model's figures.
pub fn model_keys(model: Option<usize>, api: &str, text: &str) -> String {
    lines([&model.map(|model| model.to_string()).unwrap_or_default(), api, "", "", text])
}

fn choice<'a>(view: &View<'a>, name: &str, all: &str, word: fn(FigureRef<'a>) -> &'a str) -> Markup {
    html! {
        select name=(name) aria-label=(name) {
            option value="" { (all) }
            @for word in view.all().map(word).unique().sorted() {
                option value=(word.replace('\n', " ")) { (word) }
            }
        }
    }
}

/// The form is hidden until the script runs.
pub fn form(view: &View) -> Markup {
    html! {
        form #filters hidden {
            select name="model" aria-label="model" {
                option value="" { "All models" }
                @for figures in by_model(view.all()) {
                    option value=(figures[0].model) { (figures[0].model_name()) }
                }
            }
            (choice(view, "api", "All APIs", |it| &it.figure.api))
            (choice(view, "tier", "All tiers", |it| &it.figure.case.tier))
            (choice(view, "status", "Any status", FigureRef::status))
            input type="search" name="text" aria-label="benchmark" placeholder="Benchmark, as in gemm f32";
            button type="reset" { "Clear" }
            output {}
        }
    }
}

pub fn sortable(headings: Markup, lines: impl Iterator<Item = Markup>) -> Markup {
    html! {
        div.scroll {
            table.sortable {
                thead { tr { (headings) } }
                tbody { @for line in lines { "\n" (line) } }
            }
        }
    }
}

/// The value by which the script sorts a cell.
pub fn order(value: Option<f64>) -> String {
    value.map(|value| format!("{value:.5e}")).unwrap_or_default()
}
