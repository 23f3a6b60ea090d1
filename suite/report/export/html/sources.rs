//! The devices, and the records that the figures come from.

use std::collections::BTreeSet;

use itertools::Itertools;
use maud::{Markup, html};

use super::{View, controls::sortable, problems::by_model};
use crate::report::{
    export::digest::{Digest, Source},
    words::{counted, first_few, joined},
};

/// Past this many, only the records that a figure names are listed.
const MOST_RECORDS: usize = 2000;
/// With no more records than this, their list starts open.
const FEW: usize = 20;

/// The line under the title.
pub fn provenance(view: &View) -> String {
    let runs = view.digest.sources.iter().filter(|source| source.imported.is_none());
    let when = match runs.filter_map(|run| run.started.get(..10)).minmax().into_option() {
        Some((first, last)) if first != last => format!("Measured from {first} to {last}"),
        days => days.map(|(day, _)| format!("Measured on {day}")).unwrap_or_default(),
    };
    let models = by_model(view.ours()).into_iter().map(|figures| figures[0].model_name());
    let measured = joined([when, first_few(models, 4)], ": ");
    joined([format!("From {}", view.digest.provenance()), measured], ". ") + "."
}

fn model(digest: &Digest, at: usize) -> Markup {
    let model = &digest.models[at];
    let cards = digest.cards.iter().filter(|card| card.model == at).count();
    let kind = model.kind.map_or("", Into::into);
    let memory = model.memory_bytes.map(|bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)));
    let driver = |(api, name): &(String, String)| if name.is_empty() { api.clone() } else { format!("{api} ({name})") };
    html! {
        tr {
            th scope="row" { (model.name) " " small { (kind) } }
            td data-v=(cards) { (cards) }
            td data-v=(model.memory_bytes.unwrap_or(0)) { (memory.unwrap_or_default()) }
            td.wide { (first_few(model.drivers.iter().map(driver), 24)) }
        }
    }
}

fn record((at, source): (usize, &Source)) -> Markup {
    let commit = source.tool.commit.as_deref().unwrap_or_default();
    let commit = [commit.get(..7).unwrap_or(commit), if commit.ends_with("-dirty") { "with changes" } else { "" }];
    html! {
        tr {
            td data-v=(at) { "[" (at + 1) "]" }
            th scope="row" { (source.name) @if !source.complete { " " span.warn { "incomplete" } } }
            td data-v=(source.rows) { (source.rows) }
            @if let Some(imported) = &source.imported {
                td {
                    (joined([imported.tool.as_str(), imported.version.as_deref().unwrap_or_default()], " ")) " "
                    span.tag { "another tool’s method" }
                }
                td.wide { (imported.credit.as_deref().unwrap_or("no credit was given")) " " small { (imported.file) } }
            } @else {
                td {
                    "crossflop " (source.tool.version) @if source.tool.debug { " " span.tag { "debug build" } }
                    " " small { (joined(commit, " ")) }
                }
                td.wide { (source.host) " " small { (source.started) } }
            }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let sources = &view.digest.sources;
    let named: BTreeSet<_> = view.all().map(|figure| figure.source).collect();
    let listed: Vec<_> =
        sources.iter().enumerate().filter(|(at, _)| *at < MOST_RECORDS || named.contains(at)).collect();
    let models = by_model(view.ours()).into_iter().map(|figures| model(view.digest, figures[0].model));
    let of_models = html! { th { "Model" } th { "Chips" } th { "Memory" } th.unsorted { "APIs and drivers" } };
    let of_records = html! { th { "Number" } th { "Record" } th { "Rows" } th { "Tool" } th { "Host, or credit" } };
    Some(html! {
        @if models.len() > 0 { (sortable(of_models, models)) }
        details.long[sources.len() > FEW] open[sources.len() <= FEW] {
            summary {
                b { (counted(sources.len(), "record")) }
                @if listed.len() < sources.len() { " " span { "of which " (listed.len()) " are listed" } }
            }
            (sortable(of_records, listed.into_iter().map(record)))
        }
    })
}
