//! What a GPU's sensors say of a job: its clocks, heat, energy and memory errors, and who else is on it.

use std::{
    process, thread,
    time::{Duration, Instant},
};

use crossflop_backends::{Device, Sensors};
use itertools::Itertools;

use super::samples::Sample;
use crate::{
    record::{EccErrors, Telemetry},
    statistics,
};

/// A GPU that only drives a desktop's screen stays under this load.
const BUSY_PERCENT: u32 = 10;
/// NVML averages the load over up to this long, so our own last process can still show for that time.
const LOAD_LINGERS: Duration = Duration::from_millis(1200);

pub(super) struct Monitor {
    pub sensors: Box<dyn Sensors>,
    /// The GPU's load before we opened it, if that shows other users.
    busy_percent: Option<u32>,
    /// The processes that were there before the device was opened.
    earlier: Vec<u32>,
}

impl Monitor {
    /// Call this before the device is opened. It gives `None` for a device that has no sensors.
    pub fn of(device: &Device) -> Option<Self> {
        let (sensors, begun) = (crossflop_backends::sensors(device)?, Instant::now());
        let busy = || sensors.busy_percent().filter(|&percent| percent >= BUSY_PERCENT);
        while busy().is_some() && begun.elapsed() < LOAD_LINGERS {
            thread::sleep(LOAD_LINGERS / 12);
        }
        Some(Self { busy_percent: busy(), earlier: sensors.processes(), sensors })
    }

    /// The evidence, in words, that something else is using the GPU.
    pub fn other_users(&self) -> Option<String> {
        let mut others = self.sensors.processes();
        // In a container, NVML lists our process under another id. One process that was not there before is then taken
        // for ours.
        let is_newcomer = |id: &u32| !self.earlier.contains(id);
        let ours = others.iter().position(|&id| id == process::id()).or_else(|| others.iter().position(is_newcomer));
        ours.map(|at| others.remove(at));
        let listed = (!others.is_empty()).then(|| format!("process {}", others.iter().join(", ")));
        listed.or(self.busy_percent.map(|percent| format!("it was {percent}% busy before crossflop opened it")))
    }

    /// Reads the sensors as sampling ends. `ecc_before` has the counts of errors from before the job.
    pub fn read(&self, samples: &[Sample], ecc_before: Option<[u64; 2]>) -> Telemetry {
        let clocks: Vec<_> = samples.iter().filter_map(|sample| Some(sample.core_clock?.hertz)).collect();
        let since = |(now, before): ([u64; 2], [u64; 2])| EccErrors {
            corrected: now[0].saturating_sub(before[0]),
            uncorrected: now[1].saturating_sub(before[1]),
        };
        Telemetry {
            clock: statistics::median(clocks),
            memory_clock: self.sensors.memory_hertz(),
            celsius: self.sensors.celsius(),
            watts: None,
            energy: None,
            ecc_errors: self.sensors.ecc_errors().zip(ecc_before).map(since),
        }
    }
}
