//! Transfers: a grid of sizes and routes for each chip, the topology, and matrices of all pairs.

use super::table::{distinct, figure, marked, plain_table};
use crate::record::{DeviceEntry, Link, Mode, Place, Record, Route, Row, Status, Topology, binary_size};

pub(super) const CONVENTION: &str = "\
    A transfer counts its n bytes once, and 2n if duplex (both ways at once) or within a device (read and written).\n\
    Its host memory is pinned, unless pageable. G is 10^9.\n\
    Its median time is by the host's clock, from the call to its end, except for GB/s within a device.\n";

struct Moved<'a> {
    row: &'a Row,
    route: Route,
    bytes: u64,
}

impl<'a> Moved<'a> {
    fn of(row: &'a Row) -> Option<Self> {
        Some(Self { row, route: row.route()?, bytes: row.size()? })
    }

    fn is_latency(&self) -> bool {
        self.bytes <= Route::LATENCY_BYTES
    }

    fn unit(&self) -> (&'static str, f64) {
        if self.is_latency() { ("µs", 1e-6) } else { ("GB/s", 1e9) }
    }

    fn cell(&self, devices: &[DeviceEntry]) -> String {
        marked(self.row, self.unit().1, devices)
    }

    /// Who sends, and who receives.
    fn ends(&self) -> [&'a str; 2] {
        [self.route.from, self.route.to].map(|place| match place {
            Place::Device => &self.row.device,
            Place::Peer => self.row.peer.as_deref().unwrap_or_default(),
            Place::Pinned | Place::Pageable => "host",
        })
    }
}

pub(super) fn is_transfer(row: &Row) -> bool {
    Moved::of(row).is_some()
}

/// A line for each device and size, and a column for each route.
pub(super) fn grid(rows: &[&Row], devices: &[DeviceEntry]) -> String {
    let mut copies: Vec<_> = rows.iter().filter_map(|row| Moved::of(row)).collect();
    let routes = distinct(copies.iter().map(|copy| copy.route));
    let labels = |Moved { row, bytes, .. }: &Moved| {
        let peer = row.peer.as_ref().map(|peer| format!(" to {peer}")).unwrap_or_default();
        let mode = if row.mode == Mode::Cold.name() { String::new() } else { format!(" {}", row.mode) };
        let size = if *bytes < 1024 { format!("{bytes} B") } else { binary_size(*bytes) };
        [format!("{}{peer}{mode}", row.device), size]
    };
    let order = distinct(copies.iter().map(|copy| labels(copy)[0].clone()));
    copies.sort_by_cached_key(|copy| (order.iter().position(|it| *it == labels(copy)[0]), copy.bytes));

    let line = |copies: &[Moved]| {
        let cell = |route: &Route| {
            let shown = copies.iter().filter(|copy| copy.route == *route).max_by_key(|copy| copy.row.status.is_fault());
            shown.map(|copy| copy.cell(devices)).unwrap_or_default()
        };
        labels(&copies[0]).into_iter().chain([copies[0].unit().0.into()]).chain(routes.iter().map(cell)).collect()
    };
    let heading = |route: &Route| {
        if route.name.contains('-') { route.name.replace('-', "\n") } else { format!("\n{}", route.name) }
    };
    let header = ["\ntransfer", "\nsize", "\nunit"].map(Into::into).into_iter().chain(routes.iter().map(heading));
    plain_table(header.collect(), copies.chunk_by(|a, b| labels(a) == labels(b)).map(line).collect(), 3)
}

fn link(Link { speed, width, narrowed_to }: Link) -> String {
    let now = narrowed_to.map(|lanes| format!(", now x{lanes}")).unwrap_or_default();
    format!("PCIe {} GT/s x{width}{now}", speed / 1e9)
}

fn topology(devices: &[&DeviceEntry]) -> String {
    let line = |device: &&DeviceEntry| {
        let Topology { link: pcie, numa_node, peer_access } = device.topology.clone().unwrap_or_default();
        let peers = peer_access.map(|peers| if peers.is_empty() { "none".into() } else { peers.join(" ") });
        let address = device.chip.contains(':').then(|| device.chip.clone());
        let facts = [address, pcie.map(link), numa_node.map(|node| node.to_string()), peers];
        [device.id.clone()].into_iter().chain(facts.map(|fact| fact.unwrap_or_else(|| "unknown".into()))).collect()
    };
    let header = ["device", "bus address", "link", "NUMA node", "peer access"].map(Into::into);
    plain_table(header.into(), devices.iter().map(line).collect(), 5)
}

/// Each cell has its pair's smallest latency or largest bandwidth by size, unless another is at fault.
fn matrix(title: &str, copies: &[&Moved], places: &[&str], devices: &[DeviceEntry]) -> String {
    if copies.iter().all(|copy| figure(copy.row).is_none()) {
        return String::new();
    }
    let cell = |from: &str, to: &str| {
        let joins = |copy: &&&Moved| {
            let goes_back = copy.route.is_duplex && to == "host" && copy.ends() == [to, from];
            copy.ends() == [from, to] || goes_back
        };
        let rank = |copy: &&&Moved| {
            let size = if copy.is_latency() { !copy.bytes } else { copy.bytes };
            (copy.row.status.is_fault(), copy.row.status != Status::Skipped, copy.row.mode == Mode::Cold.name(), size)
        };
        copies.iter().filter(joins).max_by_key(rank).map(|copy| copy.cell(devices)).unwrap_or_default()
    };
    let line = |from: &&str| [from.to_string()].into_iter().chain(places.iter().map(|to| cell(from, to))).collect();
    let header = ["from \\ to"].iter().chain(places).map(ToString::to_string).collect();
    format!("{title}\n{}\n", plain_table(header, places.iter().map(line).collect(), 1))
}

/// Empty unless the record is all transfers, or has some between devices.
pub(super) fn overview(record: &Record) -> String {
    let copies: Vec<_> = record.results.iter().filter_map(Moved::of).collect();
    if copies.is_empty() || copies.len() < record.results.len() && copies.iter().all(|copy| copy.row.peer.is_none()) {
        return String::new();
    }
    let devices: Vec<_> =
        record.devices.iter().filter(|it| copies.iter().any(|copy| copy.row.device == it.id)).collect();
    let mut text = format!("Topology\n{}\n", topology(&devices));
    let api = |id: &str| id.split(':').next().unwrap_or_default().to_owned();
    for devices in devices.chunk_by(|a, b| api(&a.id) == api(&b.id)) {
        let places: Vec<_> = ["host"].into_iter().chain(devices.iter().map(|device| &*device.id)).collect();
        for (title, kind) in [
            ("GB/s one way, at the largest size", (false, false)),
            ("GB/s both ways together, at the largest size", (false, true)),
            ("µs one way, at the smallest size", (true, false)),
        ] {
            let is_shown = |copy: &&Moved| {
                let is_here = places.contains(&&*copy.row.device) && !copy.route.touches(Place::Pageable);
                is_here && (copy.is_latency(), copy.route.is_duplex) == kind
            };
            text += &matrix(title, &copies.iter().filter(is_shown).collect::<Vec<_>>(), &places, &record.devices);
        }
    }
    text
}
