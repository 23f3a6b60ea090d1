//! The command `transfer`, and the pairs of devices that a copy between two of them runs on.

use crossflop_backends::Device;

use super::{Exit, RunArguments, Usage, run};
use crate::{
    catalog::{Benchmark, transfer},
    measure::Job,
    record::{Place, Route},
};

pub(super) fn sweep(catalog: &[Benchmark], arguments: RunArguments) -> Result<Exit, Usage> {
    if let Some(name) = arguments.benchmarks.first() {
        return Err(Usage(format!("`transfer` takes no benchmark, such as {name}. Choose with -a route= and -a n=")));
    }
    let catalog: Vec<_> = catalog.iter().filter(|it| it.name == transfer::NAME).map(transfer::swept).collect();
    run::run(&catalog, &arguments)
}

/// Gives a job that needs a peer each other device of its API. With none, it stays only if it was
/// asked for, to be skipped with the reason.
pub(super) fn with_peers(jobs: Vec<Job>, devices: &[Device]) -> Vec<Job> {
    let paired = |job: Job| {
        let is_transfer = job.own.is_none() && job.benchmark == transfer::NAME;
        if !is_transfer || Route::of(&job.params).is_none_or(|route| !route.touches(Place::Peer)) {
            return vec![job];
        }
        let peers = devices.iter().filter(|other| other.id.api == job.device.api && other.id != job.device);
        let paired: Vec<_> = peers.map(|peer| Job { peer: Some(peer.id), ..job.clone() }).collect();
        if paired.is_empty() && !job.defaults.iter().any(|axis| axis == Route::AXIS) { vec![job] } else { paired }
    };
    let mut jobs: Vec<_> = jobs.into_iter().flat_map(paired).collect();
    // A pair's jobs run in a row, since pairing opens a device.
    jobs.chunk_by_mut(|a, b| a.device == b.device).for_each(|jobs| jobs.sort_by_key(|job| job.peer));
    jobs
}
