//! Writes what one workgroup does, as its phases and the lines between them.

use naga::{AddressSpace, Scalar, TypeInner, proc::TypeResolution};

use super::{
    phases::{Origin, Part, Phases},
    state::Frame,
    words::names_in,
};
use crate::{
    Checks, Kernel,
    translate::{
        dialect::{Loops, Offload},
        kernels::{input, zeroing},
        unit::Unit,
        writer::{Spelling, Writer},
    },
};

pub(super) fn indented(text: &str, depth: usize) -> String {
    text.lines().filter(|line| !line.is_empty()).map(|line| format!("{}{line}\n", "    ".repeat(depth))).collect()
}

/// The workgroup and private variables. With checks on, the former start as zeroes.
fn declare_variables(writer: &mut Writer, kernel: Kernel) {
    let unit = writer.unit;
    for (handle, variable) in kernel.globals() {
        unit.locate(unit.module.global_variables.get_span(handle));
        let name = &unit.globals[handle.index()];
        match (variable.space, unit.offload()) {
            (AddressSpace::Private, _) => {
                writer.own(
                    name,
                    variable.ty,
                    unit.initial(&unit.module.global_expressions, variable.init, variable.ty),
                );
            }
            (AddressSpace::WorkGroup, None) => {
                let zero = if unit.checks == Checks::On { " = {0}" } else { "" };
                writer.once(&format!("{} {name}[1]{zero};", unit.named(variable.ty)));
            }
            (AddressSpace::WorkGroup, Some(_)) => {
                let (ty, member) = (unit.named(variable.ty), format!("state->{name}"));
                writer.phases.members.push(format!("{ty} {name};"));
                let pointer = Origin::Derived(format!("{ty}* const {name} = &{member};"));
                writer.add_variable(name, &TypeResolution::Handle(variable.ty), pointer);
                if unit.checks == Checks::On {
                    writer.line(&zeroing(unit, kernel, variable.ty, &member));
                }
            }
            _ => {}
        }
    }
    if !writer.text.is_empty() {
        writer.end_phase();
    }
}

impl Unit<'_> {
    pub fn offload(&self) -> Option<Offload> {
        if let Some(Loops::Offloaded(offload)) = self.dialect.loops { Some(offload) } else { None }
    }

    /// A loop over so many invocations.
    fn for_each(&self, count: u32, inside: &str) -> String {
        let directive = self.offload().map_or("", |offload| offload.each);
        let over =
            |first: &str, end: &str| format!("{directive}\nfor (u32 own = {first}; own < {end}; own++) {{\n{inside}}}");
        let has_atomics = || self.module.types.iter().any(|(_, ty)| matches!(ty.inner, TypeInner::Atomic(_)));
        match self.offload().and_then(|offload| offload.most_with_atomics).filter(|&most| count > most && has_atomics())
        {
            None => over("0u", &format!("{count}u")),
            Some(most) => {
                let end = format!("const u32 lanes_end = lanes + {most}u < {count}u ? lanes + {most}u : {count}u;");
                let round = indented(&format!("{end}\n{}", over("lanes", "lanes_end")), 1);
                format!("for (u32 lanes = 0u; lanes < {count}u; lanes += {most}u) {{\n{round}}}")
            }
        }
    }
}

impl Phases {
    pub(super) fn of(unit: &Unit, kernel: Kernel) -> Self {
        let function = &kernel.entry().function;
        let mut writer = Writer::new(unit, function, unit.program.info.get_entry_point(kernel.index), true);
        (writer.depth, writer.phases) = (0, Self::new(kernel.invocations()));
        let names = writer.name_arguments();
        for (argument, name) in function.arguments.iter().zip(&names) {
            let value = input(unit, kernel, argument.ty, argument.binding.as_ref());
            let declaration = format!("const {} {name} = {value};", unit.named(argument.ty));
            writer.add_variable(name, &TypeResolution::Handle(argument.ty), Origin::Derived(declaration));
        }
        let flag = TypeResolution::Value(TypeInner::Scalar(Scalar::BOOL));
        writer.add_variable("active", &flag, Origin::Initial("true".into()));
        declare_variables(&mut writer, kernel);
        writer.write_out(&names.into_iter().map(Spelling::Whole).collect::<Vec<_>>());
        writer.end_phase();
        writer.phases
    }

    /// `body` is given what the invocation `own` does in a phase, and says what stands for that in the loop.
    pub(super) fn text(&mut self, unit: &Unit, [x, y, _]: [u32; 3], mut body: impl FnMut(String) -> String) -> String {
        let (mut text, mut frames) = (String::new(), self.frames(unit).into_iter());
        let place = if x == self.invocations {
            "const u32 local_x = own;".to_owned()
        } else {
            format!("const u32 local_x = own % {x}u, local_y = own / {x}u % {y}u, local_z = own / {x}u / {y}u;")
        };
        for part in &self.parts {
            match part {
                Part::Once(line, nesting) => text += &indented(line, *nesting),
                Part::Each(phase) => {
                    let Frame { before, after } = frames.next().unwrap_or_default();
                    let inside = [before.join("\n"), phase.statements.clone(), after.join("\n")].join("\n");
                    let is_placed = names_in(&inside).any(|(_, name)| unit.dialect.local_id.contains(&name));
                    if !inside.trim().is_empty() {
                        let inside = indented(&body(format!("{}\n{inside}", if is_placed { &place } else { "" })), 1);
                        text += &indented(&unit.for_each(phase.count, &inside), phase.nesting);
                    }
                }
            }
        }
        text
    }
}
