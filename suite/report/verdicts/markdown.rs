//! The verdicts for a pull request's comment or a job's summary.

use super::{HEADINGS, cells, chip_tally, is_listed, remarks, summary, title};
use crate::{
    compare::Comparison,
    report::markdown::{Column, Document, text},
};

const LEGEND: &str = "_time_ is how much longer the same work now takes, and _noise_ the most that chance could explain. \
    Verdicts in capitals fail. Rows within the threshold are only counted.";

pub fn markdown(comparison: &Comparison) -> String {
    let mut document = Document::with_footer(LEGEND);
    document.paragraph(&format!("## crossflop compare\n\n**{}**", summary(comparison)));
    let gaps: Vec<_> = comparison.gaps().map(|gap| [text(&gap)]).collect();
    document.table("### Gaps", &[Column::Left("what is lacking")], gaps, document.room() / 4);

    let column =
        |at: usize| if (2..6).contains(&at) { Column::Right(HEADINGS[at]) } else { Column::Left(HEADINGS[at]) };
    let columns: [_; HEADINGS.len()] = std::array::from_fn(column);
    for (at, chip) in comparison.chips.iter().enumerate() {
        let remarks: String = remarks(chip).map(|remark| format!("\n- {}", text(&remark))).collect();
        let heading = format!("### {}\n\n{}.{remarks}", text(&title(chip)), chip_tally(chip));
        let listed: Vec<_> = chip.rows.iter().filter(|row| is_listed(row, comparison)).collect();
        if listed.is_empty() {
            document.paragraph(&heading);
        } else {
            // One bad card leaves room for the next ones.
            let share = document.room() / (comparison.chips.len() - at).min(4);
            document.table(&heading, &columns, listed.into_iter().map(|row| cells(row).map(|cell| text(&cell))), share);
        }
    }
    document.finish()
}
