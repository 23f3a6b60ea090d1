//! Describes what a workgroup stores to one variable as rectangles of elements, one for each array that it copies from.
//!
//! The formulas for an element's index and guard are guessed from the first two elements of two rows, and then
//! compared with those of every element. So a wrong guess costs only the optimisation.

use std::{collections::BTreeMap, rc::Rc};

use naga::{BinaryOperator as B, Scalar, Span};

use crate::{
    analysis::symbolic::{Data, Run, Term, Terms, Tracer, Value, Write},
    error::Refusal,
    ir::{CHUNK_BYTES, Expr, Placement, Space, Statement, TileCopy, TileOp, Type, Variable},
};

/// An element's index, the guard without which it is zero, and the condition without which it is not stored.
type Description = [Term; 3];

/// One element of a buffer, at this many bytes into the variable.
#[derive(Clone, Copy)]
struct Element {
    offset: u32,
    terms: Description,
}

/// The elements of one array in the order of their offsets, and the first store of one.
type Elements = (Vec<Element>, Span);

/// Groups the scalars, which are in the order of their offsets, into whole elements of each array.
fn elements(scalars: &[Write], tracer: &Tracer) -> Result<BTreeMap<usize, Elements>, Refusal> {
    let (mut arrays, mut scalars) = (BTreeMap::<_, Elements>::new(), scalars.iter().peekable());
    while let Some(&&Write { offset, span, value: Value::Data(first), condition, .. }) = scalars.peek() {
        let (ty, mut done) = (tracer.array(first.array).ty.part(0), 0);
        if ![2, 4, 8, 16].contains(&ty.size()) || ty.alignment() != ty.size() {
            return Err(Refusal {
                span,
                what: "the buffer's elements are not scalars or vectors of 2, 4, 8 or 16 bytes",
            });
        }
        while done < ty.size() {
            let is_next = |it: &&Write| {
                (it.offset, it.condition) == (offset + done, condition)
                    && it.value == Value::Data(Data { offset: done, bytes: it.bytes, ..first })
            };
            let what = "the parts of the buffer's elements are not all stored, side by side and in their order";
            done += scalars.next_if(is_next).ok_or(Refusal { span, what })?.bytes;
        }
        arrays
            .entry(first.array)
            .or_insert((Vec::new(), span))
            .0
            .push(Element { offset, terms: [first.index, first.guard, condition] });
    }
    Ok(arrays)
}

/// Formulas for an element's description, in the symbols of its row and its column.
struct Rectangle {
    sides: [u32; 2],
    /// The bytes from one row to the next in the variable, and from one column to the next.
    steps: [u32; 2],
    formulas: Description,
}

fn guess(terms: &mut Terms, first: Description, second: Description, symbol: Term) -> Option<Description> {
    let are_small = |terms: &Terms, them: &[Term]| them.iter().all(|&it| terms.is_small(it));
    are_small(terms, &[first, second].concat()).then_some(())?;
    Some([0, 1, 2].map(|at| terms.generalise(first[at], second[at], symbol))).filter(|it| are_small(terms, it))
}

fn fit(terms: &mut Terms, elements: &[Element], [row, column]: [Term; 2]) -> Option<Rectangle> {
    let at = |terms: &mut Terms, formulas: Description, symbol, nth| {
        formulas.map(|it| terms.substitute(it, symbol, Term::constant(nth)))
    };
    let start = elements[0].offset;
    let column_step = elements.get(1)?.offset - start;
    // The number of elements, from the first of these on, that lie in one row with these formulas.
    let matching = |terms: &mut Terms, elements: &[Element], formulas, start: u32| {
        let is_there = |&(nth, it): &(u32, &Element)| {
            Some(it.offset) == nth.checked_mul(column_step).map(|by| start + by)
                && it.terms == at(terms, formulas, column, nth)
        };
        (0..).zip(elements).take_while(is_there).count()
    };
    let first_row = guess(terms, elements[0].terms, elements[1].terms, column)?;
    let columns = matching(terms, elements, first_row, start);
    (columns > 1 && elements.len().is_multiple_of(columns)).then_some(())?;
    let rows: Vec<_> = elements.chunks(columns).collect();
    let row_step = rows.get(1).map_or(0, |second| second[0].offset - start);
    // The first row is a poor sample, since a product with its number vanishes.
    let formulas = match rows[usize::from(rows.len() > 2)..] {
        [this, next, ..] => {
            let [this, next] = [this, next].map(|it| guess(terms, it[0].terms, it[1].terms, column));
            let from_there = guess(terms, this?, next?, row)?;
            from_there.map(|it| terms.substitute(it, row, row.plus(if rows.len() > 2 { u32::MAX } else { 0 })))
        }
        _ => first_row,
    };
    let is_row = |(nth, elements)| {
        let formulas = at(terms, formulas, row, nth);
        matching(terms, elements, formulas, start + nth * row_step) == columns
    };
    let rectangle = Rectangle { sides: [rows.len() as u32, columns as u32], steps: [row_step, column_step], formulas };
    (0..).zip(rows).all(is_row).then_some(rectangle)
}

/// What has to hold at run time for whole chunks to be copied. `None` if the columns are not neighbours in the buffer.
fn alignment(terms: &mut Terms, [index, guard, condition]: Description, axes: [Term; 2], array: &Expr) -> Option<Expr> {
    let per_chunk = CHUNK_BYTES / array.ty.part(0).size();
    let mut run = Run::new(terms, axes, per_chunk);
    run.step(index).filter(|&step| step == 1)?;
    if per_chunk == 1 {
        return Some(true.into());
    }
    run.require_multiple(index, per_chunk);
    let has_one_guard = [guard, condition].map(|it| run.step(it)) == [Some(0); 2];
    Some(run.conditions.filter(|_| has_one_guard).map_or(false.into(), |conditions| {
        let starts_aligned = (TileOp::Address.of(Type::U32, [array.part(0)]) % CHUNK_BYTES).binary(B::Equal, 0);
        conditions.into_iter().fold(starts_aligned, |all, it| all & terms.expression(it, Scalar::BOOL))
    }))
}

fn copy(
    variable: &Variable,
    array: &Expr,
    (elements, span): Elements,
    terms: &mut Terms,
) -> Result<Statement, Refusal> {
    let counters = ["row", "column"].map(|name| Variable::generated(name, Type::U32, Space::Value));
    let symbols = counters.each_ref().map(|counter| terms.symbol(counter.into()));
    let what = "the elements that are stored do not form a rectangle, with one formula for their indices and one guard";
    let Rectangle { sides, steps, formulas } = fit(terms, &elements, symbols).ok_or(Refusal { span, what })?;
    // If the copy transposes, the buffer's rows are the variable's columns.
    let along = |[down, across]: [usize; 2]| {
        Some((down, across, alignment(terms, formulas, [symbols[down], symbols[across]], array)?))
    };
    let what = "neither the rows nor the columns of the tile are neighbours in the buffer";
    let (down, across, is_aligned) = [[0, 1], [1, 0]].into_iter().find_map(along).ok_or(Refusal { span, what })?;
    let tile = TileCopy {
        rows: sides[down],
        columns: sides[across],
        row: counters[down].clone(),
        column: counters[across].clone(),
        placement: Placement::Strided { start: elements[0].offset, row_step: steps[down], column_step: steps[across] },
    };
    let [guard, condition] = [1, 2].map(|at| terms.expression(formulas[at], Scalar::BOOL));
    let element = array.index(terms.expression(formulas[0], Scalar::U32));
    let operands = [variable.into(), element, guard, is_aligned, condition];
    Ok(Statement::Evaluate(TileOp::Copy(Rc::new(tile)).of(Type::Void, operands).at(span)))
}

/// The copies that do what `block` does. Its only effects must be stores to the variable.
pub fn copies(
    block: &[Statement],
    variable: &Variable,
    invocations: u32,
    tracer: &mut Tracer,
) -> Result<Vec<Statement>, Refusal> {
    let mut all = BTreeMap::new();
    for invocation in 0..invocations {
        let last: BTreeMap<_, _> = tracer.writes(block, invocation)?.into_iter().map(|it| (it.offset, it)).collect();
        for write @ Write { offset, span, .. } in last.into_values() {
            if !matches!(write.value, Value::Data(data) if !data.is_widened && data.bytes == write.bytes) {
                let what = "this stores something other than an element of a read-only buffer, at an index that \
                    follows from ids, uniforms and counters";
                return Err(Refusal { span, what });
            }
            let first: &Write = all.entry(offset).or_insert_with(|| write.clone());
            if (&first.value, first.condition) != (&write.value, write.condition) {
                return Err(Refusal { span, what: "two invocations store different values to one place" });
            }
        }
    }
    let arrays = elements(&all.into_values().collect::<Vec<_>>(), tracer)?;
    arrays
        .into_iter()
        .map(|(array, elements)| copy(variable, &tracer.array(array).clone(), elements, &mut tracer.terms))
        .collect()
}
