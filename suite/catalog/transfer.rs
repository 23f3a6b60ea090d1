//! `transfer`: the API's own copies between the host, a device and its peer.

use super::common::*;
use crate::{
    benchmark::DeviceDefaults,
    record::{Place, Route},
};

/// The source and the destination of the copy out, and of the copy back that a duplex route also has.
const TENSORS: [[&str; 2]; 2] = [["sent", "arrived"], ["sent back", "returned"]];

/// Eight random bytes. None is in the range of poison, 0xA0 to 0xAF, so each byte that does not arrive shows.
#[inline(always)]
fn word(stream: u64, index: u64) -> u64 {
    const EACH_BYTE: u64 = u64::MAX / 255;
    let random = scramble(stream, index);
    let differing = ((random >> 4) ^ (0xA * EACH_BYTE)) & (0xF * EACH_BYTE);
    random | (!(differing + 0xF * EACH_BYTE) & (0x10 * EACH_BYTE))
}

/// Writes what one of the two copies carries, from its byte `first` on, which is a multiple of 8.
fn fill(seed: Seed, copy: usize, first: u64, bytes: &mut [u8]) {
    let stream = seed.stream(copy as u64);
    words::fill_bytes(first, bytes, |index| word(stream, index));
}

/// Compares what one of the two copies has delivered with what it was to carry.
fn check_copy(outputs: &mut dyn Outputs, n: u64, seed: Seed, copy: usize) -> Verdict {
    let [_, tensor] = TENSORS[copy];
    check::each_block(outputs, (tensor, n), |first, _: u8, found| {
        let expected = &mut [0; check::BLOCK][..found.len()];
        fill(seed, copy, first, expected);
        if found == expected {
            return Ok(());
        }
        let at = found.iter().zip(&*expected).take_while(|(found, expected)| found == expected).count();
        let (index, found, expected) = (first + at as u64, found[at], expected[at]);
        Err(Stop::Wrong(format!("byte {index} of what {tensor} is {found:#04x}, not {expected:#04x}")))
    })?;
    Ok(Accuracy::EXACT)
}

fn route_of(case: &Case) -> Route {
    Route::of(&case.params).expect("the axis takes only routes")
}

fn problem(case: &Case) -> Result<Problem> {
    let (n, route, seed) = (case.n(), route_of(case), case.seed);
    let (copies, has_peer) = (1 + usize::from(route.is_duplex), route.touches(Place::Peer));
    // A driver may keep a copy on the receiver. Writing the source before each sample makes that copy stale.
    let source = if has_peer { Tensor::updated } else { Tensor::input };
    let pair = |copy: usize| {
        let ([from, to], [sent, arrived]) = ([[route.from, route.to], [route.to, route.from]][copy], TENSORS[copy]);
        let contents = Contents::in_parts(Element::U8, move |first, bytes| fill(seed, copy, first, bytes));
        [source(sent, [n], contents).at(from.into()), Tensor::output(arrived, Element::U8, [n]).at(to.into())]
    };
    let tensors: Vec<_> = (0..copies).flat_map(pair).collect();

    // A byte counts once for each link that it crosses. Within a device it is read and written, as in `copy`.
    let bytes = Work::Bytes(n as f64 * if route.is_duplex || route.is_within() { 2.0 } else { 1.0 });
    let is_latency = n <= Route::LATENCY_BYTES;
    let work = if is_latency { vec![Work::Hops(1.0), bytes] } else { vec![bytes] };
    let mut problem =
        Problem::new(tensors, work, move |outputs| worst((0..copies).map(|copy| check_copy(outputs, n, seed, copy))));

    // A device's clock would miss what the host or the driver does to bytes on their way.
    if is_latency || !route.is_within() {
        problem.timed = Timed::RoundTrip;
        problem.above_ceiling_warning = "the figure is above the link's ceiling, so the bytes took another way";
    }
    // A copy between two devices has no ceiling, since no API tells what connects them.
    Ok(problem.with_ceiling(move |chip| match route.is_within() {
        true => chip.bandwidth,
        false => chip.link.filter(|_| !has_peer).map(|link| link * copies as f64),
    }))
}

fn driver(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let [out @ [from, to], back] = TENSORS;
    match route_of(case).is_duplex {
        true => Ok(Step::ConcurrentCopies(vec![plan.spans(out)?, plan.spans(back)?])),
        false => plan.copy(from, to),
    }
}

/// The fewest bytes that every API can copy.
const SMALL: u64 = 4;

/// A size at which the link sets the time, and not the cost of the call.
fn large(scale: Scale, route: Route) -> u64 {
    match scale.kind.is_gpu() {
        true if route.is_within() => scale.for_streaming().tensor_bytes,
        true => scale.full_tensor_bytes / 8,
        false => 4 << 20,
    }
}

fn few_sizes(scale: Scale, case: &Case) -> Vec<u64> {
    let route = route_of(case);
    let has_latency = !route.is_duplex && !route.touches(Place::Pageable);
    if has_latency { vec![SMALL, large(scale, route)] } else { vec![large(scale, route)] }
}

/// Pairs of devices are many, so each has only the two sizes that fill the tables of latency and bandwidth.
fn many_sizes(scale: Scale, case: &Case) -> Vec<u64> {
    let route = route_of(case);
    if route.touches(Place::Peer) {
        return few_sizes(scale, case);
    }
    let most = if scale.kind.is_gpu() { scale.tensor_bytes } else { large(scale, route) };
    let powers = (0..most.ilog2()).step_by(if scale.is_quick { 6 } else { 3 }).map(|power| 1 << power);
    powers.chain([most]).collect()
}

/// The first `default_routes` of all the routes run unless the user names others.
fn axes(default_routes: usize, sizes: DeviceDefaults) -> Vec<Axis> {
    let mut route = Axis::words(Route::AXIS, &Route::ALL.map(|route| route.name));
    route.defaults.truncate(default_routes);
    vec![Axis::size(sizes), Axis::types(&[Element::U8]), route]
}

/// A catalog for the command `transfer`: only this benchmark, with every route and a sweep of sizes.
pub fn sweep(catalog: &[Benchmark]) -> Vec<Benchmark> {
    let transfer = catalog.iter().filter(|it| it.name == "transfer");
    transfer.map(|it| Benchmark { axes: axes(Route::ALL.len(), many_sizes), ..it.clone() }).collect()
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "copies between host and devices",
        counted: "n bytes each way",
        axes: axes(5, few_sizes),
        needs_peer: |params| Route::of(params).is_some_and(|route| route.touches(Place::Peer)),
        variants: vec![Variant::library("driver", GPU_APIS, driver)],
        ..Benchmark::new("transfer", Group::Transfers, RowKind::Transfer, problem)
    }
}

impl From<Place> for crossflop_backends::Place {
    fn from(place: Place) -> Self {
        match place {
            Place::Device => Self::Device,
            Place::Peer => Self::Peer,
            Place::Pinned => Self::Pinned,
            Place::Pageable => Self::Pageable,
        }
    }
}

#[test]
fn the_bytes_take_every_value_but_those_of_poison() {
    let mut bytes = vec![0; 1 << 16];
    fill(Seed(0), 0, 0, &mut bytes);
    assert!((0..=255).all(|value| bytes.contains(&value) != (0xA0..=0xAF).contains(&value)));
}
