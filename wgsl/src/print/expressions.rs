//! Spells expressions, and keeps the spellings of a function's variables.

use std::collections::{BTreeMap, HashMap};

use naga::{MathFunction, Scalar};

use super::{
    library::{cooperative, math, memory, ptx, scalars, subgroups},
    text::{bare, call},
    types,
    unit::{Names, Unit},
};
use crate::ir::{BuiltIn, Expr, Function, FunctionId, Op, Space, Type, Variable};

/// The name of a phase's counter.
pub const INDEX: &str = "index";

/// A parameter, as C has it.
pub struct Parameter {
    pub name: String,
    pub declaration: String,
}

/// What is in scope in one function or kernel.
pub struct Scope<'a> {
    pub unit: &'a Unit,
    functions: &'a BTreeMap<FunctionId, Function>,
    names: Names,
    spellings: HashMap<Variable, String>,
}

impl<'a> Scope<'a> {
    pub fn new(unit: &'a Unit, functions: &'a BTreeMap<FunctionId, Function>) -> Self {
        Self { unit, functions, names: Names::default(), spellings: HashMap::new() }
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
        Parameter { declaration: format!("{head} {name}"), name }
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

    fn built_in(&self, which: BuiltIn) -> String {
        match which {
            BuiltIn::LocalId(axis) => self.unit.dialect.local_id[axis].into(),
            BuiltIn::WorkgroupId(axis) => self.unit.dialect.workgroup_id[axis].into(),
            BuiltIn::WorkgroupCount(axis) => self.unit.dialect.workgroup_count[axis].into(),
            BuiltIn::SubgroupSize => subgroups::size(self.unit),
            BuiltIn::SubgroupLane => subgroups::lane(self.unit),
            BuiltIn::PhaseIndex => INDEX.into(),
        }
    }

    /// The only arithmetic on vectors that scalarising leaves: an instruction on two lanes of f16.
    fn on_pair(&self, instruction: &str, operands: &[Expr]) -> String {
        let lanes: Vec<_> = operands.iter().flat_map(Expr::scalars).map(|lane| self.expression(&lane)).collect();
        ptx::halves(self.unit, instruction, &lanes)
    }

    fn cooperative(&self, operation: &Expr, row_major: bool) -> String {
        let (x, is_store) = (&operation.operands, matches!(operation.op, Op::CooperativeStore { .. }));
        let (matrix, unbounded) = if is_store { (&x[3].ty, 4) } else { (&operation.ty, 3) };
        let layout = cooperative::Layout { matrix, array: &x[0], row_major, is_bounded: x.len() > unbounded };
        let name = if is_store { layout.store(self.unit) } else { layout.load(self.unit) };
        let rest = x[1..].iter().map(|operand| self.expression(operand));
        call(&name, &[self.address(&x[0].part(0))].into_iter().chain(rest).collect::<Vec<_>>())
    }

    /// A value, or a place as an lvalue.
    pub fn expression(&self, expression: &Expr) -> String {
        let (unit, operands) = (self.unit, &expression.operands);
        let is_pair = matches!(expression.ty, Type::Vector(..));
        match expression.op {
            Op::Literal(value) => types::literal(unit, value),
            Op::Zero => types::zero(unit, &expression.ty),
            Op::Table(ref table) => types::table(unit, table),
            Op::Variable(ref variable) => self.spellings[variable].clone(),
            Op::BuiltIn(which) => self.built_in(which),
            Op::Part(at) => types::part(unit, &operands[0].ty, &self.expression(&operands[0]), at),
            Op::Index if matches!(operands[0].ty, Type::Vector(..)) => {
                format!("{}[{}]", self.lanes(&operands[0]), self.bare(&operands[1]))
            }
            Op::Index => {
                types::element(&operands[0].ty, &self.expression(&operands[0]), &self.expression(&operands[1]))
            }
            Op::Load if !memory::is_volatile(&operands[0]) => self.expression(&operands[0]),
            Op::Unary(_) if is_pair => self.on_pair("neg", operands),
            Op::Binary(op) if is_pair => self.on_pair(ptx::instruction(op), operands),
            Op::Math(MathFunction::Fma) if is_pair => self.on_pair("fma", operands),
            Op::CooperativeLoad { row_major } | Op::CooperativeStore { row_major } => {
                self.cooperative(expression, row_major)
            }
            _ => {
                let spell = |it: &Expr| if it.is_place() { self.address(it) } else { self.expression(it) };
                self.operation(expression, operands.iter().map(spell).collect())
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
            Op::Fraction => math::fraction(unit, scalar(), x[0]),
            Op::Exponent => math::exponent(unit, scalar(), x[0]),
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
            Op::Call(id) => call(&unit.name_of(&self.functions[&id], &self.functions[&id].name), &x),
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
