//! The verdicts of a comparison, with a table for each chip.

use std::io;

use itertools::Itertools;

use super::{Column, Document, escaped};
use crate::{
    compare::Comparison,
    report::words::verdicts::{HEADINGS, NUMBERS, cells, listed, remarks, summary, tally, title},
};

const LEGEND: &str = "_time_ is how much longer the same work now takes, and _noise_ the most that chance could explain. \
    Verdicts in capitals fail. Rows within the threshold are only counted.";

pub fn verdicts(comparison: &Comparison, mut out: impl io::Write) -> io::Result<()> {
    let mut document = Document::with_footer(LEGEND);
    document.paragraph(&format!("## crossflop compare\n\n**{}**", summary(comparison)));
    let gaps = comparison.gaps().map(|gap| [escaped(&gap)]).collect_vec();
    document.table("### Gaps", &[Column::Left("what is lacking")], gaps.iter(), document.room() / 4);

    let column = |(at, heading)| if NUMBERS.contains(&at) { Column::Right(heading) } else { Column::Left(heading) };
    let columns = HEADINGS.into_iter().enumerate().map(column).collect_vec();
    for (at, chip) in comparison.chips.iter().enumerate() {
        let remarks: String = remarks(chip).map(|remark| format!("\n- {}", escaped(&remark))).collect();
        let heading = format!("### {}\n\n{}.{remarks}", escaped(&title(chip)), tally(&chip.rows));
        let lines = listed(chip, comparison).into_iter().map(|row| cells(row).map(|cell| escaped(&cell)));
        if lines.len() == 0 {
            document.paragraph(&heading);
        } else {
            // One bad card has to leave room for the next ones.
            document.table(&heading, &columns, lines, document.room() / (comparison.chips.len() - at).min(4));
        }
    }
    out.write_all(document.finish().as_bytes())
}
