//! Serves requests. A worker is the only code that touches a driver, whichever process it is in.

use std::{rc::Rc, time::Duration};

use crossflop_backends::{Result, architectures, catch_panic, list, target};
use serde::Serialize;
use serde_json::Value as Json;

use super::{
    numa,
    protocol::{DeviceFacts, Ended, Request},
};
use crate::{
    benchmark::Benchmark,
    engine::measure::{DeviceConfig, Heartbeat, Measurement, Runner, alternate},
    record::Row,
};

pub(super) struct Worker {
    benchmarks: Rc<[Benchmark]>,
    /// Only a child process has one. Such a process is also free to bind itself to a NUMA node.
    heartbeat: Option<Heartbeat>,
    numa_node: Option<u32>,
    runner: Option<Runner>,
    /// The same device opened again, for two jobs in turns.
    second_runner: Option<Runner>,
    measurement: Option<Measurement>,
}

fn json(answer: impl Serialize) -> Option<Json> {
    serde_json::to_value(answer).ok()
}

fn ended(row: Row, runner: &Runner) -> Option<Json> {
    json(Ended { row, is_lost: runner.is_lost(), software: runner.software() })
}

impl Worker {
    pub fn new(benchmarks: Rc<[Benchmark]>, heartbeat: Option<Heartbeat>) -> Self {
        Self { benchmarks, heartbeat, numa_node: None, runner: None, second_runner: None, measurement: None }
    }

    fn open(&mut self, config: &DeviceConfig) -> Result<()> {
        // This comes first, since the driver's threads and the host's buffers stay where they start.
        self.numa_node = config.device.pci_address().filter(|_| self.heartbeat.is_some()).and_then(numa::bind_near);
        let heartbeat = self.heartbeat.clone().unwrap_or_else(|| Rc::new(|| {}));
        self.runner = Some(Runner::open(Rc::clone(&self.benchmarks), config, heartbeat)?);
        Ok(())
    }

    /// `None` for a request that is out of turn, or that asks the worker to quit.
    pub fn answer(&mut self, request: &Request) -> Option<Json> {
        match (request, self.runner.as_mut()) {
            (Request::List(api), _) => json(catch_panic(|| list(*api))),
            (Request::ListArchitectures(api), _) => json(catch_panic(|| architectures(*api))),
            (Request::Target(api, arch), _) => json(catch_panic(|| target(*api, arch)).flatten()),
            (Request::Compile(program), _) => json(catch_panic(|| program.compile(&self.benchmarks)).flatten()),
            (Request::Open(config), _) => json(self.open(config)),
            (Request::Calibrate, Some(runner)) => {
                let (timer, numa_node) = (runner.calibrate(), self.numa_node);
                json(timer.map(|timer| DeviceFacts { timer, numa_node, software: runner.software() }))
            }
            (Request::Precompile(jobs), Some(runner)) => {
                runner.precompile(jobs);
                json(())
            }
            (Request::Run(job), Some(runner)) => ended(runner.run(job), runner),
            (Request::Launch(job), Some(runner)) => ended(runner.launch(job), runner),
            (Request::Begin(job), Some(runner)) => {
                self.measurement = Some(runner.begin(job));
                json(())
            }
            (Request::Sample(count), _) => {
                let measurement = self.measurement.as_mut()?;
                json((0..*count).map(|_| measurement.sample()).sum::<Option<Duration>>())
            }
            (Request::SampleEnough, _) => self.measurement.as_mut().map(Measurement::sample_enough).and_then(json),
            (Request::End, Some(runner)) => ended(runner.end(self.measurement.take()?), runner),
            (Request::Alternate(config, jobs), Some(runner)) => {
                let second = self.second_runner.take().map_or_else(|| runner.open_again(config), Ok);
                json(second.map(|second| alternate([runner, self.second_runner.insert(second)], jobs)))
            }
            _ => None,
        }
    }
}
