//! The passes for a target that has no workgroups, where each becomes loops over its invocations.

mod carry;
mod exchange;
mod interchange;
mod split;
mod stream;
mod uniform_loops;
mod vectorise;

use super::{inline, mask};
use crate::{
    analysis::Divergence,
    error::Refusal,
    ir::Module,
    options::{Optimisation::Strips, Options, Remark},
};

/// `vector_bytes` is the width of the registers, if one thread runs a whole workgroup.
pub fn before_checks(
    module: &mut Module,
    vector_bytes: Option<u32>,
    options: &Options,
) -> Result<Vec<Remark>, Refusal> {
    inline::run(module)?;
    let mut remarks = Vec::new();
    if let Some(vector_bytes) = vector_bytes {
        if !options.without.contains(&Strips) {
            remarks = vectorise::run(module, vector_bytes);
        }
        module.kernels.iter_mut().for_each(interchange::run);
        module.kernels.iter_mut().for_each(uniform_loops::run);
    }
    Ok(remarks)
}

pub fn after_checks(module: &mut Module, is_one_thread: bool) {
    if is_one_thread {
        stream::run(module);
    }
    mask::for_phases(module);
    for kernel in &mut module.kernels {
        exchange::run(kernel);
        let divergence = is_one_thread.then(|| Divergence::new(&kernel.body));
        split::run(kernel, is_one_thread);
        carry::run(kernel, divergence.as_ref());
    }
}
