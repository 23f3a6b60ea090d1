//! The filters, and what the script knows of each thing that they can hide.

use maud::{Markup, html};

use super::{marks, problems::grouped, shown::Shown, view::View};

/// One line each: the model's index, the API, the tier, the status, and the text to search. An empty one passes.
fn lines(parts: [&str; 5]) -> String {
    parts.map(|part| part.replace('\n', " ")).join("\n")
}

pub fn facets(figure: Shown) -> String {
    let text = format!("{} {}", figure.problem(), figure.variant);
    lines([&figure.model.to_string(), &figure.api, &figure.tier, &marks::status(figure), &text])
}

/// For what is made from several of a model's figures.
pub fn broad(model: Option<usize>, api: &str, text: &str) -> String {
    lines([&model.map(|model| model.to_string()).unwrap_or_default(), api, "", "", text])
}

fn choice(view: &View, name: &str, all: &str, word: fn(Shown) -> String) -> Markup {
    let mut words: Vec<_> =
        grouped(view.all().map(word), String::clone).into_iter().map(|same| same[0].clone()).collect();
    words.sort();
    html! {
        select name=(name) aria-label=(name) {
            option value="" { (all) }
            @for word in words { option value=(word.replace('\n', " ")) { (word) } }
        }
    }
}

/// It is hidden until the script runs.
pub fn form(view: &View) -> Markup {
    html! {
        form #filters hidden {
            select name="model" aria-label="model" {
                option value="" { "All models" }
                @for figures in view.by_model(view.all()) { option value=(figures[0].model) { (figures[0].model_name()) } }
            }
            (choice(view, "api", "All APIs", |it| it.api.clone()))
            (choice(view, "tier", "All tiers", |it| it.tier.clone()))
            (choice(view, "status", "Any status", marks::status))
            input type="search" name="text" aria-label="benchmark" placeholder="Benchmark, as in gemm f32";
            button type="reset" { "Clear" }
            output {}
        }
    }
}
