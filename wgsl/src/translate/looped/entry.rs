//! Puts a looped kernel together: its state, the loop over the workgroups, and the function that is exported.

use naga::Scalar;

use super::{phases::Phases, streaming::FENCE, workgroup::indented};
use crate::{
    Kernel,
    translate::{
        Parameter,
        dialect::{Loops, Offload},
        kernels::Declared,
        unit::Unit,
    },
};

const SCRATCH_ALIGNMENT: u32 = 256;
/// `restrict` holds best for the parameters of a function that stays one.
const APART: &str = "static __attribute__((noinline)) void";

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

pub fn kernel(unit: &Unit, kernel: Kernel, declared: &[Declared]) -> String {
    unit.scalar(Scalar::U64);
    let (entry, mut phases) = (&unit.entries[kernel.index], Phases::of(unit, kernel));
    let parameters: String = declared.iter().map(|it| format!("\n    {},", it.text)).collect();
    let names: String = declared.iter().map(|it| format!("{}, ", it.name)).collect();
    let (state, mut apart) = (format!("{entry}state"), Vec::new());
    let workgroup = phases.text(unit, kernel.workgroup_size(), |inside| {
        if !unit.offload().is_some_and(|offload| offload.has_phases_apart) {
            return inside;
        }
        let name = format!("{entry}phase{}", apart.len());
        apart.push(format!(
            "{APART} {name}({parameters}\n    \
                 u32 groups_x, u32 groups_y, u32 groups_z, u32 group_x, u32 group_y, u32 group_z, \
                 {state}* restrict state, u32 own) {{\n{}}}\n\n",
            indented(&inside, 1)
        ));
        format!("{name}({names}groups_x, groups_y, groups_z, group_x, group_y, group_z, state, own);")
    });
    let (body, range, passed, scratch) = match unit.offload() {
        None => (on_one_thread(&phases, &workgroup), "u64 first, u64 end", "first, end", "restrict state"),
        Some(offload) => {
            let body = on_teams(offload, declared, phases.invocations, &state, &workgroup);
            (body, "int device, u32 teams", "device, teams", "scratch")
        }
    };
    let (members, aligned) = (indented(&phases.members.join("\n"), 1), (unit.dialect.aligned)(SCRATCH_ALIGNMENT));
    let unpack = |(at, it): (usize, &Declared)| {
        format!("    {0} {1};\n    __builtin_memcpy(&{1}, arguments[{at}], sizeof {1});\n", it.passed_as, it.name)
    };
    let unpacked: String = declared.iter().enumerate().map(unpack).collect();
    format!(
        "\ntypedef struct {aligned} {{\n{members}}} {state};\n\n\
         const u64 {entry}scratch = sizeof({state});\n\n\
         {}{APART} {entry}run({parameters}\n    \
             u32 groups_x, u32 groups_y, u32 groups_z, {range}, {state}* {scratch}) {{\n{}}}\n\n\
         void {entry}(const void* const* arguments, const u32* workgroups, {range}, void* scratch) {{\n{unpacked}    \
             {entry}run({names}workgroups[0], workgroups[1], workgroups[2], {passed}, scratch);\n}}\n",
        apart.concat(),
        indented(&body, 1),
    )
}
