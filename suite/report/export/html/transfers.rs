//! Copies between the host and the devices, and between devices, as a matrix for each model and API.

use itertools::Itertools;
use maud::{Markup, html};

use super::{FigureRef, View, controls, gathered, marks};
use crate::{
    record::{Place, Route},
    report::words::{self, joined},
    statistics::grouped,
};

const MOST_PLACES: usize = 18;
const PINNED: &str = "host, pinned";
const PAGEABLE: &str = "host, pageable";
const DEVICE: &str = "device";

fn is_latency(figure: FigureRef) -> bool {
    let is_small = figure.case.size().is_some_and(|bytes| bytes <= Route::LATENCY_BYTES);
    figure.measure.map_or(is_small, |measure| !measure.is_rate())
}

/// Whether a copy goes from one place to the other. A copy with no peer stands for every device.
fn joins(figure: FigureRef, route: Route, from: &str, to: &str) -> bool {
    let is_at = |place, name: &str| match (place, figure.case.pair()) {
        (Place::Pinned, _) => name == PINNED,
        (Place::Pageable, _) => name == PAGEABLE,
        (Place::Device, Some([device, _])) | (Place::Peer, Some([_, device])) => name == device,
        (_, None) => ![PINNED, PAGEABLE].contains(&name),
    };
    let goes = |from, to| is_at(route.from, from) && is_at(route.to, to);
    let goes_back = route.is_duplex && figure.case.peer.is_none() && goes(to, from);
    (goes(from, to) || goes_back) && route.is_within() == (from == to)
}

/// A cell has the bandwidth at the largest size, the same both ways at once, and the latency at the smallest.
fn cell(copies: &[(FigureRef, Route)], from: &str, to: &str) -> Markup {
    let here: Vec<_> = copies.iter().filter(|(figure, route)| joins(*figure, *route, from, to)).collect();
    let index = [from, to].into_iter().find_map(|name| name.rsplit_once(':')?.1.parse().ok());
    let entry = |(label, wants_latency, is_duplex): (&str, bool, bool)| {
        let alike =
            here.iter().filter(|(figure, route)| (is_latency(*figure), route.is_duplex) == (wants_latency, is_duplex));
        // Among several devices, each has its own copies to the host.
        let part = |&&(figure, _): &&(FigureRef, _)| match index.filter(|_| figure.case.peer.is_none()) {
            Some(index) => Some((figure.id, figure.at_index(index)?)),
            None => Some((figure.id, figure.figure.clone())),
        };
        let (id, part) = alike.filter_map(part).max_by_key(|(_, part)| {
            let size = part.case.size().unwrap_or(0);
            (part.tally.faults() > 0, part.value.is_some(), if wants_latency { !size } else { size })
        })?;
        let figure = FigureRef { id, figure: &part, ..copies[0].0 };
        let label = format!("{label}, {}", figure.sizes());
        Some(html! { p.minor[wants_latency || is_duplex] { (marks::cell(figure, &label)) } })
    };
    let kinds = [("one way", false, false), ("both ways", false, true), ("latency", true, false)];
    html! { td { @for entry in kinds.into_iter().filter_map(entry) { (entry) } } }
}

fn matrix(copies: &[(FigureRef, Route)]) -> Markup {
    let first = copies[0].0;
    let devices = copies.iter().filter_map(|it| it.0.figure.case.pair()).flatten();
    let devices = devices.unique().sorted_by_key(|id| (id.len(), *id)).collect_vec();
    let is_single = devices.is_empty();
    let hosts = [(Place::Pinned, PINNED), (Place::Pageable, PAGEABLE)].into_iter();
    let hosts = hosts.filter(|(place, _)| copies.iter().any(|it| it.1.touches(*place))).map(|it| it.1);
    let all: Vec<_> = is_single.then_some(DEVICE).into_iter().chain(hosts).chain(devices).collect();
    let places = &all[..all.len().min(MOST_PLACES)];
    let keys = controls::model_keys(Some(first.model), &first.api, &first.case.benchmark);
    let link = first.digest.models[first.model].link.map(words::link);
    html! {
        figure.card.whole[!is_single] data-f=(keys) {
            figcaption {
                b { (first.model_name()) " · " (first.api) } " "
                small { (joined([link.unwrap_or_default(), first.conditions()], ", ")) }
            }
            div.scroll { table.matrix {
                thead { tr { th { "from \\ to" } @for to in places { th { (to) } } } }
                tbody {
                    @for from in places {
                        "\n" tr { th scope="row" { (from) } @for to in places { (cell(copies, from, to)) } }
                    }
                }
            } }
            @if all.len() > places.len() { small { (all.len() - places.len()) " more devices are under All figures." } }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let copies = view.ours().filter_map(|figure| Some((figure, figure.case.route()?)));
    let machines = grouped(copies, |(it, _)| (it.model, it.api.clone(), it.origin, it.conditions()));
    Some(html! {
        p.lead {
            "Each API’s own copy: bandwidth at the largest size, and latency at the smallest. A byte counts once, and "
            "twice if it goes both ways at once or within a device. The host’s clock times all but the last."
        }
        div.cards { (gathered(machines.iter().map(|copies| matrix(copies)))?) }
    })
}
