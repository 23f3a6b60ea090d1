//! What the tuned PTX variants share: their files, their entries, and the size of the card.

use super::PlanBuilder;

/// The text of a file under `ptx/`.
macro_rules! text {
    ($name:literal) => {
        include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/ptx/", $name, ".ptx"))
    };
}
pub(super) use text;

/// A module without its other entries, since the driver assembles all that it is given.
pub(super) fn with_only(module: &str, entry: &str) -> String {
    const START: &str = ".visible .entry ";
    let (mut parts, name) = (module.split(START), format!("{entry}("));
    [parts.next().unwrap_or_default(), START, parts.find(|part| part.starts_with(&name)).unwrap_or_default()].concat()
}

/// The entry for rows of this length, and how many elements it moves at once: a vector's `lanes`, or one.
pub(super) fn in_rows(kernel: &str, length: u64, lanes: u64) -> (String, u64) {
    if length.is_multiple_of(lanes) {
        (format!("{kernel}_by_vectors"), lanes)
    } else {
        (format!("{kernel}_by_elements"), 1)
    }
}

/// For a kernel whose blocks stay and share out the work. It is right with any number of them.
pub(super) fn multiprocessors(plan: &dyn PlanBuilder) -> u64 {
    plan.device().units.unwrap_or(0).max(1).into()
}
