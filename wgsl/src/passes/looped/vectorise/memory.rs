//! Turns the places that a strip loads from into addresses, and notes what has to hold for those to be in range.
//!
//! A strip can load one scalar for all of its lanes, or consecutive ones. Where lanes are a constant stride apart in
//! workgroup memory, as they are in an array of vectors, they are consecutive in a transposed copy of that memory.

use itertools::Itertools;
use naga::{BinaryOperator as B, Scalar};

use super::graph::{Graph, Id, Kind};
use crate::ir::{Block, BuiltIn, Expr, Op, Space, Statement, StripOp, Type, Variable};

/// The most scalars between the lanes of a strip.
const MOST_STRIDE: u32 = 256;

/// A place outside the invocation's own memory, for each lane of a strip.
#[derive(Clone)]
pub struct Address {
    variable: Variable,
    ty: Type,
    /// The indices that all lanes share, each with its stride in bytes.
    terms: Vec<(Id, u32)>,
    /// The bytes that each lane adds.
    offsets: Vec<u32>,
}

/// The claim that `base + reach` does not wrap, and is less than `length`.
#[derive(Clone, Copy)]
pub struct InRange {
    pub base: Id,
    pub reach: u32,
    pub length: Id,
}

/// A copy of a workgroup variable, seen as scalars. Row `r` has every `stride`th of them, from the `r`th on.
pub struct Transposed {
    original: Variable,
    scalar: Scalar,
    stride: u32,
    pub columns: u32,
    pub copy: Variable,
}

#[derive(Default)]
pub struct Memory {
    /// A claim comes before any load that needs it.
    pub claims: Vec<InRange>,
    pub copies: Vec<Transposed>,
}

fn stride_of(whole: &Type) -> u32 {
    let part = whole.part(0);
    part.size().next_multiple_of(part.alignment())
}

impl Address {
    /// Gives `None` if each access has to be made as it is written, or if C lays the type out in its own way.
    pub fn of(variable: &Variable, lanes: u32) -> Option<Self> {
        let is_plain = !variable.is_volatile && !variable.ty.contains(&|it| it.scalar() == Some(Scalar::BOOL));
        let (ty, offsets) = (variable.ty.clone(), vec![0; lanes as usize]);
        is_plain.then(|| Self { variable: variable.clone(), ty, terms: Vec::new(), offsets })
    }
}

impl Transposed {
    pub fn scalars(&self) -> u32 {
        self.stride * self.columns
    }

    /// The body of a phase over the columns, which makes the copy.
    pub fn fill(&self) -> Block {
        let (width, column) = (u32::from(self.scalar.width), Expr::from(BuiltIn::PhaseIndex));
        let copy = |row| {
            let load = Op::Strip(StripOp::Load { strides: vec![self.stride * width], offset: row * width });
            let value = Expr::new(load, Type::Scalar(self.scalar), [(&self.original).into(), column.clone()]);
            Statement::store(Expr::from(&self.copy).part(row).index(column.clone()), value)
        };
        (0..self.stride).map(copy).collect()
    }
}

impl Memory {
    pub fn part(&mut self, graph: &mut Graph, mut whole: Address, at: u32) -> Option<Address> {
        let Type::Struct(it) = &whole.ty else {
            let index = graph.word(at);
            return self.element(graph, whole, index);
        };
        let before: u32 = it.members[..at as usize].iter().map(|member| member.ty.size() + member.padding).sum();
        whole.offsets = whole.offsets.iter().map(|it| it.checked_add(before)).collect::<Option<_>>()?;
        Some(Address { ty: whole.ty.part(at), ..whole })
    }

    pub fn element(&mut self, graph: &mut Graph, mut whole: Address, index: Id) -> Option<Address> {
        let (base, mut offsets) = graph.split(index)?;
        // What a shader subtracts goes into the base, so that the offsets are small.
        let least = offsets.iter().fold(0, |least, &it| least.min(it as i32)) as u32;
        offsets.iter_mut().for_each(|it| *it = it.wrapping_sub(least));
        let least = graph.word(least);
        let (base, reach) = (graph.on_bases(B::Add, base, least), offsets.iter().copied().max()?);
        let length = match whole.ty.part_count() {
            Some(count) => (reach < count).then(|| graph.word(count))?,
            None => graph.node(Kind::Argument, whole.variable.length.as_ref(), Scalar::U32, &[], false),
        };
        let (stride, has_base) = (stride_of(&whole.ty), graph.constant(base) != Some(0));
        if has_base || whole.ty.part_count().is_none() {
            self.claims.push(InRange { base, reach, length });
        }
        whole.terms.extend(has_base.then_some((base, stride)));
        let moved = whole.offsets.iter().zip(offsets).map(|(&bytes, by)| by.checked_mul(stride)?.checked_add(bytes));
        Some(Address { ty: whole.ty.part(0), offsets: moved.collect::<Option<_>>()?, ..whole })
    }

    fn copy_of(&mut self, original: &Variable, scalar: Scalar, stride: u32) -> Option<&Transposed> {
        let is_wanted = |it: &Transposed| (&it.original, it.scalar, it.stride) == (original, scalar, stride);
        if !self.copies.iter().any(is_wanted) {
            let (bytes, step) = (original.ty.size(), stride * u32::from(scalar.width));
            let columns = bytes.is_multiple_of(step).then_some(bytes / step)?;
            // An odd number of a cache's lines keeps the rows out of each other's sets.
            let row = Type::array(Type::Scalar(scalar), (columns.div_ceil(16) | 1) * 16);
            let copy =
                Variable::new(original.name.with_suffix("transposed"), Type::array(row, stride), Space::Workgroup);
            self.copies.push(Transposed { original: original.clone(), scalar, stride, columns, copy });
        }
        self.copies.iter().find(|it| is_wanted(it))
    }

    /// Where the first lane is in the copy that has the lanes side by side. They are `stride` scalars apart.
    fn transposed(&mut self, graph: &mut Graph, at: &Address, scalar: Scalar, stride: u32) -> Option<Address> {
        let copy = self.copy_of(&at.variable, scalar, stride)?.copy.clone();
        let (width, pitch) = (u32::from(scalar.width), stride_of(&copy.ty));
        // The terms that are sure to be whole columns stay apart, so that neighbouring loads share them.
        let (mut terms, mut rest) = (Vec::new(), graph.word(at.offsets[0] / width));
        for &(index, bytes) in &at.terms {
            let mut powers = (0..=graph[index].zeros.min(MOST_STRIDE.ilog2())).map(|bits| 1_u32 << bits);
            let scalars = bytes / width;
            if let Some(power) = powers.find(|power| (scalars * power).is_multiple_of(stride)) {
                let divisor = graph.word(power);
                terms.push((graph.on_bases(B::Divide, index, divisor), scalars * power / stride * width));
            } else {
                let factor = graph.word(scalars);
                let term = graph.on_bases(B::Multiply, index, factor);
                rest = graph.on_bases(B::Add, rest, term);
            }
        }
        let (divisor, mut offset) = (graph.word(stride), 0);
        for (op, bytes) in [(B::Modulo, pitch), (B::Divide, width)] {
            let index = graph.on_bases(op, rest, divisor);
            match graph.constant(index) {
                Some(index) => offset += index as u32 * bytes,
                None => terms.push((index, bytes)),
            }
        }
        Some(Address { variable: copy, ty: at.ty.clone(), terms, offsets: vec![offset] })
    }

    /// Appends each scalar of what the place holds.
    pub fn load(&mut self, graph: &mut Graph, at: Address, scalars: &mut Vec<Id>) -> Option<()> {
        let Type::Scalar(scalar) = at.ty else {
            return (0..at.ty.part_count()?).try_for_each(|part| {
                let part = self.part(graph, at.clone(), part)?;
                self.load(graph, part, scalars)
            });
        };
        let step = at.offsets.iter().tuple_windows().map(|(a, b)| b.checked_sub(*a)).all_equal_value().ok()??;
        let is_small = at.variable.space == Space::Workgroup && at.variable.ty.size() <= u32::MAX / MOST_STRIDE;
        let Address { variable, terms, offsets, .. } = match step / u32::from(scalar.width) {
            0 | 1 => at,
            stride @ ..=MOST_STRIDE if is_small => self.transposed(graph, &at, scalar, stride)?,
            _ => return None,
        };
        let (indices, strides): (Vec<_>, _) = terms.into_iter().unzip();
        scalars.push(graph.node(
            Kind::Load { strides, offset: offsets[0] },
            Some(&variable),
            scalar,
            &indices,
            step > 0,
        ));
        Some(())
    }
}
