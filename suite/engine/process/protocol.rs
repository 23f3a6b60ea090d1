//! What the engine and a worker say to each other. For a child, each message is a line of JSON on its stdin or stdout.

use std::{
    io::{self, Write},
    time::Duration,
};

use crossflop_backends::Api;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    engine::{
        Job,
        measure::{DeviceConfig, ProgramRef},
    },
    record::{Row, Software, Timer},
};

pub(super) const CHILD_ARGUMENT: &str = "--crossflop-child";

/// A child whose calls to its driver return says so this often.
pub(super) const HEARTBEAT: Duration = Duration::from_millis(250);

/// Begins each message, since drivers write to stdout too.
const MARK: &str = "\u{1e}crossflop ";

/// Each request stands for a call in `worker.rs`, and its answer has that call's type.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Request {
    List(Api),
    ListArchitectures(Api),
    Target(Api, String),
    Compile(ProgramRef),
    /// Opens a device, and calibrates its clock if the flag is set. An outside profiler would see that work.
    Open(DeviceConfig, bool),
    Precompile(Vec<Job>),
    /// Does all of `Begin`, `SampleEnough` and `End`.
    Run(Job),
    Launch(Job),
    Begin(Job),
    Sample(u64),
    SampleEnough,
    End(Job),
    Alternate([Job; 2]),
    /// Answers a heartbeat. The child waits for this, so that the parent is asleep again before a sample.
    Proceed,
    Quit,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Reply {
    Heartbeat,
    Answer(serde_json::Value),
}

/// What workers have learnt of a device by using it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DeviceFacts {
    pub timer: Option<Timer>,
    pub numa_node: Option<u32>,
    pub software: Software,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Ended {
    pub row: Row,
    /// Whether the worker can no longer use its device.
    pub is_lost: bool,
    pub software: Software,
}

pub(super) fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    to.write_all(format!("{MARK}{}\n", serde_json::to_string(message)?).as_bytes())?;
    to.flush()
}

/// Splits a line into what someone else wrote, and the message if there is one.
pub(super) fn parse<T: DeserializeOwned>(line: &str) -> (&str, Option<serde_json::Result<T>>) {
    line.split_once(MARK).map_or((line, None), |(stray, message)| (stray, Some(serde_json::from_str(message))))
}
