//! The verdicts as `compare` prints them.

use super::layout::columns;
use crate::{
    compare::{Comparison, Verdict},
    report::words::verdicts::{HEADINGS, NUMBERS, cells, listed, remarks, summary, tally, title},
};

/// A record may come from anywhere, and its text must not steer the terminal.
fn harmless(text: String) -> String {
    text.replace(char::is_control, " ")
}

pub fn verdicts(comparison: &Comparison) -> String {
    let mut text = String::new();
    for chip in &comparison.chips {
        text += &format!("{}: {}\n", harmless(title(chip)), tally(&chip.rows));
        text.extend(remarks(chip).map(|remark| format!("  {}\n", harmless(remark))));
        let lines = listed(chip, comparison).into_iter().map(|row| cells(row).map(harmless));
        if lines.len() > 0 {
            text += &(columns(HEADINGS, lines, (2, 0), |index| NUMBERS.contains(&index)) + "\n");
        }
    }
    if comparison.counts.contains_key(&Verdict::Noisy) && comparison.base_records < 5 {
        text += "A folder of five or more baselines tells more of the noise between runs.\n";
    }
    text + &summary(comparison) + "\n"
}
