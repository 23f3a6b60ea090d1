//! Writes the statements of one function's body.

use naga::{Barrier, Block, Expression, Function, Handle, Statement};

use super::{
    Result, bake,
    names::Names,
    scope::{Body, Scope},
    unsupported,
};

/// What ends each pass through a loop.
#[derive(Clone, Copy)]
struct Continuing<'a> {
    block: &'a Block,
    break_if: Option<Handle<Expression>>,
}

pub(super) struct Writer<'a> {
    pub scope: Scope<'a>,
    pub body: Body<'a>,
    pub names: Names,
    pub text: String,
    pub depth: usize,
}

impl<'a> Writer<'a> {
    pub fn line(&mut self, line: &str) {
        self.text += &format!("{:indent$}{line}\n", "", indent = 4 * self.depth);
    }

    /// Declares a constant that holds `value`, and uses it for the expression from now on.
    fn hold(&mut self, handle: Handle<Expression>, value: &str) -> Result<()> {
        let name = match self.body.function.named_expressions.get(&handle) {
            Some(label) => self.names.fresh(Some(label)),
            None => format!("e{}", handle.index()),
        };
        self.line(&format!("const {} {name} = {value};", self.scope.type_name(handle)?));
        self.scope.spelt.insert(handle, name);
        Ok(())
    }

    fn emit(&mut self, handle: Handle<Expression>) -> Result<()> {
        // A `continuing` block is written once for each way to reach it.
        self.scope.spelt.remove(&handle);
        let is_pointer = self.scope.inner(handle).pointer_space().is_some();
        if !is_pointer && bake::is_baked(handle, self.body.function, self.body.info) {
            self.hold(handle, &self.scope.value(handle)?)?;
        }
        Ok(())
    }

    fn call(&self, function: Handle<Function>, arguments: &[Handle<Expression>]) -> Result<String> {
        let unit = self.scope.unit;
        let mut list = arguments.iter().map(|&argument| self.scope.value(argument)).collect::<Result<Vec<_>>>()?;
        for (variable, _) in
            unit.kernel.globals().filter(|(variable, _)| !unit.kernel.info[function][*variable].is_empty())
        {
            let name = &unit.globals[variable.index()];
            list.push(if self.scope.is_indirect(variable) { name.clone() } else { format!("&{name}") });
            list.extend(unit.runtime_array(variable).map(|_| unit.length(variable)));
        }
        Ok(format!("{}({})", unit.functions[function.index()], list.join(", ")))
    }

    fn nested(&mut self, head: &str, inside: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.line(format!("{head} {{").trim_start());
        self.depth += 1;
        inside(self)?;
        self.depth -= 1;
        self.line("}");
        Ok(())
    }

    fn continuing(&mut self, Continuing { block, break_if }: Continuing<'a>) -> Result<()> {
        self.block(block, None)?;
        if let Some(condition) = break_if {
            self.line(&format!("if ({}) break;", self.scope.value(condition)?));
        }
        Ok(())
    }

    fn statement(&mut self, statement: &'a Statement, within: Option<Continuing<'a>>) -> Result<()> {
        let dialect = self.scope.unit.dialect;
        match *statement {
            Statement::Emit(ref range) => {
                for handle in range.clone() {
                    self.emit(handle).map_err(|error| error.at(self.scope.arena.get_span(handle)))?;
                }
            }
            Statement::Block(ref block) => self.nested("", |this| this.block(block, within))?,
            Statement::If { condition, ref accept, ref reject } => {
                let condition = self.scope.value(condition)?;
                if accept.is_empty() {
                    self.nested(&format!("if (!{condition})"), |this| this.block(reject, within))?;
                } else {
                    self.nested(&format!("if ({condition})"), |this| this.block(accept, within))?;
                    if !reject.is_empty() {
                        self.nested("else", |this| this.block(reject, within))?;
                    }
                }
            }
            Statement::Loop { ref body, ref continuing, break_if } => {
                let end = Continuing { block: continuing, break_if };
                self.nested("for (;;)", |this| {
                    this.block(body, Some(end))?;
                    this.continuing(end)
                })?;
            }
            Statement::Break => self.line("break;"),
            Statement::Continue => self.nested("", |this| {
                within.map_or(Ok(()), |end| this.continuing(end))?;
                this.line("continue;");
                Ok(())
            })?,
            Statement::Return { value: None } => self.line("return;"),
            Statement::Return { value: Some(value) } => self.line(&format!("return {};", self.scope.value(value)?)),
            Statement::ControlBarrier(Barrier::WORK_GROUP) => self.line(dialect.workgroup_barrier),
            Statement::ControlBarrier(Barrier::STORAGE) => self.line(dialect.storage_barrier),
            Statement::Store { pointer, value } => {
                self.line(&format!("{} = {};", self.scope.place(pointer)?, self.scope.value(value)?));
            }
            Statement::Call { function, ref arguments, result } => {
                let call = self.call(function, arguments)?;
                match result {
                    Some(result) => self.hold(result, &call)?,
                    None => self.line(&format!("{call};")),
                }
            }
            Statement::Switch { .. } => return unsupported("a `switch`"),
            _ => return unsupported("this statement"),
        }
        Ok(())
    }

    fn block(&mut self, block: &'a Block, within: Option<Continuing<'a>>) -> Result<()> {
        block
            .span_iter()
            .try_for_each(|(statement, span)| self.statement(statement, within).map_err(|error| error.at(*span)))
    }

    /// Declares the local variables, then writes the statements.
    pub fn finish(mut self) -> Result<String> {
        let function = self.body.function;
        let mut locals = Vec::new();
        for (handle, local) in function.local_variables.iter() {
            let name = self.names.fresh(local.name.as_deref());
            let declare = || {
                let value = local.init.map_or_else(|| self.scope.zero(local.ty), |init| self.scope.value(init))?;
                Ok(format!("{} {name} = {value};", self.scope.unit.types.named(local.ty)?))
            };
            let declared: Result<String> = declare();
            self.line(&declared.map_err(|error| error.at(function.local_variables.get_span(handle)))?);
            locals.push(name);
        }
        for (handle, expression) in function.expressions.iter() {
            if let Expression::LocalVariable(local) = expression {
                self.scope.spelt.insert(handle, locals[local.index()].clone());
            }
        }
        self.block(&function.body, None)?;
        Ok(self.text)
    }
}
