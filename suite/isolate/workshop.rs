//! Builds kernels ahead, in a child for each core. Threads would not do: AMD's compiler works on one program at a time
//! in a process, and a crash has to be pinned on its kernel.

use std::{
    num::NonZero,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use crossflop_backends::{Api, Built, Device, Error, Result};

use super::{
    process::{Fate, Process},
    protocol::{Reply, Request},
};
use crate::measure::Order;

/// After so many, it is the architecture that the compiler cannot take, and not some kernels.
const MOST_CRASHES: usize = 3;

fn lost(fate: Fate) -> Error {
    Error::Lost(match fate {
        Fate::Died(how) => format!("the compiler crashed ({how})"),
        Fate::Hung(limit) => {
            format!("the compiler took over {} s. If it is only slow, raise --watchdog", limit.as_secs_f64())
        }
        Fate::Unborn(why) => format!("the compiler's process could not be started: {why}"),
    })
}

/// The device that stands for an architecture. Making it loads the compiler.
pub fn target(api: Api, arch: &str, patience: Duration) -> Result<Device> {
    let mut process = Process::start(patience).map_err(lost)?;
    match process.ask(&Request::Target(api, arch.into())).map_err(lost)? {
        Reply::Targeted(device) => device.map(|device| *device),
        _ => Err(lost(process.confused())),
    }
}

fn fill(slot: &mut Option<Process>, order: &Order, patience: Duration) -> Result<Result<Option<Built>>, Fate> {
    let mut process = slot.take().map_or_else(|| Process::start(patience), Ok)?;
    let Reply::Built(outcome) = process.ask(&Request::Build(Box::new(order.clone())))? else {
        return Err(process.confused());
    };
    *slot = Some(process);
    Ok(outcome)
}

/// What came of each order, or `None` if it was given up. `tick` is called as each one ends.
pub fn build(orders: &[Order], patience: Duration, tick: impl Fn() + Sync) -> Vec<Option<Result<Option<Built>>>> {
    let outcomes: Vec<_> = orders.iter().map(|_| OnceLock::new()).collect();
    let (next, crashes) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        let mut process = None;
        let turns = std::iter::repeat_with(|| next.fetch_add(1, SeqCst));
        for at in turns.take_while(|&at| at < orders.len() && crashes.load(SeqCst) < MOST_CRASHES) {
            let outcome = fill(&mut process, &orders[at], patience);
            crashes.fetch_add(outcome.is_err().into(), SeqCst);
            outcomes[at].set(outcome.map_err(lost).flatten()).ok();
            tick();
        }
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    thread::scope(|scope| {
        // A login node may allow fewer threads than it has cores.
        (1..cores.min(orders.len())).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
    outcomes.into_iter().map(OnceLock::into_inner).collect()
}
