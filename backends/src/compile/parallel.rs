//! Compiles the programs of many plans at once, before any of them is loaded.

use rayon::prelude::*;

/// A vendor's compiler expects the stack of a main thread.
const STACK_BYTES: usize = 16 << 20;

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
