//! Lists devices and compiles in several child processes at once. Threads would not do: some compilers work on one
//! program at a time in a process, and a crash has to be pinned on its API or its kernel.

use std::{
    num::NonZero,
    panic::resume_unwind,
    rc::Rc,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use crossflop_backends::{Absence, Api, Built, Device, Error, Inventory, Result};
use serde::de::DeserializeOwned;

use super::{
    connection::{ChildError, Connection},
    protocol::{DeviceFacts, Request},
};
use crate::engine::{
    Job,
    measure::{DeviceConfig, ProgramRef},
};

/// After so many crashes, the compiler is taken to fail on the architecture and not on some kernels.
const MOST_CRASHES: usize = 3;

fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

pub(super) fn side_by_side<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(|| work(item))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}

fn ask<T: DeserializeOwned>(request: &Request, watchdog: Option<Duration>) -> Result<T, ChildError> {
    Connection::start(watchdog, Rc::default())?.ask(request)
}

/// Asks for a listing from each API. One whose driver crashes or hangs is absent, and the others are still found.
fn list_each<T>(apis: &[Api], request: fn(Api) -> Request, watchdog: Option<Duration>) -> Vec<Result<T, Absence>>
where
    T: DeserializeOwned + Send,
{
    let list = |&api: &Api| {
        let why = match ask(&request(api), watchdog) {
            Ok(Ok::<_, Error>(listing)) => return listing,
            Ok(Err(panic)) => format!("the driver's bindings {panic}"),
            Err(error) => error.to_string(),
        };
        Err(Absence::broken(api, format!("while listing its devices, {why}"), Some("Reinstall or update its driver")))
    };
    // In one process, the drivers are loaded one after another.
    if watchdog.is_some() { side_by_side(apis, list) } else { apis.iter().map(list).collect() }
}

pub fn inventory(apis: &[Api], watchdog: Option<Duration>) -> Inventory {
    list_each(apis, Request::List, watchdog).into_iter().collect()
}

/// For each API, the chip and the architecture of each of its GPUs.
pub fn architectures(apis: &[Api], watchdog: Option<Duration>) -> Vec<Result<Vec<(String, String)>, Absence>> {
    list_each(apis, Request::ListArchitectures, watchdog)
}

fn lost(error: ChildError) -> Error {
    Error::Lost(match error {
        ChildError::Died(how) => format!("the compiler crashed ({how})"),
        ChildError::Hung(limit) => {
            format!("the compiler took over {} s. If it is only slow, raise --watchdog", limit.as_secs_f64())
        }
        ChildError::Interrupted => error.to_string(),
        ChildError::NotStarted(why) => format!("the compiler's process could not be started: {why}"),
    })
}

/// The device that stands for an architecture. Making it loads the compiler.
pub fn target(api: Api, arch: &str, watchdog: Option<Duration>) -> Result<Device> {
    ask(&Request::Target(api, arch.into()), watchdog).map_err(lost)?
}

pub fn compile(
    programs: &[ProgramRef],
    watchdog: Option<Duration>,
    on_each: impl Fn() + Sync,
) -> Vec<Result<Option<Built>>> {
    let outcomes: Vec<_> = programs.iter().map(|_| OnceLock::new()).collect();
    let (next, crashes) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        let mut idle = None;
        let turns = std::iter::repeat_with(|| next.fetch_add(1, SeqCst));
        for at in turns.take_while(|&at| at < programs.len() && crashes.load(SeqCst) < MOST_CRASHES) {
            let worker = idle.take().map_or_else(|| Connection::start(watchdog, Rc::default()), Ok);
            let outcome = worker.and_then(|mut worker| {
                let outcome = worker.ask(&Request::Compile(programs[at].clone()));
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
    let given_up = || Err(Error::Lost("given up, since the compiler keeps failing on this architecture".into()));
    outcomes.into_iter().map(|outcome| outcome.into_inner().unwrap_or_else(given_up)).collect()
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
    side_by_side(&Vec::from_iter(0..count), |&first| -> Result<()> {
        let share = benchmarks[first..].iter().step_by(count).copied().flatten().cloned().collect();
        let mut worker = Connection::start(Some(watchdog), Rc::default())?;
        worker.ask::<Result<DeviceFacts>>(&Request::Open(config.clone(), false))??;
        Ok(worker.ask(&Request::Precompile(share))?)
    });
}
