//! The passes that feed NVIDIA's matrix units, which are the [`Optimisation`]s and what prepares a kernel for them.
//!
//! They work on a copy of the kernel, and that is kept only if one of them applies.

mod barriers;
mod copies;
mod counters;
mod expand;
mod flatten;
mod layout;
mod pipeline;
mod propagate;
mod prune;
mod rectangle;
mod registers;
mod table;
mod warpgroups;

use std::collections::BTreeMap;

use crate::{
    analysis::{nodes, stores},
    dialect::Dialect,
    error::Refusal,
    ir::{CHUNK_BYTES, Declaration, Function, FunctionId, Kernel, Module, Op, Space, Variable, rewrite},
    options::{NvidiaGpu, Optimisation, Options, Remark},
};

const MOST_INVOCATIONS: u32 = 1024;
/// Several passes go over the whole kernel for each of its workgroup variables.
const MOST_VARIABLES: usize = 32;

/// `cp.async` needs its destination aligned, and the offsets within each variable have been seen to be.
fn align_variables(kernel: &mut Kernel) {
    for old in kernel.workgroup_variables() {
        let alignment = old.alignment.max(Some(CHUNK_BYTES.max(old.ty.alignment())));
        let new = Variable::from(Declaration { alignment, ..Declaration::clone(&old) });
        rewrite::substitute(&mut kernel.body, &[(old.clone(), (&new).into())].into());
        kernel.replace_variable(&old, [new]);
    }
}

fn optimise(
    kernel: &mut Kernel,
    functions: &BTreeMap<FunctionId, Function>,
    dialect: &Dialect,
    gpu: NvidiaGpu,
    options: &Options,
) -> Result<Vec<Remark>, Refusal> {
    let (mut remarks, checks) = (Vec::new(), options.checks);
    let is_on = |it: Optimisation| it.is_for(gpu, dialect.has_dynamic_memory) && !options.without.contains(&it);
    let has_warpgroups = is_on(Optimisation::Wgmma);
    if kernel.shared.len() > MOST_VARIABLES {
        return Err("the kernel has more than 32 workgroup variables".into());
    }
    flatten::run(&mut kernel.body, functions)?;
    if stores(&kernel.body, Space::Workgroup).next().is_none()
        && !nodes(&kernel.body).any(|it| matches!(it.op, Op::CooperativeMultiplyAdd))
    {
        return Ok(remarks);
    }
    align_variables(kernel);
    propagate::run(kernel, checks);
    prune::run(&mut kernel.body);
    if is_on(Optimisation::Registers) {
        registers::run(kernel, checks, &mut remarks);
    }
    if is_on(Optimisation::AsyncCopy) {
        copies::run(kernel, checks, &mut remarks);
    }
    if is_on(Optimisation::Layout) {
        layout::run(kernel, checks, has_warpgroups, &mut remarks);
    }
    if has_warpgroups {
        warpgroups::run(kernel, &mut remarks);
    }
    if is_on(Optimisation::Pipeline) {
        pipeline::run(kernel, checks, gpu.workgroup_bytes, &mut remarks);
    }
    barriers::run(&mut kernel.body);
    expand::run(kernel, &mut remarks);
    Ok(remarks)
}

pub fn run(module: &mut Module, dialect: &Dialect, options: &Options) -> Vec<Remark> {
    let Some(gpu) = options.gpu.filter(|&gpu| Optimisation::AsyncCopy.is_for(gpu, dialect.has_dynamic_memory)) else {
        return Vec::new();
    };
    let (mut remarks, mut optimised) = (Vec::new(), 0);
    for kernel in module.kernels.iter_mut().filter(|it| !it.shared.is_empty() && it.invocations() <= MOST_INVOCATIONS) {
        let mut copy = kernel.clone();
        let its = optimise(&mut copy, &module.functions, dialect, gpu, options)
            .unwrap_or_else(|refusal| vec![Remark::stopped(Optimisation::AsyncCopy, refusal)]);
        if its.iter().any(|remark| remark.outcome.is_ok()) {
            (*kernel, optimised) = (copy, optimised + 1);
        }
        remarks.extend(its);
    }
    if optimised == module.kernels.len() {
        module.functions.clear();
    }
    remarks
}
