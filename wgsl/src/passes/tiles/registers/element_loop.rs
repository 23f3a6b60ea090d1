//! Recognises a loop that takes one element of some matrices in each pass, and finds which lane holds that element.

use std::{
    collections::{BTreeMap, HashSet},
    slice,
};

use itertools::Itertools;
use naga::{BinaryOperator as B, MathFunction as M};

use super::{matrices::Matrices, site::Site};
use crate::{
    analysis::{Divergence, declared, has_single_exit, nodes, stored, symbolic::Tracer, uses},
    error::Refusal,
    ir::{Expr, Kernel, Op, Space, Statement, Type, Variable, WARP_SIZE, descendants},
    passes::tiles::prune::has_effect,
};

/// An invocation cannot have more elements in its registers.
const MOST_PASSES: usize = 256;

/// A variable that the loop changes only by `variable = combine(variable, value)`.
pub struct Reduction {
    pub variable: Variable,
    /// A sum, a minimum or a maximum, with its old operands.
    pub combine: Expr,
}

/// One element of each lane, for which the loop's work is done once.
#[derive(PartialEq)]
pub struct Slot {
    /// For each of the work's accesses to workgroup memory, in the order of the text, the matrix that it touches.
    pub matrices: Vec<Variable>,
    pub nth: u32,
    /// For each lane, the lane that the shader has do this element, and the value of its counter then.
    pub owners: Vec<u32>,
    pub counts: Vec<u32>,
}

pub struct ElementLoop<'a> {
    /// The variable that counts the passes, the name of its value in a pass, and what each lane leaves in it.
    pub counter: &'a Expr,
    pub count: &'a Variable,
    pub last_counts: Vec<u32>,
    /// The body without its test, and without the load and the store of its counter.
    pub work: Vec<Statement>,
    pub reductions: Vec<Reduction>,
    pub slots: Vec<Slot>,
}

/// Whether the block stores the whole variable before it uses it, on every path. `None` if it does not mention it.
fn assigns_first(block: &[Statement], variable: &Variable) -> Option<bool> {
    block.iter().find_map(|statement| match statement {
        Statement::Store { place, value } if place.variable() == Some(variable) => {
            Some(!value.any(&|it| it.variable() == Some(variable)))
        }
        _ if statement.evaluates(|it| it.variable() == Some(variable)) => Some(false),
        Statement::If { accept, reject, .. } => match [accept, reject].map(|arm| assigns_first(arm, variable)) {
            [None, None] => None,
            arms => Some(arms == [Some(true); 2]),
        },
        _ => uses(slice::from_ref(statement), variable).next().map(|_| false),
    })
}

/// Whether nothing can load what a pass of a loop leaves in the variable.
fn is_temporary(variable: &Variable, sites: &[Site], kernel: &Kernel) -> bool {
    let loads = |block| uses(block, variable).filter(|it| !it.is_place()).count();
    let fresh = sites.iter().filter(|site| assigns_first(site.body, variable) == Some(true));
    fresh.map(|site| loads(site.body)).sum::<usize>() == loads(&kernel.body)
}

fn reduction(variable: &Variable, body: &[Statement]) -> Option<Reduction> {
    // A name that is used just once stands for its value.
    fn seen_through<'a>(value: &'a Expr, body: &'a [Statement]) -> &'a Expr {
        let name = value.variable().filter(|&name| nodes(body).filter(|it| it.variable() == Some(name)).count() == 1);
        let definition = descendants(body).find_map(|statement| match statement {
            Statement::Declare(it, value) if Some(it) == name => value.as_ref(),
            _ => None,
        });
        definition.unwrap_or(value)
    }
    let combine = descendants(body).find_map(|statement| match statement {
        Statement::Store { place, value } if place.variable() == Some(variable) => Some(seen_through(value, body)),
        _ => None,
    })?;
    let is_load = |it: &Expr| matches!(it.op, Op::Load) && it.operands[0].variable() == Some(variable);
    let is_old = |it: &Expr| is_load(seen_through(it, body));
    let is_associative = matches!(combine.op, Op::Binary(B::Add) | Op::Math(M::Min | M::Max))
        && combine.ty.leaf_count() == 1
        && combine.ty.size() == 4;
    (is_associative && uses(body, variable).count() == 2 && combine.operands.iter().any(is_old))
        .then(|| Reduction { variable: variable.clone(), combine: combine.clone() })
}

/// The parts of a `for`: its counter, the name of that in a pass, its first value, its condition and its next value.
struct Counting<'a> {
    counter: &'a Expr,
    count: &'a Variable,
    first: &'a Expr,
    condition: &'a Expr,
    next: &'a Expr,
    work: Vec<Statement>,
}

fn counting<'a>(site: &Site<'a>) -> Option<Counting<'a>> {
    let [rest @ .., Statement::Store { place: counter, value: next }] = site.body else { return None };
    let (test, branch) = rest.iter().find_position(|it| !matches!(it, Statement::Declare(..)))?;
    let Statement::If { condition, accept, reject } = branch else { return None };
    let is_plain =
        accept.is_empty() && matches!(reject[..], [Statement::Break]) && rest[test + 1..].iter().all(has_single_exit);
    let is_counter = |place: &Expr| place.variable().is_some() && place.variable() == counter.variable();
    let (load, count) = rest[..test].iter().enumerate().find_map(|(at, statement)| match statement {
        Statement::Declare(name, Some(Expr { op: Op::Load, operands, .. })) if is_counter(&operands[0]) => {
            Some((at, name))
        }
        _ => None,
    })?;
    let stores =
        site.before.iter().rev().take_while(|it| matches!(it, Statement::Store { .. } | Statement::Declare(..)));
    let first = stores
        .filter_map(
            |it| if let Statement::Store { place, value } = it { is_counter(place).then_some(value) } else { None },
        )
        .next()?;
    let work = rest.iter().enumerate().filter(|&(at, _)| at != test && at != load).map(|(_, it)| it.clone()).collect();
    (is_plain && uses(site.body, counter.variable()?).count() == 2).then_some(Counting {
        counter,
        count,
        first,
        condition,
        next,
        work,
    })
}

/// The slots of one subgroup, and its lanes' last counts.
fn slots_of(
    subgroup: u32,
    site: &Site,
    counting: &Counting,
    places: &[&Expr],
    matrices: &Matrices,
    tracer: &mut Tracer,
) -> Result<(Vec<Slot>, Vec<u32>), Refusal> {
    let unknown = "the loop's passes, or the indices in it, do not follow from constants and the invocation's id";
    let (mut slots, mut last_counts, mut taken) = (BTreeMap::new(), Vec::new(), HashSet::new());
    for owner in 0..WARP_SIZE {
        let invocation = subgroup * WARP_SIZE + owner;
        tracer.assume(invocation, counting.count, 0, &[]);
        let mut count = tracer.constant(counting.first).ok_or(unknown)?;
        for pass in 0.. {
            tracer.assume(invocation, counting.count, count, site.body);
            if tracer.constant(counting.condition).filter(|_| pass <= MOST_PASSES).ok_or(unknown)? == 0 {
                break;
            }
            let holder = |place: &&Expr| matrices.holder(place, tracer.offset(place).ok_or(unknown)?, subgroup);
            let holders: Vec<_> = places.iter().map(holder).try_collect()?;
            let (holder, nth) = holders
                .iter()
                .map(|it| (it.invocation, it.nth))
                .all_equal_value()
                .map_err(|_| "one pass takes elements from several places of a matrix")?;
            let key = holders.iter().map(|it| it.matrix).collect_vec();
            if !key.iter().unique().all(|&matrix| taken.insert((matrix, holder, nth))) {
                return Err("several passes, or several invocations, take the same element".into());
            }
            slots.entry((key, nth)).or_insert_with(BTreeMap::new).insert(holder, (owner, count));
            count = tracer.constant(counting.next).ok_or(unknown)?;
        }
        last_counts.push(count);
    }
    let slot = |((key, nth), lanes): ((Vec<_>, _), BTreeMap<_, _>)| {
        let (owners, counts): (Vec<_>, _) = lanes.into_values().unzip();
        let matrices = key.into_iter().map(|matrix| matrices.variable(matrix).clone()).collect();
        (owners.len() == WARP_SIZE as usize).then_some(Slot { matrices, nth, owners, counts })
    };
    Ok((
        slots.into_iter().map(slot).collect::<Option<_>>().ok_or("the loop leaves out a part of a matrix")?,
        last_counts,
    ))
}

impl<'a> ElementLoop<'a> {
    pub fn new(
        site: &Site<'a>,
        sites: &[Site],
        kernel: &Kernel,
        matrices: &Matrices,
        divergence: &Divergence,
        tracer: &mut Tracer,
    ) -> Result<Self, Refusal> {
        if !divergence.is_reached_by_all(site.statement) {
            return Err("some invocations may not come to the loop".into());
        }
        let is_other_effect = |it: &&Statement| {
            has_effect(it) && !matches!(it, Statement::Store { place, .. } if place.space() == Space::Workgroup)
        };
        let is_other_memory =
            |it: &&Expr| it.space() == Space::Buffer { writable: true } || matches!(it.ty, Type::Cooperative(_));
        let effects = descendants(site.body)
            .filter(is_other_effect)
            .map(|it| it.expressions().first().map(|it| it.span).unwrap_or_default());
        if let Some(span) = effects.chain(nodes(site.body).filter(is_other_memory).map(|it| it.span)).next() {
            return Err(Refusal {
                span,
                what: "the loop also has a writable buffer, a barrier or an operation of the subgroup",
            });
        }

        let counting = counting(site).ok_or("the loop is not a `for` with one counter, and no other way out")?;
        let inside: HashSet<_> = declared(site.body).collect();
        let carried = stored(&counting.work, Space::Private)
            .filter(|it| !inside.contains(it) && !is_temporary(it, sites, kernel));
        let what = "the loop carries a value from pass to pass that is not a sum, a minimum or a maximum of 32 bits";
        let reductions = carried.map(|variable| reduction(variable, site.body)).collect::<Option<_>>().ok_or(what)?;

        let places = descendants(&counting.work).flat_map(Statement::expressions).flat_map(shared_places).collect_vec();
        let of_subgroup = |subgroup| slots_of(subgroup, site, &counting, &places, matrices, tracer);
        let all: Vec<_> = (0..kernel.invocations() / WARP_SIZE).map(of_subgroup).try_collect()?;
        let (slots, last_counts) =
            all.into_iter().all_equal_value().map_err(|_| "the subgroups go over their matrices in different ways")?;
        Ok(Self {
            counter: counting.counter,
            count: counting.count,
            last_counts,
            work: counting.work,
            reductions,
            slots,
        })
    }
}

/// The outermost places in workgroup memory that an expression has, or is.
fn shared_places(expression: &Expr) -> Vec<&Expr> {
    if expression.space() == Space::Workgroup {
        vec![expression]
    } else {
        expression.operands.iter().flat_map(shared_places).collect()
    }
}
