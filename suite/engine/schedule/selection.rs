//! What a spec selects on any device: benchmarks, axis values, variants and modes. Crossed with devices, it gives jobs.

use std::{collections::HashMap, fs, path::Path};

use anyhow::{Context, Result, anyhow, ensure};
use crossflop_backends::{Checks, Device};
use itertools::{Itertools, iproduct};

use super::{DeviceFilter, Devices, device_filters};
use crate::{
    benchmark::{
        Axis, AxisValues, Benchmark, Domain, MOST_JOBS, Metered, Scale, Validation, Variant, checks_of, unknown,
    },
    compare::Observation,
    engine::{Criteria, Job, Level, Listener, RunSpec},
    record::{Mode, Params, Seed, Tier, Value},
};

pub type Validations = HashMap<String, Validation>;

/// A case of a run. One that a baseline ran takes the place of a default size, so that the two can be compared.
struct ChosenCase {
    params: Params,
    /// The params that nobody named.
    defaults: Vec<String>,
}

impl ChosenCase {
    /// A default that its author has since withdrawn is not brought back, so that the gate misses its rows.
    fn can_run(&self, benchmark: &Benchmark, named: &AxisValues) -> bool {
        let suits = |axis: &Axis| match self.params.get(&axis.name) {
            None => !named.has(axis),
            Some(_) if !self.defaults.contains(&axis.name) => true,
            // An open domain has only its list of defaults to go by.
            Some(value) => !matches!(axis.domain, Domain::Any) || axis.defaults.contains(value),
        };
        named.allow(&self.params) && benchmark.admits(&self.params) && benchmark.axes.iter().all(suits)
    }

    /// Whether this is the case `usual` but for sizes that the baseline may decide. Those are the ones that would come
    /// from the device, and an `n` that was named for the baseline.
    fn stands_for(&self, usual: &Params, benchmark: &Benchmark, named: &AxisValues) -> bool {
        let follows_the_baseline = |axis: &Axis| {
            let was_named = axis.name == Axis::SIZE && !self.defaults.contains(&axis.name);
            !named.has(axis) && (axis.device_defaults.is_some() || was_named)
        };
        let mut fixed = usual.iter().filter(|(name, _)| !benchmark.axis(name).is_some_and(follows_the_baseline));
        fixed.all(|(name, value)| self.params.get(name) == Some(value))
    }
}

#[derive(Clone)]
pub struct Selection {
    pub benchmarks: Vec<Benchmark>,
    pub axis_values: AxisValues,
    pub filters: Vec<DeviceFilter>,
    pub seed: Seed,
    /// How many of a benchmark's listed cases are taken.
    pub most_listed: usize,
    /// The spec, with its variants spelled as their benchmarks have them, and with each mode once.
    spec: RunSpec,
    criteria: Criteria,
}

impl Selection {
    pub fn new(benchmarks: Vec<Benchmark>, spec: &RunSpec) -> Result<Self> {
        let axis_values = AxisValues::parse(benchmarks.iter().flat_map(|benchmark| &benchmark.axes), &spec.axes)?;
        let known = || benchmarks.iter().flat_map(|benchmark| &benchmark.variants).map(|variant| &variant.name);
        let mut spec = RunSpec { modes: spec.modes.iter().copied().unique().collect(), ..spec.clone() };
        spec.modes.extend(spec.modes.is_empty().then_some(Mode::Cold));
        for name in &mut spec.variants {
            let found = known().find(|known| known.eq_ignore_ascii_case(name.trim()));
            *name = found.with_context(|| unknown("variant", &name, known()))?.clone();
        }
        let criteria = spec.sampling.criteria(spec.quick)?;
        // Too many cases are refused here, before any driver is loaded.
        benchmarks.iter().try_for_each(|benchmark| benchmark.cases(&axis_values, None).map(drop))?;
        let narrow = |filter: DeviceFilter| if spec.is_profiled { filter.for_profile() } else { Ok(filter) };
        let filters = device_filters(&spec.devices)?.into_iter().map(narrow).try_collect()?;
        let seed = spec.seed.map_or_else(Seed::random, Seed);
        let most_listed = if spec.benchmarks.is_empty() { 1 } else { usize::MAX };
        Ok(Self { benchmarks, axis_values, filters, seed, most_listed, spec, criteria })
    }

    /// Whether the spec names no benchmark, and so asks for all that the catalog has or once had.
    pub fn is_whole_catalog(&self) -> bool {
        self.spec.benchmarks.is_empty() && self.spec.added.is_empty()
    }

    fn is_metered(&self, benchmark: &Benchmark) -> bool {
        match benchmark.metered {
            Metered::Always => true,
            Metered::WhenSelected => !self.is_whole_catalog(),
            Metered::WhenNamed => self.spec.benchmarks.iter().any(|name| name.eq_ignore_ascii_case(&benchmark.name)),
        }
    }

    /// Whether a variant is selected, by the names that a record has for it. A function is whenever the run was given it.
    pub fn includes(&self, benchmark: Option<&Benchmark>, tier: &str, variant: &str) -> bool {
        let RunSpec { tiers, variants, quick, functions, .. } = &self.spec;
        let names_nothing = self.is_whole_catalog() && tiers.is_empty() && variants.is_empty();
        let is_slow = benchmark.and_then(|it| it.variant(variant).ok()).is_some_and(|it| it.is_slow_to_compile);
        functions.iter().any(|function| function.name == variant)
            || !(names_nothing && *quick && is_slow)
                && (tiers.is_empty() || tiers.iter().any(|it| it.name() == tier))
                && (variants.is_empty() || variants.iter().any(|it| it == variant))
                && tier != Tier::Function.name()
    }

    pub fn variants<'a>(&self, benchmark: &'a Benchmark) -> impl Iterator<Item = &'a Variant> {
        benchmark.variants.iter().filter(|variant| self.includes(Some(benchmark), variant.tier.name(), &variant.name))
    }

    pub fn modes(&self, benchmark: &Benchmark) -> &[Mode] {
        if benchmark.is_warm { &[Mode::Warm] } else { &self.spec.modes }
    }

    /// The settings of WGSL's runtime checks under which the benchmark's portable variants run.
    pub fn checks(&self, benchmark: &Benchmark) -> Vec<Checks> {
        self.axis_values.get(Axis::CHECKS).map_or(benchmark.default_checks.clone(), |values| checks_of(values))
    }

    /// The cases of a baseline's rows on such a device, and then those of `usual` for which none of them stands.
    fn cases(&self, benchmark: &Benchmark, on: &Device, older: &[Observation], usual: Vec<Params>) -> Vec<ChosenCase> {
        let id = benchmark.id();
        let is_alike = |row: &&Observation| {
            let it = &row.label.identity;
            (&it.model, &*it.api, &it.benchmark) == (&on.model, on.id.api.name(), &id)
        };
        let named = &self.axis_values;
        let rows = older.iter().filter(is_alike).unique_by(|row| &row.label.identity.case);
        let known = rows.map(|row| ChosenCase { params: (*row.params).clone(), defaults: row.label.defaults.clone() });
        let mut cases = known.filter(|case| case.can_run(benchmark, named)).collect_vec();
        let is_new = |usual: &Params| !cases.iter().any(|case| case.stands_for(usual, benchmark, named));
        let chosen = |params: Params| ChosenCase { defaults: params.keys().cloned().collect(), params };
        cases.extend(usual.into_iter().filter(is_new).map(chosen).collect_vec());
        cases.iter_mut().for_each(|case| case.defaults.retain(|name| named.get(name).is_none()));
        cases
    }

    /// One benchmark's jobs on one device, with no peers yet.
    fn jobs_of(&self, benchmark: &Benchmark, device: &Device, cases: &[ChosenCase]) -> impl Iterator<Item = Job> {
        let variants = self.variants(benchmark).filter(|variant| variant.apis.contains(&device.id.api));
        let settings = variants.flat_map(|variant| {
            let is_portable = variant.tier == Tier::Portable;
            let checks = if is_portable { self.checks(benchmark).into_iter().map(Some).collect() } else { vec![None] };
            let revision = variant.revision();
            checks.into_iter().map(move |checks| (variant, revision.clone(), checks))
        });
        let crossed = iproduct!(cases, self.modes(benchmark), settings.collect_vec());
        let taken = crossed.filter(|(case, _, (variant, ..))| (variant.takes)(&case.params));
        taken.map(|(case, &mode, (variant, revision, checks))| Job {
            benchmark: benchmark.name.clone(),
            kind: benchmark.kind,
            definition: benchmark.definition.clone(),
            params: case.params.clone(),
            defaults: case.defaults.clone(),
            settings: Vec::new(),
            seed: self.seed,
            device: device.id,
            peers: Vec::new(),
            variant: variant.name.clone(),
            tier: variant.tier,
            revision,
            mode,
            checks,
            usual_checks: benchmark.usual_checks,
            constants: Default::default(),
            has_short_warm_up: self.spec.quick,
            criteria: self.criteria,
            is_metered: !self.spec.quick && variant.function.is_none() && self.is_metered(benchmark),
            is_profiled: self.spec.is_profiled,
            agreement_folder: None,
            save_folder: None,
        })
    }

    /// Every job, device by device so that each is opened once.
    pub fn jobs(&self, devices: &[(&Device, Scale)], baseline: &[Observation]) -> Result<Vec<Job>> {
        let mut jobs = Vec::new();
        for (&(device, scale), benchmark) in iproduct!(devices, &self.benchmarks) {
            let scale = if self.spec.quick { scale.quick() } else { scale };
            let usual = benchmark.first_cases(self.most_listed, &self.axis_values, Some(scale))?;
            let cases = self.cases(benchmark, device, baseline, usual);
            for job in self.jobs_of(benchmark, device, &cases) {
                jobs.extend(with_peers(job, benchmark, devices));
                ensure!(jobs.len() <= MOST_JOBS, Benchmark::too_many_jobs());
            }
        }
        // A pair's jobs run in a row, since pairing opens a device.
        jobs.chunk_by_mut(|a, b| a.device == b.device).for_each(|jobs| jobs.sort_by(|a, b| a.peers.cmp(&b.peers)));
        Ok(jobs)
    }

    pub fn validate(&self, jobs: &mut [Job], listener: &dyn Listener) -> Result<Validations> {
        let mut validations = HashMap::new();
        for benchmark in &self.benchmarks {
            // A case is checked even if no device runs it, and a baseline may have added cases.
            let in_jobs = jobs.iter().filter(|job| job.benchmark == benchmark.name).map(|job| job.params.clone());
            let cases = benchmark.cases(&self.axis_values, None)?.into_iter().chain(in_jobs);
            let validation = (benchmark.validate)(&cases.unique_by(|params| Value::list(params, ",")).collect_vec())?;
            validation.warnings.iter().for_each(|warning| listener.say(Level::Warning, warning));
            for job in jobs.iter_mut().filter(|job| job.benchmark == benchmark.name) {
                job.settings.clone_from(&validation.settings);
            }
            validations.insert(benchmark.name.clone(), validation);
        }
        Ok(validations)
    }

    pub fn explain_omissions(&self, devices: &Devices, listener: &dyn Listener) {
        let named = &self.axis_values;
        let note = |text: String| listener.say(Level::Note, text);
        for benchmark in &self.benchmarks {
            let name = &benchmark.name;
            let is_unmet = |axis: &&Axis| named.has(axis) && named.or_defaults(axis).is_empty();
            let lacks_a_size =
                |&(_, scale): &_| benchmark.cases(named, Some(scale)).is_ok_and(|cases| cases.is_empty());
            if let Some(axis) = benchmark.axes.iter().find(is_unmet) {
                note(format!("{name} is left out, since it takes no such {}", axis.name));
            } else if devices.scaled().iter().any(lacks_a_size) {
                note(format!("{name} is left out, since that case has no default size: name an n"));
            }
            let has_no_device = |variant: &&Variant| devices.chosen.iter().all(|it| !variant.apis.contains(&it.id.api));
            for variant in self.variants(benchmark).filter(|it| it.is_expected_to_run).filter(has_no_device) {
                let (variant, apis) = (&variant.name, variant.apis.iter().join(", "));
                note(format!("{name} ({variant}) is left out, since it runs only on {apis}"));
            }
        }
    }
}

/// A job that needs a peer runs once with each other device of its API. With none, it stays only if the user named
/// the values that need one, and is then skipped with the reason.
fn with_peers(job: Job, benchmark: &Benchmark, devices: &[(&Device, Scale)]) -> Vec<Job> {
    if !(benchmark.needs_peer)(&job.params) {
        return vec![job];
    }
    let peers = devices.iter().map(|(other, _)| other.id).filter(|id| id.api == job.device.api && *id != job.device);
    let paired: Vec<_> = peers.map(|peer| Job { peers: vec![peer], ..job.clone() }).collect();
    let named = job.params.iter().filter(|(axis, _)| !job.defaults.contains(axis));
    let is_asked_for = (benchmark.needs_peer)(&named.map(|(axis, value)| (axis.clone(), value.clone())).collect());
    if paired.is_empty() && is_asked_for { vec![job] } else { paired }
}

/// Gives `FOLDER/BENCHMARK/CASE/DEVICE-VARIANT` to each job whose benchmark can save its tensors.
pub fn save_tensors(jobs: &mut [Job], validations: &Validations, folder: &Path) -> Result<()> {
    ensure!(validations.values().any(|it| it.can_save), "--save writes the buffers of a manifest, and none was named");
    // Every file system takes these characters.
    let folder_name = |text: &String| text.replace(|c: char| !c.is_alphanumeric() && !"=,.+-^".contains(c), "_");
    for job in jobs.iter_mut().filter(|job| validations[&job.benchmark].can_save) {
        let maker = format!("{}{}-{}", job.device.api, job.device.index, job.variant);
        let [benchmark, case, maker] = [&job.benchmark, &job.case_name(), &maker].map(folder_name);
        job.save_folder = Some(folder.join(benchmark).join(case).join(maker));
    }
    let probe = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    probe.map(drop).map_err(|error| anyhow!("--save: cannot write in {}: {error}", folder.display()))
}
