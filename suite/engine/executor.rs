//! Turns a run's jobs into rows of its record, one after another, and reports the progress.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Event, Job, Level, Listener, agreement::Agreement, process::Supervisor, recorder::Recorder, tune::Tuner};
use crate::record::{Record, Row};

pub struct Executor<'a> {
    pub supervisor: Supervisor,
    pub tuner: Option<Tuner>,
    pub agreement: Agreement,
    /// Shared, so that another thread can interrupt the run.
    pub recorder: Arc<Mutex<Recorder>>,
    /// A sentence for each named device that was not found.
    pub absent: Vec<String>,
    pub listener: &'a dyn Listener,
}

impl Executor<'_> {
    /// Measures the jobs in order, each device in a new worker, and gives each row to `keep`.
    pub fn measure(&mut self, jobs: &[Job], mut keep: impl FnMut(&mut Self, &Job, Row)) {
        self.listener.notify(Event::Queued(jobs.len()));
        'devices: for jobs in jobs.chunk_by(|a, b| a.device == b.device) {
            self.listener.notify(Event::Started(&format!("compiling for {}", jobs[0].device)));
            self.supervisor.precompile(jobs);
            for job in jobs {
                self.listener.notify(Event::Started(&job.to_string()));
                let row = match &self.tuner {
                    Some(tuner) => tuner.run(job, &mut self.supervisor),
                    None => self.supervisor.run(job),
                };
                if self.is_interrupted() {
                    break 'devices;
                }
                self.listener.notify(Event::Finished);
                keep(self, job, row);
            }
        }
        self.supervisor.close();
    }

    pub fn is_interrupted(&self) -> bool {
        self.supervisor.interrupt.is_raised()
    }

    /// Adds the next row. Comparing its outputs may change earlier rows of its case.
    pub fn add(&mut self, job: &Job, row: Row) {
        let index = self.recorder.lock().record.results.len();
        let rows = self.agreement.add(&self.supervisor.benchmarks, job, index, row);
        self.set(job, &rows);
    }

    pub fn set(&self, job: &Job, rows: &[(usize, Row)]) {
        let failure = self.recorder.lock().set(rows, job.device, self.supervisor.facts(job.device));
        failure.inspect(|error| self.listener.say(Level::Warning, format_args!("{error}. The run goes on.")));
        rows.iter().for_each(|(index, row)| self.listener.notify(Event::Row(*index, row)));
    }

    pub fn record(&self) -> Record {
        Record { complete: self.absent.is_empty(), ..self.recorder.lock().record.clone() }
    }
}
