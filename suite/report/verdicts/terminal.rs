//! The verdicts as `compare` prints them.

use comfy_table::{CellAlignment, Table, presets};

use super::{HEADINGS, cells, chip_tally, is_listed, remarks, summary, title};
use crate::compare::{ChipVerdicts, Comparison, Verdict};

/// A record may come from anywhere, and its text must not steer the terminal.
fn line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn block(chip: &ChipVerdicts, comparison: &Comparison) -> String {
    let mut text = format!("{}: {}\n", line(&title(chip)), chip_tally(chip));
    text.extend(remarks(chip).map(|remark| format!("  {}\n", line(&remark))));
    let listed: Vec<_> = chip.rows.iter().filter(|row| is_listed(row, comparison)).collect();
    if !listed.is_empty() {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(HEADINGS);
        table.add_rows(listed.into_iter().map(|row| cells(row).map(|cell| line(&cell))));
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((2, 0));
            column.set_cell_alignment(if (2..6).contains(&index) { CellAlignment::Right } else { CellAlignment::Left });
        }
        text += &format!("{}\n\n", table.trim_fmt());
    }
    text
}

pub fn terminal(comparison: &Comparison) -> String {
    let mut text: String = comparison.chips.iter().map(|chip| block(chip, comparison)).collect();
    if comparison.counts.contains_key(&Verdict::Noisy) && comparison.base_records < 5 {
        text += "A folder of five or more baselines tells more of the noise between runs.\n";
    }
    text + &summary(comparison) + "\n"
}
