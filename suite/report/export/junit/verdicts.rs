//! Verdicts as tests: a suite for each chip, and a case for each row. Just what fails the gate fails here.

use std::io;

use itertools::Itertools;

use super::writer::{Case, Junit, Outcome};
use crate::{
    compare::{Comparison, Judgement, Verdict},
    report::words::verdicts::{HEADINGS, cells, remarks, title},
};

fn case(row: &Judgement) -> Case {
    let [verdict, name, rest @ ..] = cells(row);
    let told = HEADINGS[2..].iter().zip(rest).filter(|(_, cell)| !cell.is_empty());
    let output = told.fold(verdict, |all, (heading, cell)| format!("{all}, {heading} {cell}"));
    let outcome = match row.verdict {
        Verdict::Failed => Outcome::Error,
        _ if row.fails => Outcome::Failure,
        Verdict::Noisy | Verdict::Missing => Outcome::Skipped,
        _ => Outcome::Passed,
    };
    Case { name, outcome, message: output.clone(), seconds: None, output }
}

pub fn verdicts(comparison: &Comparison, out: impl io::Write) -> io::Result<()> {
    let mut junit = Junit::default();
    let gaps = comparison.gaps().map(|gap| Case::error(&gap, &gap)).collect_vec();
    if !gaps.is_empty() {
        junit.add_suite("gaps", &[], &gaps)?;
    }
    for chip in &comparison.chips {
        let notes = remarks(chip).map(|remark| ("note", remark)).collect_vec();
        junit.add_suite(&title(chip), &notes, &chip.rows.iter().map(case).collect_vec())?;
    }
    junit.write("crossflop compare", out)
}
