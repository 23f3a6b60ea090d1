//! Writes a function's statements, and hands those that branch to `flow` or `lockstep`.

use naga::{Barrier, Block, Expression, Function, Handle, Statement};

use super::{
    lockstep::HIDDEN_ARGUMENTS,
    writer::{Spelling, Writer, bare},
};

impl<'a> Writer<'a> {
    fn call(
        &mut self,
        function: Handle<Function>,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
    ) {
        let (unit, is_joint) = (self.unit, self.unit.is_lockstep(Some(function)));
        if unit.is_inlined(function) {
            return self.inline(function, arguments, result);
        }
        let mut list = Vec::new();
        for &argument in arguments {
            if self.is_pointer(argument) {
                let place = self.value(argument);
                list.push(bare(&place).strip_prefix('*').map_or_else(|| format!("&{place}"), str::to_owned));
            } else {
                // Every invocation makes such a call, and only an active one may evaluate its arguments.
                if is_joint {
                    self.settle(argument);
                }
                list.push(bare(&self.value(argument)).to_owned());
            }
        }
        for variable in unit.variables_of(function) {
            let name = &unit.globals[variable.index()];
            list.push(if self.is_indirect(variable) { name.clone() } else { format!("&{name}") });
            list.extend(unit.length_parameter(variable));
        }
        list.extend(is_joint.then(|| HIDDEN_ARGUMENTS.to_owned()));
        let call = format!("{}({})", unit.functions[function.index()], list.join(", "));
        let write = |this: &mut Self| match result {
            Some(result) => this.hold(result, Spelling::Whole(call)),
            None => this.act(&format!("{call};")),
        };
        if is_joint { self.unguarded(write) } else { write(self) }
    }

    fn barrier(&mut self, barrier: Barrier) {
        let dialect = self.unit.dialect;
        match barrier {
            _ if dialect.loops.is_some() => self.end_phase(),
            Barrier::WORK_GROUP => self.line(dialect.workgroup_barrier),
            Barrier::SUB_GROUP if dialect.subgroups.is_some() => {
                self.line(&self.unit.subgroup_wait(&self.unit.subgroup_active()))
            }
            _ => self.line(dialect.storage_barrier),
        }
    }

    pub fn statement(&mut self, statement: &'a Statement) {
        match *statement {
            Statement::Emit(ref range) => range.clone().for_each(|handle| self.emit(handle)),
            Statement::Store { pointer, value } => self.store(pointer, value),
            Statement::Call { function, ref arguments, result } => self.call(function, arguments, result),
            Statement::Atomic { pointer, fun, value, result } => self.atomic(pointer, fun, value, result),
            Statement::ControlBarrier(barrier) => self.barrier(barrier),
            Statement::WorkGroupUniformLoad { pointer, result } => {
                self.barrier(Barrier::WORK_GROUP);
                self.hold(result, Spelling::Whole(self.load(pointer)));
                self.barrier(Barrier::WORK_GROUP);
            }
            Statement::SubgroupBallot { result, predicate } => self.ballot(result, predicate),
            Statement::SubgroupGather { mode, argument, result } => self.gather(result, mode, argument),
            Statement::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                self.collective(result, op, collective_op, argument);
            }
            Statement::CooperativeStore { target, ref data } => self.cooperative_store(target, data),
            Statement::DebugPrintf { .. } => drop(self.unit.refuse("`debugPrintf`")),
            _ if self.can_split() => self.branch_among_phases(statement),
            _ if self.is_lockstep => self.branch_in_lockstep(statement),
            _ => self.branch(statement),
        }
    }

    /// Some of a block's statements, by their indices.
    pub fn statements(&mut self, block: &'a Block, range: std::ops::Range<usize>) {
        for (statement, span) in block.span_iter().take(range.end).skip(range.start) {
            self.unit.locate(*span);
            self.rejoining(statement);
        }
    }

    pub fn block(&mut self, block: &'a Block) {
        self.find_prompt_loads(block);
        self.statements(block, 0..block.len());
    }
}
