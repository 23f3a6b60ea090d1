//! Puts a looped kernel together: its state, the loop over the workgroups, and the function that is exported.

use naga::{AddressSpace, Scalar, TypeInner, proc::TypeResolution};

use super::{
    phases::{Origin, Part, Phases},
    state::Frame,
    streaming::FENCE,
    words::names_in,
};
use crate::{
    Checks, Kernel,
    translate::{
        Parameter,
        dialect::{Loops, Offload},
        kernels::{Declared, input, zeroing},
        unit::Unit,
        writer::{Spelling, Writer},
    },
};

const SCRATCH_ALIGNMENT: u32 = 256;

/// The part of the head comment that says how any of the kernels is called.
pub fn abi(loops: Loops) -> &'static str {
    match loops {
        Loops::OnOneThread => {
            "//\n// A kernel runs the workgroups from `first` up to `end`, counted with x fastest, on the calling thread.\n\
             // `arguments` has the address of each argument, and `workgroups` the grid. Each thread needs\n\
             // NAMEscratch bytes of `scratch`, aligned to 256.\n"
        }
        Loops::Offloaded(_) => {
            "//\n// A kernel runs its whole grid, `workgroups`, `teams` workgroups at a time. `arguments` has the address of\n\
             // each argument, and pointers are the device's. It needs `teams` times NAMEscratch bytes of `scratch`,\n\
             // on the device and aligned to 256. OpenACC runs on the current device, whatever `device` is.\n"
        }
    }
}

fn indented(text: &str, depth: usize) -> String {
    text.lines().filter(|line| !line.is_empty()).map(|line| format!("{}{line}\n", "    ".repeat(depth))).collect()
}

/// The workgroup and private variables. With checks on, the former start as zeroes.
fn declare_variables(writer: &mut Writer, kernel: Kernel, offload: Option<Offload>) {
    let (unit, mut is_zeroed) = (writer.unit, false);
    for (handle, variable) in kernel.globals() {
        unit.locate(unit.module.global_variables.get_span(handle));
        let name = &unit.globals[handle.index()];
        match (variable.space, offload) {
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
                let ty = unit.named(variable.ty);
                writer.phases.members.push(format!("{ty} {name};"));
                writer.once(&format!("{ty}* const {name} = &state->{name};"));
                if unit.checks == Checks::On {
                    writer.line(&zeroing(unit, kernel, variable.ty, &format!("state->{name}")));
                    is_zeroed = true;
                }
            }
            _ => {}
        }
    }
    if is_zeroed {
        writer.end_phase();
    }
}

fn phases(unit: &Unit, kernel: Kernel, offload: Option<Offload>) -> Phases {
    let function = &kernel.entry().function;
    let mut writer = Writer::new(unit, function, unit.program.info.get_entry_point(kernel.index), true);
    (writer.depth, writer.phases) = (0, Phases::new(kernel.invocations()));
    let names = writer.name_arguments();
    for (argument, name) in function.arguments.iter().zip(&names) {
        let value = input(unit, kernel, argument.ty, argument.binding.as_ref());
        writer.add_variable(name, &TypeResolution::Handle(argument.ty), Origin::Derived(value));
    }
    writer.add_variable(
        "active",
        &TypeResolution::Value(TypeInner::Scalar(Scalar::BOOL)),
        Origin::Initial("true".into()),
    );
    declare_variables(&mut writer, kernel, offload);
    writer.write_out(&names.into_iter().map(Spelling::Whole).collect::<Vec<_>>());
    writer.end_phase();
    writer.phases
}

/// What one workgroup does.
fn workgroup(phases: &Phases, frames: Vec<Frame>, [x, y, _]: [u32; 3], directive: &str) -> String {
    let (mut text, mut frames) = (String::new(), frames.into_iter());
    let place = match x == phases.invocations {
        true => "const u32 local_x = own;".to_owned(),
        false => format!("const u32 local_x = own % {x}u, local_y = own / {x}u % {y}u, local_z = own / {x}u / {y}u;"),
    };
    for part in &phases.parts {
        match part {
            Part::Once(line, nesting) => text += &indented(line, *nesting),
            Part::Each(phase) => {
                let Frame { before, after } = frames.next().unwrap_or_default();
                let inside = [before.join("\n"), phase.statements.clone(), after.join("\n")].join("\n");
                let is_placed = names_in(&inside).any(|(_, name)| name.starts_with("local_"));
                if !inside.trim().is_empty() {
                    let inside = indented(&format!("{}\n{inside}", if is_placed { &place } else { "" }), 1);
                    let whole =
                        format!("{directive}\nfor (u32 own = 0u; own < {}u; own++) {{\n{inside}}}", phase.count);
                    text += &indented(&whole, phase.nesting);
                }
            }
        }
    }
    text
}

const PLACE_IN_GRID: &str = "const u64 row = group / groups_x;\n\
    const u32 group_x = group - row * groups_x, group_y = (u32)(row % groups_y), group_z = (u32)(row / groups_y);";

fn on_one_thread(phases: &Phases, workgroup: &str) -> String {
    let inside = indented(&format!("{PLACE_IN_GRID}\n{workgroup}"), 1);
    format!("for (u64 group = first; group < end; group++) {{\n{inside}}}\n{}", if phases.streams { FENCE } else { "" })
}

fn on_teams(offload: Offload, declared: &[Declared], invocations: u32, state: &str, workgroup: &str) -> String {
    let list = |pointers: bool, own: &str| {
        let wanted = declared.iter().filter(|it| matches!(it.parameter, Parameter::Pointer { .. }) == pointers);
        wanted.map(|it| format!("{}, ", it.name)).collect::<String>() + own
    };
    let (pointers, values) = (list(true, "scratch"), list(false, "groups_x, groups_y, groups_z, end"));
    let inside = indented(&format!("{state}* const state = scratch + team;\n{PLACE_IN_GRID}\n{workgroup}"), 1);
    let team = format!("for (u64 group = team; group < end; group += teams) {{\n{inside}}}");
    format!(
        "const u64 end = (u64)groups_x * groups_y * groups_z;\n{}\nfor (u32 team = 0u; team < teams; team++) {{\n{}}}",
        (offload.teams)(&pointers, &values, invocations),
        indented(&team, 1)
    )
}

pub fn kernel(unit: &Unit, kernel: Kernel, loops: Loops, declared: &[Declared]) -> String {
    unit.scalar(Scalar::U64);
    let (entry, offload) =
        (&unit.entries[kernel.index], if let Loops::Offloaded(it) = loops { Some(it) } else { None });
    let mut phases = phases(unit, kernel, offload);
    let (frames, state) = (phases.frames(unit), format!("{entry}state"));
    let workgroup = workgroup(&phases, frames, kernel.workgroup_size(), offload.map_or("", |it| it.each));
    let (body, range, passed, scratch) = match offload {
        None => (on_one_thread(&phases, &workgroup), "u64 first, u64 end", "first, end", "restrict state"),
        Some(offload) => {
            let body = on_teams(offload, declared, phases.invocations, &state, &workgroup);
            (body, "int device, u32 teams", "device, teams", "scratch")
        }
    };
    let (members, aligned) = (indented(&phases.members.join("\n"), 1), (unit.dialect.aligned)(SCRATCH_ALIGNMENT));
    let parameters: String = declared.iter().map(|it| format!("\n    {},", it.text)).collect();
    let unpack = |(at, it): (usize, &Declared)| {
        format!("    {0} {1};\n    __builtin_memcpy(&{1}, arguments[{at}], sizeof {1});\n", it.passed_as, it.name)
    };
    let unpacked: String = declared.iter().enumerate().map(unpack).collect();
    let names: String = declared.iter().map(|it| format!("{}, ", it.name)).collect();
    format!(
        "\ntypedef struct {aligned} {{\n{members}}} {state};\n\n\
         const u64 {entry}scratch = sizeof({state});\n\n\
         // Apart, so that `restrict` holds.\n\
         static __attribute__((noinline)) void {entry}run({parameters}\n    \
             u32 groups_x, u32 groups_y, u32 groups_z, {range}, {state}* {scratch}) {{\n{}}}\n\n\
         void {entry}(const void* const* arguments, const u32* workgroups, {range}, void* scratch) {{\n{unpacked}    \
             {entry}run({names}workgroups[0], workgroups[1], workgroups[2], {passed}, scratch);\n}}\n",
        indented(&body, 1),
    )
}
