//! The matrices that some workgroup arrays consist of, and the lane that holds each of their elements.

use std::{collections::HashMap, ptr};

use naga::{CooperativeRole, Span};

use crate::{
    analysis::{Divergence, symbolic::Tracer},
    error::Refusal,
    ir::{Expr, Kernel, Op, SHARE, Space, Statement, Type, Variable, WARP_SIZE, descendants, position_of},
    passes::tiles::layout::Access,
};

/// A subgroup has too few registers for more.
const MOST_MATRICES: usize = 24;

/// Where an element is once its matrix is in registers.
#[derive(Clone, Copy)]
pub struct Holder {
    pub invocation: u32,
    pub matrix: usize,
    /// Which of the lane's elements it is.
    pub nth: u32,
}

pub struct Matrices {
    /// Each matrix as its array, its place and its order there, and its private variable.
    matrices: Vec<((Variable, Access, bool), Variable)>,
    /// Where each is first loaded or stored.
    spans: Vec<Span>,
    /// By the array, and the offset in bytes.
    holders: HashMap<(Variable, u32), Holder>,
    /// The matrix of each statement that loads or stores one.
    transfers: HashMap<*const Statement, usize>,
}

impl Matrices {
    pub fn new(
        kernel: &Kernel,
        arrays: &[Variable],
        divergence: &Divergence,
        tracer: &mut Tracer,
    ) -> Result<Self, Refusal> {
        let mut this =
            Self { matrices: Vec::new(), spans: Vec::new(), holders: HashMap::new(), transfers: HashMap::new() };
        for statement in descendants(&kernel.body) {
            let (Statement::Declare(_, Some(transfer)) | Statement::Evaluate(transfer)) = statement else { continue };
            let (Op::CooperativeLoad { row_major } | Op::CooperativeStore { row_major }) = transfer.op else {
                continue;
            };
            let Some(array) = transfer.operands[0].root().filter(|it| arrays.contains(it)) else { continue };
            let refusal = |what| Refusal { span: transfer.span, what };
            let ty = transfer.operands.get(3).map_or(&transfer.ty, |stored| &stored.ty);
            if matches!(ty, Type::Cooperative(CooperativeRole::B)) || !divergence.is_reached_by_all(statement) {
                return Err(refusal("this matrix is a B, or some subgroups may not come here"));
            }
            let key = (array.clone(), Access::of(transfer, ty, kernel, tracer)?, row_major);
            let matrix = this.matrices.iter().position(|(known, _)| *known == key).unwrap_or(this.matrices.len());
            if matrix == this.matrices.len() {
                this.add(key, ty).map_err(refusal)?;
                this.spans.push(transfer.span);
            }
            this.transfers.insert(ptr::from_ref(statement), matrix);
        }
        Ok(this)
    }

    fn add(&mut self, key: (Variable, Access, bool), ty: &Type) -> Result<(), &'static str> {
        let ((array, Access { starts, stride, bytes }, row_major), matrix) = (&key, self.matrices.len());
        if matrix == MOST_MATRICES {
            return Err("a subgroup's matrices are too many for its registers");
        }
        for (invocation, nth) in itertools::iproduct!(0..starts.len() as u32 * WARP_SIZE, 0..SHARE) {
            let [row, column] = position_of(invocation % WARP_SIZE, nth);
            let (major, minor) = if *row_major { (row, column) } else { (column, row) };
            let offset = starts[(invocation / WARP_SIZE) as usize] + major * stride + minor * bytes;
            if self.holders.insert((array.clone(), offset), Holder { invocation, matrix, nth }).is_some() {
                return Err("this matrix overlaps another, or another subgroup has it too");
            }
        }
        let variable = Variable::new(array.name.with_suffix("matrix"), ty.clone(), Space::Private);
        self.matrices.push((key, variable));
        Ok(())
    }

    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.matrices.iter().map(|(_, variable)| variable)
    }

    pub fn variable(&self, matrix: usize) -> &Variable {
        &self.matrices[matrix].1
    }

    /// The holder of the element that an invocation of this subgroup takes, at this offset into the place's array.
    pub fn holder(&self, place: &Expr, offset: u32, subgroup: u32) -> Result<Holder, Refusal> {
        let found = place
            .root()
            .and_then(|array| self.holders.get(&(array.clone(), offset)))
            .filter(|_| place.ty.leaf_count() == 1);
        let holder =
            *found.ok_or(Refusal { span: place.span, what: "this is not an element of a cooperative matrix" })?;
        let what = "invocations of another subgroup take elements of this matrix";
        (holder.invocation / WARP_SIZE == subgroup)
            .then_some(holder)
            .ok_or(Refusal { span: self.spans[holder.matrix], what })
    }

    /// What takes the place of a statement, if it loads or stores one of the matrices.
    pub fn assignment(&self, statement: &Statement) -> Option<Statement> {
        let place = Expr::from(self.variable(*self.transfers.get(&ptr::from_ref(statement))?));
        Some(match statement {
            Statement::Declare(name, _) => Statement::Declare(name.clone(), Some(place.load())),
            _ => Statement::store(place, &statement.expressions()[0].operands[3]),
        })
    }
}
