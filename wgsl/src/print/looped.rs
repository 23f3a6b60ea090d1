//! Spells a kernel that has been split into phases: its scratch, its loop over the workgroups, and its entry.

use itertools::Itertools;
use naga::Scalar;

use super::{
    expressions::{PHASE_INDEX as INDEX, Scope},
    memory::STREAMING_FENCE,
    statements::Body,
    text::braces,
    types,
    unit::Unit,
};
use crate::{
    dialect::{Dialect, Offload},
    ir::{Argument, Kernel, Op, Phase, Space, Statement, Variable, descendants},
};

const SCRATCH_ALIGNMENT: u32 = 256;
const LINE_BYTES: u32 = 64;
/// `restrict` holds best for the parameters of a function that is not inlined.
const NOT_INLINED: &str = "static __attribute__((noinline)) void";
const PLACE_IN_GRID: &str = "const u64 row = group / groups_x;\n\
    const u32 group_x = group - row * groups_x, group_y = (u32)(row % groups_y), group_z = (u32)(row / groups_y);";

pub fn calling_convention(dialect: &Dialect) -> &'static str {
    match dialect.offload {
        None if !dialect.is_looped => "",
        None => {
            "//\n// A kernel runs the workgroups from `first` up to `end`, counted with x fastest, on the calling thread.\n\
             // `arguments` has the address of each argument, and `workgroups` the grid. Each thread needs\n\
             // NAMEscratch bytes of `scratch`, aligned to 256.\n"
        }
        Some(_) => {
            "//\n// A kernel runs its whole grid, `workgroups`, `teams` workgroups at a time. `arguments` has the address of\n\
             // each argument, and pointers are the device's. It needs `teams` times NAMEscratch bytes of `scratch`,\n\
             // on the device and aligned to 256. OpenACC runs on the current device, whatever `device` is.\n"
        }
    }
}

fn is_pointer(argument: &Variable) -> bool {
    matches!(argument.space, Space::Buffer { .. })
}

struct LoopedKernel<'a> {
    kernel: &'a Kernel,
    entry: &'a str,
    /// The declarations of the kernel's parameters, each with a comma after it.
    parameters: String,
    scope: Scope<'a>,
    offload: Option<Offload>,
    /// The most passes that one loop over the invocations may have.
    most_lanes: Option<u32>,
    /// The functions that hold the bodies of phases, on a target that needs them.
    outlined: Vec<String>,
}

impl LoopedKernel<'_> {
    /// The names of the kernel's parameters that pass the test, each with a comma after it.
    fn names(&self, test: impl Fn(&Variable) -> bool) -> String {
        let variables = self.kernel.arguments.iter().map(|it| &it.variable).filter(|it| test(it));
        variables.map(|it| self.scope.unit.variable(it) + ", ").collect()
    }

    /// The head of a function of the kernel's parameters, the grid and `more`, and the start of a call of it.
    fn function(&self, name: &str, more: &str) -> (String, String) {
        let (name, parameters) = (format!("{}{name}", self.entry), &self.parameters);
        let head = format!("{NOT_INLINED} {name}({parameters}\n    u32 groups_x, u32 groups_y, u32 groups_z, {more})");
        (head, format!("{name}({}", self.names(|_| true)))
    }

    fn phase(&mut self, Phase { count, body, .. }: &Phase) -> String {
        let mut inside = Body::new(&self.scope).block(body);
        if self.offload.is_some_and(|offload| offload.outlines_phases) {
            let state = format!("{}state* restrict state", self.entry);
            let more = format!("u32 group_x, u32 group_y, u32 group_z, {state}, u32 {INDEX}");
            let (head, call) = self.function(&format!("phase{}", self.outlined.len()), &more);
            self.outlined.push(braces(&head, &inside));
            inside = format!("{call}groups_x, groups_y, groups_z, group_x, group_y, group_z, state, {INDEX});");
        }
        let directive = self.offload.map_or("", |offload| offload.phase);
        let over = |first: &str, end: &str| {
            braces(&format!("{directive}\nfor (u32 {INDEX} = {first}; {INDEX} < {end}; {INDEX}++)"), &inside)
        };
        match self.most_lanes.filter(|most| count > most) {
            None => over("0u", &format!("{count}u")),
            Some(most) => {
                let end = format!("const u32 lanes_end = lanes + {most}u < {count}u ? lanes + {most}u : {count}u;");
                let head = format!("for (u32 lanes = 0u; lanes < {count}u; lanes += {most}u)");
                braces(&head, &format!("{end}\n{}", over("lanes", "lanes_end")))
            }
        }
    }

    /// Statements that run once for the whole workgroup.
    fn workgroup(&mut self, block: &[Statement]) -> String {
        let spell = |statement: &Statement| match statement {
            Statement::Phase(phase) if phase.body.is_empty() => String::new(),
            Statement::Phase(phase) => self.phase(phase),
            Statement::Loop { body, .. } => braces("for (;;)", &self.workgroup(body)),
            _ => Body::new(&self.scope).statement(statement),
        };
        block.iter().map(spell).join("\n")
    }

    fn on_one_thread(&self, workgroup: &str) -> String {
        let streams = descendants(&self.kernel.body).any(|it| it.evaluates(|it| matches!(it.op, Op::StreamingStore)));
        let groups = braces("for (u64 group = first; group < end; group++)", workgroup);
        format!("{groups}\n{}", if streams { STREAMING_FENCE } else { "" })
    }

    fn on_teams(&self, offload: Offload, workgroup: &str) -> String {
        let pointers = self.names(is_pointer) + "scratch";
        let values = self.names(|it| !is_pointer(it)) + "groups_x, groups_y, groups_z, end";
        let workgroup = format!("{}state* const state = scratch + team;\n{workgroup}", self.entry);
        let team = braces("for (u64 group = team; group < end; group += teams)", &workgroup);
        let directive = (offload.teams)(&pointers, &values, self.kernel.invocations());
        let teams = braces("for (u32 team = 0u; team < teams; team++)", &team);
        format!("const u64 end = (u64)groups_x * groups_y * groups_z;\n{directive}\n{teams}")
    }

    /// The type and the name of a variable that can hold each argument.
    fn holders(&self) -> impl Iterator<Item = (String, String)> {
        self.kernel.arguments.iter().map(|Argument { variable, .. }| {
            let ty = if is_pointer(variable) { "void*".into() } else { types::name(self.scope.unit, &variable.ty) };
            (ty, self.scope.unit.variable(variable))
        })
    }

    /// The definition of a variable that has the arguments, and statements that fill it and then run `grid` from it.
    fn through_variable(&self, offload: Offload, region: fn(&str) -> String, grid: &str) -> (String, String) {
        let given = format!("{}arguments", self.entry);
        let counts = ["groups_x", "groups_y", "groups_z", "teams"].map(|name| ("u32".into(), name.into()));
        let others = counts.into_iter().chain([(format!("{}state*", self.entry), "scratch".into())]);
        let all = self.holders().chain(others).collect_vec();
        let members = all.iter().map(|(ty, name)| format!("{ty} {name};")).join("\n");
        let definition = format!("{} {given};\n{}", braces("static struct", &members), (offload.table)(&given));
        let filled = all
            .iter()
            .map(|(ty, name)| format!("{given}.{name} = {}{name};", if ty == "void*" { "(void*)" } else { "" }));
        let read = all.iter().map(|(ty, name)| format!("{ty} {name} = {given}.{name};")).join("\n");
        let block = braces("", &format!("{read}\n{grid}"));
        (definition, filled.chain([region(&given), block]).join("\n"))
    }

    fn unpack_arguments(&self) -> String {
        let unpack = |(at, (ty, name)): (usize, (String, String))| {
            format!("{ty} {name};\n__builtin_memcpy(&{name}, arguments[{at}], sizeof {name});\n")
        };
        self.holders().enumerate().map(unpack).collect()
    }
}

pub fn kernel(unit: &Unit, kernel: &Kernel, entry: &str, has_atomics: bool) -> String {
    let (mut scope, offload) = (Scope::new(unit), unit.dialect.offload);
    unit.scalar(Scalar::U64);
    let declare = |it: &Argument| format!("\n    {},", scope.parameter(&it.variable, true));
    let parameters = kernel.arguments.iter().map(declare).collect();
    // A vector that lies across two lines of a cache takes two accesses.
    let aligned = if offload.is_none() { format!(" {}", (unit.dialect.aligned)(LINE_BYTES)) } else { String::new() };
    let member = |it: &Variable| format!("{} {}{aligned};", types::name(unit, &it.ty), unit.variable(it));
    let members = kernel.scratch.iter().map(member).join("\n");
    scope.indirect.extend(kernel.scratch.iter().map(|it| (it.clone(), format!("state->{}", unit.variable(it)))));
    let most_lanes = offload.and_then(|offload| offload.most_lanes_with_atomics).filter(|_| has_atomics);
    let mut looped = LoopedKernel { kernel, entry, parameters, scope, offload, most_lanes, outlined: Vec::new() };

    let workgroup = [PLACE_IN_GRID.into(), looped.workgroup(&kernel.shared), looped.workgroup(&kernel.body)].join("\n");
    let (grid, range, passed, scratch) = match offload {
        None => (looped.on_one_thread(&workgroup), "u64 first, u64 end", "first, end", "restrict state"),
        Some(offload) => (looped.on_teams(offload, &workgroup), "int device, u32 teams", "device, teams", "scratch"),
    };
    let indirect = offload.and_then(|it| Some(looped.through_variable(it, it.region?, &grid)));
    let (variable, grid) = indirect.map_or((None, grid), |(definition, statements)| (Some(definition), statements));
    let (head, call) = looped.function("run", &format!("{range}, {entry}state* {scratch}"));
    let exported = braces(
        &format!("void {entry}(const void* const* arguments, const u32* workgroups, {range}, void* scratch)"),
        &format!("{}{call}workgroups[0], workgroups[1], workgroups[2], {passed}, scratch);", looped.unpack_arguments()),
    );
    let state = braces(&format!("typedef struct {}", (unit.dialect.aligned)(SCRATCH_ALIGNMENT)), &members);
    let state = format!("{state} {entry}state;\n\nconst u64 {entry}scratch = sizeof({entry}state);");
    [vec![state], looped.outlined, Vec::from_iter(variable), vec![braces(&head, &grid), exported]].concat().join("\n\n")
}
