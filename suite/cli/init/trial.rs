//! Runs a manifest that is not yet on disk, and tells how much its kernel did.
//!
//! Only the CPU and the drivers that run on it are used, since a wrong guess can make a loop endless.

use std::{fs, path::Path, rc::Rc, time::Duration};

use clap::Parser;
use crossflop_backends::{Api, Device};
use tempfile::TempDir;

use crate::{
    catalog::Scale,
    cli::{RunArguments, Usage, axes::Chosen, jobs, own, precedents::Precedents, subject::Subject},
    custom::{Bundle, Custom, Hooks},
    isolate::{self, Supervisor},
    record::Status,
};

/// It has to cover the shader's compilation too.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) enum Outcome {
    /// `changed` is the largest part of any output that the kernel changed into numbers.
    Worked {
        seconds: f64,
        changed: f64,
    },
    Failed(String),
    /// No device here takes the shader.
    Untried(String),
}

impl Outcome {
    pub fn changed(&self) -> f64 {
        if let Self::Worked { changed, .. } = self { *changed } else { 0.0 }
    }
}

pub(super) struct Trials {
    path: String,
    outputs: TempDir,
}

impl Trials {
    /// `path` is where the manifest will be.
    pub fn new(path: &Path) -> Result<Self, Usage> {
        let outputs = crossflop_backends::scratch_folder()?;
        Ok(Self { path: path.to_string_lossy().into_owned(), outputs })
    }

    fn run_on(&self, custom: &Rc<Custom>, device: &Device) -> Result<Outcome, Usage> {
        let (subjects, chosen) = ([Subject::from(Rc::clone(custom))], Chosen::new());
        let arguments = RunArguments::parse_from(["run", "--quick", "--mode=warm", "--timeout=0"]);
        let (manner, scale) = (jobs::Manner::of(&subjects, &arguments)?, Scale::of(device, &[]));
        let mut jobs = jobs::cross(&subjects, &chosen, &[(device, scale)], &manner, &Precedents::default())?;
        own::complete(&mut jobs, &subjects, &chosen, None)?;
        let job = &mut jobs[0];
        job.own.iter_mut().for_each(|own| own.witness = Some(self.outputs.path().into()));

        let row = Supervisor::new(std::slice::from_ref(device), PATIENCE).run(job);
        let Some(time) = row.time else {
            let why = row.reason.unwrap_or_default();
            return Ok(match row.status {
                Status::Skipped => Outcome::Untried(why),
                _ if why.contains("--watchdog") => Outcome::Failed(format!("it did not end within {PATIENCE:?}")),
                _ => Outcome::Failed(why),
            });
        };
        let (posed, mut changed) = (custom.pose(&job.params, &job.variant)?, 0.0);
        for &at in &posed.compared {
            let after = fs::read(self.outputs.path().join(at.to_string())).map_err(|error| Usage(error.to_string()))?;
            let shape = &posed.buffers[at].shape;
            changed = f64::max(
                changed,
                shape.changes(&posed.initial(at)?, &after).to_numbers as f64 / shape.numbers() as f64,
            );
        }
        Ok(Outcome::Worked { seconds: time.median, changed })
    }

    /// An error is a mistake in the manifest.
    pub fn run(&self, text: &str) -> Result<Outcome, Usage> {
        let custom = Rc::new(Custom::load(Bundle::new(&self.path, text), Hooks::default())?);
        let mut first_refusal = None;
        for api in [Api::Cpu, Api::OpenCl, Api::Vulkan] {
            for device in isolate::survey(&[api], PATIENCE).devices.iter().filter(|it| !it.kind.is_gpu()) {
                match self.run_on(&custom, device)? {
                    Outcome::Untried(why) => first_refusal = first_refusal.or(Some(why)),
                    outcome => return Ok(outcome),
                }
            }
        }
        Ok(Outcome::Untried(first_refusal.unwrap_or_else(|| "no device runs on the CPU".into())))
    }
}
