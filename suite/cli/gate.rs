//! The flags that make `run` a gate, and what of a baseline the run answers for.

use std::{collections::HashSet, path::PathBuf};

use clap::{ArgGroup, Args};
use crossflop_backends::Device;

use super::{
    Usage,
    axes::Chosen,
    compare::{self, Outputs, RuleArguments},
    jobs::Manner,
    precedents::is_chosen,
    select::Wanted,
    subject::Subject,
};
use crate::{
    compare::{Comparison, Observation, Pool, Rules},
    record::{self, Record},
};

#[derive(Args)]
#[command(next_help_heading = "Gate")]
#[command(group = ArgGroup::new("gate"), mut_group("RuleArguments", |rules| rules.requires("gate")))]
pub(super) struct GateArguments {
    /// Take the sizes of this record, or folder of records, and exit 1 if a row is slower each time that it is measured
    #[arg(long, value_name = "PATH", group = "gate", conflicts_with = "once")]
    pub baseline: Option<PathBuf>,

    /// Sample each manifest in turns with its older self, and exit 1 if it is slower. OLD is a manifest or a git revision
    #[arg(long, value_name = "OLD", group = "gate", conflicts_with_all = ["once", "tune"])]
    pub against: Option<String>,

    #[command(flatten)]
    rules: RuleArguments,

    /// Write the verdicts as FILE.md, FILE.xml (JUnit) or FILE.json
    #[arg(long, value_name = "FILE", requires = "gate")]
    verdicts: Vec<PathBuf>,
}

pub(super) struct Gate {
    /// Empty under `--against`, whose baseline is measured in the run.
    pub baseline: Pool,
    pub outputs: Outputs,
    /// The real paths of the baseline's records.
    pub files: Vec<PathBuf>,
    pub rules: Rules,
}

impl Gate {
    /// `records` are where the run saves.
    pub fn open(arguments: &GateArguments, records: &[PathBuf]) -> Result<Option<Self>, Usage> {
        if arguments.baseline.is_none() && arguments.against.is_none() {
            return Ok(None);
        }
        let places: Vec<_> = arguments.baseline.as_deref().into_iter().collect();
        let files = record::files(&places)?;
        let real =
            |file: &PathBuf| (crate::files::parent(file).canonicalize().ok(), file.file_name().map(ToOwned::to_owned));
        if let Some(file) = arguments.verdicts.iter().find(|file| records.iter().any(|it| real(it) == real(file))) {
            return Err(Usage(format!("-o and --verdicts both name {}", file.display())));
        }
        let outputs = Outputs::probe(&arguments.verdicts, &places, &files)?;
        let baseline = places.first().map(|path| compare::baselines(path, &files)).transpose()?.unwrap_or_default();
        if let Some(path) = places.first().filter(|_| baseline.records == 0) {
            let lacked = if files.is_empty() { "record" } else { "record but those of runs that failed their gate" };
            return Err(Usage(format!("--baseline: {} has no {lacked}. A first run goes without it", path.display())));
        }
        let files = files.iter().filter_map(|file| file.canonicalize().ok()).collect();
        Ok(Some(Self { baseline, outputs, files, rules: arguments.rules.rules() }))
    }

    /// Drops the rows of devices that the run is not about. A device that has vanished stays, so that it is missed.
    pub fn keep_to_devices(&mut self, wanted: &[Wanted], chosen: &[Device]) {
        let is_here = |it: &Observation| chosen.iter().any(|device| device.model == it.setting.chip.model);
        let records = |is_it: &dyn Fn(&Observation) -> bool| -> HashSet<_> {
            self.baseline.observations.iter().filter(|it| is_it(it)).map(|it| it.setting.record).collect()
        };
        // A folder may also have the baselines of runners with other GPUs.
        let ours = records(&|it| it.setting.is_gpu && is_here(it));
        let with_gpus = records(&|it| it.setting.is_gpu);
        self.baseline.observations.retain(|it| {
            let (identity, record) = (&it.label.identity, &it.setting.record);
            let is_foreign = !ours.is_empty() && with_gpus.contains(record) && !ours.contains(record);
            let of_api = || chosen.iter().filter(|device| device.id.api.name() == identity.api);
            let asks_for_it = |wanted: &Wanted| match wanted {
                Wanted::All => true,
                Wanted::Real => !it.setting.is_emulated,
                Wanted::Api(api) => api.name() == identity.api,
                Wanted::One(id) => {
                    let has_peer = identity.peer.is_none() || of_api().count() > 1;
                    has_peer && of_api().any(|device| device.id == *id && device.model == identity.model)
                }
            };
            !is_foreign && wanted.iter().any(asks_for_it)
        });
    }

    /// Drops the rows that the command leaves out. One that it asks for and can no longer make stays, to be missed.
    pub fn keep_to_cases(&mut self, subjects: &[Subject], chosen: &Chosen, manner: &Manner) {
        self.baseline.observations.retain(|it| {
            let (label, identity) = (&it.label, &it.label.identity);
            let asks_for_it = |subject: &Subject| {
                manner.modes(subject).iter().any(|mode| mode.name() == identity.mode)
                    && identity.checks.is_none_or(|checks| subject.checks(chosen).contains(&checks.into()))
            };
            let subject = subjects
                .iter()
                .find(|subject| subject.name == identity.benchmark && subject.custom().is_some() == identity.is_own);
            subject.map_or(manner.is_whole_catalog() && !identity.is_own, asks_for_it)
                && manner.takes(&label.tier, &identity.variant)
                && is_chosen(&it.params, chosen)
        });
    }

    pub fn judge(&self, record: &Record) -> Comparison {
        let mut new = Pool::default();
        new.add("this run", record);
        crate::compare::compare(&self.baseline, &new, &self.rules)
    }
}
