//! The verdicts as tests: a suite for each chip, and a case for each row. Just what fails the gate fails here.

use std::io::{self, Write};

use super::{HEADINGS, cells, remarks, title};
use crate::{
    compare::{Comparison, Judgement, Verdict},
    report::junit::{Case, Junit, Outcome, Suite},
};

fn case(row: &Judgement) -> Case {
    let [verdict, name, rest @ ..] = cells(row);
    let told = HEADINGS[2..].iter().zip(rest).filter(|(_, cell)| !cell.is_empty());
    let output = told.fold(verdict, |all, (heading, cell)| format!("{all}, {heading} {cell}"));
    let outcome = match row.verdict {
        Verdict::Failed => Outcome::Error(output.clone()),
        _ if row.fails => Outcome::Failure(output.clone()),
        Verdict::Noisy | Verdict::Missing => Outcome::Skipped(output.clone()),
        _ => Outcome::Passed,
    };
    Case { name, outcome, seconds: None, output }
}

pub fn junit(comparison: &Comparison, out: impl Write) -> io::Result<()> {
    let mut junit = Junit::default();
    let gap =
        |gap: String| Case { name: gap.clone(), outcome: Outcome::Error(gap), seconds: None, output: String::new() };
    let cases: Vec<_> = comparison.gaps().map(gap).collect();
    if !cases.is_empty() {
        junit.add(&Suite { name: "gaps".into(), properties: Vec::new(), cases })?;
    }
    for chip in &comparison.chips {
        let properties = remarks(chip).map(|remark| ("note", remark)).collect();
        junit.add(&Suite { name: title(chip), properties, cases: chip.rows.iter().map(case).collect() })?;
    }
    junit.write("crossflop compare", out)
}
