//! Evaluates expressions for one invocation at a time.
//!
//! A named value that no executed statement has declared is worked out from its definition when it is first needed. If
//! that fails and it is uniform, it becomes a symbol.

use std::mem;

use naga::{BinaryOperator as B, FastHashMap, Literal};

use super::{
    terms::{Term, Terms, is_word},
    value::{Data, Value},
};
use crate::{
    Checks,
    analysis::Divergence,
    ir::{BuiltIn, Expr, Kernel, Op, Space, Statement, Type, Variable, WARP_SIZE, descendants},
};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Origin {
    Part(Variable, Vec<u32>),
    WorkgroupId(usize),
    WorkgroupCount(usize),
}

pub struct Tracer {
    pub terms: Terms,
    size: [u32; 3],
    checks: Checks,
    /// The definition of each named value, and whether it may become a symbol.
    definitions: FastHashMap<Variable, (Expr, bool)>,
    symbols: FastHashMap<Origin, Term>,
    arrays: Vec<Expr>,
    /// For each invocation, the named values that have been worked out from their definitions.
    defined: Vec<FastHashMap<Variable, Value>>,
    /// The statements that have been executed.
    pub(super) steps: u32,

    pub(super) invocation: u32,
    /// The named values and the private variables that executed statements have given a value so far.
    pub(super) named: FastHashMap<Variable, Value>,
    pub(super) private: FastHashMap<Variable, Value>,
}

impl Tracer {
    /// A tracer that knows no named value yet.
    pub fn new(kernel: &Kernel, checks: Checks) -> Self {
        Self {
            terms: Terms::new(),
            size: kernel.workgroup_size,
            checks,
            definitions: FastHashMap::default(),
            symbols: FastHashMap::default(),
            arrays: Vec::new(),
            defined: vec![FastHashMap::default(); kernel.invocations() as usize],
            steps: 0,
            invocation: 0,
            named: FastHashMap::default(),
            private: FastHashMap::default(),
        }
    }

    pub fn of_body(kernel: &Kernel, divergence: &Divergence, checks: Checks) -> Self {
        let mut tracer = Self::new(kernel, checks);
        for statement in descendants(&kernel.body) {
            if let Statement::Declare(variable, Some(value)) = statement {
                tracer.definitions.insert(variable.clone(), (value.clone(), divergence.is_uniform(&variable.into())));
            }
        }
        tracer
    }

    pub fn define(&mut self, variable: &Variable, value: &Expr) {
        self.definitions.insert(variable.clone(), (value.clone(), false));
    }

    /// The place that [`Data::array`] numbers.
    pub fn array(&self, number: usize) -> &Expr {
        &self.arrays[number]
    }

    fn symbol(&mut self, origin: Origin, meaning: impl FnOnce() -> Expr) -> Term {
        *self.symbols.entry(origin).or_insert_with(|| self.terms.symbol(meaning()))
    }

    /// Symbols for the integers in a part of a variable that never changes, or of a uniform named value.
    fn symbols_of(&mut self, whole: &Expr) -> Value {
        let Some((variable, start)) = whole.constant_path() else { return Value::Unknown };
        Value::of_type(&whole.ty, &mut |path, scalar, _| {
            if !is_word(&Type::Scalar(scalar)) {
                return Value::Unknown;
            }
            Value::Word(self.symbol(Origin::Part(variable.clone(), [&start, path].concat()), || {
                let part = path.iter().fold(whole.clone(), |whole, &at| whole.part(at));
                if part.is_place() { part.load() } else { part }
            }))
        })
    }

    fn named_value(&mut self, variable: &Variable) -> Value {
        if let Some(value) = self.named.get(variable).or_else(|| self.defined[self.invocation as usize].get(variable)) {
            return value.clone();
        }
        let value = match self.definitions.get(variable).cloned() {
            // The kernel's arguments have no definition.
            None => self.symbols_of(&variable.into()),
            Some((definition, is_uniform)) => {
                let later = (mem::take(&mut self.named), mem::take(&mut self.private));
                let value = self.evaluate(&definition);
                (self.named, self.private) = later;
                if is_uniform && !is_integers(&value) { self.symbols_of(&variable.into()) } else { value }
            }
        };
        self.defined[self.invocation as usize].insert(variable.clone(), value.clone());
        value
    }

    fn built_in(&mut self, which: BuiltIn) -> Term {
        let before = |axis: usize| self.size[..axis].iter().product::<u32>();
        match which {
            BuiltIn::LocalId(axis) => Term::constant(self.invocation / before(axis) % self.size[axis]),
            BuiltIn::SubgroupSize => Term::constant(WARP_SIZE),
            BuiltIn::SubgroupLane => Term::constant(self.invocation % WARP_SIZE),
            BuiltIn::WorkgroupId(axis) => self.symbol(Origin::WorkgroupId(axis), || which.into()),
            BuiltIn::WorkgroupCount(axis) => self.symbol(Origin::WorkgroupCount(axis), || which.into()),
            BuiltIn::PhaseIndex => unreachable!("a GPU's kernel has no phases"),
        }
    }

    /// The part that an index chooses, if that is a constant within the length.
    fn chosen(&mut self, part: &Expr) -> Option<u32> {
        let at =
            if let Op::Part(at) = part.op { at } else { self.evaluate(&part.operands[1]).term()?.as_constant()? };
        (at < part.operands[0].ty.part_count()?).then_some(at)
    }

    /// The path from a place's variable to the place, and the same in bytes.
    pub(super) fn locate(&mut self, place: &Expr) -> Option<(Vec<u32>, u32)> {
        let Some(whole) = place.operands.first() else { return Some((Vec::new(), 0)) };
        let ((mut path, offset), at) = (self.locate(whole)?, self.chosen(place)?);
        path.push(at);
        Some((path, offset + whole.ty.offset_of(at)))
    }

    /// A part of a read-only array's element. With checks on, an index past the end has the checks' result.
    fn load_data(&mut self, place: &Expr) -> Option<Value> {
        let whole = place.operands.first()?;
        let Some(path) = whole.constant_path() else {
            return Some(self.load_data(whole)?.part(self.chosen(place)?));
        };
        let known = self.arrays.iter().position(|it| it.constant_path().as_ref() == Some(&path));
        let array = known.unwrap_or(self.arrays.len());
        self.arrays.extend(known.is_none().then(|| whole.clone()));
        let (mut index, mut guard) = (self.evaluate(&place.operands[1]).term()?, Term::ONE);
        match (&whole.ty, self.checks) {
            (Type::Array(..), Checks::Off) => {}
            (Type::Array(_, Some(length)), _) => index = self.terms.minimum(index, Term::constant(length - 1)),
            (Type::Array(_, None), _) => {
                let length = self.named_value(path.0.length.as_ref()?).term()?;
                guard = self.terms.binary(B::Less, index, length);
            }
            _ => return None,
        }
        Some(Value::of_type(&place.ty, &mut |_, scalar, offset| {
            Value::Data(Data { array, index, guard, offset, bytes: scalar.width.into(), is_widened: false })
        }))
    }

    fn load(&mut self, place: &Expr) -> Option<Value> {
        let variable = place.root().filter(|variable| !variable.is_volatile)?;
        match variable.space {
            Space::Private => {
                let (path, _) = self.locate(place)?;
                Some(path.into_iter().fold(self.private.get(variable)?.clone(), |whole, at| whole.part(at)))
            }
            Space::Argument | Space::Buffer { writable: false } if place.constant_path().is_some() => {
                Some(self.symbols_of(place))
            }
            Space::Buffer { writable: false } => self.load_data(place),
            _ => None,
        }
    }

    fn arithmetic(&mut self, expression: &Expr) -> Option<Value> {
        let mut values = [Value::ZERO, Value::ZERO, Value::ZERO];
        let values = values.get_mut(..expression.operands.len())?;
        values.iter_mut().zip(&*expression.operands).for_each(|(value, operand)| *value = self.evaluate(operand));
        Some(match (&expression.op, &*values) {
            (Op::Select, [condition, this, that]) => Value::select(&mut self.terms, condition.term()?, this, that),
            (Op::Convert | Op::Bitcast | Op::HalfWord(_), [Value::ZERO]) => Value::ZERO,
            (_, [Value::Data(data), rest @ ..]) => {
                Value::Data(data.after(expression, rest.first().and_then(Value::term).and_then(Term::as_constant))?)
            }
            _ => {
                let mut terms = [Term::ZERO; 3];
                for (term, value) in terms.iter_mut().zip(&*values) {
                    *term = value.term()?;
                }
                Value::Word(self.terms.operation(expression, &terms[..values.len()])?)
            }
        })
    }

    pub(super) fn evaluate(&mut self, expression: &Expr) -> Value {
        let x = &expression.operands;
        let value = match &expression.op {
            _ if expression.is_place() => None,
            Op::Literal(literal) => word_of(*literal).map(|word| Value::Word(Term::constant(word))),
            Op::Zero => Some(Value::of_type(&expression.ty, &mut |_, _, _| Value::ZERO)),
            Op::Table(_, value) if value.ty.leaf_count() <= WARP_SIZE => Some(self.evaluate(value)),
            Op::Variable(variable) => Some(self.named_value(variable)),
            Op::BuiltIn(which) => Some(Value::Word(self.built_in(*which))),
            Op::Compose => Some(Value::Parts(x.iter().map(|part| self.evaluate(part)).collect())),
            Op::Part(_) | Op::Index => self.chosen(expression).map(|at| self.evaluate(&x[0]).part(at)),
            Op::Load => self.load(&x[0]),
            _ => self.arithmetic(expression),
        };
        value.unwrap_or(Value::Unknown)
    }

    /// What `find` gives for each invocation, outside any statements.
    fn for_each<T>(&mut self, mut find: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (self.named, self.private) = Default::default();
        let invocations = 0..self.size.iter().product();
        let of_invocation = |invocation| {
            self.invocation = invocation;
            find(self)
        };
        invocations.map(of_invocation).collect()
    }

    /// Turns to one invocation, in which a name has this value. The names that the block declares follow from that.
    pub fn assume(&mut self, invocation: u32, name: &Variable, value: u32, block: &[Statement]) {
        (self.invocation, self.private) = (invocation, FastHashMap::default());
        self.named = FastHashMap::from_iter([(name.clone(), Value::Word(Term::constant(value)))]);
        for statement in descendants(block) {
            if let Statement::Declare(other, Some(value)) = statement
                && other != name
                && other.space == Space::Value
            {
                let value = self.evaluate(value);
                self.named.insert(other.clone(), value);
            }
        }
    }

    /// An integer's or a bool's value in the current invocation, if that is a constant.
    pub fn constant(&mut self, expression: &Expr) -> Option<u32> {
        self.evaluate(expression).term()?.as_constant()
    }

    /// Where a place is in its variable for the current invocation, in bytes, if that is a constant.
    pub fn offset(&mut self, place: &Expr) -> Option<u32> {
        Some(self.locate(place)?.1)
    }

    /// An integer's or a bool's value in each invocation, if those are constants.
    pub fn table(&mut self, expression: &Expr) -> Option<Vec<u32>> {
        self.for_each(|tracer| tracer.constant(expression))
    }

    /// Where a place is in its variable for each invocation, in bytes, if those are constants.
    pub fn offsets(&mut self, place: &Expr) -> Option<Vec<u32>> {
        self.for_each(|tracer| tracer.offset(place))
    }

    /// The term that an integer or a bool has in every invocation.
    pub fn common_term(&mut self, expression: &Expr) -> Option<Term> {
        let mut first = None;
        self.for_each(|tracer| tracer.evaluate(expression).term().filter(|&term| *first.get_or_insert(term) == term))?;
        first.filter(|&term| self.terms.is_small(term))
    }
}

fn is_integers(value: &Value) -> bool {
    match value {
        Value::Parts(parts) => parts.iter().all(is_integers),
        _ => value.term().is_some(),
    }
}

/// The bits of a literal that [`Value::Word`] can be.
pub fn word_of(literal: Literal) -> Option<u32> {
    match literal {
        Literal::U32(word) => Some(word),
        Literal::I32(word) => Some(word.cast_unsigned()),
        Literal::Bool(holds) => Some(holds.into()),
        Literal::F16(number) => (number.to_bits() == 0).then_some(0),
        Literal::F32(number) => (number.to_bits() == 0).then_some(0),
        Literal::F64(number) => (number.to_bits() == 0).then_some(0),
        _ => None,
    }
}
