//! Judges new records against baselines. It reads only records, and `docs/compare.md` has the method.
//!
//! A `Pool` holds the rows of each side. `matching` pairs them up, `baselines` picks the runs to trust, `noise` and
//! `significance` say whether a change is more than chance, and `judge` gives the verdicts.

mod across;
mod baselines;
mod changes;
mod hosts;
mod identity;
mod judge;
mod load;
mod matching;
mod noise;
mod paired;
mod pool;
mod reading;
mod rules;
mod significance;
mod verdicts;

pub use changes::Change;
pub use hosts::Expected;
pub use matching::{compare, compare_models};
pub use paired::Paired;
pub use pool::{Observation, Pool};
pub use rules::{Pattern, Rules};
pub use verdicts::{Absence, ChipVerdicts, Comparison, Figure, Judgement, Verdict};
