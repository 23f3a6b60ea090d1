//! Compiles in several child processes. Threads would not do: some compilers work on one program at a time in a
//! process, and a crash has to be pinned on its kernel.

use std::{
    num::NonZero,
    rc::Rc,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use crossflop_backends::{Api, Built, Device, Error, Result};

use super::{connection::Connection, parent::ChildError, protocol::Request};
use crate::engine::{
    Job,
    measure::{DeviceConfig, ProgramRef},
};

/// After so many crashes, the compiler is taken to fail on the architecture and not on some kernels.
const MOST_CRASHES: usize = 3;

fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

fn lost(error: ChildError) -> Error {
    Error::Lost(match error {
        ChildError::Died(how) => format!("the compiler crashed ({how})"),
        ChildError::Hung(limit) => {
            format!("the compiler took over {} s. If it is only slow, raise --watchdog", limit.as_secs_f64())
        }
        ChildError::NotStarted(why) => format!("the compiler's process could not be started: {why}"),
    })
}

/// The device that stands for an architecture. Making it loads the compiler.
pub fn target(api: Api, arch: &str, watchdog: Option<Duration>) -> Result<Device> {
    let mut worker = Connection::start(watchdog, Rc::default()).map_err(lost)?;
    worker.ask(&Request::Target(api, arch.into())).map_err(lost)?
}

/// Compiles each program into the cache, and gives what came of it, or `None` if it was given up.
pub fn compile(
    programs: &[ProgramRef],
    watchdog: Option<Duration>,
    on_each: impl Fn() + Sync,
) -> Vec<Option<Result<Option<Built>>>> {
    let outcomes: Vec<_> = programs.iter().map(|_| OnceLock::new()).collect();
    let (next, crashes) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        let mut idle = None;
        let turns = std::iter::repeat_with(|| next.fetch_add(1, SeqCst));
        for at in turns.take_while(|&at| at < programs.len() && crashes.load(SeqCst) < MOST_CRASHES) {
            let worker = idle.take().map_or_else(|| Connection::start(watchdog, Rc::default()), Ok);
            let outcome = worker.and_then(|mut worker| {
                let outcome = worker.ask(&Request::Compile(Box::new(programs[at].clone())));
                idle = outcome.is_ok().then_some(worker);
                outcome
            });
            crashes.fetch_add(outcome.is_err().into(), SeqCst);
            outcomes[at].set(outcome.map_err(lost).flatten()).ok();
            on_each();
        }
    };
    thread::scope(|scope| {
        // A login node may allow fewer threads than it has cores.
        (1..cores().min(programs.len())).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, work)));
        work();
    });
    outcomes.into_iter().map(OnceLock::into_inner).collect()
}

/// NVIDIA's OpenCL builds one program at a time in a process, and keeps the results on disk. Several children fill
/// that cache for the one that will measure. None of them is left when this returns.
pub(super) fn fill_the_drivers_cache(config: &DeviceConfig, jobs: &[Job], watchdog: Duration) {
    /// Each child has to open the device, which takes as long as a few programs do.
    const MOST_CHILDREN: usize = 4;
    const BENCHMARKS_EACH: usize = 4;
    let benchmarks: Vec<_> = jobs.chunk_by(|a, b| a.benchmark == b.benchmark).collect();
    let count = MOST_CHILDREN.min(cores()).min(benchmarks.len() / BENCHMARKS_EACH);
    if count < 2 || config.device.id.api != Api::OpenCl || !config.device.driver.starts_with("NVIDIA") {
        return;
    }
    let precompile = |share| -> Result<()> {
        let mut worker = Connection::start(Some(watchdog), Rc::default())?;
        worker.ask::<Result<()>>(&Request::Open(Box::new(config.clone())))??;
        Ok(worker.ask(&Request::Precompile(share))?)
    };
    thread::scope(|scope| {
        for first in 0..count {
            let share = benchmarks[first..].iter().step_by(count).copied().flatten().cloned().collect();
            scope.spawn(move || precompile(share).ok());
        }
    });
}
