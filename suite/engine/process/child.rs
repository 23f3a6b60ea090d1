//! The child's side: reads requests from stdin, has a worker serve them, and sends heartbeats meanwhile.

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

use super::{
    protocol::{self, CHILD_ARGUMENT, HEARTBEAT, Reply, Request},
    worker::Worker,
};
use crate::benchmark::Benchmark;

/// Whether this program has called [`serve_if_child`], and so would serve as a child if it were started again.
static CAN_BE_CHILD: AtomicBool = AtomicBool::new(false);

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

/// The first call of a program that wants its drivers in child processes. If it returns true, this process was such a
/// child, its work is done, and it has only to exit.
pub fn serve_if_child(catalog: &[Benchmark]) -> bool {
    CAN_BE_CHILD.store(true, Ordering::Relaxed);
    let is_child = env::args_os().skip(1).eq([CHILD_ARGUMENT]);
    if is_child {
        let parent = Rc::new(Parent::connect());
        let listening = Rc::clone(&parent);
        let mut worker = Worker::new(catalog.into(), Some(Rc::new(move || listening.heartbeat())));
        while let Some(answer) = worker.answer(&parent.next_request()) {
            parent.send(&Reply::Answer(answer));
        }
    }
    is_child
}

/// How long one call to a driver may last, which is two minutes unless a limit is given. `None` in a program that
/// cannot serve as its own child, whose workers have to run in this process.
pub fn watchdog(limit: Option<Duration>) -> Option<Duration> {
    CAN_BE_CHILD.load(Ordering::Relaxed).then(|| limit.unwrap_or(Duration::from_secs(120)))
}
