//! What the machine says of a job: a GPU's clocks, heat and memory errors, and who else is on the GPU or the CPU.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs, process, thread,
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
    earlier: Vec<u32>,
    /// Whether an array library in this process may have opened the GPU before we did.
    may_be_open: bool,
}

impl Monitor {
    /// Call this before the device is opened. It gives `None` for a device that has no sensors.
    pub fn of(device: &Device, may_be_open: bool) -> Option<Self> {
        let sensors = crossflop_backends::sensors(device)?;
        let begun = Instant::now();
        let busy = || sensors.busy_percent().filter(|&percent| percent >= BUSY_PERCENT);
        while busy().is_some() && begun.elapsed() < LOAD_LINGERS {
            thread::sleep(LOAD_LINGERS / 12);
        }
        Some(Self { busy_percent: busy(), earlier: sensors.processes(), may_be_open, sensors })
    }

    /// The evidence, in words, that something else is using the GPU.
    pub fn other_users(&self) -> Option<String> {
        let mut others = self.sensors.processes();
        // In a container, NVML lists our process under another id. One process that was not there before is then taken
        // for ours.
        let is_newcomer = |id: &u32| !self.earlier.contains(id);
        let ours = others.iter().position(|&id| id == process::id()).or_else(|| others.iter().position(is_newcomer));
        let ours = ours.or((self.may_be_open && !others.is_empty()).then_some(0));
        ours.map(|at| others.remove(at));
        let listed = (!others.is_empty()).then(|| format!("process {}", others.iter().join(", ")));
        listed.or(self.busy_percent.map(|percent| format!("it was {percent}% busy before crossflop opened it")))
    }

    /// Reads the sensors as sampling ends. `ecc_before` has the counts of errors from before the job.
    pub fn read(&self, samples: &[Sample], ecc_before: Option<[u64; 2]>) -> Telemetry {
        let clocks = samples.iter().filter_map(|sample| Some(sample.core_clock?.hertz));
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

/// A row gets a warning if its threads waited for more than this share of their time.
pub(super) const CROWDED: f64 = 0.1;

/// How long this process's threads have waited for a processor, which shows other work on a CPU. Only Linux tells.
pub(super) struct Waits {
    /// For each thread, the nanoseconds that it has run so far, and those that it has waited to run.
    threads: HashMap<OsString, [u64; 2]>,
    /// The machine's ticks of work so far, and those that a hypervisor gave to other guests.
    machine: [u64; 2],
}

fn numbers(text: &str) -> Vec<u64> {
    text.lines().next().unwrap_or_default().split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

fn share([used, lost]: [u64; 2]) -> f64 {
    lost as f64 / (used + lost).max(1) as f64
}

impl Waits {
    pub fn now() -> Option<Self> {
        let threads = fs::read_dir("/proc/self/task").ok()?.flatten().filter_map(|thread| {
            let times = numbers(&fs::read_to_string(thread.path().join("schedstat")).ok()?);
            Some((thread.file_name(), *times.first_chunk()?))
        });
        let [user, nice, system, _, _, _, _, stolen] =
            *numbers(&fs::read_to_string("/proc/stat").ok()?).first_chunk()?;
        Some(Self { threads: threads.collect(), machine: [user + nice + system, stolen] })
    }

    /// The share of their time that the threads have lost since `earlier`.
    pub fn since(&self, earlier: &Self) -> Option<f64> {
        let grown = |now: [u64; 2], then: [u64; 2]| [0, 1].map(|at| now[at].saturating_sub(then[at]));
        let threads =
            self.threads.iter().map(|(id, &now)| grown(now, earlier.threads.get(id).copied().unwrap_or_default()));
        let ours = threads.reduce(|all, next| [all[0] + next[0], all[1] + next[1]])?;
        // The machine's counts move in whole ticks, so a single one says nothing.
        let [worked, stolen] = grown(self.machine, earlier.machine);
        Some(1.0 - (1.0 - share(ours)) * (1.0 - share([worked, stolen.saturating_sub(1)])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waits(threads: &[(&str, [u64; 2])], machine: [u64; 2]) -> Waits {
        Waits { threads: threads.iter().map(|&(id, times)| (id.into(), times)).collect(), machine }
    }

    #[test]
    fn waits_and_stolen_time_both_count_whichever_threads_came_and_went() {
        let earlier = waits(&[("1", [100, 900]), ("2", [5000, 5000])], [70, 7]);
        let threads = [("1", [300, 950]), ("3", [100, 50])];
        assert_eq!(waits(&threads, [71, 8]).since(&earlier), Some(0.25));
        assert_eq!(waits(&threads, [80, 18]).since(&earlier), Some(0.625));
        assert_eq!(waits(&[], [80, 18]).since(&earlier), None);
    }
}
