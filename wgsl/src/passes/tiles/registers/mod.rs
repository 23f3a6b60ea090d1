//! Keeps matrices in registers, where a shader sends them through workgroup memory only to work on their elements.
//!
//! WGSL gives an invocation no element of a cooperative matrix. So a shader stores its sums, has each invocation loop
//! over a part of a row to scale or to reduce it, and loads the result. If each subgroup only ever touches its own
//! matrices of such an array, the array can be a private variable for each matrix: a cooperative store or load is then
//! an assignment.
//!
//! Each pass of such a loop is then done by the lane that holds its element, and no longer by the one that the shader
//! chose. Shuffles bring it that lane's values, and take sums, maxima and minima back. WGSL lets a sum be reordered.
//!
//! Arrays that share a loop go together, and one access of another kind keeps all of them in memory.

mod element_loop;
mod lanes;
mod matrices;
mod site;

use std::{collections::HashSet, ptr};

use itertools::Itertools;

use self::{
    element_loop::ElementLoop,
    matrices::Matrices,
    site::{Site, innermost_loops},
};
use super::prune;
use crate::{
    Checks,
    analysis::{Divergence, nodes, stored, symbolic::Tracer, uses},
    error::Refusal,
    ir::{Block, Expr, Kernel, Op, Space, Statement, Variable},
    options::{Optimisation::Registers, Remark},
};

fn is_scalar_access(access: &Expr) -> bool {
    access.is_place() || matches!(access.op, Op::Load)
}

fn touches(site: &Site, array: &Variable) -> bool {
    uses(site.body, array).any(is_scalar_access)
}

/// The array, and all that are stored to in a loop over its elements, or over theirs.
fn group_of(array: &Variable, sites: &[Site]) -> Vec<Variable> {
    let mut group = vec![array.clone()];
    for next in 0.. {
        let Some(array) = group.get(next).cloned() else { break };
        let others =
            sites.iter().filter(|site| touches(site, &array)).flat_map(|site| stored(site.body, Space::Workgroup));
        group = group.into_iter().chain(others.cloned()).unique().collect();
    }
    group
}

fn rewritten(block: &[Statement], matrices: &Matrices, loops: &[(&Statement, Block)]) -> Block {
    let rewrite = |statement: &Statement| match loops.iter().find(|(old, _)| ptr::eq(*old, statement)) {
        Some((_, new)) => new.clone(),
        None => vec![
            matrices
                .assignment(statement)
                .unwrap_or_else(|| statement.with_blocks(|inner| rewritten(inner, matrices, loops))),
        ],
    };
    block.iter().flat_map(rewrite).collect()
}

/// The body without the group's arrays, and the number of matrices that take their place.
fn promoted(kernel: &Kernel, group: &[Variable], sites: &[Site], checks: Checks) -> Result<(Block, usize), Refusal> {
    let divergence = Divergence::new(&kernel.body);
    let mut tracer = Tracer::of_body(kernel, &divergence, checks);
    let matrices = Matrices::new(kernel, group, &divergence, &mut tracer)?;
    for array in group {
        let in_loops: HashSet<_> = sites
            .iter()
            .flat_map(|site| uses(site.body, array))
            .filter(|it| is_scalar_access(it))
            .map(ptr::from_ref)
            .collect();
        let is_cooperative = |it: &Expr| matches!(it.op, Op::CooperativeLoad { .. } | Op::CooperativeStore { .. });
        if let Some(other) =
            uses(&kernel.body, array).find(|it| !is_cooperative(it) && !in_loops.contains(&ptr::from_ref(*it)))
        {
            return Err(Refusal {
                span: other.span,
                what: "this access is not in a loop that takes one element in each pass",
            });
        }
    }
    let mut loops = Vec::new();
    for site in sites.iter().filter(|site| group.iter().any(|array| touches(site, array))) {
        let span = group.iter().find_map(|array| uses(site.body, array).next()).map(|it| it.span).unwrap_or_default();
        let found = ElementLoop::new(site, sites, kernel, &matrices, &divergence, &mut tracer);
        loops.push((
            site.statement,
            found.and_then(|it| lanes::by_holders(&it, &divergence)).map_err(|it| it.within(span))?,
        ));
    }
    let declarations: Block = matrices.variables().map(Statement::zeroed).collect();
    let count = declarations.len();
    Ok(([declarations, rewritten(&kernel.body, &matrices, &loops)].concat(), count))
}

pub fn run(kernel: &mut Kernel, checks: Checks, remarks: &mut Vec<Remark>) {
    let stores = nodes(&kernel.body)
        .filter(|it| matches!(it.op, Op::CooperativeStore { .. }) && it.operands[0].space() == Space::Workgroup);
    let arrays =
        stores.filter_map(|store| Some((store.operands[0].root()?.clone(), store.span))).unique_by(|it| it.0.clone());
    for (array, span) in arrays.collect_vec() {
        if uses(&kernel.body, &array).next().is_none() {
            continue;
        }
        let mut sites = Vec::new();
        innermost_loops(&kernel.body, &mut sites);
        let group = group_of(&array, &sites);
        match promoted(kernel, &group, &sites, checks) {
            Ok((body, count)) => {
                kernel.body = body;
                group.iter().for_each(|array| kernel.replace_variable(array, []));
                prune::run(&mut kernel.body);
                remarks.push(Remark::applied(
                    Registers,
                    span,
                    format!("{count} matrices of each subgroup stay in its registers"),
                ));
            }
            Err(refusal) => remarks.push(Remark::stopped(Registers, refusal.within(span))),
        }
    }
}
