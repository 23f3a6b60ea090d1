//! Symbolic execution: follows one strip through a pass of a loop, and gives each scalar as a node of a graph.
//!
//! Calls are entered, inner loops are unrolled, and both arms of a branch are followed and their results selected.
//! Every method gives `None` for what a graph cannot hold: a store to memory, an atomic, a barrier, a switch, an inner
//! loop whose passes are not constant, or an index into the invocation's own variables that is not. The first such
//! thing is kept as the obstacle.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    mem::{discriminant, replace},
};

use naga::{BinaryOperator, Scalar, ScalarKind};

use super::{
    context::Context,
    graph::{Graph, Id, Kind},
    memory::{Address, Memory},
};
use crate::{
    analysis::has_single_exit,
    error::Refusal,
    ir::{BuiltIn, Expr, FunctionId, Op, Space, Statement, Type, Variable},
    passes::looped::split::locate,
};

/// The largest value or private variable that is taken apart into scalars.
const MOST_BYTES: u32 = 1024;
/// How many definitions, each using the next, are followed back from the loop.
const MOST_DEFINITIONS: u32 = 32;

#[derive(Clone)]
enum Place {
    /// A private variable, and the first of its scalars that are meant.
    Own(Variable, usize),
    Shared(Address),
}

/// How a block ends. A `continue` is the same as coming to the end of the loop's body.
enum Flow {
    End,
    Break,
    Return(Vec<Id>),
}

/// The scalars of each private variable that has been written, by its number in [`Tracer::written`].
pub type Variables = BTreeMap<usize, Vec<Id>>;

pub struct Tracer<'a> {
    context: &'a Context<'a>,
    pub graph: &'a mut Graph,
    pub memory: &'a mut Memory,
    steps_left: &'a Cell<usize>,
    /// The strip's first invocation, among those that one pass of the phase takes.
    first: u32,
    /// Each lane's `local_invocation_index`.
    invocation: Id,
    values: HashMap<Variable, Vec<Id>>,
    references: HashMap<Variable, Place>,
    pub variables: Variables,
    pub written: Vec<Variable>,
    numbers: HashMap<Variable, usize>,
    /// The variables that the pass declares, and that so do not outlive it.
    pub locals: HashSet<Variable>,
    /// How many definitions from before the loop are being followed. Memory may have changed since those.
    definitions: u32,
    obstacle: Option<Refusal>,
}

fn scalars_of(ty: &Type) -> Option<Vec<Scalar>> {
    match *ty {
        Type::Void => Some(Vec::new()),
        Type::Scalar(scalar) => Some(vec![scalar]),
        _ if ty.size() > MOST_BYTES => None,
        _ => Some((0..ty.part_count()?).map(|at| scalars_of(&ty.part(at))).collect::<Option<Vec<_>>>()?.concat()),
    }
}

/// The number of scalars that come before a part.
fn position(whole: &Type, at: u32) -> Option<usize> {
    match whole {
        Type::Struct(_) => (0..at).map(|before| Some(scalars_of(&whole.part(before))?.len())).sum(),
        _ => (at < whole.part_count()?).then_some(at as usize * scalars_of(&whole.part(0))?.len()),
    }
}

impl<'a> Tracer<'a> {
    /// One pass of the phase takes `span` invocations, and this strip is those from `first` on.
    pub fn new(
        context: &'a Context<'a>,
        (graph, memory): (&'a mut Graph, &'a mut Memory),
        steps_left: &'a Cell<usize>,
        [first, span]: [u32; 2],
    ) -> Self {
        let (index, factor) = (graph.phase_index(context.invocations / span), graph.word(span));
        let base = graph.on_bases(BinaryOperator::Multiply, index, factor);
        let invocation = graph.join(base, (first..first + graph.lanes).collect());
        let (values, references, variables, written, numbers, locals) = Default::default();
        Self {
            context,
            graph,
            memory,
            steps_left,
            first,
            invocation,
            values,
            references,
            variables,
            written,
            numbers,
            locals,
            definitions: 0,
            obstacle: None,
        }
    }

    /// Why a method has given `None`.
    pub fn obstacle(&self) -> Refusal {
        match self.obstacle {
            _ if self.steps_left.get() == 0 => {
                "the loop is too long, or has an inner loop of no constant length".into()
            }
            Some(obstacle) => obstacle,
            None => {
                "the loop has a `switch`, a variable of over 1 KiB, or a branch of which one arm leaves early".into()
            }
        }
    }

    /// A definition from before the loop that cannot be followed stops nothing.
    fn stop<T>(&mut self, at: &Expr, what: &'static str) -> Option<T> {
        if self.definitions == 0 {
            self.obstacle.get_or_insert(Refusal { span: at.span, what });
        }
        None
    }

    fn spend(&self, steps: usize) -> Option<()> {
        let left = self.steps_left.get().checked_sub(steps);
        self.steps_left.set(left.unwrap_or(0));
        left.map(drop)
    }

    /// The scalars of a variable or a named value as the pass begins.
    pub fn held(&mut self, variable: &Variable) -> Option<Vec<Id>> {
        let is_varying = !self.context.divergence.is_uniform(&variable.into());
        let (first, scalars) = (if is_varying { self.first } else { 0 }, scalars_of(&variable.ty)?);
        self.spend(scalars.len())?;
        let node =
            |(part, scalar)| self.graph.node(Kind::Held { part, first }, Some(variable), scalar, &[], is_varying);
        Some(scalars.into_iter().enumerate().map(node).collect())
    }

    /// Something from before the loop. An integer is worked out again, if that shows how it differs between lanes.
    fn earlier(&mut self, variable: &Variable) -> Option<Vec<Id>> {
        if let Some(known) = self.values.get(variable) {
            return Some(known.clone());
        }
        let (mut scalars, context) = (self.held(variable)?, self.context);
        if let Some(definition) = context.definitions.get(variable).filter(|_| self.definitions < MOST_DEFINITIONS)
            && scalars.iter().any(|&it| matches!(self.graph[it].scalar, Scalar::U32 | Scalar::I32))
        {
            self.definitions += 1;
            for (scalar, found) in scalars.iter_mut().zip(self.value(definition).unwrap_or_default()) {
                if let Scalar::U32 | Scalar::I32 = self.graph[found].scalar {
                    let bits = self.graph.reinterpret(found, Scalar::U32);
                    *scalar = self.graph.split(bits).map_or(*scalar, |_| found);
                }
            }
            self.definitions -= 1;
        }
        self.values.insert(variable.clone(), scalars.clone());
        Some(scalars)
    }

    fn current(&mut self, variable: &Variable) -> Option<Vec<Id>> {
        match self.numbers.get(variable).and_then(|number| self.variables.get(number)) {
            Some(scalars) => Some(scalars.clone()),
            None => self.earlier(variable),
        }
    }

    fn assign(&mut self, variable: &Variable, scalars: Vec<Id>) {
        let number = *self.numbers.entry(variable.clone()).or_insert_with(|| {
            self.written.push(variable.clone());
            self.written.len() - 1
        });
        self.variables.insert(number, scalars);
    }

    fn index(&mut self, index: &Expr) -> Option<Id> {
        let index = self.value(index)?[0];
        matches!(self.graph[index].scalar, Scalar::U32 | Scalar::I32)
            .then(|| self.graph.reinterpret(index, Scalar::U32))
    }

    /// The number of scalars before the part that an expression takes, if that is constant.
    fn position_of(&mut self, part: &Expr) -> Option<usize> {
        let at = match part.op {
            Op::Part(at) => Some(at),
            _ => self.index(&part.operands[1]).and_then(|index| self.graph.constant(index)).map(|it| it as u32),
        };
        at.and_then(|at| position(&part.operands[0].ty, at))
            .or_else(|| self.stop(part, "this index into an invocation's own variable is not a constant within it"))
    }

    fn place(&mut self, place: &Expr) -> Option<Place> {
        if let Op::Variable(variable) = &place.op {
            return match (self.references.get(variable), variable.space) {
                (_, Space::Workgroup | Space::Buffer { .. }) if self.definitions > 0 => None,
                (Some(given), _) => Some(given.clone()),
                (_, Space::Private) => Some(Place::Own(variable.clone(), 0)),
                _ => Address::of(variable, self.graph.lanes).map(Place::Shared),
            };
        }
        Some(match (self.place(&place.operands[0])?, &place.op) {
            (Place::Own(variable, first), _) => Place::Own(variable, first + self.position_of(place)?),
            (Place::Shared(whole), &Op::Part(at)) => Place::Shared(self.memory.part(self.graph, whole, at)?),
            (Place::Shared(whole), _) => {
                let index = self.index(&place.operands[1])?;
                Place::Shared(self.memory.element(self.graph, whole, index)?)
            }
        })
    }

    fn call(&mut self, id: FunctionId, arguments: &[Expr]) -> Option<Vec<Id>> {
        let callee = self.context.functions.get(&id).filter(|_| self.definitions == 0)?;
        for (parameter, argument) in callee.parameters.iter().zip(arguments) {
            if parameter.space == Space::Value {
                let value = self.value(argument)?;
                self.values.insert(parameter.clone(), value);
            } else if argument.root() != Some(parameter) {
                let place = self.place(argument)?;
                self.references.insert(parameter.clone(), place);
            }
        }
        match self.run(vec![&callee.body])? {
            Flow::Return(result) => Some(result),
            _ => Some(Vec::new()),
        }
    }

    /// The scalars of a value, in the order of memory.
    pub fn value(&mut self, expression: &Expr) -> Option<Vec<Id>> {
        self.evaluate(expression).or_else(|| match expression.op {
            Op::Load => self.stop(expression, "a strip would load neither one element here nor consecutive ones"),
            _ => self.stop(expression, "a strip cannot do this operation"),
        })
    }

    fn evaluate(&mut self, expression: &Expr) -> Option<Vec<Id>> {
        let (x, scalars) = (&expression.operands, scalars_of(&expression.ty)?);
        self.spend(1 + scalars.len() / 4)?;
        Some(match &expression.op {
            &Op::Literal(value) => vec![self.graph.literal(value)],
            Op::Zero => scalars.iter().map(|&it| Some(self.value(&Expr::number(0, it))?[0])).collect::<Option<_>>()?,
            Op::Table(_, value) => self.value(value)?,
            Op::Variable(it) if self.context.arguments.contains(it) => {
                vec![self.graph.node(Kind::Argument, Some(it), scalars[0], &[], false)]
            }
            Op::Variable(variable) => self.earlier(variable)?,
            Op::BuiltIn(BuiltIn::PhaseIndex) => vec![self.invocation],
            Op::BuiltIn(BuiltIn::LocalId(_) | BuiltIn::SubgroupLane) => {
                self.value(&locate(expression.clone(), self.context.workgroup_size))?
            }
            Op::BuiltIn(_) => {
                vec![self.graph.node(Kind::Operation(expression.op.clone()), None, Scalar::U32, &[], false)]
            }
            Op::Compose => x.iter().map(|part| self.value(part)).collect::<Option<Vec<_>>>()?.concat(),
            Op::Part(_) | Op::Index => self.value(&x[0])?[self.position_of(expression)?..][..scalars.len()].to_vec(),
            Op::Load => match self.place(&x[0])? {
                Place::Own(variable, first) => self.current(&variable)?[first..][..scalars.len()].to_vec(),
                Place::Shared(address) => {
                    let mut loaded = Vec::new();
                    self.spend(scalars.len())?;
                    self.memory.load(self.graph, address, &mut loaded)?;
                    loaded
                }
            },
            // A compiler may round a second evaluation differently, by fusing a product with a sum.
            Op::Binary(_) if self.definitions > 0 && x[0].scalar().kind == ScalarKind::Float => return None,
            &Op::Call(id, _) => self.call(id, x)?,
            Op::Select => {
                let (condition, if_true, if_false) = (self.value(&x[0])?[0], self.value(&x[1])?, self.value(&x[2])?);
                self.select(condition, if_true, if_false)
            }
            Op::Unary(_) | Op::Binary(_) | Op::Math(_) | Op::Frexp | Op::Convert | Op::ConvertInRange | Op::Bitcast => {
                let operands = x.iter().map(|it| self.value(it)).collect::<Option<Vec<_>>>()?.concat();
                let [scalar] = scalars[..] else { return None };
                vec![self.graph.apply(&expression.op, scalar, &operands)?]
            }
            _ => return None,
        })
    }

    fn select(&mut self, condition: Id, if_true: Vec<Id>, if_false: Vec<Id>) -> Vec<Id> {
        if_true.into_iter().zip(if_false).map(|(a, b)| self.graph.select(condition, a, b)).collect()
    }

    /// Follows both arms, which have to end alike.
    fn branch(&mut self, condition: Id, [accept, reject]: [Vec<&[Statement]>; 2]) -> Option<Flow> {
        self.spend(self.variables.values().map(Vec::len).sum::<usize>() / 4)?;
        let before = self.variables.clone();
        let flow = self.run(accept)?;
        let mut accepted = replace(&mut self.variables, before);
        let other_flow = self.run(reject)?;
        let numbers: BTreeSet<_> = accepted.keys().chain(self.variables.keys()).copied().collect();
        for number in numbers {
            let variable = self.written[number].clone();
            let if_true = accepted.remove(&number).or_else(|| self.held(&variable))?;
            let if_false = self.variables.remove(&number).or_else(|| self.held(&variable))?;
            let merged = self.select(condition, if_true, if_false);
            self.variables.insert(number, merged);
        }
        match (flow, other_flow) {
            (Flow::Return(a), Flow::Return(b)) => Some(Flow::Return(self.select(condition, a, b))),
            (flow, other) => (discriminant(&flow) == discriminant(&other)).then_some(flow),
        }
    }

    fn unroll(&mut self, body: &[Statement], continuing: &[Statement]) -> Option<Flow> {
        for block in [body, continuing].into_iter().cycle() {
            match self.run(vec![block])? {
                Flow::End => {}
                Flow::Break => break,
                returned => return Some(returned),
            }
        }
        Some(Flow::End)
    }

    /// Runs the blocks, from the last to the first.
    fn run(&mut self, mut pending: Vec<&[Statement]>) -> Option<Flow> {
        while let Some(block) = pending.pop() {
            self.spend(1)?;
            let Some((statement, rest)) = block.split_first() else { continue };
            pending.push(rest);
            match statement {
                Statement::Declare(variable, Some(value)) => {
                    let value = self.value(value)?;
                    if variable.space == Space::Value {
                        self.values.insert(variable.clone(), value);
                    } else {
                        self.locals.insert(variable.clone());
                        self.assign(variable, value);
                    }
                }
                Statement::Store { place, value } => {
                    let Some(Place::Own(variable, first)) = self.place(place) else {
                        return self.stop(place, "this stores to something other than the invocation's own variables");
                    };
                    let (value, mut scalars) = (self.value(value)?, self.current(&variable)?);
                    scalars[first..][..value.len()].copy_from_slice(&value);
                    self.assign(&variable, scalars);
                }
                Statement::Evaluate(operation) => drop(self.value(operation)?),
                Statement::Block(inner) => pending.push(inner),
                Statement::If { condition, accept, reject } => {
                    let condition = self.value(condition)?[0];
                    match self.graph.constant(condition) {
                        Some(holds) => pending.push(if holds != 0 { accept } else { reject }),
                        None if has_single_exit(statement) => {
                            drop(self.branch(condition, [vec![accept], vec![reject]])?)
                        }
                        None => {
                            self.spend(16 * pending.len())?;
                            return self.branch(condition, [accept, reject].map(|arm| [&pending[..], &[arm]].concat()));
                        }
                    }
                }
                Statement::Loop { body, continuing } => match self.unroll(body, continuing)? {
                    Flow::End => {}
                    returned => return Some(returned),
                },
                Statement::Break => return Some(Flow::Break),
                Statement::Continue => return Some(Flow::End),
                Statement::Return(None) => return Some(Flow::Return(Vec::new())),
                Statement::Return(Some(value)) => return self.value(value).map(Flow::Return),
                _ => return None,
            }
        }
        Some(Flow::End)
    }

    /// Runs statements that no jump leaves.
    pub fn block(&mut self, block: &[Statement]) -> Option<()> {
        self.run(vec![block]).map(drop)
    }
}
