//! Markdown for a pull request's comment or a job's summary: the report of records, and the verdicts of a comparison.

mod document;
mod escape;
mod grid;
mod trouble;

use std::io;

pub(super) use document::{Column, Document};
pub(super) use escape::escaped;
use grid::Grid;
use itertools::{Itertools, chain};

use super::digest::{Digest, Figure};
use crate::{
    compare::Comparison,
    record::Status,
    report::words::{applying, counted, verdicts},
};

/// With less room than this, a table would be all heading.
const LEAST_TABLE_BYTES: usize = 2000;

fn overview(digest: &Digest) -> String {
    let tally = digest.tally(|_| true);
    let spelled = |(status, count): (Status, usize)| {
        let stress = if status.is_fault() { "**" } else { "" };
        format!("{stress}{count} {}{stress}", status.name())
    };
    let runs = digest.sources.iter().filter(|source| source.imported.is_none()).collect_vec();
    let hosts = runs.iter().unique_by(|run| &run.host).count();
    let measured = match runs[..] {
        [] => None,
        [only] => Some(format!("a run on {} at {}", escaped(&only.host), escaped(&only.started))),
        _ => Some(format!("{} on {}", counted(runs.len(), "run"), counted(hosts, "host"))),
    };
    let imported = digest.sources.len() - runs.len();
    let sources = chain(measured, (imported > 0).then(|| counted(imported, "imported record"))).join(" and ");
    let (results, statuses) = (counted(tally.total(), "result"), tally.counts().map(spelled).join(", "));
    format!("## crossflop\n\n{results} from {sources}: {statuses}.")
}

/// Explains the marks that the figures have.
fn legend(digest: &Digest) -> String {
    let any = |test: fn(&Figure) -> bool| digest.figures.iter().any(|figure| figure.value.is_some() && test(figure));
    let has_one_spread = |it: &Figure| it.tally.measured() == 1 && it.spread.is_some();
    let notes = [
        (any(Figure::is_ours), "crossflop's figures are medians. G is 10^9."),
        (any(has_one_spread), "(0.2%) is the span of the middle half of the samples."),
        (any(|it| it.tally.measured() > 1), "(1 to 3) is the range over all runs, beside the median card's figure."),
        (any(|it| it.tally[Status::Unchecked] > 0), "? marks an answer that crossflop did not check."),
        (any(|it| !it.warnings.is_empty()), "\\! marks a warning."),
        (any(|it| it.fell_back), "\\* marks a GPU that had to be timed by the host's clock."),
        (any(|it| it.kernels_differ), "≠ marks runs whose kernels differ in revision or constants."),
        (any(|it| !it.is_ours()), "Another tool's method may take the best time, and count work otherwise."),
    ];
    applying(notes).join(" ")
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
    let mut document = Document::with_footer(&legend(digest));
    document.paragraph(&overview(digest));
    trouble::write(&mut document, digest);
    let grids = Grid::all(digest);
    let room = document.room().saturating_sub(trouble::MINOR_BYTES);
    let share = fair_share(grids.iter().map(|grid| grid.bytes(room)).collect(), room);
    grids.iter().for_each(|grid| grid.write(&mut document, share));
    trouble::skips(&mut document, digest);
    document.finish()
}

const VERDICTS_LEGEND: &str = "_time_ is how much longer the same work now takes, and _noise_ the most that chance could explain. \
    Verdicts in capitals fail. Rows within the threshold are only counted.";

/// Writes a table for each chip.
pub fn verdicts(comparison: &Comparison, mut out: impl io::Write) -> io::Result<()> {
    let mut document = Document::with_footer(VERDICTS_LEGEND);
    document.paragraph(&format!("## crossflop compare\n\n**{}**", verdicts::summary(comparison)));
    let gaps = comparison.gaps().map(|gap| [escaped(&gap)]).collect_vec();
    document.table("### Gaps", &[Column::Left("what is lacking")], gaps.iter(), document.room() / 4);

    let column =
        |(at, heading)| if verdicts::NUMBERS.contains(&at) { Column::Right(heading) } else { Column::Left(heading) };
    let columns = verdicts::HEADINGS.into_iter().enumerate().map(column).collect_vec();
    for (at, chip) in comparison.chips.iter().enumerate() {
        let remarks: String = verdicts::remarks(chip).map(|remark| format!("\n- {}", escaped(&remark))).collect();
        let heading = format!("### {}\n\n{}.{remarks}", escaped(&verdicts::title(chip)), verdicts::tally(&chip.rows));
        let lines =
            verdicts::listed(chip, comparison).into_iter().map(|row| verdicts::cells(row).map(|cell| escaped(&cell)));
        if lines.len() == 0 {
            document.paragraph(&heading);
        } else {
            // One bad card has to leave room for the next ones.
            document.table(&heading, &columns, lines, document.room() / (comparison.chips.len() - at).min(4));
        }
    }
    out.write_all(document.finish().as_bytes())
}
