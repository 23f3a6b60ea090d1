//! Writes a function: its parameters, its local variables and its body.
//!
//! OpenCL C has no variables outside a kernel. So in every dialect a kernel declares or receives
//! the module's variables, and hands each function pointers to those that it uses.

use naga::{Expression, Function, GlobalVariable, Handle, proc::TypeResolution};

use super::{
    unit::Unit,
    writer::{Spelling, Writer},
};

impl Unit<'_> {
    /// The module's variables that a function uses, itself or through another.
    pub fn variables_of(&self, function: Handle<Function>) -> impl Iterator<Item = Handle<GlobalVariable>> {
        let info = &self.program.info[function];
        self.module.global_variables.iter().map(|(handle, _)| handle).filter(move |&handle| !info[handle].is_empty())
    }

    /// A parameter that points to a variable, or to the first element of a runtime-sized array.
    pub fn pointer_parameter(&self, variable: Handle<GlobalVariable>, restrict: bool) -> String {
        self.locate(self.module.global_variables.get_span(variable));
        let pointee = match self.bare_array(variable) {
            Some(element) => self.element(&TypeResolution::Handle(element)),
            None => self.named(self.module.global_variables[variable].ty),
        };
        let restrict = if restrict { format!("{} ", self.dialect.restrict) } else { String::new() };
        format!("{}{pointee}* {restrict}{}", self.qualifiers(Some(variable)), self.globals[variable.index()])
    }
}

impl Writer<'_> {
    pub fn name_arguments(&mut self) -> Vec<String> {
        self.function.arguments.iter().map(|argument| self.names.fresh(argument.name.as_deref())).collect()
    }

    pub fn spell_variables(&mut self, locals: &[String], arguments: &[Spelling]) {
        for (handle, expression) in self.function.expressions.iter() {
            let spelling = match *expression {
                Expression::LocalVariable(local) => Spelling::Whole(locals[local.index()].clone()),
                Expression::FunctionArgument(at) => arguments[at as usize].clone(),
                _ => continue,
            };
            self.spelt.insert(handle, spelling);
            self.settled.insert(handle);
        }
    }

    /// Declares the local variables, then writes the statements. An entry point has no handle.
    pub fn finish(mut self, arguments: &[String], handle: Option<Handle<Function>>) -> String {
        let (unit, function, is_lockstep) = (self.unit, self.function, self.unit.is_lockstep(handle));
        self.rejoins = unit.has_meetings(handle) && unit.dialect.subgroups.is_some_and(|native| native.may_stay_apart);
        let mut locals = Vec::new();
        for (handle, local) in function.local_variables.iter() {
            unit.locate(function.local_variables.get_span(handle));
            let (name, ty) = (self.names.fresh(local.name.as_deref()), unit.named(local.ty));
            self.line(&format!("{ty} {name} = {};", unit.initial(&function.expressions, local.init, local.ty)));
            locals.push(name);
        }
        let spell = |(argument, name): (&naga::FunctionArgument, &String)| {
            let is_pointer = unit.module.types[argument.ty].inner.pointer_space().is_some();
            Spelling::Whole(if is_pointer { format!("(*{name})") } else { name.clone() })
        };
        self.spell_variables(&locals, &function.arguments.iter().zip(arguments).map(spell).collect::<Vec<_>>());
        let result = function.result.as_ref().filter(|_| is_lockstep);
        result.into_iter().for_each(|result| self.line(&unit.blank(&TypeResolution::Handle(result.ty), "result")));
        self.is_lockstep = is_lockstep;
        self.block(&function.body);
        result.into_iter().for_each(|_| self.line("return result;"));
        self.text
    }
}

pub(super) fn write(unit: &Unit, handle: Handle<Function>) -> String {
    let (function, is_joint) = (&unit.module.functions[handle], unit.is_lockstep(Some(handle)));
    unit.locate(unit.module.functions.get_span(handle));
    let mut writer = Writer::new(unit, function, &unit.program.info[handle], false);
    let arguments = writer.name_arguments();
    let own = function.arguments.iter().zip(&arguments);
    let mut parameters: Vec<_> = own.map(|(argument, name)| format!("{} {name}", unit.named(argument.ty))).collect();
    let result = function.result.as_ref().map_or("void".to_owned(), |result| unit.named(result.ty));
    for variable in unit.variables_of(handle) {
        parameters.push(unit.pointer_parameter(variable, false));
        parameters.extend(unit.length_parameter(variable).map(|length| format!("u32 {length}")));
    }
    parameters.extend(is_joint.then(|| unit.hidden_parameters()));
    let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
    let (qualifiers, name) = (unit.dialect.function, &unit.functions[handle.index()]);
    format!("\n{qualifiers} {result} {name}({parameters}) {{\n{}}}\n", writer.finish(&arguments, Some(handle)))
}
