//! The child's side: it lists one API, builds kernels or measures on one device, as it is asked.

use std::{
    cell::Cell,
    env, io,
    rc::Rc,
    sync::mpsc::{self, Receiver},
    thread,
    time::Instant,
};

use crossflop_backends::{Error, Software, architectures, catch_panic, target};

use super::{
    Facts, numa,
    protocol::{self, BEAT, CHILD, Reply, Request},
};
use crate::{
    catalog::Benchmark,
    measure::{Assignment, Pulse, Runner, Trial, alternate},
};

/// Ends the process at once, without the exit handlers of a driver that may be stuck.
fn vanish() -> ! {
    signal_hook::low_level::exit(1)
}

struct Parent {
    requests: Receiver<Request>,
    last_beat: Cell<Instant>,
}

impl Parent {
    /// However the parent ends, its end of stdin closes. A thread of its own sees that even while
    /// a driver hangs, so no child outlives the run.
    fn connect() -> Self {
        let (sender, requests) = mpsc::channel();
        thread::spawn(move || {
            let lines = io::stdin().lines().map_while(Result::ok);
            lines.map_while(|line| protocol::parse(&line).1?.ok()).for_each(|request| drop(sender.send(request)));
            vanish()
        });
        Self { requests, last_beat: Cell::new(Instant::now()) }
    }

    fn listen(&self) -> Request {
        let request = self.requests.recv().unwrap_or_else(|_| vanish());
        self.last_beat.set(Instant::now());
        request
    }

    fn answer(&self, reply: &Reply) -> Request {
        protocol::send(io::stdout(), reply).unwrap_or_else(|_| vanish());
        self.listen()
    }

    fn beat(&self) {
        if self.last_beat.get().elapsed() >= BEAT {
            self.answer(&Reply::Beat);
        }
    }
}

fn open<'a>(catalog: &'a [Benchmark], assignment: &Assignment, pulse: Pulse) -> Result<(Runner<'a>, Facts), Error> {
    // First, since the driver's threads and the host's buffers stay where they start.
    let numa_node = assignment.device.pci_address().and_then(numa::settle_near);
    let mut runner = Runner::open(catalog, assignment, pulse)?;
    let timer = runner.calibrate()?;
    Ok((runner, Facts { timer, numa_node, software: Software::in_use(assignment.device.id.api) }))
}

fn serve(catalog: &[Benchmark]) {
    let parent = Rc::new(Parent::connect());
    let (mut runner, mut trial): (Option<Runner>, Option<Trial>) = (None, None);
    let mut second: Option<Runner> = None;
    let ended = |row, runner: &Runner| Reply::Ended {
        row: Box::new(row),
        is_lost: runner.is_lost(),
        software: Software::in_use(runner.api),
    };
    let mut request = parent.listen();
    loop {
        let reply = match (request, runner.as_mut()) {
            (Request::List(api), _) => Some(Reply::Listed(catch_panic(|| crossflop_backends::list(api)))),
            (Request::ListArchitectures(api), _) => Some(Reply::Architectures(catch_panic(|| architectures(api)))),
            (Request::Target(api, arch), _) => {
                Some(Reply::Targeted(catch_panic(|| target(api, &arch)).flatten().map(Box::new)))
            }
            (Request::Build(order), _) => Some(Reply::Built(catch_panic(|| order.fill(catalog)).flatten())),
            (Request::Open(assignment), _) => {
                let parent = Rc::clone(&parent);
                let opened = open(catalog, &assignment, Rc::new(move || parent.beat()));
                Some(Reply::Opened(opened.map(|(opened, facts)| {
                    runner = Some(opened);
                    facts
                })))
            }
            (Request::CompileAhead(jobs), Some(runner)) => {
                runner.precompile(&jobs);
                Some(Reply::Compiled)
            }
            (Request::OnlyCompile(assignment, jobs), _) => {
                Runner::open(catalog, &assignment, Rc::new(|| {})).iter_mut().for_each(|it| it.precompile(&jobs));
                Some(Reply::Compiled)
            }
            (Request::Run(job), Some(runner)) => Some(ended(runner.run(&job), runner)),
            (Request::Alternate(assignment, jobs), Some(runner)) => {
                let parent = Rc::clone(&parent);
                let opened =
                    second.take().map_or_else(|| runner.open_again(&assignment, Rc::new(move || parent.beat())), Ok);
                Some(Reply::Alternated(
                    opened.map(|opened| Box::new(alternate([runner, second.insert(opened)], &jobs))),
                ))
            }
            (Request::Begin(job), Some(runner)) => {
                trial = Some(runner.begin(&job));
                Some(Reply::Begun)
            }
            (Request::Sample(count), _) => {
                trial.as_mut().map(|trial| Reply::Sampled((0..count).map(|_| trial.sample()).sum()))
            }
            (Request::End, Some(runner)) => trial.take().map(|trial| ended(runner.end(trial), runner)),
            _ => None,
        };
        let Some(reply) = reply else { return };
        request = parent.answer(&reply);
    }
}

/// The first call of every program that runs a [`super::Supervisor`]. If it returns true, this
/// process was a child, its work is done, and it has only to exit.
pub fn serve_if_child(catalog: &[Benchmark]) -> bool {
    let is_child = env::args_os().skip(1).eq([CHILD]);
    if is_child {
        serve(catalog);
    }
    is_child
}
