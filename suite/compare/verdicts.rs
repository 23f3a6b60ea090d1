//! The outcome of a comparison. `compare -o FILE.json` writes these types, so their doc comments are written for the
//! people who read that, and a field once released stays.

use std::{collections::BTreeMap, rc::Rc};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Change, Rules};
use crate::{record::Unit, statistics::Sorted};

/// From the gravest down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// The new answer is wrong.
    Wrong,
    /// The new run crashed, hung or gave an error.
    Failed,
    Slower,
    /// It had a figure, and is now skipped or has no row. Or its answer was checked, and no longer is.
    Missing,
    /// Too noisy to tell.
    Noisy,
    Faster,
    /// No baseline has a figure for it.
    New,
    Same,
}

impl Verdict {
    pub fn words(self) -> &'static str {
        match self {
            Self::Wrong => "wrong",
            Self::Failed => "failed",
            Self::Slower => "slower",
            Self::Missing => "missing",
            Self::Noisy => "too noisy to tell",
            Self::Faster => "faster",
            Self::New => "new",
            Self::Same => "same",
        }
    }

    pub fn is_fault(self) -> bool {
        matches!(self, Self::Wrong | Self::Failed)
    }
}

/// The median of some runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Figure {
    pub value: f64,
    /// With none, the value is in seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<Unit>,
    pub runs: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Judgement {
    /// As `--allow` takes it.
    pub name: Rc<str>,
    pub verdict: Verdict,
    /// Whether it makes the exit status other than 0.
    pub fails: bool,
    /// True if it would have, but for `--allow`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allowed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<Figure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new: Option<Figure>,
    /// How much longer the same work now takes, as a fraction. It is negative if the row is faster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<f64>,
    /// The largest `change` that noise could explain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub noise: Option<f64>,
    /// The least `change` that would have failed. A row that `--allow` names has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detectable: Option<f64>,
    /// Why it has no figure, or what bears on its verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What else differs from the latest baseline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// Its place in the latest new record that has it.
    #[serde(skip)]
    pub place: Option<usize>,
}

/// One chip of the new records, or a model that only the baselines have.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ChipVerdicts {
    pub model: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chip: Option<String>,
    #[serde(skip)]
    pub is_gpu: bool,
    /// What else differs from the latest baseline, such as a driver.
    pub changes: Vec<Change>,
    /// Where figures on either side are another tool's, taken by its own method: which tool's, and whose.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub imported: Vec<String>,
    /// The gravest first.
    pub rows: Vec<Judgement>,
}

impl ChipVerdicts {
    /// Whether any of its rows is on both sides.
    pub fn is_matched(&self) -> bool {
        self.rows.iter().any(|row| row.base.is_some() && row.place.is_some())
    }
}

/// A host with fewer cards than `--expect` gave it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Absence {
    pub host: String,
    pub expected: usize,
    /// Those that have a row in common with the baseline.
    pub found: usize,
}

/// The verdicts of `crossflop compare`, or of `run` with `--baseline` or `--against`.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(title = "crossflop verdicts")]
pub struct Comparison {
    /// True if nothing in it makes the exit status other than 0.
    pub passed: bool,
    /// As a fraction.
    pub threshold: f64,
    /// True if each row is a tier's best figure on one model against that on another.
    pub across_models: bool,
    pub base_records: usize,
    pub new_records: usize,
    /// How many rows have each verdict.
    pub counts: BTreeMap<Verdict, usize>,
    /// False if no row is on both sides.
    pub matched: bool,
    /// The median of the rows' `detectable`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detectable: Option<f64>,
    /// True if no row fails, and most rows, or most of one GPU's, could have taken twice as long unseen.
    pub inconclusive: bool,
    /// The new records of runs that were cut short, or lacked a device.
    pub incomplete: Vec<String>,
    pub absent: Vec<Absence>,
    /// Those that fail come first.
    pub chips: Vec<ChipVerdicts>,
}

/// Whether most of the rows that were judged could have taken over twice as long and passed. A faster one hides nothing.
fn are_mostly_unseen<'a>(rows: impl Iterator<Item = &'a Judgement>) -> bool {
    let unseen: Vec<_> = rows.filter_map(|row| Some(row.detectable? > 1.0 && row.verdict != Verdict::Faster)).collect();
    2 * unseen.iter().filter(|&&is_unseen| is_unseen).count() > unseen.len()
}

impl Comparison {
    /// All that fails a comparison and is no row's verdict.
    pub fn gaps(&self) -> impl Iterator<Item = String> {
        let why = "nothing matched: no row has the same model, API, benchmark, params, variant and mode on both sides";
        let incomplete = self.incomplete.iter().map(|file| format!("{file} is incomplete"));
        let absent = self.absent.iter().map(|it| match it.found {
            0 => format!("{} left no record that can be compared, of {} expected", it.host, it.expected),
            found => format!("{} has records of {found} of its {} GPUs", it.host, it.expected),
        });
        let noise = "it is too noisy to pass: most rows, or most of one GPU's, could have taken twice as long unseen. \
                 Use an idle device, more baselines, or `run --against`";
        let wholes = [(!self.matched, why), (self.inconclusive, noise)];
        wholes
            .into_iter()
            .filter(|(applies, _)| *applies)
            .map(|(_, gap)| gap.to_owned())
            .chain(incomplete)
            .chain(absent)
    }

    pub(super) fn new(
        (rules, across_models): (&Rules, bool),
        [base_records, new_records]: [usize; 2],
        mut chips: Vec<ChipVerdicts>,
        incomplete: Vec<String>,
        absent: Vec<Absence>,
    ) -> Self {
        let is_fine = |chip: &ChipVerdicts| !chip.rows.iter().any(|row| row.fails);
        chips.retain(|chip| !chip.rows.is_empty());
        chips.sort_by_cached_key(is_fine);
        let mut counts = BTreeMap::new();
        chips.iter().flat_map(|chip| &chip.rows).for_each(|row| *counts.entry(row.verdict).or_default() += 1);
        let matched = chips.iter().any(ChipVerdicts::is_matched);
        let rows = || chips.iter().flat_map(|chip| &chip.rows);
        let detectable =
            Sorted::new(&rows().filter_map(|row| row.detectable).collect::<Vec<_>>()).map(|it| it.median());
        let is_too_noisy =
            are_mostly_unseen(rows()) || chips.iter().any(|chip| chip.is_gpu && are_mostly_unseen(chip.rows.iter()));
        let inconclusive = is_too_noisy && !across_models && chips.iter().all(is_fine);
        let passed =
            matched && !inconclusive && incomplete.is_empty() && absent.is_empty() && chips.iter().all(is_fine);
        Self {
            passed,
            threshold: rules.threshold,
            across_models,
            detectable,
            inconclusive,
            base_records,
            new_records,
            counts,
            matched,
            incomplete,
            absent,
            chips,
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = &Judgement> {
        self.chips.iter().flat_map(|chip| &chip.rows)
    }
}
