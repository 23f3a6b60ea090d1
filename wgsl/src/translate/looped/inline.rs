//! Writes out a function's body among the phases: the entry point's, and that of each call in which invocations meet.

use std::mem::{replace, take};

use naga::{Expression, Function, Handle, Type, proc::TypeResolution};

use super::phases::Origin;
use crate::translate::writer::{Spelling, Writer};

/// What a `return` does in a function that has been written out.
#[derive(Clone)]
pub struct Exit {
    pub result: String,
    pub label: String,
}

impl<'a> Writer<'a> {
    /// Declares a variable of each invocation's, and gives its spelling.
    pub(super) fn own(&mut self, name: &str, ty: Handle<Type>, initial: String) -> String {
        self.add_variable(name, &TypeResolution::Handle(ty), Origin::Initial(initial));
        if self.unit.stays_in_state(ty) { format!("(*{name})") } else { name.to_owned() }
    }

    /// Gives the result's spelling. After the last cut each invocation runs to the end on its own.
    pub(super) fn write_out(&mut self, arguments: &[Spelling]) -> String {
        let (unit, function, serial) = (self.unit, self.function, self.serial());
        let mut locals = Vec::new();
        for (handle, local) in function.local_variables.iter() {
            unit.locate(function.local_variables.get_span(handle));
            let name = self.names.fresh(local.name.as_deref());
            locals.push(self.own(&name, local.ty, unit.initial(&function.expressions, local.init, local.ty)));
        }
        self.spell_variables(&locals, arguments);
        let result = function.result.as_ref().map_or_else(String::new, |result| {
            self.own(&format!("result{serial}"), result.ty, unit.initial(&function.expressions, None, result.ty))
        });
        let outer = self.exit.replace(Exit { result: result.clone(), label: format!("done{serial}") });

        let body = &function.body;
        let tail = body.iter().rposition(|statement| self.is_cut(statement)).map_or(0, |last| last + 1);
        self.find_prompt_loads(body);
        self.statements(body, 0..tail);
        if !matches!(body[tail..], [] | [naga::Statement::Return { value: None }]) {
            self.uncut(|this| this.statements(body, tail..body.len()));
            self.line(&format!("done{serial}:;"));
        }
        self.exit = outer;
        result
    }

    pub fn inline(
        &mut self,
        callee: Handle<Function>,
        arguments: &[Handle<Expression>],
        result: Option<Handle<Expression>>,
    ) {
        if !self.has_room() {
            return;
        }
        let mut spell = |&argument: &Handle<Expression>| {
            if !self.is_pointer(argument) {
                self.settle(argument);
            }
            self.spelling(argument)
        };
        let arguments: Vec<_> = arguments.iter().map(&mut spell).collect();
        let (unit, was_lockstep, entered) = (self.unit, self.is_lockstep, format!("called{}", self.serial()));
        if was_lockstep {
            self.flag(&entered, "active");
        }
        let caller = (
            replace(&mut self.function, &unit.module.functions[callee]),
            replace(&mut self.info, &unit.program.info[callee]),
        );
        let expressions = (take(&mut self.spelt), take(&mut self.settled), take(&mut self.prompt_loads));
        let flow = (take(&mut self.bypassed), take(&mut self.targets));
        let value = self.write_out(&arguments);
        (self.function, self.info) = caller;
        (self.spelt, self.settled, self.prompt_loads) = expressions;
        (self.bypassed, self.targets) = flow;
        self.is_lockstep = was_lockstep;
        if was_lockstep {
            self.line(&format!("active = {entered};"));
        }
        if let Some(result) = result {
            self.spelt.insert(result, Spelling::Whole(value));
            self.settled.insert(result);
        }
    }
}
