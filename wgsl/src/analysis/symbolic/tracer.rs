//! Evaluates expressions, and executes statements, for one invocation at a time.
//!
//! A named value from outside the statements is worked out from its definition when it is first needed. If that fails
//! and it is uniform, it becomes a symbol. Both arms of a branch on a symbolic condition are run, and then merged.

use std::mem;

use naga::{BinaryOperator as B, FastHashMap, Literal, Scalar, Span};

use super::{
    terms::{Term, Terms, is_word},
    value::{Data, Value},
};
use crate::{
    Checks,
    analysis::Divergence,
    error::Refusal,
    ir::{BuiltIn, Expr, Kernel, Op, Space, Statement, Type, Variable, WARP_SIZE, descendants},
};

/// The statements that one tracer executes, over all invocations. It is some thirty for each f16 that a GPU can share.
const MOST_STEPS: u32 = 4_000_000;

/// A store of one scalar to workgroup memory.
#[derive(Clone, Debug)]
pub struct Write {
    /// In bytes, from the start of the variable.
    pub offset: u32,
    pub bytes: u32,
    pub value: Value,
    /// When the store happens.
    pub condition: Term,
    pub span: Span,
}

impl Write {
    fn select(terms: &mut Terms, condition: Term, this: &Self, that: &Self) -> Self {
        let value = Value::select(terms, condition, &this.value, &that.value);
        Self { value, condition: terms.select(condition, this.condition, that.condition), ..this.clone() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Break,
    Continue,
}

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
    steps: u32,

    invocation: u32,
    /// The named values and the private variables that the statements have given a value so far.
    named: FastHashMap<Variable, Value>,
    private: FastHashMap<Variable, Value>,
    writes: Vec<Write>,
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
            writes: Vec::new(),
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
    fn locate(&mut self, place: &Expr) -> Option<(Vec<u32>, u32)> {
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

    fn evaluate(&mut self, expression: &Expr) -> Value {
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

    fn store(&mut self, place: &Expr, value: Value) -> Result<(), Refusal> {
        let (variable, location) = (place.root().expect("a place has a variable"), self.locate(place));
        if variable.space == Space::Private {
            let old = self
                .private
                .remove(variable)
                .unwrap_or_else(|| Value::of_type(&variable.ty, &mut |_, _, _| Value::Unknown));
            self.private
                .insert(variable.clone(), location.map_or(Value::Unknown, |(path, _)| old.with_part(&path, value)));
            return Ok(());
        }
        let what = "the index of this store does not follow from constants and the invocation's id, or is out of range";
        let ((_, start), span, count) =
            (location.ok_or(Refusal { span: place.span, what })?, place.span, self.writes.len());
        Value::of_type(&place.ty, &mut |path, scalar: Scalar, offset| {
            let value = path.iter().fold(value.clone(), |whole, &at| whole.part(at));
            self.writes.push(Write {
                offset: start + offset,
                bytes: scalar.width.into(),
                value,
                condition: Term::ONE,
                span,
            });
            Value::Unknown
        });
        let is_whole = self.writes.len() - count == place.ty.leaf_count() as usize;
        is_whole.then_some(()).ok_or(Refusal { span, what: "this store is atomic, or too large to follow" })
    }

    fn both_arms(&mut self, condition: Term, accept: &[Statement], reject: &[Statement]) -> Result<(), Refusal> {
        let (before, count) = (self.private.clone(), self.writes.len());
        let mut arm = |block| match self.block(block)? {
            Flow::Next => Ok((mem::replace(&mut self.private, before.clone()), self.writes.split_off(count))),
            _ => Err(Refusal::from(
                "how often the copy's loop runs does not follow from constants and the invocation's id",
            )),
        };
        let ((mut private, these), (otherwise, those)) = (arm(accept)?, arm(reject)?);
        for (variable, value) in &mut private {
            *value =
                Value::select(&mut self.terms, condition, value, otherwise.get(variable).unwrap_or(&Value::Unknown));
        }
        self.private = private;
        for write in these.iter().chain(those.iter().filter(|that| these.iter().all(|this| this.offset != that.offset)))
        {
            let last = |arm: &[Write]| {
                let found = self.writes[..count].iter().chain(arm).rfind(|it| it.offset == write.offset);
                found.cloned().unwrap_or(Write { condition: Term::ZERO, ..write.clone() })
            };
            let (this, that) = (last(&these), last(&those));
            self.writes.push(Write::select(&mut self.terms, condition, &this, &that));
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<Flow, Refusal> {
        match statement {
            Statement::Declare(variable, value) => {
                let value = value.as_ref().map_or(Value::Unknown, |value| self.evaluate(value));
                let values = if variable.space == Space::Value { &mut self.named } else { &mut self.private };
                values.insert(variable.clone(), value);
            }
            Statement::Store { place, value } => {
                let value = self.evaluate(value);
                self.store(place, value)?;
            }
            Statement::If { condition, accept, reject } => {
                let what = "this condition depends on data, or on more than integer arithmetic";
                let term = self.evaluate(condition).term().ok_or(Refusal { span: condition.span, what })?;
                if let Some(holds) = term.as_constant() {
                    return self.block(if holds == 0 { reject } else { accept });
                }
                self.both_arms(term, accept, reject).map_err(|refusal| refusal.within(condition.span))?;
            }
            Statement::Loop { body, continuing } => {
                while self.block(body)? != Flow::Break && self.block(continuing)? != Flow::Break {}
            }
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
            _ => Err("the copy has a `switch`, or a `return` from within a loop")?,
        }
        Ok(Flow::Next)
    }

    fn block(&mut self, block: &[Statement]) -> Result<Flow, Refusal> {
        self.steps += 1 + block.len() as u32;
        if self.steps > MOST_STEPS {
            return Err("the copy is too long to follow".into());
        }
        for statement in block {
            if let jump @ (Flow::Break | Flow::Continue) = self.statement(statement)? {
                return Ok(jump);
            }
        }
        Ok(Flow::Next)
    }

    /// Runs statements whose only effects are stores to one workgroup variable. Gives the stores in their order.
    /// The last to a place says all that happens to it.
    pub fn writes(&mut self, block: &[Statement], invocation: u32) -> Result<Vec<Write>, Refusal> {
        (self.invocation, self.named, self.private, self.writes) =
            (invocation, FastHashMap::default(), FastHashMap::default(), Vec::new());
        self.block(block)?;
        Ok(mem::take(&mut self.writes))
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
