//! The Markdown report of records: what needs a look comes first, and the figures have the room that is left.

use itertools::{Itertools, chain};

use super::{Document, escaped, grid::Grid, trouble};
use crate::{
    record::Status,
    report::{
        export::digest::{Digest, Figure},
        words::{applying, counted},
    },
};

/// With less room than this, a table would be all heading.
const LEAST_TABLE_BYTES: usize = 2000;

fn overview(digest: &Digest) -> String {
    let tally = digest.tally(|_| true);
    let spelled = |(status, count): (Status, usize)| {
        let stress = if status.is_fault() { "**" } else { "" };
        format!("{stress}{count} {}{stress}", status.name())
    };
    let runs = digest.runs().collect_vec();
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
