//! Plans jobs with no memory, to learn which programs they will need.

use std::rc::Rc;

use crossflop_backends::{Buffer, Checks, Device, Error, Result, Span, Step};

use super::Job;
use crate::{
    catalog::{Array, Benchmark, Site},
    custom::Custom,
};

struct Rehearsal<'a> {
    job: &'a Job,
    device: &'a Device,
    priming: Vec<Step>,
}

impl Site for Rehearsal<'_> {
    fn device(&self) -> &Device {
        self.device
    }

    fn checks(&self) -> Checks {
        self.job.checks.unwrap_or_default()
    }

    fn span(&self, _: &str) -> Result<Span> {
        Ok(Buffer::NONE.span(0, 0))
    }

    fn binding(&self, array: &str) -> Result<Span> {
        self.span(array)
    }

    fn add(&mut self, _: Array) -> Result<()> {
        Ok(())
    }

    fn prime(&mut self, steps: Vec<Step>) {
        self.priming.extend(steps);
    }

    fn constant(&self, name: &'static str, shipped: u64) -> u64 {
        self.job.constants.get(name).copied().unwrap_or(shipped)
    }
}

/// They can be compiled, and not run. `loaded` are the manifests that need not be loaded again.
pub(super) fn steps(catalog: &[Benchmark], loaded: &[Rc<Custom>], job: &Job, device: &Device) -> Result<Vec<Step>> {
    if let Some(own) = &job.own {
        let posed = job.pose(own, loaded)?;
        let steps =
            posed.steps(&vec![Buffer::NONE.span(0, 0); posed.buffers.len()], job.checks.unwrap_or(Checks::On))?;
        return Ok([steps.setup, steps.timed, steps.check].concat());
    }
    let (benchmark, variant) = job.find(catalog).ok_or_else(|| Error::Failed(format!("the catalog has no {job}")))?;
    let mut site = Rehearsal { job, device, priming: Vec::new() };
    let steps = (variant.steps)(&benchmark.problem(&job.params)?.0, &mut site)?;
    Ok([site.priming, steps].concat())
}
