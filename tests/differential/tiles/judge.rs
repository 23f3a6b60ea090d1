//! Runs the translations of programs, on the emulated warps or on a real GPU, and judges their results.

use std::sync::Arc;

use crossflop_backends::{
    Api, Error, Language, Launch,
    translate::{CUDA, OPENCL_NVIDIA},
};
use itertools::Itertools;
use libtest_mimic::Failed;
use rayon::prelude::*;

use super::{
    emulator,
    subject::{self, Setting, Subject, Target},
};
use crate::{case::Program, driver::Driver};

#[derive(Clone)]
pub enum Runner {
    Emulator,
    Gpu(Arc<Driver>),
}

/// A program, and the launches that have to give its results.
pub struct Job {
    subject: Subject,
    launches: Vec<(Setting, Launch)>,
}

impl Job {
    pub fn of_kernel((subject, launch): (Subject, Launch)) -> Self {
        Self { subject, launches: vec![(Setting::full(Target::Hopper), launch)] }
    }
}

impl Runner {
    fn is_opencl(&self) -> bool {
        matches!(self, Self::Gpu(driver) if driver.device.id.api == Api::OpenCl)
    }

    /// Only sm_90 has `wgmma`, and any GPU with as much shared memory runs the code for sm_80.
    pub fn targets(&self) -> &'static [Target] {
        let Self::Gpu(driver) = self else { return &Target::ALL };
        match (self.is_opencl(), driver.device.arch.as_deref()) {
            (true, _) => &[Target::OpenCl],
            (false, Some("sm_90")) => &[Target::Hopper, Target::Ampere],
            _ if driver.device.limits.workgroup_bytes >= Target::Ampere.gpu().workgroup_bytes => &[Target::Ampere],
            _ => &[],
        }
    }

    /// Each target with all the optimisations. If `is_thorough`, also with none and with each one off.
    pub fn settings(&self, is_thorough: bool) -> Vec<Setting> {
        let count = if is_thorough { usize::MAX } else { 1 };
        self.targets().iter().flat_map(|&target| Setting::each(target).take(count)).collect()
    }

    pub fn job(&self, subject: Subject, settings: impl IntoIterator<Item = Setting>) -> Result<Job, Failed> {
        let dialect = if self.is_opencl() { &OPENCL_NVIDIA } else { &CUDA };
        let kept = |why: Failed| format!("{}: {}", why.message().unwrap_or_default(), subject.keep(None));
        let mut launches = subject::launches(&subject.program, dialect, settings).map_err(kept)?;
        launches.iter_mut().filter(|_| self.is_opencl()).for_each(|(_, launch)| launch.language = Language::OpenCl);
        Ok(Job { subject, launches })
    }

    /// A job whose expected results are those of its first launch, which has no optimisation.
    pub fn job_against_plain(&self, program: Program, settings: Vec<Setting>) -> Result<Job, Failed> {
        let plain = Setting::plain(settings[0].target);
        self.job(Subject { program, expected: Vec::new() }, [plain].into_iter().chain(settings))
    }

    fn run(&self, program: &Program, target: Target, launch: &Launch) -> Result<Vec<u8>, Error> {
        match self {
            Self::Emulator => emulator::run(launch, target, &program.data).map_err(Error::Failed),
            Self::Gpu(driver) => Ok(driver.launch(launch, &program.data)?.remove("out").unwrap()),
        }
    }

    /// A fault is printed at once, since a GPU that is lost may take the process with it.
    pub fn judge(&self, jobs: Vec<Job>) -> Result<(), Failed> {
        if let Self::Gpu(driver) = self {
            driver.precompile(jobs.iter().flat_map(|job| &job.launches).map(|(_, launch)| launch.clone()).collect());
        }
        let (mut wrong, mut count) = (Vec::new(), 0);
        for Job { mut subject, launches } in jobs {
            for (setting, launch) in launches {
                let outcome = self.run(&subject.program, setting.target, &launch);
                if let (Ok(out), true) = (&outcome, subject.expected.is_empty()) {
                    subject.expected = bytemuck::pod_collect_to_vec(out).into_iter().map(Some).collect();
                }
                count += 1;
                let is_lost = matches!(outcome, Err(Error::Lost(_)));
                let Err(why) = outcome.map_err(|it| it.to_string()).and_then(|out| subject.judge(&out)) else {
                    continue;
                };
                eprintln!("FAILED: {} {setting}: {why}\n{}", subject.name(), subject.keep(Some(&launch)));
                wrong.push(subject.name().to_owned());
                if is_lost {
                    return Err(format!("the GPU was lost, and these were wrong: {}", wrong.join(", ")).into());
                }
                break;
            }
        }
        if let Self::Gpu(driver) = self {
            eprintln!("{count} kernels ran on {}", driver.name());
        }
        if wrong.is_empty() { Ok(()) } else { Err(format!("these are wrong: {}", wrong.iter().join(", ")).into()) }
    }

    /// Makes the jobs on all cores.
    pub fn judge_all<T: Send>(
        &self,
        items: Vec<T>,
        job: impl Fn(T) -> Result<Job, Failed> + Sync + Send,
    ) -> Result<(), Failed> {
        self.judge(items.into_par_iter().map(job).collect::<Result<_, _>>()?)
    }
}
