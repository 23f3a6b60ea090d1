//! The devices, and the records that the figures come from.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::View;
use crate::{
    record::DeviceKind,
    report::{
        export::digest::Source,
        words::{counted, first_few, joined},
    },
};

/// Past this many, only the records that a figure names are listed.
const MOST_RECORDS: usize = 2000;
/// With no more records than this, their list starts open.
const FEW: usize = 20;

/// The line under the title.
pub fn provenance(view: &View) -> String {
    let digest = view.digest;
    let (ours, theirs): (Vec<_>, Vec<_>) = digest.sources.iter().partition(|source| source.imported.is_none());
    let hosts: BTreeSet<_> = ours.iter().map(|source| &source.host).collect();
    let days: BTreeSet<_> = ours.iter().filter_map(|source| source.started.get(..10)).collect();
    let when = match (days.first(), days.last()) {
        (Some(first), Some(last)) if first != last => format!(", from {first} to {last}"),
        (first, _) => first.map(|day| format!(", on {day}")).unwrap_or_default(),
    };
    let models = view.by_model(view.ours()).into_iter().map(|figures| figures[0].model_name());
    let measured = format!("{} from {}{when}", counted(ours.len(), "record"), counted(hosts.len(), "host"));
    let parts = [
        (!ours.is_empty()).then(|| joined([measured, first_few(models, 4)], ": ") + "."),
        (!theirs.is_empty()).then(|| format!("{} quoted from other tools.", counted(theirs.len(), "record"))),
    ];
    joined(parts.into_iter().flatten(), " ")
}

fn devices(view: &View) -> Markup {
    let digest = view.digest;
    let kind = |kind| match kind {
        DeviceKind::Discrete => "discrete GPU",
        DeviceKind::Integrated => "integrated GPU",
        DeviceKind::Emulated => "emulator",
        DeviceKind::Cpu => "CPU",
    };
    html! {
        div.scroll { table.sortable {
            thead { tr { th { "Model" } th { "Chips" } th { "Memory" } th.unsorted { "APIs and drivers" } } }
            tbody { @for figures in view.by_model(view.ours()) {
                @let model = &digest.models[figures[0].model];
                @let cards = digest.cards.iter().filter(|card| card.model == figures[0].model).count();
                "\n" tr {
                    th scope="row" { (model.name) " " small { (model.kind.map_or("", kind)) } }
                    td data-v=(cards) { (cards) }
                    td data-v=(model.memory_bytes.unwrap_or(0)) {
                        @if let Some(bytes) = model.memory_bytes { (format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30))) }
                    }
                    td.wide { (first_few(model.drivers.iter().map(|(api, driver)| match driver.is_empty() {
                        true => api.clone(),
                        false => format!("{api} ({driver})"),
                    }), 24)) }
                }
            } }
        } }
    }
}

fn record(at: usize, source: &Source) -> Markup {
    let commit = source.tool.commit.as_deref().unwrap_or_default();
    let commit = [commit.get(..7).unwrap_or(commit), if commit.ends_with("-dirty") { "with changes" } else { "" }];
    html! {
        "\n" tr {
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
    Some(html! {
        @if view.ours().next().is_some() { (devices(view)) }
        details.long[sources.len() > FEW] open[sources.len() <= FEW] {
            summary {
                b { (counted(sources.len(), "record")) }
                @if listed.len() < sources.len() { " " span { "of which " (listed.len()) " are listed" } }
            }
            div.scroll { table.sortable {
                thead { tr { th { "Number" } th { "Record" } th { "Rows" } th { "Tool" } th { "Host, or credit" } } }
                tbody { @for (at, source) in listed { (record(at, source)) } }
            } }
        }
    })
}
