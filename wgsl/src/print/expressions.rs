//! Spells expressions, and keeps the spellings of a function's variables.

use std::collections::HashMap;

use naga::{MathFunction, Scalar};

use super::{
    cooperative, math, memory, ptx, scalars, subgroups,
    text::{bare, call},
    types,
    unit::{Names, Unit},
};
use crate::ir::{BuiltIn, Expr, Op, Space, Type, Variable};

/// The name of a phase's counter.
pub const PHASE_INDEX: &str = "index";

/// A parameter, as C has it.
pub struct Parameter {
    pub name: String,
    pub declaration: String,
    pub variable: Variable,
}

/// What is in scope in one function or kernel.
pub struct Scope<'a> {
    pub unit: &'a Unit,
    names: Names,
    spellings: HashMap<Variable, String>,
}

impl<'a> Scope<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        Self { unit, names: Names::default(), spellings: HashMap::new() }
    }

    /// Gives a variable a name. `reach` makes the spelling of the variable itself from that name.
    pub fn declare_as(&mut self, variable: &Variable, reach: impl FnOnce(&str) -> String) -> String {
        let name = self.unit.local_name(&mut self.names, &variable.name);
        self.spellings.insert(variable.clone(), reach(&name));
        name
    }

    /// The name of a variable that C declares as it is. Each phase that declares it again gets the same name.
    pub fn declare(&mut self, variable: &Variable) -> String {
        self.spellings.get(variable).cloned().unwrap_or_else(|| self.declare_as(variable, str::to_owned))
    }

    /// A parameter in an address space is a pointer, except that a kernel takes its own arguments by value.
    pub fn parameter(&mut self, variable: &Variable, is_kernels: bool) -> Parameter {
        let (unit, ty) = (self.unit, types::name(self.unit, &variable.ty));
        let (name, head) = match variable.space {
            Space::Value => (self.declare(variable), ty),
            Space::Argument if is_kernels => (self.declare(variable), format!("const {ty}")),
            space => {
                // WGSL forbids binding the same memory as both read-only and writable.
                let is_restricted = is_kernels && space == Space::Buffer { writable: false } && !variable.is_volatile;
                let restrict = if is_restricted { format!(" {}", unit.dialect.restrict) } else { String::new() };
                let name = self.declare_as(variable, |name| format!("(*{name})"));
                (name, format!("{}{ty}*{restrict}", types::qualifiers(unit, space)))
            }
        };
        Parameter { declaration: format!("{head} {name}"), name, variable: variable.clone() }
    }

    /// A value, without parentheses around the whole.
    pub fn bare(&self, expression: &Expr) -> String {
        bare(&self.expression(expression)).into()
    }

    /// The address of a place.
    pub fn address(&self, place: &Expr) -> String {
        match (&place.op, &place.operands[..]) {
            // OpenCL C has no address of a vector's lane.
            (Op::Part(at), [vector]) if matches!(vector.ty, Type::Vector(..)) => {
                format!("({} + {at})", self.lanes(vector))
            }
            _ => types::address_of(&self.expression(place)),
        }
    }

    /// A pointer to the first lane of a vector in memory.
    fn lanes(&self, vector: &Expr) -> String {
        let (qualifiers, lane) = (types::qualifiers(self.unit, vector.space()), self.unit.scalar(vector.scalar()));
        format!("(({qualifiers}{lane}*){})", self.address(vector))
    }

    /// The only arithmetic on vectors that scalarising leaves: an instruction on two lanes of f16.
    fn on_pair(&self, instruction: &str, operands: &[Expr]) -> String {
        let lanes: Vec<_> = operands.iter().flat_map(Expr::scalars).map(|lane| self.expression(&lane)).collect();
        ptx::halves(self.unit, instruction, &lanes)
    }

    /// A value, or a place as an lvalue.
    pub fn expression(&self, expression: &Expr) -> String {
        let (unit, x) = (self.unit, &expression.operands);
        let is_pair = matches!(expression.ty, Type::Vector(..));
        match expression.op {
            Op::Literal(value) => types::literal(unit, value),
            Op::Zero => types::zero(unit, &expression.ty),
            Op::Table(ref name, ref value) => types::table(unit, name, value),
            Op::Variable(ref variable) => self.spellings[variable].clone(),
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
            Op::Unary(_) if is_pair => self.on_pair("neg", x),
            Op::Binary(op) if is_pair => self.on_pair(ptx::instruction(op), x),
            Op::Math(MathFunction::Fma) if is_pair => self.on_pair("fma", x),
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

    /// An operation that needs only the texts of its operands, where a place is given by its address.
    fn operation(&self, expression: &Expr, texts: Vec<String>) -> String {
        let (unit, operands) = (self.unit, &expression.operands);
        let (x, scalar): (Vec<_>, _) = (texts.iter().map(String::as_str).collect(), || operands[0].scalar());
        match expression.op {
            Op::Compose => types::compose(unit, &expression.ty, texts),
            Op::Unary(op) => scalars::unary(unit, op, scalar(), x[0]),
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
            Op::Call(id, _) => call(&unit.spellings.borrow().functions[&id], &x),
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
