//! Software pipelining: a loop copies its tiles several passes before it reads them, into a ring of stages.
//!
//! A tile qualifies if one copy in the loop fills it, all its other uses read it later in the same pass, and the copy's
//! operands follow from the count of passes and from values before the loop. The loop has to have one way out, whose
//! condition follows from the same. So it is known which passes will run, and nothing is read that the shader does not
//! read.
//!
//! A pass waits for its own copies, and meets the others at a barrier. All have then finished the pass before, so its
//! stage is free for a new copy. That one barrier does the work of the shader's second, if nothing between them touches
//! memory. A batch of `wgmma` whose sums nothing else in the loop uses is left running into the next pass, and then
//! holds one stage more. That is done only if the copies can still be two passes ahead, which a short pass needs.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use itertools::Itertools;
use naga::{Barrier, Scalar, Span};

use super::{
    barriers::{is_barrier, touches_shared_memory},
    counters::pass_of,
    layout::{from_first_copy, require_one_copy},
    prune,
};
use crate::{
    Checks,
    analysis::{Divergence, declared, has_single_exit, mentions, nodes, symbolic::Tracer, uses},
    error::Refusal,
    ir::{
        Block, CHUNK_BYTES, Declaration, Expr, Kernel, Name, Op, Space, Statement, TileOp, Type, Variable, bind,
        rewrite,
    },
    options::{Optimisation::Pipeline, Remark},
};

/// Fewer stages than this cannot hide the memory's latency behind a short pass.
const ENOUGH_STAGES: u32 = 3;
/// Products that run on make a pass shorter still, and gain from as many as this.
const MOST_STAGES: u32 = 6;
/// What a workgroup takes beyond its variables, and what their alignment may waste.
const RESERVED_BYTES: u32 = 1024;

struct Search<'a> {
    kernel: &'a Kernel,
    tracer: Tracer,
    mentions: HashMap<&'a Variable, usize>,
    /// The workgroup memory that a kernel may have, and what this one has so far.
    most_bytes: u32,
    bytes: u32,
    /// Each tile that has become a ring, with that ring.
    rings: Vec<(Variable, Variable)>,
    remarks: &'a mut Vec<Remark>,
}

/// A loop whose copies can run ahead.
struct Plan<'a> {
    pass: &'a Variable,
    /// The statements that copy, and the tiles that they fill.
    copies: Vec<&'a Expr>,
    tiles: Vec<Variable>,
    /// The condition for a pass to come to its copies if the one before did, and whether the first pass always does.
    goes_on: Expr,
    tests_last: bool,
}

fn copy_in(statement: &Statement) -> Option<&Expr> {
    statement.tile_operation().filter(|(op, _)| matches!(op, TileOp::Copy(_))).map(|(_, copy)| copy)
}

fn awaits_copies(statement: &Statement) -> bool {
    matches!(statement.tile_operation(), Some((TileOp::AwaitCopies(_), _)))
}

fn awaited_sums(statement: &Statement) -> Option<&[Expr]> {
    statement.tile_operation().filter(|(op, _)| matches!(op, TileOp::AwaitProducts(_))).map(|(_, it)| &*it.operands)
}

/// The sums of the loop's batch of products, if it has just one, and that can go on while the next pass begins.
fn overlapping_sums<'a>(body: &'a [Statement], plan: &Plan) -> Option<&'a [Expr]> {
    let sums = body.iter().filter_map(awaited_sums).exactly_one().ok()?;
    let (inside, mut begun): (HashSet<_>, _) = (declared(body).collect(), 0);
    let is_own = |it: &Expr| {
        matches!(it.op, Op::Tile(TileOp::BeginProducts | TileOp::Product { .. } | TileOp::AwaitProducts(_)))
    };
    let stays = |place: &Expr| {
        place.root().is_some_and(|it| {
            plan.tiles.contains(it) || uses(body, it).all(|it| is_own(it) || matches!(it.op, Op::Tile(TileOp::Load(_))))
        })
    };
    let is_safe = nodes(body).all(|it| match it.op {
        Op::Tile(TileOp::Product { a, .. }) => a.is_some() && stays(&it.operands[0]) && stays(&it.operands[2]),
        Op::Tile(TileOp::BeginProducts) => {
            begun += 1;
            begun == 1
        }
        _ => true,
    });
    let are_kept =
        sums.iter().filter_map(Expr::root).unique().all(|it| !inside.contains(it) && uses(body, it).all(is_own));
    (is_safe && are_kept).then_some(sums)
}

impl Search<'_> {
    fn plan<'a>(&mut self, body: &'a [Statement], before: &[Statement]) -> Result<Plan<'a>, Refusal> {
        let exits = body.iter().enumerate().filter(|(_, it)| !has_single_exit(it)).collect_vec();
        let last_test = exits.last().and_then(|(_, exit)| exit.expressions().first().map(|it| it.span));
        let jumps = Refusal {
            span: last_test.unwrap_or_default(),
            what: "this is a `continue`, a `return`, or a second way out of the loop",
        };
        let [(exit, branch)] = exits[..] else { return Err(jumps) };
        let goes_on = match branch {
            Statement::If { condition, accept, reject } => match (&accept[..], &reject[..]) {
                ([], [Statement::Break]) => condition.clone(),
                ([Statement::Break], []) => (!condition.clone()).at(condition.span),
                _ => Err(Refusal { span: condition.span, what: "this branch does more than leave the loop" })?,
            },
            _ => Err(jumps)?,
        };
        let pass = pass_of(body, before, &self.mentions)
            .ok_or("the loop has no counter that changes by the same step in each pass")?;
        let inside: HashSet<_> = declared(body).filter(|&it| it != pass).collect();
        let is_foreseen = |it: &Expr| !it.any(&|it| it.variable().is_some_and(|it| inside.contains(it)));
        let what = "the loop's condition does not follow from its counters and from uniform values before it";
        let foreseen = self.tracer.common_term(&goes_on).map(|term| self.tracer.terms.expression(term, Scalar::BOOL));
        let goes_on = foreseen.filter(is_foreseen).ok_or(Refusal { span: goes_on.span, what })?;

        let tests_last = body[..exit].iter().any(|it| copy_in(it).is_some());
        let candidates = if tests_last { &body[..exit] } else { body }.iter().filter_map(copy_in).collect_vec();
        let mut tiles = Vec::new();
        for tile in candidates.iter().filter_map(|copy| copy.operands[0].root()).unique() {
            let what = "what this copies depends on a value that changes in the loop, and is not a counter";
            let unforeseen = uses(body, tile).find(|it| matches!(it.op, Op::Tile(TileOp::Copy(_))) && !is_foreseen(it));
            let from_copy = from_first_copy(&self.kernel.body, tile).expect("the loop has a copy");
            let verdict = require_one_copy(&self.kernel.body, from_copy, tile);
            match verdict.and(unforeseen.map_or(Ok(()), |copy| Err(Refusal { span: copy.span, what }))) {
                Ok(()) => tiles.push(tile.clone()),
                Err(refusal) => self.remarks.push(Remark::stopped(Pipeline, refusal)),
            }
        }
        let copies = candidates
            .into_iter()
            .filter(|copy| copy.operands[0].root().is_some_and(|it| tiles.contains(it)))
            .collect();
        Ok(Plan { pass, copies, tiles, goes_on, tests_last })
    }

    /// As many stages as fit, up to `wanted`. If enough of them leave room for a second workgroup, that room is left.
    fn stages(&mut self, tiles: &[Variable], wanted: u32) -> Result<u32, Refusal> {
        let stage_bytes: u32 = tiles.iter().map(|tile| tile.ty.size().next_multiple_of(CHUNK_BYTES)).sum();
        let fitting = |bytes: u32| 1 + bytes.saturating_sub(self.bytes.saturating_add(RESERVED_BYTES)) / stage_bytes;
        let shared = Some(fitting(self.most_bytes / 2)).filter(|&stages| stages >= ENOUGH_STAGES);
        let stages = shared.unwrap_or(fitting(self.most_bytes)).min(wanted);
        self.bytes += (stages - 1) * stage_bytes;
        Some(stages).filter(|&stages| stages > 1).ok_or("workgroup memory has no room for a second stage".into())
    }

    /// Gives the places of the tiles in one stage.
    fn ring(&mut self, tiles: &[Variable], stages: u32) -> impl Fn(&Expr) -> HashMap<Variable, Expr> + use<> {
        let ring = |tile: &Variable| {
            let stage = Type::padded(tile.name.with_suffix("stage"), tile.ty.clone(), CHUNK_BYTES);
            (tile.clone(), Variable::from(Declaration { ty: Type::array(stage, stages), ..Declaration::clone(tile) }))
        };
        let rings: Rc<[_]> = tiles.iter().map(ring).collect();
        self.rings.extend(rings.iter().cloned());
        move |stage| {
            rings.iter().map(|(tile, ring)| (tile.clone(), Expr::from(ring).index(stage.clone()).part(0))).collect()
        }
    }

    /// `before` precedes the loop, `old` is its body as it was, and `body` has any inner loops pipelined.
    fn pipelined(
        &mut self,
        before: &[Statement],
        old: &[Statement],
        mut body: Block,
    ) -> Result<Option<Block>, Refusal> {
        let plan = self.plan(old, before)?;
        let Some(span) = plan.copies.first().map(|copy| copy.span) else { return Ok(None) };
        let running = overlapping_sums(old, &plan);
        let stages = self.stages(&plan.tiles, if running.is_some() { MOST_STAGES } else { ENOUGH_STAGES })?;
        let only_multiplies = running.is_some();
        let running = running.filter(|_| stages > ENOUGH_STAGES);
        let ahead = stages - 1 - u32::from(running.is_some());
        let in_stage = self.ring(&plan.tiles, stages);

        let is_running = Variable::generated("is_running", Type::BOOL, Space::Private);
        let fetch = |pass: Expr, is_first: bool| {
            let mut block = Block::new();
            let pass = bind(&mut block, &pass);
            let tested = HashMap::from([(plan.pass.clone(), if plan.tests_last { &pass - 1 } else { pass.clone() })]);
            if !(is_first && plan.tests_last) {
                block.push(Statement::store(
                    &is_running,
                    Expr::from(&is_running).load() & rewrite::substituted(&plan.goes_on, &tested),
                ));
            }
            let mut replacements = in_stage(&(&pass % stages));
            replacements.insert(plan.pass.clone(), pass);
            let accept =
                plan.copies.iter().map(|copy| Statement::Evaluate(rewrite::substituted(copy, &replacements))).collect();
            block.extend([
                Statement::If { condition: Expr::from(&is_running).load(), accept, reject: Vec::new() },
                TileOp::CommitCopies.on([]),
            ]);
            block
        };

        let before_test = body.iter().take_while(|it| has_single_exit(it)).cloned().collect();
        let is_moved = |it: &Statement| {
            copy_in(it).and_then(|copy| copy.operands[0].root()).is_some_and(|it| plan.tiles.contains(it))
        };
        let first = body.iter().position(is_moved).expect("the loop has a copy");
        body.retain(|it| !is_moved(it));
        drop_empty_groups(&mut body);
        let mut barrier = first + body[first..].iter().position(is_barrier).expect("a barrier follows a copy");
        let earlier =
            (0..barrier).rev().chain((barrier + 1..body.len()).rev()).find(|&at| touches_shared_memory(&body[at]));
        if let Some(at) = earlier.filter(|&at| matches!(body[at], Statement::Barrier(Barrier::WORK_GROUP))) {
            body.remove(at);
            barrier -= usize::from(at < barrier);
        }
        let stage = Variable::new(Name::Generated("stage".into()), Type::U32, Space::Value);
        rewrite::substitute(&mut body, &in_stage(&(&stage).into()));
        let awaiting = body[barrier..]
            .iter()
            .position(|it| awaited_sums(it).is_some())
            .filter(|&at| body[barrier..barrier + at].iter().all(has_single_exit));
        let at = barrier + awaiting.unwrap_or(1);
        if let Some(sums) = running.filter(|_| awaiting.is_some()) {
            body[at] = TileOp::AwaitProducts(1).on(sums);
        }
        // A pass of one batch is short, so its copies start as soon as they can. A longer one issues them while its
        // first batch runs.
        let at = if only_multiplies { barrier + 1 } else { at };
        body.splice(at..at, fetch(Expr::from(plan.pass) + ahead, false));
        body.insert(barrier, TileOp::AwaitCopies(ahead - 1).on([]));
        body.insert(1, Statement::Declare(stage, Some(Expr::from(plan.pass) % stages)));

        let mut whole = vec![Statement::Declare(is_running.clone(), Some(true.into()))];
        whole.extend((0..ahead).flat_map(|pass| fetch(pass.into(), pass == 0)));
        let mut passes = vec![Statement::Loop { body, continuing: Vec::new() }];
        passes.extend(running.map(|sums| TileOp::AwaitProducts(0).on(sums)));
        if running.is_some() && !plan.tests_last {
            // A loop with no passes must not lead to the last wait. ptxas would find the sums set on the way there, and
            // would then run all the products one at a time.
            let condition = rewrite::substituted(&plan.goes_on, &[(plan.pass.clone(), 0_u32.into())].into());
            passes = vec![Statement::If { condition, accept: passes, reject: before_test }];
        }
        whole.extend(passes);
        whole.push(Statement::Barrier(Barrier::WORK_GROUP));
        let overlap = if running.is_some() { ", and a pass's products run on into the next" } else { "" };
        self.remarks.push(Remark::applied(Pipeline, span, format!("the loop's tiles have {stages} stages{overlap}")));
        Ok(Some(whole))
    }

    fn block(&mut self, block: &[Statement]) -> Block {
        let mut output = Block::new();
        for (at, statement) in block.iter().enumerate() {
            let new = statement.with_blocks(|inner| self.block(inner));
            let pipelined = match (statement, &new) {
                (Statement::Loop { body: old, .. }, Statement::Loop { body, .. }) => first_copy(old).and_then(|span| {
                    self.pipelined(&block[..at], old, body.clone()).unwrap_or_else(|refusal| {
                        self.remarks.push(Remark::stopped(Pipeline, refusal.within(span)));
                        None
                    })
                }),
                _ => None,
            };
            output.extend(pipelined.unwrap_or(vec![new]));
        }
        output
    }
}

fn first_copy(body: &[Statement]) -> Option<Span> {
    body.iter().find_map(copy_in).map(|copy| copy.span)
}

/// Drops each commit that no copy precedes, with the wait that follows it.
fn drop_empty_groups(body: &mut Block) {
    for at in (1..body.len()).rev() {
        let is_wait = body.get(at).is_some_and(awaits_copies);
        if is_wait && (at < 2 || copy_in(&body[at - 2]).is_none()) {
            body.drain(at - 1..=at);
        }
    }
}

pub fn run(kernel: &mut Kernel, checks: Checks, most_bytes: u32, remarks: &mut Vec<Remark>) {
    let tracer = Tracer::of_body(kernel, &Divergence::new(&kernel.body), checks);
    let mut search = Search {
        kernel,
        tracer,
        mentions: mentions(&kernel.body),
        most_bytes,
        bytes: kernel.workgroup_bytes(),
        rings: Vec::new(),
        remarks,
    };
    let (body, rings) = (search.block(&kernel.body), search.rings);
    kernel.body = body;
    rings.into_iter().for_each(|(tile, ring)| kernel.replace_variable(&tile, [ring]));
    prune::run(&mut kernel.body);
}
