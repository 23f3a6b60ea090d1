//! The Markdown report of records: what needs a look comes first, and the figures have the room that is left.

use std::collections::BTreeSet;

use super::{Document, document::counted, grid::Grid, text, trouble};
use crate::{
    record::Status,
    report::digest::{Digest, Figure, Tally},
};

/// With less, a table would be all heading.
const LEAST_TABLE_BYTES: usize = 2000;

fn overview(digest: &Digest) -> String {
    let sum = |part: fn(Tally) -> usize| digest.figures.iter().map(|figure| part(figure.tally)).sum::<usize>();
    let counts = [
        (Status::Wrong, sum(|tally| tally.wrong)),
        (Status::Failed, sum(|tally| tally.failed)),
        (Status::Ok, sum(|tally| tally.ok)),
        (Status::Unchecked, sum(|tally| tally.unchecked)),
        (Status::Skipped, sum(|tally| tally.skipped)),
    ];
    let spelled = |&(status, count): &(Status, usize)| {
        let stress = if status.is_fault() { "**" } else { "" };
        format!("{stress}{count} {}{stress}", status.name())
    };
    let statuses: Vec<_> = counts.iter().filter(|(_, count)| *count > 0).map(spelled).collect();

    let (ours, theirs): (Vec<_>, Vec<_>) = digest.sources.iter().partition(|source| source.imported.is_none());
    let hosts: BTreeSet<_> = ours.iter().map(|source| &source.host).collect();
    let measured = match ours[..] {
        [] => None,
        [only] => Some(format!("a run on {} at {}", text(&only.host), text(&only.started))),
        _ => Some(format!("{} on {}", counted(ours.len(), "run"), counted(hosts.len(), "host"))),
    };
    let imported = (!theirs.is_empty()).then(|| counted(theirs.len(), "imported record"));
    let sources: Vec<_> = measured.into_iter().chain(imported).collect();
    let results = counted(sum(Tally::total), "result");
    format!("## crossflop\n\n{results} from {}: {}.", sources.join(" and "), statuses.join(", "))
}

fn legend(digest: &Digest) -> String {
    let any =
        |test: &dyn Fn(&Figure) -> bool| digest.figures.iter().any(|figure| figure.value.is_some() && test(figure));
    let notes = [
        (any(&|it| digest.imported(it).is_none()), "crossflop's figures are medians. G is 10^9."),
        (
            any(&|it| it.tally.measured() == 1 && it.spread.is_some()),
            "(0.2%) is the span of the middle half of the samples.",
        ),
        (any(&|it| it.tally.measured() > 1), "(1 to 3) is the range over all runs, beside the median card's figure."),
        (any(&|it| it.tally.unchecked > 0), "? marks an answer that crossflop did not check."),
        (any(&|it| !it.warnings.is_empty()), "\\! marks a warning."),
        (any(&|it| it.fell_back), "\\* marks a GPU that had to be timed by the host's clock."),
        (any(&|it| it.is_mixed), "≠ marks runs whose kernels differ in revision or constants."),
        (
            any(&|it| digest.imported(it).is_some()),
            "Another tool's method may take the best time, and count work otherwise.",
        ),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect::<Vec<_>>().join(" ")
}

/// The most that any table may have, so that the small ones are whole and the large ones share the rest.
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
