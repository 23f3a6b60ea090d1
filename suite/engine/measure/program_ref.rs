//! Names a program that a job will load by the job and a step of its plan, since no plan can cross to a child.

use crossflop_backends::{Api, Buffer, Built, Device, Error, Result, Step};
use itertools::iproduct;
use serde::{Deserialize, Serialize};

use super::{digest, planning};
use crate::{benchmark::Benchmark, engine::Job};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProgramRef {
    device: Device,
    pub job: Job,
    step: usize,
}

/// The runner adds fills, copies and a digest to every job's steps, and a backend may need a program for those too.
fn steps(benchmarks: &[Benchmark], job: &Job, device: &Device) -> Result<Vec<Step>> {
    let span = Buffer::NONE.span(0, 0);
    let digest = (device.id.api != Api::Cpu).then(|| digest::step(device.id.api, [span; 2], 1, 0));
    let added = [Step::Zero(span), Step::Copy { from: span, to: span }].into_iter().chain(digest);
    Ok(added.chain(planning::steps_to_compile(benchmarks, job, device)?).collect())
}

impl ProgramRef {
    /// Each program of the jobs once, on devices of one architecture. A job that cannot be planned has none.
    pub fn all(benchmarks: &[Benchmark], jobs: &[Job], devices: &[Device]) -> Vec<Self> {
        let mut programs: Vec<(Step, Self)> = Vec::new();
        for (device, job) in iproduct!(devices, jobs) {
            for (at, step) in steps(benchmarks, job, device).unwrap_or_default().into_iter().enumerate() {
                if !programs.iter().rev().any(|(known, _)| known.has_program_of(&step)) {
                    programs.push((step, Self { device: device.clone(), job: job.clone(), step: at }));
                }
            }
        }
        // A library of templates takes as long as many kernels do, so it starts first.
        programs.sort_by_key(|(step, _)| !matches!(step, Step::Library(_)));
        programs.into_iter().map(|(_, program)| program).collect()
    }

    /// Compiles the program into the cache. `None` if the step needs no compiling.
    pub fn compile(&self, benchmarks: &[Benchmark]) -> Result<Option<Built>> {
        let step = steps(benchmarks, &self.job, &self.device)?.into_iter().nth(self.step);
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
