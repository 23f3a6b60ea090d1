//! Loop fission at barriers: turns what each invocation does into what the workgroup does, as loops over invocations.
//!
//! Each such loop is a *phase*. A phase ends at each barrier, so every invocation finishes what comes before the
//! barrier before any begins what follows. The kernel must have been masked, so that only the workgroup's own loops
//! are around a barrier. Those loops, and the counting of their votes, stay outside the phases.
//!
//! A variable that one phase declares and another uses is left for the pass `carry`.

use std::mem::take;

use naga::{Literal, Scalar};

use crate::ir::{
    Block, BuiltIn, EMULATED_SUBGROUP_SIZE, Expr, Kernel, Op, Phase, Quorum, Space, Statement, Type, Variable, rewrite,
};

/// Starts a count of votes in `output`, and gives its place and the statement that casts an invocation's vote.
fn cast_vote(
    kernel: &mut Kernel,
    is_one_thread: bool,
    quorum: Quorum,
    condition: Expr,
    output: &mut Block,
) -> (Expr, Statement) {
    let variable = Variable::generated("votes", Type::U32, Space::Workgroup);
    let votes = Expr::from(&variable);
    if is_one_thread {
        // A compiler takes a uniform vote out of its phase, and vectorises any other as a reduction.
        let vote = condition.convert(Scalar::U32);
        output.push(Statement::zeroed(&variable));
        (votes.clone(), Statement::store(&votes, if quorum == Quorum::Uniform { vote } else { votes.load() | vote }))
    } else {
        // Lanes that run at once may all store, since they store the same.
        kernel.scratch.push(variable);
        output.push(Statement::store(&votes, 0));
        (votes.clone(), Statement::store(votes, 1).when(condition))
    }
}

fn split(kernel: &mut Kernel, is_one_thread: bool, block: Block, mut is_interchanged: bool) -> Block {
    let (count, mut output, mut pending) = (kernel.invocations(), Block::new(), Block::new());
    let phase = |body, is_interchanged| Statement::Phase(Phase { count, body, is_interchanged });
    for statement in block {
        match statement {
            Statement::Barrier(_) => output.push(phase(take(&mut pending), is_interchanged)),
            Statement::Phase(_) => output.extend([phase(take(&mut pending), is_interchanged), statement]),
            Statement::WorkgroupLoop(body) => {
                let body = split(kernel, is_one_thread, body, is_interchanged);
                output.push(phase(take(&mut pending), is_interchanged));
                output.push(Statement::Loop { body, continuing: Block::new() });
            }
            Statement::Vote(_, Expr { op: Op::Literal(Literal::Bool(goes_on)), .. }) => {
                output.push(phase(take(&mut pending), is_interchanged));
                output.extend((!goes_on).then_some(Statement::Break));
            }
            Statement::Vote(quorum, condition) => {
                // A quorum of all is met if no invocation votes against.
                let needs_all = quorum == Quorum::All;
                let vote = if needs_all { !condition } else { condition };
                let (votes, cast) = cast_vote(kernel, is_one_thread, quorum, vote, &mut output);
                let any = votes.load().convert(Scalar::BOOL);
                pending.push(cast);
                output.push(phase(take(&mut pending), is_interchanged));
                output.push(Statement::Break.when(if needs_all { any } else { !any }));
                is_interchanged |= needs_all;
            }
            _ => pending.push(statement),
        }
    }
    output.push(phase(pending, is_interchanged));
    output
}

/// An invocation's place in its workgroup, from the counter of a phase.
pub fn locate(expression: Expr, [x, y, z]: [u32; 3]) -> Expr {
    let Op::BuiltIn(which) = expression.op else { return expression };
    let index = Expr::from(BuiltIn::PhaseIndex);
    match which {
        BuiltIn::LocalId(0) if (y, z) == (1, 1) => index,
        BuiltIn::LocalId(0) => index % x,
        BuiltIn::LocalId(1) => index / x % y,
        BuiltIn::LocalId(_) => index / x / y,
        BuiltIn::SubgroupLane => index % EMULATED_SUBGROUP_SIZE,
        _ => expression,
    }
}

/// Unless one thread runs the whole workgroup, its variables move to the scratch, which all of its lanes can reach.
pub fn run(kernel: &mut Kernel, is_one_thread: bool) {
    if !is_one_thread {
        let variable = |statement| if let Statement::Declare(variable, _) = statement { Some(variable) } else { None };
        kernel.scratch.splice(..0, take(&mut kernel.shared).into_iter().filter_map(variable));
    }
    let mut body = take(&mut kernel.body);
    rewrite::expressions(&mut body, &mut |expression, _| locate(expression, kernel.workgroup_size));
    kernel.body = split(kernel, is_one_thread, body, false);
}
