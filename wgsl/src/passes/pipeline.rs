//! Which passes a dialect needs, and their order.

use super::{
    atomic_loads, carry, check_bounds, check_division, exchange, inline, interchange, keep_loops, mask, reconverge,
    scalarise, split, stream, widen_f16, zero_workgroup,
};
use crate::{
    analysis::synchronisation::uses_subgroups,
    checks::Checks,
    dialect::{Dialect, Loops},
    error::Refusal,
    ir::Module,
};

/// Leaves a module of which the printer can spell every part in the dialect.
pub fn run(module: &mut Module, dialect: &Dialect, checks: Checks) -> Result<(), Refusal> {
    let (is_looped, is_one_thread) = (dialect.loops.is_some(), matches!(dialect.loops, Some(Loops::OnOneThread)));
    let has_subgroup_operations = uses_subgroups(module);

    scalarise::run(module, scalarise::Target { has_ptx: dialect.has_ptx, has_vector_subgroups: is_looped });
    widen_f16::run(module, dialect.has_ptx);
    if has_subgroup_operations && dialect.subgroups.is_some_and(|subgroups| subgroups.may_stay_apart) {
        reconverge::run(module);
    }
    if is_looped {
        inline::run(module)?;
    }
    if is_one_thread {
        module.kernels.iter_mut().for_each(interchange::run);
    }

    if checks == Checks::On {
        check_bounds::run(module, dialect.opaque.is_some());
        check_division::run(module);
        module.kernels.iter_mut().for_each(|kernel| zero_workgroup::run(kernel, is_one_thread));
        if dialect.loop_guard.is_some() {
            keep_loops::run(module);
        }
    }
    if !dialect.atomics.has_loads {
        atomic_loads::run(module);
    }
    if is_one_thread {
        stream::run(module);
    }

    if is_looped {
        mask::for_phases(module);
        for kernel in &mut module.kernels {
            exchange::run(kernel);
            split::run(kernel, is_one_thread);
            carry::run(kernel, is_one_thread);
        }
    } else if has_subgroup_operations && dialect.subgroups.is_none() {
        mask::for_barriers(module);
    }
    Ok(())
}
