//! What the backends share on the way from a step to a kernel that can be called.

mod arguments;
pub(crate) mod matrices;

pub(crate) use arguments::Arguments;
use rayon::prelude::*;

use crate::Step;

/// A vendor's compiler expects the stack of a main thread.
const STACK_BYTES: usize = 16 << 20;

/// Has `compile` do one step of each program, on all cores, while this thread does `meanwhile`.
pub(crate) fn on_all_cores<Made: Send>(
    steps: &[Step],
    compile: impl Fn(&Step) -> Option<Made> + Sync,
    meanwhile: impl FnOnce(),
) -> Vec<Made> {
    let (mut distinct, mut made) = (Vec::<&Step>::new(), Vec::new());
    for step in steps {
        if !distinct.iter().any(|known| known.has_program_of(step)) {
            distinct.push(step);
        }
    }
    if let Ok(pool) = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build() {
        pool.in_place_scope(|scope| {
            scope.spawn(|_| made = distinct.into_par_iter().with_max_len(1).filter_map(&compile).collect());
            meanwhile();
        });
    }
    made
}
