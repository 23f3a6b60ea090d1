//! Finds the copies of tiles from read-only buffers to workgroup memory, however the shader shares them out.
//!
//! A *section* is the statements of a block that come before a barrier, back to the last barrier or jump. If all
//! invocations reach it, and it only stores to a workgroup variable, then nothing can tell which invocation stored
//! what, or when. So its stores to that variable are executed symbolically, and if they are a rectangle of a buffer,
//! one [`TileOp::Copy`] takes their place. The source cannot change, so it does not matter when it is read.
//!
//! Another invocation than before may now overwrite an element. So a barrier goes before the copy, unless one already
//! stands between it and every earlier access.

use std::collections::{HashMap, HashSet};

use naga::Barrier;

use super::{barriers::is_barrier, prune, rectangle};
use crate::{
    Checks,
    analysis::{Divergence, declared, has_single_exit, mentions, stored, stores, symbolic::Tracer, uses},
    error::Refusal,
    ir::{Block, Kernel, Space, Statement, TileOp, Variable, rewrite},
    options::{Optimisation::AsyncCopy, Remark},
};

struct Search<'a> {
    kernel: &'a Kernel,
    divergence: Divergence,
    tracer: Tracer,
    mentions: HashMap<&'a Variable, usize>,
    remarks: &'a mut Vec<Remark>,
    /// The variables that some section stores to.
    tried: HashSet<Variable>,
}

fn stores_to(statement: &Statement, variable: &Variable) -> bool {
    matches!(statement, Statement::Store { place, .. } if place.root() == Some(variable))
}

impl Search<'_> {
    fn copies(&mut self, section: &[Statement], barrier: &Statement, variable: &Variable) -> Result<Block, Refusal> {
        if let Some(other) = uses(section, variable).find(|it| !it.is_place()) {
            return Err(Refusal {
                span: other.span,
                what: "this uses the variable before a barrier has followed the stores to it",
            });
        }
        if variable.is_volatile || !self.divergence.is_reached_by_all(barrier) {
            return Err(
                "some invocations of a workgroup may not come here, because of a branch or an earlier `return`".into(),
            );
        }
        let mut slice = section.to_vec();
        prune::slice(&mut slice, |statement| stores_to(statement, variable));
        // A name that does not depend on the section's variables can be worked out once, or be a symbol.
        let mut inside: HashSet<_> = declared(section)
            .filter(|it| it.space == Space::Private)
            .chain(stored(section, Space::Private))
            .cloned()
            .collect();
        slice.retain(|statement| match statement {
            Statement::Declare(name, Some(value)) if name.space == Space::Value => {
                value.any(&|it| it.variable().is_some_and(|it| inside.contains(it))) && inside.insert(name.clone())
            }
            _ => true,
        });
        rectangle::copies(&slice, variable, self.kernel.invocations(), &mut self.tracer)
    }

    /// Whether a barrier separates the section `block[start..end]` from all accesses to the variable that may precede
    /// it.
    fn follows_barrier(&self, block: &[Statement], [start, end]: [usize; 2], variable: &Variable) -> bool {
        if block[..start].last().is_some_and(is_barrier) {
            return true;
        }
        let count = |block| uses(block, variable).count();
        if std::ptr::eq(block, &*self.kernel.body) && uses(&block[..start], variable).next().is_none() {
            return true;
        }
        let without_jumps = block[end..].iter().take_while(|it| has_single_exit(it)).count();
        let last_barrier = end + block[end..end + without_jumps].iter().rposition(is_barrier).unwrap_or(0);
        count(&block[start..last_barrier]) == self.mentions[variable]
    }

    /// `new` has the section `block[start..end]` so far. A barrier follows it.
    fn section(&mut self, block: &[Statement], [start, end]: [usize; 2], new: &mut Block) {
        let (section, mut copies, mut is_ordered) = (&block[start..end], Block::new(), true);
        for variable in stored(section, Space::Workgroup) {
            self.tried.insert(variable.clone());
            match self.copies(section, &block[end], variable) {
                Ok(found) => {
                    rewrite::retain(new, &|statement| !stores_to(statement, variable));
                    copies.extend(found);
                    is_ordered &= self.follows_barrier(block, [start, end], variable);
                }
                Err(refusal) => {
                    let first = uses(section, variable).next().expect("a store is a use");
                    self.remarks.push(Remark::stopped(AsyncCopy, refusal.within(first.span)));
                }
            }
        }
        if !copies.is_empty() {
            new.extend((!is_ordered).then_some(Statement::Barrier(Barrier::WORK_GROUP)));
            new.extend(copies.into_iter().chain([TileOp::CommitCopies.on([]), TileOp::AwaitCopies(0).on([])]));
        }
    }

    fn block(&mut self, block: &[Statement]) -> Block {
        let (mut done, mut section, mut start) = (Block::new(), Block::new(), 0);
        for (at, statement) in block.iter().enumerate() {
            if is_barrier(statement) {
                self.section(block, [start, at], &mut section);
            }
            section.push(statement.with_blocks(|inner| self.block(inner)));
            if statement.any(|it| matches!(it, Statement::Barrier(_))) || !has_single_exit(statement) {
                done.append(&mut section);
                start = at + 1;
            }
        }
        [done, section].concat()
    }
}

pub fn run(kernel: &mut Kernel, checks: Checks, remarks: &mut Vec<Remark>) {
    let divergence = Divergence::new(&kernel.body);
    let tracer = Tracer::of_body(kernel, &divergence, checks);
    let mut search =
        Search { kernel, divergence, tracer, mentions: mentions(&kernel.body), remarks, tried: HashSet::new() };
    let (body, mut tried) = (search.block(&kernel.body), search.tried);
    for place in
        stores(&kernel.body, Space::Workgroup).filter(|it| it.root().is_some_and(|it| tried.insert(it.clone())))
    {
        let what = "no `workgroupBarrier` follows this store under the same conditions, with no jump between the two";
        remarks.push(Remark::stopped(AsyncCopy, Refusal { span: place.span, what }));
    }
    kernel.body = body;
    prune::run(&mut kernel.body);
}
