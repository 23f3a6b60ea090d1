//! Gives a tile the layout of the matrix units, if only its copy and `coopLoad` touch it.
//!
//! Each load has to come after the copy in the copy's own block, so that it sees the latest one. For every subgroup,
//! its index has to be a constant, and its matrix has to lie within the tile. No access can then tell where an element
//! is.
//!
//! The new layout follows the buffer's rows, so padding goes, and a copy that transposes becomes a load that does.

use std::{collections::HashMap, rc::Rc};

use itertools::Itertools;
use naga::{CooperativeRole, Scalar};

use super::{expand::is_true, prune};
use crate::{
    Checks,
    analysis::{Divergence, symbolic::Tracer, uses},
    error::Refusal,
    ir::{
        CHUNK_BYTES, Declaration, Expr, Kernel, Op, Placement, SIDE, Statement, Swizzle, TileCopy, TileOp, Type,
        Variable, View, WARP_SIZE, descendants, rewrite,
    },
    options::{Optimisation::Layout, Remark},
};

/// The bytes of an f16.
const HALF: u32 = 2;

/// Where a cooperative load or store starts for each subgroup, its stride and the size of its elements, all in bytes.
#[derive(PartialEq)]
pub struct Access {
    pub starts: Vec<u32>,
    pub stride: u32,
    pub bytes: u32,
}

impl Access {
    fn known([array, first, stride]: &[Expr; 3], scalar: Scalar, tracer: &mut Tracer) -> Option<Self> {
        let (offsets, firsts, bytes) = (tracer.offsets(array)?, tracer.table(first)?, u32::from(scalar.width));
        let stride = tracer.table(stride)?.into_iter().all_equal_value().ok().filter(|&stride| stride > 0)?;
        let end = firsts.iter().max()?.checked_add(stride.checked_mul(SIDE - 1)?)?.checked_add(SIDE)?;
        (end <= array.ty.part_count()? && array.ty.part(0).scalar() == Some(scalar)).then_some(())?;
        let starts = offsets.iter().zip(firsts).map(|(offset, first)| offset + bytes * first).collect_vec();
        let starts = starts.chunks(WARP_SIZE as usize).map(|lanes| lanes.iter().copied().all_equal_value().ok());
        Some(Self { starts: starts.collect::<Option<_>>()?, stride: bytes * stride, bytes })
    }

    pub fn of(transfer: &Expr, matrix: &Type, kernel: &Kernel, tracer: &mut Tracer) -> Result<Self, Refusal> {
        let scalar = if matches!(matrix, Type::Cooperative(CooperativeRole::C)) { Scalar::F32 } else { Scalar::F16 };
        let operands = transfer.operands.first_chunk().filter(|_| kernel.invocations().is_multiple_of(WARP_SIZE));
        let what = "this matrix is not within its array, at an index that follows from constants and the subgroup's id";
        operands.and_then(|it| Self::known(it, scalar, tracer)).ok_or(Refusal { span: transfer.span, what })
    }
}

/// A copy as the shader placed it, with the variable that it goes to from now on.
struct Tile {
    shape: TileCopy,
    operands: Vec<Expr>,
    element_bytes: u32,
    swizzle: Swizzle,
    variable: Variable,
}

impl Tile {
    /// A copy that is one run of memory at both ends has no rows of its own, and is given those of the loads.
    fn new(copy: &Expr, shape: &TileCopy, stride: u32, is_for_warpgroups: bool) -> Result<Self, Refusal> {
        let (mut shape, mut operands, element_bytes) =
            (shape.clone(), copy.operands.to_vec(), copy.operands[1].ty.size());
        let columns = stride / element_bytes;
        if let Placement::Strided { row_step, .. } = &mut shape.placement
            && shape.rows == 1
            && shape.columns.is_multiple_of(columns)
        {
            let nth =
                HashMap::from([(shape.column.clone(), Expr::from(&shape.row) * columns + Expr::from(&shape.column))]);
            operands = operands.iter().map(|operand| rewrite::substituted(operand, &nth)).collect();
            (shape.rows, shape.columns, *row_step) = (shape.columns / columns, columns, columns * element_bytes);
        }
        let swizzle = Swizzle { rows: shape.rows, row_bytes: shape.columns * element_bytes };
        if !swizzle.rows.is_multiple_of(SIDE) || !swizzle.row_bytes.is_multiple_of(SIDE * HALF) {
            return Err(Refusal { span: copy.span, what: "the sides of this tile are not multiples of 16" });
        }
        let chunks = Type::array(Type::Vector(4, Scalar::U32), swizzle.rows * swizzle.row_bytes / CHUNK_BYTES);
        let old = operands[0].root().expect("a place has a variable");
        // `wgmma` takes its pattern from the address, and the other instructions take ours from the offset.
        let alignment = is_for_warpgroups.then(|| swizzle.period());
        let variable = Variable::from(Declaration { ty: chunks, alignment, ..Declaration::clone(old) });
        operands[0] = (&variable).into();
        Ok(Self { shape, operands, element_bytes, swizzle, variable })
    }

    fn view(&self, access: &Access, row_major: bool) -> Option<View> {
        let Placement::Strided { start, row_step, column_step } = self.shape.placement else { return None };
        let is_straight = column_step == self.element_bytes && row_step == access.stride;
        let is_transposed = self.element_bytes == HALF && row_step == HALF && column_step == access.stride;
        let corner = |&first: &u32| {
            let offset = first.checked_sub(start).filter(|_| is_straight || is_transposed)?;
            let (major, minor) = (offset / access.stride, offset % access.stride / HALF);
            let [row, column] = if is_straight { [major, minor] } else { [minor, major] };
            let is_inside = row + SIDE <= self.swizzle.rows && (column + SIDE) * HALF <= self.swizzle.row_bytes;
            (is_inside && (column * HALF).is_multiple_of(CHUNK_BYTES)).then_some([row, column])
        };
        let corners = access.starts.iter().map(corner).collect::<Option<_>>()?;
        Some(View { swizzle: self.swizzle, corners, row_major: row_major == is_straight })
    }

    fn copy(&self, old: &Expr) -> Expr {
        let shape = TileCopy { placement: Placement::Swizzled(self.swizzle), ..self.shape.clone() };
        TileOp::Copy(Rc::new(shape)).of(Type::Void, self.operands.clone()).at(old.span)
    }
}

pub fn copy_to<'a>(statement: &'a Statement, variable: &Variable) -> Option<(&'a TileCopy, &'a Expr)> {
    let (TileOp::Copy(shape), copy) = statement.tile_operation()? else { return None };
    (copy.operands[0].root() == Some(variable)).then_some((shape, copy))
}

/// The statements from the first copy to the variable up to the end of its block.
pub fn from_first_copy<'a>(block: &'a [Statement], variable: &Variable) -> Option<&'a [Statement]> {
    block.iter().enumerate().find_map(|(at, statement)| match copy_to(statement, variable) {
        Some(_) => Some(&block[at..]),
        None => statement.blocks().into_iter().find_map(|inner| from_first_copy(inner, variable)),
    })
}

/// Refuses a variable unless its copies stand together and leave nothing out, and all else that is done to it is to
/// read it afterwards.
pub fn require_one_copy(body: &[Statement], from_copy: &[Statement], variable: &Variable) -> Result<(), Refusal> {
    let count = from_copy.iter().take_while(|it| copy_to(it, variable).is_some()).count();
    let (mut expected, writes) = (uses(from_copy, variable).enumerate().peekable(), |it: &Expr| {
        !matches!(it.op, Op::Load | Op::CooperativeLoad { .. } | Op::Tile(TileOp::Load(_) | TileOp::Product { .. }))
    });
    for found in uses(body, variable) {
        let what = match expected.next_if(|(_, it)| std::ptr::eq(*it, found)) {
            Some((nth, copy)) if nth < count && !is_true(&copy.operands[4]) => {
                "this store happens only under a condition, and nothing stores a zero otherwise"
            }
            Some((nth, _)) if nth < count || !writes(found) => continue,
            _ if writes(found) => "this writes to the variable too",
            _ => "this reads the variable, and does not come after its copy in the copy's own block",
        };
        return Err(Refusal { span: found.span, what });
    }
    Ok(())
}

/// The tiles of a variable, and the new value for each name of a matrix that is loaded from it.
fn plan(
    kernel: &Kernel,
    variable: &Variable,
    tracer: &mut Tracer,
    is_for_warpgroups: bool,
) -> Result<(Vec<Tile>, HashMap<Variable, Expr>), Refusal> {
    let from_copy =
        from_first_copy(&kernel.body, variable).ok_or("no copy that the translator has found fills this variable")?;
    require_one_copy(&kernel.body, from_copy, variable)?;
    if let Some(other) = uses(from_copy, variable).find(|it| matches!(it.op, Op::Load)) {
        return Err(Refusal { span: other.span, what: "this reads the variable, and is not a `coopLoad`" });
    }
    let (mut tiles, mut loads) = (Vec::new(), HashMap::new());
    for statement in descendants(from_copy) {
        let Statement::Declare(name, Some(load @ Expr { op: Op::CooperativeLoad { row_major }, span, .. })) = statement
        else {
            continue;
        };
        if load.operands[0].root() != Some(variable) {
            continue;
        }
        let access = Access::of(load, &load.ty, kernel, tracer)?;
        if access.bytes != HALF {
            return Err(Refusal { span: *span, what: "this loads sums from the variable" });
        }
        if tiles.is_empty() {
            let copies = from_copy.iter().map_while(|it| copy_to(it, variable));
            tiles =
                copies.map(|(shape, copy)| Tile::new(copy, shape, access.stride, is_for_warpgroups)).try_collect()?;
        }
        let what = "this matrix is not a part of the copied tile that starts at a multiple of 8 columns";
        let (view, tile) = tiles
            .iter()
            .find_map(|it| Some((it.view(&access, *row_major)?, it)))
            .ok_or(Refusal { span: *span, what })?;
        loads
            .insert(name.clone(), TileOp::Load(Rc::new(view)).of(load.ty.clone(), [(&tile.variable).into()]).at(*span));
    }
    Ok((tiles, loads))
}

pub fn run(kernel: &mut Kernel, checks: Checks, is_for_warpgroups: bool, remarks: &mut Vec<Remark>) {
    let mut tracer = Tracer::of_body(kernel, &Divergence::new(&kernel.body), checks);
    for variable in kernel.workgroup_variables() {
        let is_sums = |ty: &Type| matches!(ty, Type::Cooperative(CooperativeRole::C));
        let is_factor = |it: &&Expr| matches!(it.op, Op::CooperativeLoad { .. }) && !is_sums(&it.ty);
        let Some(span) = uses(&kernel.body, &variable).find(is_factor).map(|it| it.span) else { continue };
        let (tiles, loads) = match plan(kernel, &variable, &mut tracer, is_for_warpgroups) {
            Ok(plan) => plan,
            Err(refusal) => {
                remarks.push(Remark::stopped(Layout, refusal.within(span)));
                continue;
            }
        };
        let mut next = tiles.iter();
        rewrite::statements(&mut kernel.body, &mut |statement, _| {
            if let Some(((_, copy), tile)) = copy_to(statement, &variable).and_then(|copy| Some((copy, next.next()?))) {
                let Swizzle { rows, row_bytes } = tile.swizzle;
                let what = format!(
                    "a tile of {rows} × {} is swizzled in rows of {} bytes",
                    row_bytes / HALF,
                    tile.swizzle.panel_width()
                );
                remarks.push(Remark::applied(Layout, copy.span, what));
                *statement = Statement::Evaluate(tile.copy(copy));
            } else if let Statement::Declare(name, Some(value)) = statement {
                *value = loads.get(name).unwrap_or(value).clone();
            }
        });
        // Every element that is read has been written, so a tile needs no zeroing.
        kernel.replace_variable(&variable, []);
        kernel.scratch.extend(tiles.into_iter().map(|tile| tile.variable));
    }
    prune::run(&mut kernel.body);
}
