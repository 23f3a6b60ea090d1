//! `run --baseline`: what of the baseline a run answers for.

use std::{collections::HashSet, path::PathBuf};

use clap::Args;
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
#[command(mut_group("RuleArguments", |rules| rules.requires("baseline")))]
pub(super) struct GateArguments {
    /// Take the sizes of this record, or folder of records, and exit 1 if a row is slower each time that it is measured
    #[arg(long, value_name = "PATH", conflicts_with = "once")]
    pub baseline: Option<PathBuf>,

    #[command(flatten)]
    rules: RuleArguments,

    /// Write the verdicts as FILE.md, FILE.xml (JUnit) or FILE.json
    #[arg(long, value_name = "FILE", requires = "baseline")]
    verdicts: Vec<PathBuf>,
}

pub(super) struct Gate {
    pub baseline: Pool,
    pub outputs: Outputs,
    /// Whether the run is to be saved in the place of a baseline.
    pub is_overwritten: bool,
    rules: Rules,
}

impl Gate {
    /// `records` are where the run saves.
    pub fn open(arguments: &GateArguments, records: &[PathBuf]) -> Result<Option<Self>, Usage> {
        let Some(path) = &arguments.baseline else { return Ok(None) };
        let files = record::files(&[path])?;
        let real =
            |file: &PathBuf| (crate::files::parent(file).canonicalize().ok(), file.file_name().map(ToOwned::to_owned));
        if let Some(file) = arguments.verdicts.iter().find(|file| records.iter().any(|it| real(it) == real(file))) {
            return Err(Usage(format!("-o and --verdicts both name {}", file.display())));
        }
        let outputs = Outputs::probe(&arguments.verdicts, &[path], &files)?;
        let baseline = compare::pool(&files)?;
        if baseline.records == 0 {
            return Err(Usage(format!("--baseline: {} has no record. A first run goes without it", path.display())));
        }
        let saved: Vec<_> = records.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let is_overwritten = files.iter().any(|file| file.canonicalize().is_ok_and(|real| saved.contains(&real)));
        Ok(Some(Self { baseline, outputs, is_overwritten, rules: arguments.rules.rules() }))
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
                    && identity.checks.is_none_or(|checks| subject.checks(chosen).contains(&checks))
            };
            let subject = subjects.iter().find(|subject| subject.name == identity.benchmark);
            subject.map_or(manner.is_whole_catalog() && !label.is_own, asks_for_it)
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
