//! The outcome of a comparison. `compare -o FILE.json` writes these types, so their doc comments are written for the
//! people who read that, and a field once released stays.

use std::{collections::BTreeMap, rc::Rc};

use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::Change;
use crate::record::Unit;

/// What a comparison says of a row. The gravest verdict is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// The new answer is wrong.
    Wrong,
    /// The new run crashed, hung or gave an error.
    Failed,
    Slower,
    /// The row had a figure, and is now skipped or has no row. Or its answer was checked, and no longer is.
    Missing,
    /// The row is too noisy to tell.
    #[strum(to_string = "too noisy to tell")]
    Noisy,
    Faster,
    /// No baseline has a figure for it.
    New,
    Same,
}

impl Verdict {
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Wrong | Self::Failed)
    }
}

/// The median of some runs.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Figure {
    pub value: f64,
    /// Without a unit, the value is in seconds.
    pub unit: Option<Unit>,
    pub runs: usize,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Judgement {
    /// The row's name, as `--allow` takes it.
    pub name: Rc<str>,
    pub verdict: Verdict,
    /// Whether the row makes the exit status other than 0.
    pub fails: bool,
    /// True if the row would have failed, but for `--allow`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allowed: bool,
    pub base: Option<Figure>,
    pub new: Option<Figure>,
    /// How much longer the same work now takes, as a fraction. It is negative if the row is faster.
    pub change: Option<f64>,
    /// The largest `change` that noise could explain.
    pub noise: Option<f64>,
    /// The least `change` that would have failed. A row that `--allow` names has none.
    pub detectable: Option<f64>,
    /// Why the row has no figure, or what bears on its verdict.
    pub reason: Option<String>,
    /// What else differs from the latest baseline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// The row's index in the latest new record that has it.
    #[serde(skip)]
    pub place: Option<usize>,
}

/// One chip of the new records, or a model that only the baselines have.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct ChipVerdicts {
    pub model: String,
    pub host: Option<String>,
    pub chip: Option<String>,
    #[serde(skip)]
    pub is_gpu: bool,
    /// What else differs from the latest baseline, such as a driver.
    pub changes: Vec<Change>,
    /// Where figures on either side are another tool's, taken by its own method: which tool's, and whose.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub imported: Vec<String>,
    /// The rows, with the gravest verdict first.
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
    /// The number of its cards that have a row in common with the baseline.
    pub found: usize,
}

/// The verdicts of `crossflop compare`, or of `run` with `--baseline` or `--against`.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[schemars(title = "crossflop verdicts")]
pub struct Comparison {
    /// True if nothing in it makes the exit status other than 0.
    pub passed: bool,
    /// How much longer a row may take, as a fraction.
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
    pub detectable: Option<f64>,
    /// True if no row fails, and most rows, or most of one GPU's, could have taken twice as long unseen.
    pub inconclusive: bool,
    /// The new records of runs that were cut short, or lacked a device.
    pub incomplete: Vec<String>,
    pub absent: Vec<Absence>,
    /// The chips that fail come first.
    pub chips: Vec<ChipVerdicts>,
}

impl Comparison {
    /// All that fails a comparison and is no row's verdict.
    pub fn gaps(&self) -> impl Iterator<Item = String> {
        let unmatched =
            "nothing matched: no row has the same model, API, benchmark, params, variant and mode on both sides";
        let noisy = "it is too noisy to pass: most rows, or most of one GPU's, could have taken twice as long unseen. \
                 Use an idle device, more baselines, or `run --against`";
        let overall = [(!self.matched).then_some(unmatched), self.inconclusive.then_some(noisy)];
        let incomplete = self.incomplete.iter().map(|file| format!("{file} is incomplete"));
        let absent = self.absent.iter().map(|it| match it.found {
            0 => format!("{} left no record that can be compared, of {} expected", it.host, it.expected),
            found => format!("{} has records of {found} of its {} GPUs", it.host, it.expected),
        });
        overall.into_iter().flatten().map(Into::into).chain(incomplete).chain(absent)
    }

    pub fn rows(&self) -> impl Iterator<Item = &Judgement> {
        self.chips.iter().flat_map(|chip| &chip.rows)
    }
}
