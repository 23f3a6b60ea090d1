//! Rewrites of the IR, one to a file. A pass maps the IR to the IR, and makes no text. [`run`] has their order.

mod atomic_loads;
mod check_bounds;
mod check_division;
mod emulate_matrices;
mod inline;
mod keep_loops;
mod looped;
mod mask;
mod place_memory;
mod reconverge;
mod scalarise;
mod tiles;
mod widen_f16;
mod zero_workgroup;

use crate::{
    Checks,
    analysis::is_subgroup_operation,
    dialect::Dialect,
    error::Refusal,
    ir::Module,
    options::{Options, Remark},
};

/// Leaves a module of which the printer can spell every part in the dialect.
pub fn run(module: &mut Module, dialect: &Dialect, options: &Options) -> Result<Vec<Remark>, Refusal> {
    emulate_matrices::run(module, dialect, options.checks);
    let is_one_thread = dialect.is_looped && dialect.offload.is_none();
    let has_subgroup_operations = module.statements().any(is_subgroup_operation);

    module.bodies_mut().for_each(|body| scalarise::run(body, dialect));
    module.bodies_mut().for_each(|body| widen_f16::run(body, dialect.has_ptx));
    let mut remarks = if dialect.has_ptx { tiles::run(module, dialect, options) } else { Vec::new() };
    if has_subgroup_operations && dialect.subgroups.is_some_and(|subgroups| subgroups.may_stay_apart) {
        reconverge::run(module);
    }
    if dialect.is_looped {
        remarks = looped::before_checks(module, is_one_thread.then_some(dialect.vector_bytes), options)?;
    }

    if options.checks == Checks::On {
        module.bodies_mut().for_each(|body| check_bounds::run(body, dialect.opaque.is_some()));
        module.bodies_mut().for_each(check_division::run);
        module.kernels.iter_mut().for_each(|kernel| zero_workgroup::run(kernel, is_one_thread));
        if dialect.loop_guard.is_some() {
            module.bodies_mut().for_each(keep_loops::run);
        }
    }
    if !dialect.atomics.has_loads {
        module.bodies_mut().for_each(atomic_loads::run);
    }

    if dialect.is_looped {
        looped::after_checks(module, is_one_thread);
    } else if has_subgroup_operations && dialect.subgroups.is_none() {
        mask::for_barriers(module);
    }
    if dialect.has_ptx {
        module.kernels.iter_mut().for_each(|kernel| place_memory::run(kernel, dialect.has_dynamic_memory));
    }
    Ok(remarks)
}
