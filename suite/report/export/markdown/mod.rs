//! Markdown for a pull request's comment or a job's summary: the report of records, and the verdicts of a comparison.

mod document;
mod escape;
mod grid;
mod trouble;

use std::io;

pub(super) use document::{Document, Table};
pub(super) use escape::escaped;
use itertools::Itertools;

use super::digest::Digest;
use crate::{
    compare::Comparison,
    record::Status,
    report::words::{counted, verdicts},
};

/// The room for each table of what needs a look. Together they leave at least a third of it to the figures.
const MAJOR_BYTES: usize = 12_000;
const MINOR_BYTES: usize = 3_000;

/// With less room than this, a table would be all heading.
const LEAST_TABLE_BYTES: usize = 2000;

fn overview(digest: &Digest) -> String {
    let tally = digest.tally(|_| true);
    let spelled = |(status, count): (Status, usize)| {
        let stress = if status.is_fault() { "**" } else { "" };
        format!("{stress}{count} {}{stress}", status.name())
    };
    let (results, statuses) = (counted(tally.total(), "result"), tally.counts().map(spelled).join(", "));
    format!("## crossflop\n\n{results} from {}: {statuses}.", escaped(&digest.provenance()))
}

/// The most bytes that any table may have, so that the small ones are whole and the large ones share the rest.
fn fair_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (at, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - at);
        if *size > share {
            return share.max(LEAST_TABLE_BYTES);
        }
        room -= size;
    }
    usize::MAX
}

/// What needs a look comes first, and the figures have the room that is left.
pub fn summary(digest: &Digest) -> String {
    let mut document = Document::with_footer(&grid::legend(digest));
    document.paragraph(&overview(digest));
    document.table(trouble::faults(digest), MAJOR_BYTES);
    document.table(trouble::incomplete(digest), MINOR_BYTES);
    document.table(trouble::slow_cards(digest), MAJOR_BYTES);
    document.table(trouble::lacking_cards(digest), MINOR_BYTES);
    document.table(trouble::warnings(digest), MINOR_BYTES);
    let grids = grid::tables(digest);
    let share = fair_share(grids.iter().map(Table::bytes).collect(), document.room().saturating_sub(MINOR_BYTES));
    grids.into_iter().for_each(|grid| document.table(grid, share));
    document.table(trouble::skips(digest), MINOR_BYTES);
    document.finish()
}

const VERDICTS_LEGEND: &str = "_time_ is how much longer the same work now takes, and _noise_ the most that chance could explain. \
    Verdicts in capitals fail. Rows within the threshold are only counted.";

pub fn verdicts(comparison: &Comparison, out: &mut dyn io::Write) -> io::Result<()> {
    let mut document = Document::with_footer(VERDICTS_LEGEND);
    document.paragraph(&format!("## crossflop compare\n\n**{}**", verdicts::summary(comparison)));
    let gaps = comparison.gaps().map(|gap| vec![escaped(&gap)]);
    document.table(Table::new("### Gaps", &["what is lacking"], 0..0, gaps), document.room() / 4);
    for (at, chip) in comparison.chips.iter().enumerate() {
        let remarks: String = verdicts::remarks(chip).map(|remark| format!("\n- {}", escaped(&remark))).collect();
        let heading = format!("### {}\n\n{}.{remarks}", escaped(&verdicts::title(chip)), verdicts::tally(&chip.rows));
        let rows = verdicts::listed(chip, comparison).into_iter();
        let lines = rows.map(|row| verdicts::cells(row).map(|cell| escaped(&cell)).into());
        let table = Table::new(&heading, &verdicts::HEADINGS, verdicts::NUMBERS, lines);
        if table.lines.is_empty() {
            document.paragraph(&heading);
        } else {
            // One bad card has to leave room for the next ones.
            document.table(table, document.room() / (comparison.chips.len() - at).min(4));
        }
    }
    out.write_all(document.finish().as_bytes())
}
