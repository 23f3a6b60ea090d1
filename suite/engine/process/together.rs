//! Runs jobs on several devices at once, each in a child of its own.
//!
//! Sampling starts when every job is set up and warm, and no job stops until all have met their stopping rules. So
//! each device is measured under the load of all the others.

use std::{
    sync::{
        Barrier,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use crossflop_backends::Device;

use super::Supervisor;
use crate::{engine::Job, record::Row};

/// Gives a row for each job, in order. `devices` are all that were found. A job that fails does not hold the others up.
pub fn run_together(jobs: &[Job], devices: &[Device], watchdog: Duration) -> Vec<Row> {
    let (start, unfinished) = (Barrier::new(jobs.len()), AtomicUsize::new(jobs.len()));
    let measure = |job| {
        let mut supervisor = Supervisor::new(&[], devices, Some(watchdog));
        supervisor.begin(job);
        start.wait();
        supervisor.sample_enough(job);
        unfinished.fetch_sub(1, SeqCst);
        while unfinished.load(SeqCst) > 0 && supervisor.sample(job, 1).is_some() {}
        supervisor.end(job)
    };
    thread::scope(|scope| {
        let threads: Vec<_> = jobs.iter().map(|job| scope.spawn(move || measure(job))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
