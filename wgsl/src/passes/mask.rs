//! Masking, or if-conversion: takes every barrier and subgroup operation out from under its conditions.
//!
//! WGSL allows a subgroup operation in divergent code. Emulating one takes barriers, which no target allows there, and
//! a loop over the invocations cannot end inside a branch either. So every invocation walks through every branch that
//! synchronises, and round every such loop for as long as any has to. The variable `active` says whether it is really
//! there, as a GPU's execution mask does. An inactive invocation has no effect, and evaluates nothing that could
//! trap: its named values are zero.
//!
//! A statement that does not synchronise and has a single exit keeps its branches. The pass does not look for
//! conditions that the whole workgroup decides alike: `uniform_loops` has taken those loops, where it runs.

use std::mem::{replace, take};

use naga::{Barrier, BinaryOperator};

use crate::{
    analysis::{Search, has_single_exit, synchronises},
    ir::{Block, Case, Expr, Module, Op, Quorum, Space, Statement, Type, Variable, bind, rewrite::store_result},
};

struct Masker<'a> {
    synchronisation: &'a Search,
    active: Expr,
    /// The first of the workgroup's slots, on a target that has barriers. `None` on one that has phases.
    slots: Option<Expr>,
    /// Whether `active` is in force. While it is not, every invocation is active, whatever the variable holds.
    is_masked: bool,
    /// For each loop or switch around the statement, the flag of the invocations that have left it.
    left: Vec<Expr>,
    /// For each loop around the statement, the flag of the invocations that skip the rest of its body.
    skipped: Vec<Expr>,
    output: Block,
}

impl Masker<'_> {
    fn is_active(&self) -> Expr {
        if self.is_masked { self.active.load() } else { true.into() }
    }

    fn set_active(&mut self, value: impl Into<Expr>) {
        self.output.push(Statement::store(&self.active, value));
    }

    /// Makes a variable with a bit of each invocation's state, and gives its place.
    fn flag(&mut self, name: &str, value: impl Into<Expr>) -> Expr {
        let flag = Variable::generated(name, Type::BOOL, Space::Private);
        self.output.extend([Statement::zeroed(&flag), Statement::store(&flag, value)]);
        (&flag).into()
    }

    fn guarded(&mut self, statement: Statement) {
        self.output.push(if self.is_masked { statement.when(self.active.load()) } else { statement });
    }

    /// Gives what `write` appends as a block of its own.
    fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let outer = take(&mut self.output);
        write(self);
        replace(&mut self.output, outer)
    }

    /// Makes the active invocations wait in a flag, as a `break` or a `continue` does.
    fn park(&mut self, flag: Option<Expr>) {
        let flag = flag.expect("a jump is inside its loop or switch");
        self.output.push(Statement::store(&flag, flag.load() | self.is_active()));
        self.set_active(false);
    }

    /// Names a value, which only the active invocations evaluate.
    fn bind(&mut self, value: &Expr) -> Expr {
        let mut evaluation = Block::new();
        let name = bind(&mut evaluation, value);
        self.block(evaluation);
        name
    }

    /// Every invocation makes such a call or subgroup operation, and passes on whether it is active.
    fn collective(&mut self, mut statement: Statement) {
        for operation in statement.expressions_mut() {
            let mut operands = operation.operands.to_vec();
            if matches!(operation.op, Op::Call(..)) {
                operands = operands.iter().map(|operand| self.bind(operand)).collect();
            }
            operands.extend([self.is_active()].into_iter().chain(self.slots.clone()));
            *operation = operation.with_operands(operands);
        }
        self.output.push(statement);
    }

    fn choice(&mut self, condition: Expr, accept: Block, reject: Block) {
        let waiting = self.flag("waiting", self.is_active() & !condition);
        self.set_active(self.is_active() & !waiting.load());
        self.block(accept);
        if !reject.is_empty() {
            let done = bind(&mut self.output, &self.active.load());
            self.set_active(waiting.load());
            self.output.push(Statement::store(&waiting, done));
            self.block(reject);
        }
        self.set_active(self.is_active() | waiting.load());
    }

    fn switch(&mut self, selector: &Expr, cases: Vec<Case>) {
        let selector = self.bind(selector);
        let is_any_of = |cases: &[Case]| {
            let values = cases.iter().flat_map(|case| case.values.iter().flatten());
            values.fold(Expr::from(false), |any, &value| any | selector.binary(BinaryOperator::Equal, value))
        };
        let is_default = !is_any_of(&cases);
        let (entered, left) = (self.flag("entered", self.is_active()), self.flag("left", false));
        self.left.push(left.clone());
        for case in cases {
            let is_listed = is_any_of(std::slice::from_ref(&case));
            let is_chosen = if case.values.contains(&None) { is_listed | &is_default } else { is_listed };
            self.set_active(entered.load() & is_chosen);
            self.block(case.body);
            self.park(Some(left.clone()));
        }
        self.left.pop();
        self.set_active(left.load());
    }

    fn repeat(&mut self, body: Block, continuing: Block, is_collective: bool) {
        let left = self.flag("left", false);
        let mut pass = self.nested(|this| {
            let skipped = this.flag("skipped", false);
            this.left.push(left.clone());
            this.skipped.push(skipped.clone());
            this.block(body);
            this.set_active(this.is_active() | skipped.load());
            this.block(continuing);
            this.left.pop();
            this.skipped.pop();
        });
        let while_holds = |condition: Expr, mut body: Block| {
            body.insert(0, Statement::Break.when(!condition));
            Statement::Loop { body, continuing: Block::new() }
        };
        match self.slots.clone() {
            _ if !is_collective => self.output.push(while_holds(self.is_active(), pass)),
            Some(slots) => {
                // PoCL miscompiles nested loops with barriers unless each pass ends in one, and one follows the exit.
                let barrier = Statement::Barrier(Barrier::WORK_GROUP);
                pass.push(barrier.clone());
                let is_anyone_active = Expr::new(Op::AnyActive, Type::BOOL, [self.is_active(), slots]);
                self.output.extend([while_holds(is_anyone_active, pass), barrier]);
            }
            None => {
                pass.push(Statement::Vote(Quorum::Any, self.is_active()));
                self.output.push(Statement::WorkgroupLoop(pass));
            }
        }
        self.set_active(left.load());
    }

    /// After a function's last synchronisation, each invocation runs to its end alone, and can really return.
    fn inlined(&mut self, mut body: Block) {
        let was_masked = self.is_masked;
        let callers = was_masked.then(|| self.flag("called", self.is_active()));
        let last = body.iter().rposition(|statement| self.synchronisation.finds_within(statement));
        let tail = body.split_off(last.map_or(0, |last| last + 1));
        self.block(body);
        if !matches!(tail[..], [] | [Statement::Return(None)]) {
            self.guarded(Statement::Inlined(tail));
        }
        self.is_masked = was_masked;
        callers.into_iter().for_each(|callers| self.set_active(callers.load()));
    }

    /// Replaces a branch or a jump by changes to `active`.
    fn branch(&mut self, statement: Statement, is_collective: bool) {
        let was_masked = replace(&mut self.is_masked, true);
        let has_single_exit = has_single_exit(&statement);
        if !was_masked {
            self.set_active(true);
        }
        match statement {
            Statement::If { condition, accept, reject } => self.choice(condition, accept, reject),
            Statement::Switch { selector, cases } => self.switch(&selector, cases),
            Statement::Loop { body, continuing } => self.repeat(body, continuing, is_collective),
            Statement::Break => self.park(self.left.last().cloned()),
            Statement::Continue => self.park(self.skipped.last().cloned()),
            Statement::Return(_) => self.set_active(false),
            _ => unreachable!("only a branch or a jump synchronises inside, or has another exit"),
        }
        self.is_masked = was_masked || !has_single_exit;
    }

    fn statement(&mut self, statement: Statement) {
        let is_collective = self.synchronisation.finds_within(&statement);
        match statement {
            Statement::Declare(..) | Statement::Evaluate(_) if is_collective => self.collective(statement),
            Statement::Declare(name, Some(value)) if self.is_masked && name.space == Space::Value => {
                let value = self.is_active().select(value, Expr::zero(&name.ty));
                self.output.push(Statement::Declare(name, Some(value)));
            }
            // A phase stands behind a vote, which only active invocations pass.
            Statement::Declare(..) | Statement::Barrier(_) | Statement::Phase(_) => self.output.push(statement),
            Statement::Inlined(body) => self.inlined(body),
            Statement::WorkgroupLoop(body) => {
                let was_masked = self.is_masked;
                let body = self.nested(|this| this.block(body));
                self.output.push(Statement::WorkgroupLoop(body));
                self.is_masked = was_masked;
            }
            Statement::Vote(quorum, condition) => {
                let condition = if self.is_masked { self.is_active() & condition } else { condition };
                self.output.push(Statement::Vote(quorum, condition));
                // After a vote of all, every invocation is active.
                self.is_masked &= quorum != Quorum::All;
            }
            _ if !is_collective && has_single_exit(&statement) => self.guarded(statement),
            Statement::Block(body) => self.block(body),
            _ => self.branch(statement, is_collective),
        }
    }

    fn block(&mut self, block: Block) {
        block.into_iter().for_each(|statement| self.statement(statement));
    }
}

/// `initially` says which invocations are active at the start. `slots` is the array, on a target that has barriers.
fn mask(body: &mut Block, synchronisation: &Search, initially: Expr, slots: Option<&Variable>) {
    let active = Variable::generated("active", Type::BOOL, Space::Private);
    let mut masker = Masker {
        synchronisation,
        active: (&active).into(),
        slots: slots.map(|slots| Expr::from(slots).part(0)),
        is_masked: slots.is_some(),
        left: Vec::new(),
        skipped: Vec::new(),
        output: vec![Statement::Declare(active, Some(initially))],
    };
    masker.block(take(body));
    *body = masker.output;
}

/// For a target that will run a workgroup as phases. Whatever synchronises must have been inlined.
pub fn for_phases(module: &mut Module) {
    let search = Search::new(module, synchronises);
    module.kernels.iter_mut().for_each(|kernel| mask(&mut kernel.body, &search, true.into(), None));
}

/// For a target that has barriers and no subgroups. Each kernel gets a slot of workgroup memory for each invocation,
/// and each function that synchronises takes the slots and `active` after its other parameters.
pub fn for_barriers(module: &mut Module) {
    let search = Search::new(module, synchronises);
    for (_, function) in module.functions.iter_mut().filter(|(id, _)| search.functions.contains(id)) {
        let called = Variable::generated("called", Type::BOOL, Space::Value);
        let slots = Variable::generated("slots", Type::Array(Type::SubgroupSlot.into(), None), Space::Workgroup);
        let result = store_result(&mut function.body, &function.result);
        function.body.splice(..0, result.iter().map(Statement::zeroed));
        mask(&mut function.body, &search, (&called).into(), Some(&slots));
        function.body.extend(result.map(|result| Statement::Return(Some(Expr::from(&result).load()))));
        function.parameters.extend([called, slots]);
    }
    for kernel in &mut module.kernels {
        let slots =
            Variable::generated("slots", Type::array(Type::SubgroupSlot, kernel.emulated_lanes()), Space::Workgroup);
        mask(&mut kernel.body, &search, true.into(), Some(&slots));
        kernel.shared.push(Statement::Declare(slots, None));
    }
}
