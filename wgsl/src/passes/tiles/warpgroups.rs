//! Joins the products of four neighbouring subgroups into Hopper's `wgmma`, where they multiply by the same B.
//!
//! A *chain* is a sum that goes through several products, and of which only the last value is used. A *batch* is the
//! chains of some consecutive statements that have no effects, and that all invocations reach. Chains that take the
//! same A at each step, and neighbouring matrices of a tile as B, are one instruction a step. A is read from its tile
//! too if the four subgroups have one below the other, and else from their registers. The sums lie in the registers as
//! they do for `mma.sync`.
//!
//! The other statements among the products go before the batch, and the stores of their results after it. The batch
//! ends before the first statement for which that would change anything.

use std::{collections::HashMap, rc::Rc};

use itertools::Itertools;
use naga::Span;

use super::{prune, table::lookup};
use crate::{
    analysis::{Divergence, mentions, nodes},
    error::Refusal,
    ir::{
        Block, Expr, Factor, Kernel, Op, SIDE, Space, Statement, TileOp, Variable, View, WARP_SIZE, WARPGROUP_WARPS,
        descendants, rewrite,
    },
    options::{Optimisation::Wgmma, Remark},
};

/// The most columns of one instruction.
const MOST_COLUMNS: u32 = 256;

/// A matrix that is loaded from a tile.
#[derive(Clone, PartialEq)]
struct Loaded {
    tile: Variable,
    view: Rc<View>,
}

impl Loaded {
    /// Whether each subgroup of each warpgroup has the matrix that lies so far from that of the one before it.
    fn has_steps(&self, step: [u32; 2]) -> bool {
        let is_next = |(this, next): (&[u32; 2], &[u32; 2])| [this[0] + step[0], this[1] + step[1]] == *next;
        self.view.corners.chunks(WARPGROUP_WARPS as usize).all(|four| four.iter().tuple_windows().all(is_next))
    }

    /// The way to the next matrix of this factor's side of the product, in rows and columns of the tile.
    fn outward(is_across: bool) -> [u32; 2] {
        if is_across { [0, SIDE] } else { [SIDE, 0] }
    }

    /// Whether this B is the one to the right of another, for every subgroup.
    fn follows(&self, other: &Self) -> bool {
        let [down, across] = Self::outward(self.view.row_major);
        let corners = other.view.corners.iter().map(|[row, column]| [row + down, column + across]);
        self.tile == other.tile
            && self.view.row_major == other.view.row_major
            && corners.eq(self.view.corners.iter().copied())
    }

    /// The factor and its operands, if a descriptor can start at each warpgroup's first matrix.
    fn factor(&self, is_across: bool, warpgroup: &Expr) -> Option<(Factor, Vec<Expr>)> {
        let (swizzle, width) = (self.view.swizzle, self.view.swizzle.panel_width());
        let offset = |&[row, column]: &[u32; 2]| {
            let is_aligned = row.is_multiple_of(8) && column.is_multiple_of(if is_across { width / 2 } else { SIDE });
            is_aligned.then_some(2 * column / width * swizzle.panel_bytes() + row * width + 2 * column % width)
        };
        let offsets: Vec<_> =
            self.view.corners.iter().step_by(WARPGROUP_WARPS as usize).map(offset).collect::<Option<_>>()?;
        Some((Factor { swizzle, is_across }, vec![(&self.tile).into(), lookup(&offsets, warpgroup)]))
    }
}

struct Step {
    a: Expr,
    loaded_a: Option<Loaded>,
    b: Loaded,
    span: Span,
}

struct Chain {
    start: Expr,
    steps: Vec<Step>,
    end: Variable,
}

impl Chain {
    fn follows(&self, other: &Self) -> bool {
        let shares_a = |this: &Step, that: &Step| match this.loaded_a {
            Some(_) => this.loaded_a == that.loaded_a,
            None => this.a.constant_path().is_some_and(|path| Some(path) == that.a.constant_path()),
        };
        self.steps.len() == other.steps.len()
            && self.steps.iter().zip(&other.steps).all(|(this, that)| shares_a(this, that) && this.b.follows(&that.b))
    }
}

#[derive(Default)]
struct Batch {
    before: Block,
    chains: Vec<Chain>,
    /// Each place that a result is stored to, with that result.
    stores: Vec<(Expr, Expr)>,
    /// The statements that the batch takes the place of.
    length: usize,
}

struct Search<'a> {
    divergence: Divergence,
    /// The matrices of tiles that the current statements have loaded since the last barrier, by their names.
    loaded: HashMap<Variable, Loaded>,
    mentions: HashMap<&'a Variable, usize>,
    kernel: &'a Kernel,
    remarks: &'a mut Vec<Remark>,
}

fn product_in(statement: &Statement) -> Option<(&Variable, &Expr)> {
    let Statement::Declare(name, Some(product @ Expr { op: Op::CooperativeMultiplyAdd, .. })) = statement else {
        return None;
    };
    Some((name, product))
}

/// Whether the value is what the place holds at the end of the block.
fn is_held<'a>(block: impl DoubleEndedIterator<Item = &'a Statement>, value: &Expr, place: &Expr) -> bool {
    let may_change = |it: &Statement| match it {
        Statement::Store { place: other, .. } => other.may_overlap(place),
        _ => {
            !matches!(it, Statement::Declare(..) | Statement::Barrier(_))
                && it.any(|it| it.evaluates(|it| it.root() == place.root()))
        }
    };
    block.rev().take_while(|it| !may_change(it)).any(|statement| {
        matches!(statement, Statement::Declare(name, Some(load)) if value.variable() == Some(name)
            && matches!(load.op, Op::Load) && load.operands[0].constant_path() == place.constant_path())
    })
}

impl Search<'_> {
    fn note(&mut self, statement: &Statement) {
        if let Statement::Declare(name, Some(Expr { op: Op::Tile(TileOp::Load(view)), operands, .. })) = statement {
            let tile = operands[0].variable().expect("a tile is a whole variable").clone();
            self.loaded.insert(name.clone(), Loaded { tile, view: Rc::clone(view) });
        } else if statement.any(|it| matches!(it, Statement::Barrier(_))) {
            self.loaded.clear();
        }
    }

    fn step(&self, statement: &Statement, product: &Expr) -> Result<Step, Refusal> {
        let [loaded_a, b] =
            [0, 1].map(|at| product.operands[at].variable().and_then(|it| self.loaded.get(it)).cloned());
        let what = match b {
            _ if !self.kernel.invocations().is_multiple_of(WARPGROUP_WARPS * WARP_SIZE) => {
                "the workgroup's size is not a multiple of 128"
            }
            _ if !self.divergence.is_reached_by_all(statement) => "some subgroups of a workgroup may not come here",
            None => "B has not been loaded, since the last barrier, from a tile that has the matrix units' layout",
            Some(b) if !b.has_steps([0, 0]) => "B differs among four neighbouring subgroups",
            Some(b) => return Ok(Step { a: product.operands[0].clone(), loaded_a, b, span: product.span }),
        };
        Err(Refusal { span: product.span, what })
    }

    /// Takes the statement into the batch, if it can.
    fn extend(&mut self, batch: &mut Batch, statement: &Statement) -> Option<()> {
        let chain_of = |value: &Expr| batch.chains.iter().position(|chain| value.variable() == Some(&chain.end));
        let is_pending = |it: &Expr| {
            let is_stored = |place: &Expr| batch.stores.iter().any(|(stored, _)| stored.may_overlap(place));
            chain_of(it).is_some() || matches!(it.op, Op::Load) && is_stored(&it.operands[0])
        };
        if let Some((name, product)) = product_in(statement)
            && let Ok(step) = self.step(statement, product)
        {
            let sums = &product.operands[2];
            match chain_of(sums) {
                _ if step.a.constant_path().is_none() && !step.a.is_constant() || step.a.any(&is_pending) => {
                    return None;
                }
                Some(at) if self.mentions[&batch.chains[at].end] == 1 => {
                    batch.chains[at].steps.push(step);
                    batch.chains[at].end = name.clone();
                }
                _ if sums.any(&is_pending) || sums.any(&Expr::is_place) => return None,
                _ => batch.chains.push(Chain { start: sums.clone(), steps: vec![step], end: name.clone() }),
            }
            return Some(());
        }
        match statement {
            Statement::Store { place, value } if chain_of(value).is_some() && place.constant_path().is_some() => {
                batch.stores.iter().all(|(other, _)| !other.may_overlap(place)).then_some(())?;
                batch.stores.push((place.clone(), value.clone()));
            }
            _ if batch.chains.is_empty() || prune::has_effect(statement) || statement.evaluates(is_pending) => {
                return None;
            }
            Statement::Store { place, .. } if batch.stores.iter().any(|(other, _)| other.may_overlap(place)) => {
                return None;
            }
            Statement::Declare(..) | Statement::Store { .. } if product_in(statement).is_none() => {
                self.note(statement);
                batch.before.push(statement.clone());
            }
            _ => return None,
        }
        Some(())
    }

    /// The instructions for a row of neighbouring chains, one a step.
    fn instructions(&self, first: &Chain, sums: &[Expr]) -> Result<Block, Refusal> {
        let warpgroup = self.kernel.local_index() / (WARPGROUP_WARPS * WARP_SIZE);
        let instruction = |step: &Step| {
            let what = "B has to start at a multiple of 8 rows and 16 columns of its tile, and of 64 columns \
                if it is row-major";
            let (b, b_operands) =
                step.b.factor(step.b.view.row_major, &warpgroup).ok_or(Refusal { span: step.span, what })?;
            let in_tile = step.loaded_a.as_ref().filter(|a| a.has_steps(Loaded::outward(!a.view.row_major)));
            let (a, a_operands) = in_tile.and_then(|a| a.factor(!a.view.row_major, &warpgroup)).unzip();
            Ok(TileOp::Product { a, b }.on([&a_operands.unwrap_or(vec![step.a.clone()]), &b_operands, sums].concat()))
        };
        first.steps.iter().map(instruction).collect()
    }

    /// Appends what does the work of the batch. After a refusal, nothing has been appended.
    fn write(&mut self, batch: &Batch, output: &mut Block) -> Result<(), Refusal> {
        let (mut starts, mut after) = (Block::new(), Block::new());
        let mut stores = batch.stores.clone();
        // A chain whose result is stored has its sums in that place all along.
        let place_for = |chain: &Chain| {
            let stored = stores.iter().position(|(_, value)| value.variable() == Some(&chain.end));
            let place = stored.map(|at| stores.remove(at).0).unwrap_or_else(|| {
                let sums = Variable::generated("sums", chain.end.ty.clone(), Space::Private);
                starts.push(Statement::Declare(sums.clone(), None));
                (&sums).into()
            });
            starts.extend(
                (!is_held(output.iter().chain(&batch.before), &chain.start, &place))
                    .then(|| Statement::store(&place, &chain.start)),
            );
            after.push(Statement::Declare(chain.end.clone(), Some(place.load())));
            place
        };
        let places = batch.chains.iter().map(place_for).collect_vec();

        let (mut left, mut rows, mut remarks) =
            (batch.chains.iter().zip(&places).collect_vec(), Vec::new(), Vec::new());
        while let Some(at) = left.iter().position(|(chain, _)| left.iter().all(|(other, _)| !chain.follows(other))) {
            let mut row = vec![left.remove(at)];
            while let Some(at) = left.iter().position(|(chain, _)| chain.follows(row[row.len() - 1].0))
                && (row.len() as u32) < MOST_COLUMNS / SIDE
            {
                row.push(left.remove(at));
            }
            rows.push(self.instructions(row[0].0, &row.iter().map(|&(_, place)| place.clone()).collect_vec())?);
            let is_in_tile =
                matches!(rows[rows.len() - 1][0].tile_operation(), Some((TileOp::Product { a: Some(_), .. }, _)));
            let from = if is_in_tile { "its tile" } else { "registers" };
            let what = format!(
                "four subgroups multiply 64 rows by {} columns at a time, with A from {from}",
                row.len() as u32 * SIDE
            );
            remarks.push(Remark::applied(Wgmma, row[0].0.steps[0].span, what));
        }
        // The rows take turns, so that an instruction does not wait for the one just before it.
        let products = rows.into_iter().map(|row| row.into_iter().enumerate()).kmerge_by(|this, that| this.0 < that.0);
        output.extend([batch.before.clone(), starts, vec![TileOp::BeginProducts.on(places.clone())]].concat());
        output.extend(
            products
                .map(|(_, product)| product)
                .chain([TileOp::CommitProducts.on([]), TileOp::AwaitProducts(0).on(places)]),
        );
        output.extend(after.into_iter().chain(stores.into_iter().map(|(place, value)| Statement::store(place, value))));
        self.remarks.extend(remarks);
        Ok(())
    }

    fn block(&mut self, mut block: &[Statement]) -> Block {
        let mut output = Block::new();
        while let [statement, ..] = block {
            let mut batch = Batch::default();
            batch.length = block.iter().take_while(|statement| self.extend(&mut batch, statement).is_some()).count();
            let (taken, rest) = block.split_at(batch.length.max(1));
            block = rest;
            if batch.length > 0 {
                let Err(refusal) = self.write(&batch, &mut output) else { continue };
                self.remarks.push(Remark::stopped(Wgmma, refusal));
                output.extend_from_slice(taken);
                continue;
            }
            if let Some(Err(refusal)) = product_in(statement).map(|(_, product)| self.step(statement, product)) {
                self.remarks.push(Remark::stopped(Wgmma, refusal));
            }
            // A barrier anywhere in a loop comes before the next pass through all of it.
            self.note(statement);
            output.push(statement.with_blocks(|inner| self.block(inner)));
            self.note(statement);
        }
        output
    }
}

/// Drops each store to a private place that the same block overwrites before anything can load it.
fn drop_overwritten_stores(block: &mut Block) {
    let mut overwritten: Vec<Expr> = Vec::new();
    block.reverse();
    block.retain(|statement| {
        match statement {
            Statement::Store { place, .. } if place.space() == Space::Private && place.constant_path().is_some() => {
                if overwritten.iter().any(|later| later.constant_path() == place.constant_path()) {
                    return false;
                }
                overwritten.push(place.clone());
            }
            Statement::Declare(..) | Statement::Store { .. } => {}
            _ => overwritten.clear(),
        }
        for load in nodes(std::slice::from_ref(statement)).filter(|it| matches!(it.op, Op::Load)) {
            overwritten.retain(|place| !place.may_overlap(&load.operands[0]));
        }
        true
    });
    block.reverse();
}

pub fn run(kernel: &mut Kernel, remarks: &mut Vec<Remark>) {
    if descendants(&kernel.body).all(|it| product_in(it).is_none()) {
        return;
    }
    drop_overwritten_stores(&mut kernel.body);
    rewrite::statements(&mut kernel.body, &mut |it, _| it.blocks_mut().into_iter().for_each(drop_overwritten_stores));
    let (divergence, mentions) = (Divergence::new(&kernel.body), mentions(&kernel.body));
    kernel.body = Search { divergence, loaded: HashMap::new(), mentions, kernel, remarks }.block(&kernel.body);
    prune::run(&mut kernel.body);
}
