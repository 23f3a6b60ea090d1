//! One way to ask a worker, whether it is a child process or runs in this one.

use std::{rc::Rc, time::Duration};

use serde::de::DeserializeOwned;

use super::{
    parent::{ChildError, ChildProcess},
    protocol::Request,
    worker::Worker,
};
use crate::benchmark::Benchmark;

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
        child.kill();
        true
    }
}
