//! `build` and `arch`: compiling ahead, for a machine that has no compiler or no GPU.

use std::{
    collections::{BTreeMap, HashSet},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use crossflop_backends::{Api, Built, Cause, Device, Error, Kind, cache_folder};
use itertools::Itertools;

use super::{
    Event, Exit, Level, Listener, RunSpec,
    measure::ProgramRef,
    process,
    schedule::{DeviceFilter, Devices, Selection, device_filters},
    sources, tune,
};
use crate::benchmark::{Benchmark, Scale};

/// The APIs whose kernels go through the cache. The others' drivers compile for themselves.
const COMPILING: [Api; 5] = [Api::Cuda, Api::Hip, Api::OpenMp, Api::OpenAcc, Api::Cpu];

fn compiling(api: Api) -> Result<Api> {
    let others = COMPILING.map(Api::name).join(", ");
    ensure!(COMPILING.contains(&api), "-d: {api} compiles in its driver. These have architectures: {others}");
    Ok(api)
}

struct Target {
    /// There is at least one. They may differ in anything but their API and architecture.
    devices: Vec<Device>,
    scales: Vec<Scale>,
}

impl Target {
    /// An architecture's name does not tell a device's memory, its cache, or whether a GPU has memory of its own.
    fn any_like(device: Device) -> Self {
        let kinds = if device.kind.is_gpu() { vec![Kind::Discrete, Kind::Integrated] } else { vec![device.kind] };
        let devices: Vec<_> = kinds.into_iter().map(|kind| Device { kind, ..device.clone() }).collect();
        Self { scales: devices.iter().flat_map(Scale::ladder).collect(), devices }
    }

    fn name(&self) -> String {
        let Device { id, arch, .. } = &self.devices[0];
        format!("{} {}", id.api, arch.as_deref().unwrap_or_default())
    }
}

/// What came of the programs for one architecture under one API.
pub struct BuildCounts {
    pub device: Device,
    pub made: usize,
    /// Those that were in the cache already.
    pub found: usize,
    pub skipped: usize,
    pub failed: usize,
}

struct Build<'a> {
    selection: Selection,
    watchdog: Option<Duration>,
    listener: &'a dyn Listener,
    exit: Exit,
}

impl Build<'_> {
    fn fail(&mut self, exit: Exit, why: &str) {
        self.listener.say(Level::Error, why);
        self.exit = self.exit.min(exit);
    }

    fn named(&mut self, archs: &[String]) -> Result<Vec<Target>> {
        let apis = self.selection.filters.iter().flat_map(|it| it.api().map_or(COMPILING.to_vec(), |api| vec![api]));
        let apis = apis.unique().collect_vec();
        let mut targets = Vec::new();
        let mut fitted = Vec::new();
        for arch in archs.iter().map(|arch| arch.trim()).unique() {
            let mut refusals = Vec::new();
            for &api in &apis {
                match process::target(api, arch, self.watchdog) {
                    Ok(device) => targets.push(Target::any_like(device)),
                    Err(Error::Unsupported(why)) => {
                        refusals.push(format!("\n  {api}: {why}"));
                        continue;
                    }
                    Err(mistake @ Error::Invalid(_)) => return Err(mistake.into()),
                    Err(fault) => self.fail(Exit::Fault, &format!("{api} {arch}: {fault}")),
                }
                fitted.push(api);
            }
            let (arch, reasons) = (arch.escape_debug(), refusals.concat());
            ensure!(refusals.len() < apis.len(), "--arch: there is no architecture `{arch}` under{reasons}");
        }
        match self.selection.filters.iter().filter_map(|it| it.api()).find(|api| !fitted.contains(api)) {
            Some(api) => bail!("-d {api}: no --arch is one of its architectures"),
            None => Ok(targets),
        }
    }

    fn at_hand(&mut self) -> Result<Vec<Target>> {
        let Devices { found, chosen, absent, broken } = Devices::find(&self.selection.filters, self.watchdog)?;
        for line in absent {
            self.fail(Exit::Absent, &format!("{line} With --arch, `build` needs no device."));
        }
        broken.iter().for_each(|line| self.listener.say(Level::Warning, line));
        let chosen = chosen.iter().filter(|device| COMPILING.contains(&device.id.api));
        let target = |first: &Device| {
            let alike = chosen.clone().filter(|it| it.id.api == first.id.api && it.arch == first.arch);
            let (devices, scales) = alike.map(|device| (device.clone(), Scale::of(device, &found))).unzip();
            Target { devices, scales }
        };
        Ok(chosen.clone().unique_by(|device| (device.id.api, &device.arch)).map(target).collect())
    }

    /// Every program of the selection, whichever sizes a run comes to choose.
    fn programs(&self, target: &Target, is_tuned: bool) -> Result<Vec<ProgramRef>> {
        let Self { selection, listener, .. } = self;
        let at_scale = |&scale| selection.jobs(&[(&target.devices[0], scale)], &[]);
        let jobs: Vec<_> = target.scales.iter().map(at_scale).try_collect()?;
        let mut jobs = jobs.into_iter().flatten().unique_by(ToString::to_string).collect_vec();
        selection.validate(&mut jobs, *listener)?;
        if is_tuned {
            jobs = jobs.iter().flat_map(|job| tune::candidates(&selection.benchmarks, job)).collect();
        }
        Ok(ProgramRef::all(&selection.benchmarks, &jobs, &target.devices))
    }

    fn compile(&mut self, target: &Target, programs: &[ProgramRef]) -> BuildCounts {
        let listener = self.listener;
        listener.notify(Event::Queued(programs.len()));
        let outcomes = process::compile(programs, self.watchdog, || listener.notify(Event::Finished));

        let mut counts = BuildCounts { device: target.devices[0].clone(), made: 0, found: 0, skipped: 0, failed: 0 };
        let mut variants_by_message = BTreeMap::<_, Vec<_>>::new();
        for (ProgramRef { job, .. }, outcome) in programs.iter().zip(outcomes) {
            let (count, message) = match outcome {
                Ok(None) => continue,
                Ok(Some(Built::Made)) => (&mut counts.made, None),
                Ok(Some(Built::Found)) => (&mut counts.found, None),
                Err(Error::Unsupported(why)) => (&mut counts.skipped, Some((Level::Note, why))),
                Err(error) => {
                    let exit = if matches!(error, Error::Invalid(_)) { Exit::Usage } else { Exit::Fault };
                    self.exit = self.exit.min(exit);
                    (&mut counts.failed, Some((Level::Error, error.to_string())))
                }
            };
            *count += 1;
            if let Some(message) = message {
                variants_by_message.entry(message).or_default().push(format!("{} ({})", job.benchmark, job.variant));
            }
        }
        for ((level, why), variants) in variants_by_message {
            let more = if variants.len() > 1 { format!(" and {} more", variants.len() - 1) } else { String::new() };
            listener.say(level, format_args!("{}: {}{more}: {why}", target.name(), variants[0]));
        }
        counts
    }
}

/// Builds for the named architectures, or else for the devices at hand. Gives the counts for each target that had
/// something to build, the cache's folder, and the exit status.
pub fn build(
    catalog: &[Benchmark],
    spec: &RunSpec,
    archs: &[String],
    listener: &dyn Listener,
) -> Result<(Vec<BuildCounts>, PathBuf, Exit)> {
    let mut selection = Selection::new(sources::of_run(catalog, spec)?, spec)?;
    // A later run may name any of the benchmarks.
    selection.most_listed = usize::MAX;
    selection.filters.iter().filter_map(|filter| filter.api()).try_for_each(|api| compiling(api).map(drop))?;
    let mut build = Build { selection, watchdog: process::watchdog(spec.watchdog), listener, exit: Exit::Fine };
    let targets = if archs.is_empty() { build.at_hand() } else { build.named(archs) }?;
    let cache = cache_folder()?;
    let mut built = Vec::new();
    for target in &targets {
        let device = &target.devices[0];
        let lack = format!("{}: {}", target.name(), device.notes.join(". "));
        if device.compiler.is_some() {
            let programs = build.programs(target, spec.tune)?;
            let counts = build.compile(target, &programs);
            // PTX and Rust need no building, and that is no failure.
            if !programs.is_empty() && (counts.made + counts.found + counts.failed > 0 || counts.skipped == 0) {
                built.push(counts);
            }
        } else if build.selection.filters.iter().any(|filter| filter.api() == Some(device.id.api)) {
            build.fail(Exit::Absent, &lack);
        } else {
            listener.say(Level::Note, lack);
        }
    }
    if built.is_empty() {
        build.fail(Exit::Absent, "nothing was built. `crossflop list` shows each variant's tier and APIs.");
    }
    Ok((built, cache, build.exit))
}

/// The architectures of the GPUs under these APIs, one for each chip, and the exit status.
pub fn architectures(
    apis: &[String],
    watchdog: Option<Duration>,
    listener: &dyn Listener,
) -> Result<(Vec<String>, Exit)> {
    let apis = device_filters(apis)?.into_iter().map(|filter| match filter {
        // The other APIs reach their GPUs through these two.
        DeviceFilter::Real | DeviceFilter::All => Ok(vec![Api::Cuda, Api::Hip]),
        DeviceFilter::Api(api) => Ok(vec![compiling(api)?]),
        DeviceFilter::One(id) => bail!("-d: `arch` takes an API, such as {}", id.api),
    });
    let apis = apis.collect::<Result<Vec<_>>>()?.into_iter().flatten().sorted().dedup().collect_vec();
    let (mut archs, mut chips, mut exit) = (Vec::new(), HashSet::new(), Exit::Fine);
    for listing in process::architectures(&apis, process::watchdog(watchdog)) {
        if let Some(absence) = listing.as_ref().err().filter(|absence| absence.cause != Cause::Missing) {
            listener.say(Level::Error, format_args!("{}: {absence}", absence.api));
            exit = exit.min(if absence.cause == Cause::Misconfigured { Exit::Usage } else { Exit::Fault });
        }
        let new = listing.into_iter().flatten().filter(|(chip, _)| chip.is_empty() || chips.insert(chip.clone()));
        archs.extend(new.map(|(_, arch)| arch));
    }
    Ok((archs, exit))
}
