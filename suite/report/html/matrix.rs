//! Copies between the host and the devices, and between devices, as a matrix for each model and API.

use crate::record::Place;
use maud::{Markup, html};

use super::{
    filters::broad,
    marks,
    problems::grouped,
    shown::{Shown, joined},
    view::View,
};
use crate::{record::Route, report::digest::Measure};

const MOST_PLACES: usize = 18;
const PINNED: &str = "host, pinned";
const PAGEABLE: &str = "host, pageable";
const DEVICE: &str = "device";

fn route(figure: Shown) -> Option<Route> {
    figure.case.route
}

fn is_latency(figure: Shown) -> bool {
    let is_small = figure.case.size().is_some_and(|bytes| bytes <= Route::LATENCY_BYTES);
    figure.measure.map_or(is_small, |measure| !matches!(measure, Measure::Rate(_)))
}

/// Whether it goes from one place to the other. A copy with no peer stands for every device.
fn joins(figure: Shown, route: Route, from: &str, to: &str) -> bool {
    let is_at = |place, name: &str| match (place, &figure.pair) {
        (Place::Pinned, _) => name == PINNED,
        (Place::Pageable, _) => name == PAGEABLE,
        (Place::Device, Some([device, _])) | (Place::Peer, Some([_, device])) => name == device,
        (_, None) => ![PINNED, PAGEABLE].contains(&name),
    };
    let goes = |from, to| is_at(route.from, from) && is_at(route.to, to);
    let goes_back = route.is_duplex && figure.pair.is_none() && goes(to, from);
    (goes(from, to) || goes_back) && (route.from == route.to) == (from == to)
}

/// The bandwidth at the largest size, the same both ways at once, and the latency at the smallest.
fn cell(copies: &[(Shown, Route)], from: &str, to: &str) -> Markup {
    let here: Vec<_> = copies.iter().filter(|(figure, route)| joins(*figure, *route, from, to)).collect();
    let index = [from, to].into_iter().find_map(|name| name.rsplit_once(':')?.1.parse().ok());
    let entry = |(label, kind): (&str, (bool, bool))| {
        let alike = here.iter().filter(|(figure, route)| (is_latency(*figure), route.is_duplex) == kind);
        // Among several devices, each has its own copies to the host.
        let part = |&&(figure, _): &&(Shown, _)| match index.filter(|_| figure.pair.is_none()) {
            Some(index) => Some((figure.id, figure.at_index(index)?)),
            None => Some((figure.id, figure.figure.clone())),
        };
        let (id, part) = alike.filter_map(part).max_by_key(|(_, part)| {
            let size = part.case.size().unwrap_or(0);
            (part.tally.status().is_fault(), part.value.is_some(), if kind.0 { !size } else { size })
        })?;
        let figure = Shown { id, figure: &part, ..copies[0].0 };
        Some(
            html! { p class=[(kind != (false, false)).then_some("minor")] { (marks::cell(figure, &format!("{label}, {}", figure.sizes()))) } },
        )
    };
    let kinds = [("one way", (false, false)), ("both ways", (false, true)), ("latency", (true, false))];
    html! { td { @for entry in kinds.into_iter().filter_map(entry) { (entry) } } }
}

fn matrix(copies: &[(Shown, Route)]) -> Markup {
    let first = copies[0].0;
    let mut devices: Vec<_> =
        copies.iter().filter_map(|it| it.0.figure.pair.as_ref()).flatten().map(String::as_str).collect();
    devices.sort_by_key(|id| (id.len(), *id));
    devices.dedup();
    let is_single = devices.is_empty();
    let hosts = [(Place::Pinned, PINNED), (Place::Pageable, PAGEABLE)].into_iter();
    let hosts = hosts.filter(|(place, _)| copies.iter().any(|it| it.1.touches(*place))).map(|it| it.1);
    let all: Vec<_> = is_single.then_some(DEVICE).into_iter().chain(hosts).chain(devices).collect();
    let places = &all[..all.len().min(MOST_PLACES)];
    let link =
        first.digest.models[first.model].link.map(|link| format!("PCIe {} GT/s x{}", link.speed / 1e9, link.width));
    html! {
        figure.card.whole[!is_single] data-f=(broad(Some(first.model), &first.api, &first.case.benchmark)) {
            figcaption {
                b { (first.model_name()) " · " (first.api) } " "
                small { (joined([link.unwrap_or_default(), first.conditions()], ", ")) }
            }
            div.scroll { table.matrix {
                thead { tr { th { "from \\ to" } @for to in places { th { (to) } } } }
                tbody { @for from in places { "\n" tr { th scope="row" { (from) } @for to in places { (cell(copies, from, to)) } } } }
            } }
            @if all.len() > places.len() { small { (all.len() - places.len()) " more devices are under All figures." } }
        }
    }
}

pub fn section(view: &View) -> Option<Markup> {
    let copies = view.ours().filter_map(|figure| Some((figure, route(figure)?)));
    let machines = grouped(copies, |(it, _)| (it.model, it.api.clone(), it.origin, it.conditions()));
    (!machines.is_empty()).then(|| {
        html! {
            p.lead {
                "Each API’s own copy: bandwidth at the largest size, and latency at the smallest. A byte counts once, and "
                "twice if it goes both ways at once or within a device. The host’s clock times all but the last."
            }
            div.cards { @for copies in &machines { (matrix(copies)) } }
        }
    })
}
