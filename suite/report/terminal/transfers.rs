//! Transfers: a grid of sizes and routes for each chip, the topology, and matrices of all pairs.

use itertools::{Itertools, chain};

use super::table::{marked, plain_table};
use crate::{
    record::{DeviceEntry, Link, Place, Record, Route, Row, Status, Topology, binary_size},
    report::words::{self, Scale},
    statistics::grouped,
};

pub(super) const CONVENTION: &str = "\
    A transfer counts its n bytes once, and 2n if duplex (both ways at once) or within a device (read and written).\n\
    Its host memory is pinned, unless pageable. G is 10^9.\n\
    Its median time is by the host's clock, from the call to its end, except for GB/s within a device.\n";

const HOST: &str = "host";

#[derive(Clone, Copy)]
struct Transfer<'a> {
    row: &'a Row,
    route: Route,
    bytes: u64,
}

impl<'a> Transfer<'a> {
    fn of(row: &'a Row) -> Option<Self> {
        Some(Self { row, route: row.route()?, bytes: row.size()? })
    }

    fn is_latency(self) -> bool {
        self.bytes <= Route::LATENCY_BYTES
    }

    fn scale(self) -> Scale {
        let (unit, factor) = if self.is_latency() { ("µs", 1e-6) } else { ("GB/s", 1e9) };
        Scale { unit: unit.into(), factor }
    }

    fn ends(self) -> [&'a str; 2] {
        [self.route.from, self.route.to].map(|place| match place {
            Place::Device => &self.row.device,
            Place::Peer => self.row.peer.as_deref().unwrap_or_default(),
            Place::Pinned | Place::Pageable => HOST,
        })
    }

    /// The devices and the mode, as in `cuda:0 to cuda:1 warm`.
    fn label(self) -> String {
        let peer = self.row.peer.as_ref().map(|peer| format!("to {peer}"));
        chain!([&*self.row.device], peer.as_deref(), self.row.unusual_mode()).join(" ")
    }
}

pub(super) fn is_transfer(row: &Row) -> bool {
    Transfer::of(row).is_some()
}

/// Shows the copy that ranks highest, or one that is at fault.
fn cell<'a, R: Ord>(record: &Record, copies: impl Iterator<Item = Transfer<'a>>, rank: fn(Transfer) -> R) -> String {
    let shown = copies.max_by_key(|&copy| (copy.row.status.is_fault(), rank(copy)));
    shown.map(|copy| marked(record, copy.row, &copy.scale())).unwrap_or_default()
}

/// A line for each device and size, and a column for each route.
pub(super) fn grid(record: &Record, rows: &[&Row]) -> String {
    let copies = rows.iter().filter_map(|row| Transfer::of(row));
    let routes = copies.clone().map(|copy| copy.route).unique().collect_vec();
    let by_size = |copies: Vec<_>| grouped(copies.into_iter().sorted_by_key(|it: &Transfer| it.bytes), |it| it.bytes);
    let line = |copies: Vec<Transfer>| {
        let first = copies[0];
        let size = if first.bytes < 1024 { format!("{} B", first.bytes) } else { binary_size(first.bytes) };
        let cells =
            routes.iter().map(|&route| cell(record, copies.iter().copied().filter(|it| it.route == route), |_| ()));
        chain([first.label(), size, first.scale().unit], cells).collect_vec()
    };
    let heading = |route: &Route| {
        if route.name.contains('-') { route.name.replace('-', "\n") } else { format!("\n{}", route.name) }
    };
    let header = chain(["\ntransfer", "\nsize", "\nunit"].map(Into::into), routes.iter().map(heading));
    plain_table(header, grouped(copies, |copy| copy.label()).into_iter().flat_map(by_size).map(line), 3)
}

fn topology(devices: &[&DeviceEntry]) -> String {
    let link = |it: Link| words::link(it) + &it.narrowed_to.map(|lanes| format!(", now x{lanes}")).unwrap_or_default();
    let line = |device: &&DeviceEntry| {
        let Topology { link: pcie, numa_node, peer_access } = device.topology.clone().unwrap_or_default();
        let peers = peer_access.map(|peers| if peers.is_empty() { "none".into() } else { peers.join(" ") });
        let address = device.chip.contains(':').then(|| device.chip.clone());
        let facts = [Some(device.id.clone()), address, pcie.map(link), numa_node.map(|node| node.to_string()), peers];
        facts.map(|fact| fact.unwrap_or_else(|| "unknown".into()))
    };
    plain_table(["device", "bus address", "link", "NUMA node", "peer access"], devices.iter().map(line), 5)
}

/// Each cell has the latency of its pair's smallest copy, or the bandwidth of its largest.
fn matrix(record: &Record, copies: &[Transfer], places: &[&str]) -> String {
    let rank = |copy: Transfer| {
        let size = if copy.is_latency() { !copy.bytes } else { copy.bytes };
        (copy.row.status != Status::Skipped, copy.row.unusual_mode().is_none(), size)
    };
    let between = |from: &str, to: &str| {
        let goes_back = |copy: &Transfer| copy.route.is_duplex && to == HOST && copy.ends() == [to, from];
        cell(record, copies.iter().copied().filter(|copy| copy.ends() == [from, to] || goes_back(copy)), rank)
    };
    let line = |from: &&str| chain([from.to_string()], places.iter().map(|to| between(from, to))).collect_vec();
    plain_table(chain(&["from \\ to"], places), places.iter().map(line), 1)
}

/// The topology and the matrices, if the record is all transfers or has some between devices.
pub(super) fn overview(record: &Record) -> String {
    let copies = record.results.iter().filter_map(Transfer::of).collect_vec();
    if copies.is_empty() || copies.len() < record.results.len() && copies.iter().all(|copy| copy.row.peer.is_none()) {
        return String::new();
    }
    let devices = record.devices.iter().filter(|it| copies.iter().any(|copy| copy.row.device == it.id)).collect_vec();
    let mut text = format!("Topology\n{}\n", topology(&devices));
    for devices in devices.chunk_by(|a, b| a.api() == b.api()) {
        let places = chain([HOST], devices.iter().map(|device| &*device.id)).collect_vec();
        for (title, is_latency, is_duplex) in [
            ("GB/s one way, at the largest size", false, false),
            ("GB/s both ways together, at the largest size", false, true),
            ("µs one way, at the smallest size", true, false),
        ] {
            let is_shown = |copy: &Transfer| {
                let is_here = places.contains(&&*copy.row.device) && !copy.route.touches(Place::Pageable);
                is_here && copy.is_latency() == is_latency && copy.route.is_duplex == is_duplex
            };
            let shown = copies.iter().copied().filter(is_shown).collect_vec();
            if shown.iter().any(|copy| copy.row.figure().is_some()) {
                text += &format!("{title}\n{}\n", matrix(record, &shown, &places));
            }
        }
    }
    text
}
