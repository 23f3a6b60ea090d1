//! How long this process's threads wait for a processor, which shows other work on a CPU. Only Linux tells.

use std::{collections::HashMap, ffi::OsString, fs};

/// A row gets a warning if its threads waited for more than this share of their time.
pub(super) const CROWDED: f64 = 0.1;

/// For each thread, the nanoseconds that it has run so far, and those that it has waited to run.
pub(super) struct Waits {
    threads: HashMap<OsString, [u64; 2]>,
    /// The machine's ticks of work so far, and those that a hypervisor gave to other guests.
    machine: [u64; 2],
}

fn numbers(text: &str) -> Vec<u64> {
    text.lines().next().unwrap_or_default().split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

/// The lost time as a share of all the time.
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
