//! Writes a loop over elements as straight code, in which each lane does the work for the elements that it holds.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use naga::{BinaryOperator as B, Scalar};

use super::element_loop::{ElementLoop, Reduction, Slot};
use crate::{
    analysis::{Divergence, declared, stored},
    error::Refusal,
    ir::{
        Block, BuiltIn, Expr, Op, Path, Space, Statement, TileOp, Type, Variable, WARP_SIZE, bind, rewrite, unsigned,
    },
    passes::tiles::table::lookup,
};

/// The lanes that hold one row of a matrix between them.
const QUAD: u32 = 4;
/// A value with more scalars than this is not worth shuffling.
const MOST_SCALARS: u32 = 16;

fn lane() -> Expr {
    BuiltIn::SubgroupLane.into()
}

/// The value that another lane has. `None` if it is too large, or has a scalar of more than 32 bits.
fn shuffle(value: &Expr, from: &Expr, block: &mut Block) -> Option<Expr> {
    let is_wide = |it: &Type| it.scalar().is_some_and(|scalar| scalar.width > 4) || matches!(it, Type::Cooperative(_));
    (value.ty.leaf_count() <= MOST_SCALARS && !value.ty.contains(&is_wide)).then_some(())?;
    let mut scalars = bind(block, value).scalars().into_iter().map(|it| {
        let bits = if it.scalar() == Scalar::BOOL { Scalar::BOOL } else { unsigned(it.scalar()) };
        let word = TileOp::Shuffle.of(Type::U32, [it.bitcast(bits).convert(Scalar::U32), from.clone()]);
        bind(block, &word.convert(bits).bitcast(it.scalar()))
    });
    Some(Expr::from_scalars(&value.ty, &mut scalars))
}

#[derive(PartialEq)]
enum Origin {
    BuiltIn(BuiltIn),
    Part(Path),
}

/// The slots whose elements the shader gives to the same lanes.
struct Owners<'a> {
    element_loop: &'a ElementLoop<'a>,
    divergence: &'a Divergence,
    /// The names and variables that belong to one pass.
    own: HashSet<&'a Variable>,
    lanes: Expr,
    /// The owner's values that have been fetched, and the statements that fetch them.
    fetched: Vec<(Origin, Expr)>,
    fetches: Block,
}

impl Owners<'_> {
    /// The expression as the lane that holds the slot's element has to evaluate it. `next` counts the loop's accesses.
    fn for_holder(&mut self, expression: &Expr, slot: &Slot, next: &mut usize) -> Option<Expr> {
        let source = if matches!(expression.op, Op::Load) { &expression.operands[0] } else { expression };
        if source.space() == Space::Workgroup {
            *next += 1;
            let matrix = Expr::from(&slot.matrices[*next - 1]);
            return Some(TileOp::Element(slot.nth).of(expression.ty.clone(), [matrix.load()]));
        }
        let origin = match expression.op {
            Op::BuiltIn(which) => Some(Origin::BuiltIn(which)),
            _ => source.constant_path().filter(|_| !expression.is_place()).map(Origin::Part),
        };
        let is_own = source.root().is_some_and(|it| self.own.contains(it));
        if let Some(origin) = origin.filter(|_| !is_own && !self.divergence.is_uniform(expression)) {
            let known = self.fetched.iter().find(|(known, _)| *known == origin).map(|(_, value)| value.clone());
            let value = known.or_else(|| shuffle(expression, &self.lanes, &mut self.fetches))?;
            self.fetched.push((origin, value.clone()));
            return Some(value);
        }
        // An index into the owner's private array would be one into the holder's.
        (is_own || expression.variable().is_none() || self.divergence.is_uniform(expression)).then_some(())?;
        let operands = expression.operands.iter().map(|operand| self.for_holder(operand, slot, next));
        Some(expression.with_operands(operands.collect::<Option<_>>()?))
    }

    fn block(&mut self, block: &mut Block, slot: &Slot, next: &mut usize) -> Option<()> {
        for statement in block {
            if let Statement::Store { place, value } = statement
                && place.space() == Space::Workgroup
            {
                let matrix = Expr::from(&slot.matrices[*next]);
                *next += 1;
                *value = TileOp::WithElement(slot.nth)
                    .of(matrix.ty.clone(), [matrix.load(), self.for_holder(value, slot, next)?]);
                *place = matrix;
                continue;
            }
            statement
                .expressions_mut()
                .into_iter()
                .try_for_each(|it| self.for_holder(it, slot, next).map(|new| *it = new))?;
            statement.blocks_mut().into_iter().try_for_each(|inner| self.block(inner, slot, next))?;
        }
        Some(())
    }

    /// Each lane starts a sum from zero, and a minimum or a maximum from what its owner has.
    fn begin(&mut self, Reduction { variable, combine }: &Reduction) -> Variable {
        let (partial, old) = (
            Variable::new(variable.name.with_suffix("part"), variable.ty.clone(), Space::Private),
            Expr::from(variable).load(),
        );
        let start =
            if matches!(combine.op, Op::Binary(_)) { None } else { shuffle(&old, &self.lanes, &mut self.fetches) };
        self.fetches.push(Statement::Declare(partial.clone(), Some(start.unwrap_or_else(|| Expr::zero(&old.ty)))));
        partial
    }

    /// The work of the slots, which leaves each reduction's results in the variable that is paired with it.
    fn work(&mut self, slots: &[&Slot], partials: &HashMap<Variable, Expr>) -> Option<Block> {
        let (mut all, count) = (Block::new(), self.element_loop.count);
        for slot in slots {
            let mut work = self.element_loop.work.clone();
            self.block(&mut work, slot, &mut 0)?;
            let mut replacements = partials.clone();
            replacements
                .insert(count.clone(), bind(&mut all, &lookup(&slot.counts, &lane()).convert(count.ty.scalar()?)));
            all.extend(rewrite::instantiate(&work, replacements));
        }
        Some(all)
    }
}

/// Combines the partial results of each quad, and then its owner's variable with that.
fn deliver(reduction: &Reduction, partial: &Expr, owners: &[u32], block: &mut Block) -> Option<()> {
    let quads: Vec<_> =
        owners.chunks(QUAD as usize).map(|it| it.iter().copied().all_equal_value().ok()).collect::<Option<_>>()?;
    quads.iter().all_unique().then_some(())?;
    let (combine, mut total) =
        (|this, that| reduction.combine.with_operands(vec![this, that]), bind(block, &partial.load()));
    for apart in [1, 2] {
        let other = shuffle(&total, &(lane() ^ apart), block)?;
        total = bind(block, &combine(total, other));
    }
    let quad_of = |owner| quads.iter().position(|&it| it == owner).map(|quad| quad as u32 * QUAD);
    let sources = (0..WARP_SIZE).map(|owner| quad_of(owner).unwrap_or(0)).collect_vec();
    let is_owner = lookup(&(0..WARP_SIZE).map(|owner| quad_of(owner).is_some().into()).collect_vec(), &lane())
        .binary(B::NotEqual, 0);
    let (total, old) = (shuffle(&total, &lookup(&sources, &lane()), block)?, Expr::from(&reduction.variable).load());
    block.push(Statement::store(&reduction.variable, is_owner.select(combine(old.clone(), total), old)));
    Some(())
}

pub fn by_holders(element_loop: &ElementLoop, divergence: &Divergence) -> Result<Block, Refusal> {
    let ElementLoop { counter, count, last_counts, work, reductions, slots, .. } = element_loop;
    let own: HashSet<_> = declared(work).chain(stored(work, Space::Private)).chain([*count]).collect();
    let (mut block, mut deliveries) = (Block::new(), Block::new());
    for table in slots.iter().map(|slot| &slot.owners).unique() {
        let lanes = bind(&mut block, &lookup(table, &lane()));
        let mut owners =
            Owners { element_loop, divergence, own: own.clone(), lanes, fetched: Vec::new(), fetches: Block::new() };
        let partials: HashMap<_, _> =
            reductions.iter().map(|it| (it.variable.clone(), Expr::from(&owners.begin(it)))).collect();
        let slots = slots.iter().filter(|slot| slot.owners == *table).collect_vec();
        let work = owners
            .work(&slots, &partials)
            .ok_or("the loop reads a private array, or a value that is too large to shuffle")?;
        block.extend([owners.fetches, work].concat());
        for reduction in reductions {
            let what =
                "the loop reduces elements that are not along one row, or not four pairs of its neighbours at a time";
            deliver(reduction, &partials[&reduction.variable], table, &mut deliveries).ok_or(what)?;
        }
    }
    block.extend(deliveries);
    block.push(Statement::store(*counter, lookup(last_counts, &lane()).convert(counter.scalar())));
    Ok(block)
}
