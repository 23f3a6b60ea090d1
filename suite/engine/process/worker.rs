//! The worker's side: serves requests. A worker is the only code that touches a driver, whichever process it is in.

use std::{
    cell::Cell,
    env, io,
    rc::Rc,
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver},
    },
    thread,
    time::{Duration, Instant},
};

use crossflop_backends::{Result, architectures, catch_panic, list, target};
use serde::Serialize;
use serde_json::Value as Json;

use super::protocol::{self, CHILD_ARGUMENT, DeviceFacts, Ended, HEARTBEAT, Reply, Request};
use crate::{
    benchmark::Benchmark,
    engine::{
        Interrupt, Job,
        measure::{DeviceConfig, Heartbeat, Runner, alternate, software_in_use},
    },
    record::Row,
};

/// Whether a child can be started, as it can once this program has called [`serve_if_child`].
pub(super) static CAN_BE_CHILD: AtomicBool = AtomicBool::new(false);

pub(super) struct Worker {
    benchmarks: Rc<[Benchmark]>,
    /// Only a child process has one. Such a process is also free to bind itself to a NUMA node.
    heartbeat: Option<Heartbeat>,
    pub interrupt: Interrupt,
    runner: Option<Runner>,
    second_runner: Option<Runner>,
}

fn json(answer: impl Serialize) -> Option<Json> {
    serde_json::to_value(answer).ok()
}

fn ended(row: Row, job: &Job, runner: &Runner) -> Option<Json> {
    json(Ended { row, is_lost: runner.is_lost(), software: software_in_use(job.device.api) })
}

impl Worker {
    pub fn new(benchmarks: Rc<[Benchmark]>, heartbeat: Option<Heartbeat>) -> Self {
        Self { benchmarks, heartbeat, interrupt: Interrupt::default(), runner: None, second_runner: None }
    }

    fn open(&mut self, config: &DeviceConfig, is_timing: bool) -> Result<DeviceFacts> {
        // This comes first, since the driver's threads and the host's buffers stay where they start.
        #[cfg(target_os = "linux")]
        let numa_node = self.heartbeat.as_ref().and(config.device.pci_address()).and_then(super::numa::bind_near);
        #[cfg(not(target_os = "linux"))]
        let numa_node = None;
        let heartbeat = self.heartbeat.clone().unwrap_or_else(|| Rc::new(|| {}));
        let runner = self.runner.insert(Runner::open(Rc::clone(&self.benchmarks), config, heartbeat)?);
        runner.interrupt = self.interrupt.clone();
        if !is_timing {
            return Ok(DeviceFacts::default());
        }
        Ok(DeviceFacts { timer: runner.calibrate()?, numa_node, software: software_in_use(config.device.id.api) })
    }

    /// `None` for a request that is out of turn, or that asks the worker to quit.
    #[expect(clippy::unit_arg, reason = "a request that has no result is answered with `()`")]
    pub fn answer(&mut self, request: &Request) -> Option<Json> {
        match (request, self.runner.as_mut()) {
            (Request::List(api), _) => json(catch_panic(|| list(*api))),
            (Request::ListArchitectures(api), _) => json(catch_panic(|| architectures(*api))),
            (Request::Target(api, arch), _) => json(catch_panic(|| target(*api, arch)).flatten()),
            (Request::Compile(program), _) => json(catch_panic(|| program.compile(&self.benchmarks)).flatten()),
            (Request::Open(config, is_timing), _) => json(self.open(config, *is_timing)),
            (Request::Precompile(jobs), Some(runner)) => json(runner.precompile(jobs)),
            (Request::Run(job), Some(runner)) => ended(runner.run(job), job, runner),
            (Request::Launch(job), Some(runner)) => ended(runner.launch(job), job, runner),
            (Request::Begin(job), Some(runner)) => json(runner.begin(job)),
            (Request::Sample(count), Some(runner)) => {
                json((0..*count).map(|_| runner.sample()).sum::<Option<Duration>>())
            }
            (Request::SampleEnough, Some(runner)) => json(runner.sample_enough()),
            (Request::End(job), Some(runner)) => ended(runner.end(job), job, runner),
            (Request::Alternate(jobs), Some(runner)) => {
                let second = self.second_runner.take().map_or_else(|| runner.open_again(), Ok);
                json(second.map(|second| alternate([runner, self.second_runner.insert(second)], jobs)))
            }
            _ => None,
        }
    }
}

/// Ends the process at once, without the exit handlers of a driver that may be stuck.
fn exit_at_once() -> ! {
    signal_hook::low_level::exit(1)
}

struct Parent {
    requests: Receiver<Request>,
    last_heard: Cell<Instant>,
}

impl Parent {
    /// However the parent ends, it closes this process's stdin. A thread sees that even while a driver hangs, so no
    /// child outlives the run.
    fn connect() -> Self {
        let (sender, requests) = mpsc::channel();
        thread::spawn(move || {
            let lines = io::stdin().lines().map_while(Result::ok);
            lines.map_while(|line| protocol::parse(&line).1?.ok()).for_each(|request| drop(sender.send(request)));
            exit_at_once()
        });
        Self { requests, last_heard: Cell::new(Instant::now()) }
    }

    fn next_request(&self) -> Request {
        let request = self.requests.recv().unwrap_or_else(|_| exit_at_once());
        self.last_heard.set(Instant::now());
        request
    }

    fn send(&self, reply: &Reply) {
        protocol::send(io::stdout(), reply).unwrap_or_else(|_| exit_at_once());
    }

    fn heartbeat(&self) {
        if self.last_heard.get().elapsed() >= HEARTBEAT {
            self.send(&Reply::Heartbeat);
            self.next_request();
        }
    }
}

/// Answers the parent's requests, on stdin and stdout, until it says to quit.
pub fn serve(catalog: &[Benchmark]) {
    let parent = Rc::new(Parent::connect());
    let listening = Rc::clone(&parent);
    let mut worker = Worker::new(catalog.into(), Some(Rc::new(move || listening.heartbeat())));
    while let Some(answer) = worker.answer(&parent.next_request()) {
        parent.send(&Reply::Answer(answer));
    }
}

pub fn serve_if_child(catalog: &[Benchmark]) -> bool {
    CAN_BE_CHILD.store(true, Ordering::Relaxed);
    let is_child = env::args_os().skip(1).eq([CHILD_ARGUMENT]);
    if is_child {
        serve(catalog);
    }
    is_child
}

/// How long one call to a driver may last, which is two minutes unless a limit is given. `None` in a program that
/// cannot serve as its own child, whose workers have to run in this process.
pub fn watchdog(limit: Option<Duration>) -> Option<Duration> {
    CAN_BE_CHILD.load(Ordering::Relaxed).then(|| limit.unwrap_or(Duration::from_secs(120)))
}
