//! Spells expressions, and the parameters through which they reach variables.

use std::collections::HashMap;

use naga::{MathFunction, Scalar};

use super::{
    cooperative, math, memory, operands::Operands, ptx, scalars, strips, subgroups, text::call, tiles, types,
    unit::Unit,
};
use crate::ir::{BuiltIn, Expr, Op, Space, Type, Variable};

pub const PHASE_INDEX: &str = "index";

pub struct Scope<'a> {
    pub unit: &'a Unit,
    /// The spellings of the variables that are reached through a pointer.
    pub indirect: HashMap<Variable, String>,
}

impl<'a> Scope<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        Self { unit, indirect: HashMap::new() }
    }

    /// Declares a parameter. One in an address space is a pointer, except that a kernel takes its arguments by value.
    pub fn parameter(&mut self, variable: &Variable, is_kernels: bool) -> String {
        let unit = self.unit;
        let (ty, name) = (types::name(unit, &variable.ty), unit.variable(variable));
        match variable.space {
            Space::Value => format!("{ty} {name}"),
            Space::Argument if is_kernels => format!("const {ty} {name}"),
            space => {
                // WGSL forbids binding the same memory as both read-only and writable.
                let is_restricted = is_kernels && space == Space::Buffer { writable: false } && !variable.is_volatile;
                let restrict = if is_restricted { format!(" {}", unit.dialect.restrict) } else { String::new() };
                self.indirect.insert(variable.clone(), format!("(*{name})"));
                format!("{}{ty}*{restrict} {name}", types::qualifiers(unit, space))
            }
        }
    }

    fn lanes(&self, vector: &Expr) -> String {
        let qualifiers = types::qualifiers(self.unit, vector.space());
        let lane = self.unit.scalar(vector.scalar());
        format!("(({qualifiers}{lane}*){})", self.address(vector))
    }

    /// The only arithmetic on vectors that scalarising leaves: an instruction on two lanes of f16.
    fn on_pair(&self, instruction: &str, operands: &[Expr]) -> String {
        let lanes: Vec<_> = operands.iter().flat_map(Expr::scalars).map(|lane| self.expression(&lane)).collect();
        ptx::halves(self.unit, instruction, &lanes)
    }
}

impl Operands for Scope<'_> {
    fn unit(&self) -> &Unit {
        self.unit
    }

    fn address(&self, place: &Expr) -> String {
        match (&place.op, &place.operands[..]) {
            // OpenCL C has no address of a vector's lane.
            (Op::Part(at), [vector]) if matches!(vector.ty, Type::Vector(..)) => {
                format!("({} + {at})", self.lanes(vector))
            }
            _ => types::address_of(&self.expression(place)),
        }
    }

    fn expression(&self, expression: &Expr) -> String {
        let (unit, x) = (self.unit, &expression.operands);
        let is_pair = matches!(expression.ty, Type::Vector(..));
        match expression.op {
            Op::Literal(value) => types::literal(unit, value),
            Op::Zero => types::zero(unit, &expression.ty),
            Op::Table(ref name, ref value) => types::table(unit, name, value),
            Op::Variable(ref it) => self.indirect.get(it).cloned().unwrap_or_else(|| unit.variable(it)),
            Op::BuiltIn(BuiltIn::LocalId(axis)) => unit.dialect.local_id[axis].into(),
            Op::BuiltIn(BuiltIn::WorkgroupId(axis)) => unit.dialect.workgroup_id[axis].into(),
            Op::BuiltIn(BuiltIn::WorkgroupCount(axis)) => unit.dialect.workgroup_count[axis].into(),
            Op::BuiltIn(BuiltIn::SubgroupSize) => subgroups::size(unit),
            Op::BuiltIn(BuiltIn::SubgroupLane) => subgroups::lane(unit),
            Op::BuiltIn(BuiltIn::PhaseIndex) => PHASE_INDEX.into(),
            Op::Part(at) => types::part(unit, &x[0].ty, &self.expression(&x[0]), at),
            Op::Index if matches!(x[0].ty, Type::Vector(..)) => {
                format!("{}[{}]", self.lanes(&x[0]), self.bare(&x[1]))
            }
            Op::Index => types::element(&x[0].ty, &self.expression(&x[0]), &self.expression(&x[1])),
            Op::Load if !memory::is_volatile(&x[0]) => self.expression(&x[0]),
            Op::Strip(ref op) => strips::access(self, op, expression),
            _ if matches!(expression.ty, Type::Strip(..)) => strips::operation(self, expression),
            Op::Unary(_) if is_pair => self.on_pair("neg", x),
            Op::Binary(op) if is_pair => self.on_pair(ptx::instruction(op), x),
            Op::Math(MathFunction::Fma) if is_pair => self.on_pair("fma", x),
            Op::Tile(ref op) => tiles::operation(self, op, expression),
            Op::CooperativeLoad { row_major } | Op::CooperativeStore { row_major } => {
                let name = cooperative::transfer(unit, expression, row_major);
                let rest = x[1..].iter().map(|operand| self.expression(operand));
                call(&name, &[self.address(&x[0].part(0))].into_iter().chain(rest).collect::<Vec<_>>())
            }
            _ => {
                let spell = |it: &Expr| if it.is_place() { self.address(it) } else { self.expression(it) };
                self.operation(expression, x.iter().map(spell).collect())
            }
        }
    }

    fn operation(&self, expression: &Expr, texts: Vec<String>) -> String {
        let (unit, operands) = (self.unit, &expression.operands);
        let (x, scalar): (Vec<_>, _) = (texts.iter().map(String::as_str).collect(), || operands[0].scalar());
        match expression.op {
            Op::Compose => types::compose(unit, &expression.ty, texts),
            Op::Unary(op) => scalars::unary(unit, op, scalar(), x[0]),
            Op::Binary(op) if matches!(expression.ty, Type::Cooperative(_)) => {
                cooperative::arithmetic(unit, op, operands, &x)
            }
            Op::Binary(op) => scalars::binary(unit, op, scalar(), x[0], x[1]),
            Op::Select => match (format!("({} ? {} : {})", x[0], x[1], x[2]), &expression.ty) {
                (choice, &Type::Scalar(scalar)) => scalars::exact(unit, scalar, choice),
                (choice, _) => choice,
            },
            Op::Math(function) => math::math(unit, function, scalar(), &x),
            Op::Frexp => math::frexp(unit, scalar(), expression.scalar(), x[0]),
            Op::Convert => scalars::convert(unit, scalar(), expression.scalar(), x[0]),
            Op::ConvertInRange => scalars::cast(unit, expression.scalar(), x[0]),
            Op::Bitcast => scalars::with_bits(unit, expression.scalar(), &scalars::bits_of(unit, scalar(), x[0])),
            Op::HalfWord(which) => ptx::half_word(unit, which, x[0]),
            Op::Opaque => unit.call_on("opaque", Scalar::U32, &x, || unit.dialect.opaque.unwrap_or("return a;").into()),
            Op::Load => memory::load(unit, &operands[0], x[0]),
            Op::Atomic(op) => memory::atomic(unit, op, scalar(), operands[0].space(), x[0], &x[1..]),
            Op::StreamingStore => call(&memory::streaming_store(unit, &operands[0].ty), &x),
            Op::Clear => memory::clear(unit, &operands[0].ty, x[0], x[1], x[2]),
            Op::KeepLoop => unit.dialect.loop_guard.unwrap_or_default().into(),
            Op::Call(id, _) => call(&unit.functions[&id], &x),
            Op::Subgroup(op) => call(&subgroups::operation(unit, op, scalar()), &x),
            Op::ActiveLanes => call(&subgroups::active_lanes(unit), &x),
            Op::WaitForLanes => call(&subgroups::wait(unit), &x),
            Op::AnyActive => call(&subgroups::any_active(unit), &x),
            Op::SubgroupInMemory(op) => call(&subgroups::in_memory(unit, op, scalar()), &x),
            Op::CooperativeMultiplyAdd => call(&cooperative::multiply_add(unit), &x),
            ref op => unreachable!("the passes leave no {op:?}"),
        }
    }
}
