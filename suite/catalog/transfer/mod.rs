//! `transfer`: the API's own copies between the host, a device and its peer.

mod bytes;

use crossflop_backends::{Ceilings, Error, Result, Step};

use super::{
    Accuracy, Axis, Benchmark, Case, Contents, Element, GPU_APIS, Group, Outputs, Params, PlanBuilder, Problem,
    RowKind, Scale, Seed, Stop, Tensor, Timed, Variant, Work, check,
};
use crate::record::{Place, Route};

use crate::benchmark::{DeviceDefaults, SERVED_BY_A_CACHE};

/// The source and the destination of the copy out, and of the one back.
const ARRAYS: [[&str; 2]; 2] = [["sent", "arrived"], ["sent back", "returned"]];

struct Transfer {
    route: Route,
    n: u64,
    seed: Seed,
}

impl Transfer {
    fn of(case: &Case) -> Result<Self> {
        let route = Route::of(&case.params).ok_or_else(|| Error::Failed("the case has no route".into()))?;
        Ok(Self { route, n: case.n(), seed: case.seed })
    }

    fn copies(&self) -> usize {
        1 + usize::from(self.route.is_duplex)
    }

    /// A byte counts once for each link that it crosses. Within a device it is read and written, as in `copy`.
    fn bytes(&self) -> Work {
        Work::Bytes(self.n as f64 * if self.route.is_duplex || self.route.is_within() { 2.0 } else { 1.0 })
    }

    fn is_latency(&self) -> bool {
        self.n <= Route::LATENCY_BYTES
    }
}

impl Problem for Transfer {
    fn tensors(&self) -> Vec<Tensor> {
        let (Route { from, to, .. }, seed) = (self.route, self.seed);
        // A driver may keep a copy on the receiver. Writing the source before each sample makes that stale.
        let source = if self.route.touches(Place::Peer) { Tensor::updated } else { Tensor::input };
        let pair = |copy: usize| {
            let ([from, to], [sent, arrived]) = ([[from, to], [to, from]][copy], ARRAYS[copy]);
            let contents = Contents::in_parts(Element::U8, move |first, bytes| bytes::make(seed, copy, first, bytes));
            [
                source(sent, [self.n], contents).at(from.into()),
                Tensor::output(arrived, Element::U8, [self.n]).at(to.into()),
            ]
        };
        (0..self.copies()).flat_map(pair).collect()
    }

    fn work(&self) -> Vec<Work> {
        [if self.is_latency() { Work::Hops(1.0) } else { self.bytes() }]
            .into_iter()
            .chain(self.is_latency().then(|| self.bytes()))
            .collect()
    }

    /// Nothing tells what lies between two devices.
    fn ceiling(&self, chip: &Ceilings) -> Option<f64> {
        if self.route.is_within() {
            return chip.bandwidth;
        }
        chip.link.filter(|_| !self.route.touches(Place::Peer)).map(|link| link * self.copies() as f64)
    }

    fn above_ceiling_warning(&self) -> &'static str {
        match self.timed() {
            Timed::RoundTrip => "the figure is above the link's ceiling, so the bytes took another way",
            _ => SERVED_BY_A_CACHE,
        }
    }

    /// A device's clock would miss what the host or the driver does to bytes on their way.
    fn timed(&self) -> Timed {
        if self.route.is_within() && !self.is_latency() { Timed::Execution } else { Timed::RoundTrip }
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        check::worst((0..self.copies()).map(|copy| bytes::compare(outputs, self.seed, copy, self.n)))
    }
}

fn steps(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Vec<Step>> {
    let copy = |[from, to]: &[&str; 2]| super::variant::own_copy(plan, from, to);
    let copies = ARRAYS[..Transfer::of(case)?.copies()].iter().map(copy).collect::<Result<Vec<_>>>()?;
    Ok(if copies.len() > 1 { vec![Step::ConcurrentCopies(copies)] } else { copies })
}

/// Long enough for the link to set the time, and not the call.
fn large(scale: Scale, route: Route) -> u64 {
    match scale.kind.is_gpu() {
        true if route.is_within() => scale.for_streaming().array_bytes,
        true => scale.full_array_bytes / 8,
        false => 4 << 20,
    }
}

/// The least that every API copies.
const SMALL: u64 = 4;

fn few_sizes(scale: Scale, params: &Params) -> Vec<u64> {
    let sizes = |route: Route| {
        let has_latency = !route.is_duplex && !route.touches(Place::Pageable);
        has_latency.then_some(SMALL).into_iter().chain([large(scale, route)])
    };
    Route::of(params).into_iter().flat_map(sizes).collect()
}

/// Pairs of devices are many, so each has only the two sizes that fill the matrices.
fn many_sizes(scale: Scale, params: &Params) -> Vec<u64> {
    let Some(route) = Route::of(params) else { return Vec::new() };
    if route.touches(Place::Peer) {
        return few_sizes(scale, params);
    }
    let most = if scale.kind.is_gpu() { scale.array_bytes } else { large(scale, route) };
    let ladder = (0..most.ilog2()).step_by(if scale.is_quick { 6 } else { 3 }).map(|power| 1 << power);
    ladder.chain([most]).collect()
}

/// The first so many routes are the defaults.
fn axes(routes: usize, sizes: DeviceDefaults) -> Vec<Axis> {
    let mut route = Axis::words(Route::AXIS, &Route::ALL.map(|route| route.name));
    route.defaults.truncate(routes);
    vec![Axis::size(sizes), Axis::types(&[Element::U8]), route]
}

/// The benchmark with the defaults of the command `transfer`: every route, and a sweep of sizes.
pub fn sweep() -> Benchmark {
    Benchmark { axes: axes(Route::ALL.len(), many_sizes), ..benchmark() }
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "copies between host and devices",
        counted: "n bytes each way",
        axes: axes(5, few_sizes),
        needs_peer: |params| Route::of(params).is_some_and(|route| route.touches(Place::Peer)),
        variants: vec![Variant::library("driver", GPU_APIS, steps)],
        ..Benchmark::new("transfer", Group::Transfers, RowKind::Transfer, |case| Ok(Box::new(Transfer::of(case)?)))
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
