//! Compiles the programs of many plans at once, before any of them is loaded.

use rayon::prelude::*;

use crate::{Dispatch, Step, compiled::Compiled};

/// A vendor's compiler expects the stack of a main thread.
const STACK_BYTES: usize = 16 << 20;

/// One for each kernel.
pub(crate) fn dispatches(steps: &[Step]) -> Vec<&Dispatch> {
    let (mut seen, mut distinct) = (Compiled::new(), Vec::new());
    for step in steps {
        if let Step::Dispatch(dispatch) = step {
            let note = || {
                distinct.push(dispatch);
                Ok(())
            };
            seen.get(dispatch, note).ok();
        }
    }
    distinct
}

/// Has `compile` do each item on all cores, while this thread does `meanwhile`.
pub(crate) fn on_all_cores<Item: Sync, Made: Send>(
    items: &[Item],
    compile: impl Fn(&Item) -> Option<Made> + Sync,
    meanwhile: impl FnOnce(),
) -> Vec<Made> {
    let mut made = Vec::new();
    if let Ok(pool) = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build() {
        pool.in_place_scope(|scope| {
            scope.spawn(|_| made = items.par_iter().with_max_len(1).filter_map(&compile).collect());
            meanwhile();
        });
    }
    made
}
