//! The passes for a target that has no workgroups, where each becomes loops over its invocations.

mod carry;
mod exchange;
mod interchange;
mod split;
mod stream;

use super::{inline, mask};
use crate::{error::Refusal, ir::Module};

/// `is_one_thread` says that one thread runs a whole workgroup.
pub fn before_checks(module: &mut Module, is_one_thread: bool) -> Result<(), Refusal> {
    inline::run(module)?;
    if is_one_thread {
        module.kernels.iter_mut().for_each(interchange::run);
    }
    Ok(())
}

pub fn after_checks(module: &mut Module, is_one_thread: bool) {
    if is_one_thread {
        stream::run(module);
    }
    mask::for_phases(module);
    for kernel in &mut module.kernels {
        exchange::run(kernel);
        split::run(kernel, is_one_thread);
        carry::run(kernel, is_one_thread);
    }
}
