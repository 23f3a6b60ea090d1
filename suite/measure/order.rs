//! The programs that jobs will load, each named by a job and a step of its plan, since no plan crosses to a child.

use std::rc::Rc;

use crossflop_backends::{Api, Buffer, Built, Device, Error, Result, Step};
use serde::{Deserialize, Serialize};

use super::{Job, digest, rehearsal};
use crate::{catalog::Benchmark, custom::Custom};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    pub device: Device,
    pub job: Job,
    step: usize,
}

/// The runner adds fills, copies and a digest of its own to every job, and a backend may need a program for them.
fn steps(catalog: &[Benchmark], loaded: &[Rc<Custom>], job: &Job, device: &Device) -> Result<Vec<Step>> {
    let span = Buffer::NONE.span(0, 0);
    let digest = (device.id.api != Api::Cpu).then(|| digest::step(device.id.api, [span; 2], 1, 0));
    let own = [Step::Zero(span), Step::Copy { from: span, to: span }].into_iter().chain(digest);
    Ok(own.chain(rehearsal::steps(catalog, loaded, job, device)?).collect())
}

impl Order {
    /// One for each program. The devices are of one architecture. A job that cannot be planned is skipped by a run too.
    pub fn all(catalog: &[Benchmark], loaded: &[Rc<Custom>], jobs: &[Job], devices: &[Device]) -> Vec<Self> {
        let mut orders: Vec<(Step, Self)> = Vec::new();
        for (device, job) in devices.iter().flat_map(|device| jobs.iter().map(move |job| (device, job))) {
            for (at, step) in steps(catalog, loaded, job, device).unwrap_or_default().into_iter().enumerate() {
                if !orders.iter().rev().any(|(known, _)| known.has_program_of(&step)) {
                    orders.push((step, Self { device: device.clone(), job: job.clone(), step: at }));
                }
            }
        }
        // A library of templates takes as long as many kernels do, so it starts first.
        orders.sort_by_key(|(step, _)| !matches!(step, Step::Library(_)));
        orders.into_iter().map(|(_, order)| order).collect()
    }

    pub fn fill(&self, catalog: &[Benchmark]) -> Result<Option<Built>> {
        let step = steps(catalog, &[], &self.job, &self.device)?.into_iter().nth(self.step);
        let mut step = step.ok_or_else(|| Error::Failed("its plan has changed".into()))?;
        // This case's grid may be past a limit, and that of another with the same program within it.
        match &mut step {
            Step::Dispatch(dispatch) => dispatch.workgroups = [1; 3],
            Step::Launch(launch) => launch.grid = [1; 3],
            _ => {}
        }
        crossflop_backends::build(&self.device, &step)
    }
}
