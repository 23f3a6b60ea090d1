//! The engine's side: one way to ask a worker, whether that runs in this process or in a child under the watchdog.

use std::{
    env,
    ffi::OsString,
    io::{self, BufRead, BufReader, Read, Write},
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio},
    rc::Rc,
    sync::{
        Arc, OnceLock, Weak,
        atomic::Ordering,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use itertools::Itertools;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::{
    protocol::{self, CHILD_ARGUMENT, HEARTBEAT, Reply, Request},
    worker::{CAN_BE_CHILD, Worker},
};
use crate::{benchmark::Benchmark, engine::Interrupt};

/// How long a child gets to exit. One that is stuck in the kernel cannot even be killed.
const EXIT_TIME: Duration = Duration::from_secs(10);

/// How often the interrupt is asked while a child works.
const POLLING: Duration = Duration::from_millis(100);

/// The program and the arguments that start a child, where that is not this program with [`CHILD_ARGUMENT`].
static CHILD_COMMAND: OnceLock<(OsString, Vec<OsString>)> = OnceLock::new();

static CHILDREN: Mutex<Vec<Weak<Mutex<Child>>>> = Mutex::new(Vec::new());

#[derive(Debug, thiserror::Error)]
pub(super) enum ChildError {
    #[error("the driver's process could not be started: {0}")]
    NotStarted(#[from] io::Error),
    #[error("the driver's process died ({0})")]
    Died(String),
    #[error("the driver hung: no call returned for {} s. If it is only slow, raise --watchdog", .0.as_secs_f64())]
    Hung(Duration),
    #[error("{}", Interrupt::REASON)]
    Interrupted,
}

impl From<ChildError> for crossflop_backends::Error {
    fn from(error: ChildError) -> Self {
        Self::Lost(error.to_string())
    }
}

pub(super) enum Connection {
    Child(ChildProcess),
    InProcess(Box<Worker>),
}

impl Connection {
    /// With a watchdog the worker is a child, which has its own catalog. Without one it runs here, on `benchmarks`.
    pub fn start(watchdog: Option<Duration>, benchmarks: Rc<[Benchmark]>) -> Result<Self, ChildError> {
        match watchdog {
            Some(watchdog) => ChildProcess::start(watchdog).map(Self::Child),
            None => Ok(Self::InProcess(Box::new(Worker::new(benchmarks, None)))),
        }
    }

    pub fn ended_by(mut self, interrupt: &Interrupt) -> Self {
        match &mut self {
            Self::Child(child) => child.interrupt = interrupt.clone(),
            Self::InProcess(worker) => worker.interrupt = interrupt.clone(),
        }
        self
    }

    /// After an error, a child is gone.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T, ChildError> {
        let answer = match self {
            Self::Child(child) => Some(child.ask(request)?),
            Self::InProcess(worker) => worker.answer(request),
        };
        answer.and_then(|answer| serde_json::from_value(answer).ok()).ok_or_else(|| {
            self.kill();
            ChildError::Died("it answered out of turn".into())
        })
    }

    /// Ends a child without waiting for its driver. False for a worker in this process, which cannot be ended so.
    pub fn kill(&self) -> bool {
        let Self::Child(child) = self else { return false };
        kill(&child.child);
        true
    }
}

pub(super) struct ChildProcess {
    child: Arc<Mutex<Child>>,
    requests: ChildStdin,
    replies: Receiver<Reply>,
    /// What the child has written to stderr since the last request.
    stderr: Receiver<Vec<u8>>,
    watchdog: Duration,
    interrupt: Interrupt,
}

/// For a library in another language's interpreter. The command has to call [`serve`](super::serve).
pub fn set_child_command(program: OsString, arguments: Vec<OsString>) {
    CHILD_COMMAND.get_or_init(|| (program, arguments));
    CAN_BE_CHILD.store(true, Ordering::Relaxed);
}

fn child_command() -> io::Result<Command> {
    if let Some((program, arguments)) = CHILD_COMMAND.get() {
        let mut command = Command::new(program);
        command.args(arguments);
        return Ok(command);
    }
    let mut program = env::current_exe()?;
    // A build or an install during the run replaces the file. Linux still has the one that is running.
    if cfg!(target_os = "linux") && !program.exists() {
        program = "/proc/self/exe".into();
    }
    let mut command = Command::new(program);
    command.arg(CHILD_ARGUMENT);
    Ok(command)
}

fn spawn() -> io::Result<Child> {
    let mut command = child_command()?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // The child gets a process group of its own, so that Ctrl-C reaches only the parent and does not look like a crash.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, 0x200);
    command.spawn()
}

/// Passes on a child's replies. Whatever else it prints goes to stderr, so that stdout has only results.
fn relay(from: ChildStdout, to: &Sender<Reply>) {
    for line in BufReader::new(from).split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line);
        let (stray, reply) = protocol::parse(&line);
        if !stray.is_empty() {
            writeln!(io::stderr(), "{stray}").ok();
        }
        if reply.is_some_and(|reply| !reply.is_ok_and(|reply| to.send(reply).is_ok())) {
            return;
        }
    }
}

/// Passes on what a child writes to stderr, and gives a copy. A runtime or a compiler that ends the process says why
/// only there.
fn relay_stderr(mut from: ChildStderr) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = [0; 4096];
        while let Ok(count @ 1..) = from.read(&mut bytes) {
            io::stderr().write_all(&bytes[..count]).ok();
            sender.send(bytes[..count].to_vec()).ok();
        }
    });
    receiver
}

fn wait(child: &Mutex<Child>) -> Option<ExitStatus> {
    let begun = Instant::now();
    loop {
        let status = child.lock().try_wait().ok()?;
        if status.is_some() || begun.elapsed() > EXIT_TIME {
            return status;
        }
        thread::sleep(Duration::from_millis(2));
    }
}

fn kill(child: &Mutex<Child>) {
    child.lock().kill().ok();
    wait(child);
}

/// Kills every child, for a process that is about to end. No child can be started after this.
pub fn kill_children() {
    let children = CHILDREN.lock();
    children.iter().filter_map(Weak::upgrade).for_each(|child| kill(&child));
    std::mem::forget(children);
}

impl ChildProcess {
    /// `watchdog` is how long one call to a driver may take.
    fn start(watchdog: Duration) -> Result<Self, ChildError> {
        let mut children = CHILDREN.lock();
        let mut child = spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((requests, output), stderr) = pipes.ok_or(io::Error::other("no pipes"))?;
        let (child, (sender, replies)) = (Arc::new(Mutex::new(child)), mpsc::channel());
        children.retain(|child| child.strong_count() > 0);
        children.push(Arc::downgrade(&child));
        thread::spawn(move || relay(output, &sender));
        Ok(Self { child, requests, replies, stderr: relay_stderr(stderr), watchdog, interrupt: Interrupt::default() })
    }

    fn last_lines(&self) -> Option<String> {
        /// How long to keep reading after the child has ended. A process that the child started may hold the pipe open.
        const DRAINING: Duration = Duration::from_millis(300);
        const MOST_LINES: usize = 3;
        const MOST_CHARACTERS: usize = 200;

        let deadline = Instant::now() + DRAINING;
        let next = || self.stderr.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok();
        let said = std::iter::from_fn(next).concat();
        let said = String::from_utf8_lossy(&said);
        let lines = said.lines().map(str::trim).filter(|line| !line.is_empty());
        let mut last = lines.tail(MOST_LINES).map(|line| line.chars().take(MOST_CHARACTERS).collect::<String>());
        Some(last.join(" / ")).filter(|words| !words.is_empty())
    }

    fn died(&self) -> ChildError {
        let status = wait(&self.child);
        // A scheduler ends a job by signalling all its processes. We wait for our own signal, so that the case is not
        // recorded as a failure first.
        #[cfg(unix)]
        if status.as_ref().and_then(std::os::unix::process::ExitStatusExt::signal) == Some(signal_hook::consts::SIGTERM)
        {
            thread::sleep(Duration::from_millis(500));
        }
        kill(&self.child);
        let how = status.map_or("it stopped answering".into(), |status| status.to_string());
        ChildError::Died(self.last_lines().into_iter().fold(how, |how, words| format!("{how}, saying: {words}")))
    }

    /// Waits for a reply for the watchdog's time, or until the run is interrupted.
    fn receive(&self) -> Result<Reply, RecvTimeoutError> {
        let (begun, slice) = (Instant::now(), if self.interrupt.is_possible() { POLLING } else { self.watchdog });
        while !self.interrupt.is_raised() {
            match self.replies.recv_timeout(slice) {
                Err(RecvTimeoutError::Timeout) if begun.elapsed() < self.watchdog => {}
                // The second wait covers the time until the child's next heartbeat was due. It also lets an answer
                // arrive if this process was suspended through the first.
                reply => return reply.or_else(|_| self.replies.recv_timeout(2 * HEARTBEAT)),
            }
        }
        Err(RecvTimeoutError::Timeout)
    }

    /// Sends a request, and waits for its answer while heartbeats come. After an error the child is gone.
    fn ask(&mut self, mut request: &Request) -> Result<serde_json::Value, ChildError> {
        loop {
            self.stderr.try_iter().for_each(drop);
            protocol::send(&mut self.requests, request).map_err(|_| self.died())?;
            match self.receive() {
                Ok(Reply::Heartbeat) => request = &Request::Proceed,
                Ok(Reply::Answer(answer)) => return Ok(answer),
                Err(RecvTimeoutError::Disconnected) => return Err(self.died()),
                Err(RecvTimeoutError::Timeout) => {
                    kill(&self.child);
                    return Err(if self.interrupt.is_raised() {
                        ChildError::Interrupted
                    } else {
                        ChildError::Hung(self.watchdog)
                    });
                }
            }
        }
    }
}

impl Drop for ChildProcess {
    /// An orderly exit lets a driver save its cache of compiled kernels.
    fn drop(&mut self) {
        if protocol::send(&mut self.requests, &Request::Quit).is_ok() {
            wait(&self.child);
        }
        kill(&self.child);
        // This process may end next, and all that the child said has to be passed on first.
        self.last_lines();
    }
}
