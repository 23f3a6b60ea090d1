//! `init`: tries a shader's first manifest on the devices that a wrong guess cannot harm.

use std::{fs, path::Path, time::Duration};

use crossflop_backends::{Api, Error, Result, scratch_folder};

use super::{
    Event, Exit, Level, Listener, RunSpec, SamplingSpec,
    process::{self, Supervisor},
    schedule::Selection,
    sources,
};
use crate::{
    benchmark::{Benchmark, Scale},
    record::{Mode, Row, Status},
};

/// How long one call may last in a trial. It has to cover the shader's compilation too.
const WATCHDOG: Duration = Duration::from_secs(10);

/// Measures the benchmark's first case briefly, and reads its compared outputs from `folder`. Only the CPU and the drivers
/// that run on it are used, since a wrong guess can make a loop endless. Fails as unsupported if none takes the shader.
fn trial(benchmark: Benchmark, folder: &Path) -> Result<(Row, Vec<Vec<u8>>)> {
    let sampling = SamplingSpec { timeout: Some(Duration::ZERO), ..SamplingSpec::default() };
    let spec = RunSpec { quick: true, modes: vec![Mode::Warm], sampling, ..RunSpec::default() };
    let invalid = |why: anyhow::Error| Error::Invalid(why.to_string());
    let selection = Selection::new(vec![benchmark], &spec).map_err(invalid)?;
    let mut refusal = None;
    let devices = [Api::Cpu, Api::OpenCl, Api::Vulkan].into_iter();
    for device in devices.flat_map(|api| process::inventory(&[api], Some(WATCHDOG)).devices) {
        let mut jobs = selection.jobs(&[(&device, Scale::of(&device, &[]))], &[]).map_err(invalid)?;
        selection.validate(&mut jobs, &|_: Event| {}).map_err(invalid)?;
        let Some(job) = jobs.first_mut().filter(|_| !device.kind.is_gpu()) else { continue };
        job.agreement_folder = Some(folder.into());
        let mut row = Supervisor::new(&[], std::slice::from_ref(&device), Some(WATCHDOG)).run(job);
        if row.reason.as_ref().is_some_and(|why| why.contains("--watchdog")) {
            row.reason = Some(format!("it did not end within {WATCHDOG:?}"));
        }
        if row.status != Status::Skipped {
            let files = (0..).map(|at: usize| fs::read(folder.join(at.to_string())));
            return Ok((row, files.map_while(Result::ok).collect()));
        }
        refusal = refusal.or(row.reason);
    }
    Err(Error::Unsupported(refusal.unwrap_or_else(|| "no device runs on the CPU".into())))
}

/// Writes a manifest beside a shader. The listener is told whether the kernel works with it.
pub fn init(shader: &Path, listener: &dyn Listener) -> anyhow::Result<Exit> {
    let path = shader.with_extension("toml");
    let outputs = scratch_folder()?;
    let Some(trouble) = sources::write_starter(shader, &path, &|benchmark| trial(benchmark, outputs.path()))? else {
        let advice = "Its sizes and values are guesses: read it, and then give it to `crossflop run`.";
        listener.say(Level::Note, format_args!("wrote {}, and saw the kernel work with it. {advice}", path.display()));
        return Ok(Exit::Fine);
    };
    listener.say(Level::Warning, format_args!("wrote {}, but {trouble}", path.display()));
    Ok(if matches!(trouble, Error::Invalid(_)) { Exit::Usage } else { Exit::Fine })
}
