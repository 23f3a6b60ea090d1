//! Turns a run's jobs into rows, one after another, and reports the progress.

use super::{Event, Job, Listener, process::Supervisor, results::Results, tune::Tuner};
use crate::record::Row;

/// All that a run needs while it measures.
pub(super) struct Executor<'a> {
    pub supervisor: Supervisor,
    pub results: Results<'a>,
    pub tuner: Option<Tuner>,
    pub listener: &'a dyn Listener,
}

impl Executor<'_> {
    /// Measures the jobs in order, each device in a new worker, and gives each row to `keep`.
    pub fn measure(&mut self, jobs: &[Job], mut keep: impl FnMut(&mut Self, &Job, Row)) {
        self.listener.notify(Event::Queued(jobs.len()));
        for jobs in jobs.chunk_by(|a, b| a.device == b.device) {
            self.listener.notify(Event::Started(&format!("compiling for {}", jobs[0].device)));
            self.supervisor.precompile(jobs);
            for job in jobs {
                self.listener.notify(Event::Started(&job.to_string()));
                let row = match &self.tuner {
                    Some(tuner) => tuner.run(job, |job| self.supervisor.run(job)),
                    None => self.supervisor.run(job),
                };
                self.listener.notify(Event::Finished);
                keep(self, job, row);
            }
        }
        self.supervisor.close();
    }

    /// Adds a job's row to the record.
    pub fn add(&mut self, job: &Job, row: Row) {
        self.results.add(job, row, self.supervisor.facts(job.device));
    }

    /// Puts a job's row in the place of its earlier one.
    pub fn replace(&mut self, index: usize, job: &Job, row: Row) {
        self.results.set(vec![(index, row)], job, self.supervisor.facts(job.device));
    }
}
