//! Judges new records against baselines. It reads only records, and `docs/compare.md` has the method.
//!
//! A `Pool` holds the rows of each side. `matching` pairs them up, `noise` and `significance` say whether a change is
//! more than chance, and `judge` picks the runs to trust and gives the verdicts.

mod across;
mod changes;
mod judge;
mod matching;
mod noise;
mod pool;
mod rules;
mod significance;
mod verdicts;

pub use across::make_alike;
pub use changes::Change;
pub use matching::compare;
pub use pool::{Observation, Pool};
pub use rules::{Expected, Rules, fraction};
pub use significance::Paired;
pub use verdicts::{Absence, ChipVerdicts, Comparison, Figure, Judgement, Verdict};
