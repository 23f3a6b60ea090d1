//! What the parent and a child say to each other: a line of JSON each, on the child's stdin and stdout.

use std::{
    io::{self, Write},
    time::Duration,
};

use crossflop_backends::{Absence, Api, Built, Device, Error, Listing, Software};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::Facts;
use crate::{
    measure::{Assignment, Job, Order, Round},
    record::Row,
};

/// The only argument of a child.
pub(super) const CHILD: &str = "--crossflop-child";

/// A child that is getting on says so this often.
pub(super) const BEAT: Duration = Duration::from_millis(250);

/// Begins each message, since drivers write to stdout too.
const MARK: &str = "\u{1e}crossflop ";

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    List(Api),
    ListArchitectures(Api),
    Target(Api, String),
    Build(Box<Order>),
    Open(Box<Assignment>),
    CompileAhead(Vec<Job>),
    /// The same, in a process that will time nothing.
    OnlyCompile(Box<Assignment>, Vec<Job>),
    Run(Job),
    Begin(Job),
    /// So many samples of the job that was begun.
    Sample(u64),
    End,
    /// One round of two jobs in turns. The first such request opens the device a second time.
    Alternate(Box<Assignment>, Box<[Job; 2]>),
    /// Answers a beat. The child waits for it, so that the parent is asleep again before a sample.
    Proceed,
    Quit,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Reply {
    Beat,
    /// An error if the driver's bindings panicked, as they do on a missing symbol.
    Listed(Result<Listing, Error>),
    /// Likewise. Each is a chip, and its architecture.
    Architectures(Result<Result<Vec<(String, String)>, Absence>, Error>),
    Targeted(Result<Box<Device>, Error>),
    Built(Result<Option<Built>, Error>),
    Opened(Result<Facts, Error>),
    Compiled,
    Begun,
    /// The sum of their times. `None` if the job will have no figure.
    Sampled(Option<Duration>),
    Alternated(Result<Box<Round>, Error>),
    Ended {
        row: Box<Row>,
        is_lost: bool,
        software: Software,
    },
}

pub(super) fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    to.write_all(format!("{MARK}{}\n", serde_json::to_string(message)?).as_bytes())?;
    to.flush()
}

/// Splits a line into what someone else wrote, and the message if there is one.
pub(super) fn parse<T: DeserializeOwned>(line: &str) -> (&str, Option<serde_json::Result<T>>) {
    line.split_once(MARK).map_or((line, None), |(stray, message)| (stray, Some(serde_json::from_str(message))))
}
