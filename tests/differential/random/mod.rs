//! Random well-typed programs, each with one right answer.
//!
//! Invocations share nothing, loops are counted, and indices are in range. A float is always a small
//! whole number, so its arithmetic is exact. Every expression has a variable in it, because WGSL
//! refuses a constant one that overflows. A subgroup operation takes a value that all invocations have.

mod expressions;
mod statements;
mod types;

use std::{collections::BTreeSet, env, fmt::Write, ops::Range, sync::Arc};

use libtest_mimic::Failed;
use types::{Kind, RECORD};

use crate::{
    case::{Data, Program, words},
    common::WGPU,
    driver::Driver,
};

const INVOCATIONS: usize = 16;
/// The fewest invocations that the C dialect takes through a loop together.
const WORKGROUP_SIZE: usize = 8;
const HELPERS: usize = 2;
/// Each gives back a value that all invocations have.
const SUBGROUP_CALLS: [&str; 3] = ["subgroupMax", "subgroupOr", "subgroupBroadcastFirst"];

pub fn seeds() -> Range<u64> {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse().expect(name));
    let first = setting("CROSSFLOP_FIRST_SEED", 0);
    first..first + setting("CROSSFLOP_PROGRAMS", 36)
}

/// Something that can be read by name.
#[derive(Clone)]
struct Variable {
    name: String,
    kind: Kind,
    is_mutable: bool,
}

/// A function of a value and of a pointer to a local variable.
#[derive(Clone, Copy)]
struct Helper {
    value: Kind,
    pointee: Kind,
    result: Kind,
}

#[derive(Default)]
struct Generator {
    state: u64,
    names: usize,
    scope: Vec<Variable>,
    helpers: Vec<Helper>,
    /// Compilers inline every call, so a function has few. That bounds its loop iterations too.
    calls_left: usize,
    statements_left: usize,
    /// The subgroup operations to come. On OpenCL, the control flow around them is masked.
    subgroup_calls_left: usize,
    /// The loops with a barrier that are still to come, which a driver on a CPU has to take apart.
    barriers_left: usize,
}

impl Generator {
    /// The top of a linear congruential sequence, whose low bits are poor.
    fn word(&mut self) -> u32 {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 32) as u32
    }

    fn below(&mut self, end: usize) -> usize {
        ((u64::from(self.word()) * end as u64) >> 32) as usize
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// Edge values as often as ordinary ones.
    fn operand(&mut self) -> i32 {
        match self.below(4) {
            0 => self.pick(&[0, 1, -1, 31, 32, i32::MIN, i32::MAX, 0xffff]),
            1 => self.below(41) as i32 - 20,
            _ => self.word() as i32,
        }
    }

    fn declare(&mut self, name: &str, kind: Kind, is_mutable: bool) {
        self.scope.push(Variable { name: name.into(), kind, is_mutable });
    }

    fn helper(&mut self) -> String {
        let helper = Helper { value: self.kind(), pointee: self.kind(), result: self.kind() };
        let Helper { value, pointee, result } = helper;
        let globals = self.scope.len();
        self.declare("value", value, false);
        self.declare("(*pointer)", pointee, true);
        (self.calls_left, self.statements_left) = (1, 4);
        let (body, last) = (self.body(Some(result)), self.expression(result, 2));
        self.scope.truncate(globals);
        let index = self.helpers.len();
        self.helpers.push(helper);
        format!(
            "fn helper{index}(value: {value}, pointer: ptr<function, {pointee}>) -> {result} {{\n{body}  return {last};\n}}\n"
        )
    }

    fn source(&mut self) -> String {
        let mut source = format!(
            "{RECORD}
struct Result {{ words: vec4u, record: Record }}
@group(0) @binding(0) var<storage> given: array<vec4i>;
@group(0) @binding(1) var<storage, read_write> found: array<Result>;
var<private> hash: u32;
var<private> input: vec4i;
var<private> record: Record;
fn note(word: u32) {{ hash = (hash ^ word ^ (hash >> 15)) * 16777619u; }}
"
        );
        self.declare("input", Kind::INPUT, false);
        let first_record = self.construct(Kind::Record, 0);
        self.declare("record", Kind::Record, true);
        (0..HELPERS).for_each(|_| source += &self.helper());

        writeln!(
            source,
            "@compute @workgroup_size({WORKGROUP_SIZE}) fn main(@builtin(global_invocation_id) id: vec3u) {{"
        )
        .unwrap();
        source += "  input = given[id.x];\n  hash = id.x;\n";
        self.calls_left = 0;
        writeln!(source, "  record = {first_record};").unwrap();
        for helper in self.helpers.clone() {
            write!(source, "  {}", self.declaration(helper.pointee, true, 1)).unwrap();
        }
        (self.calls_left, self.statements_left) = (2, 9);
        self.declare("found[id.x].record", Kind::Record, true);
        source += "  found[id.x].record = record;\n";
        source += &self.body(None);
        source + "  found[id.x].words = vec4(hash, record.bits.xz, u32(record.count));\n}\n"
    }
}

/// Without `uses_subgroups`, each subgroup operation is replaced by its operand, which changes no result.
pub fn program(seed: u64, uses_subgroups: bool) -> Program {
    let (subgroup_calls_left, barriers_left) = [(0, 0), (0, 2), (0, 0), (2, 0)][seed as usize % 4];
    let state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mut generator = Generator { state, subgroup_calls_left, barriers_left, ..Generator::default() };
    let source = generator.source();
    let source = if uses_subgroups {
        source
    } else {
        SUBGROUP_CALLS.iter().fold(source, |source, name| source.replace(name, ""))
    };
    let given = Data::words((0..4 * INVOCATIONS).map(|_| generator.operand()));
    let data = vec![("given", given), ("found", Data::Poisoned(INVOCATIONS * types::RESULT_BYTES))];
    Program {
        workgroups: [(INVOCATIONS / WORKGROUP_SIZE) as u32, 1, 1],
        ..Program::new(&format!("program_{seed}"), &source, data)
    }
}

/// Zero has two signs as a float, and WGSL lets a device give either.
fn comparable(found: &[u8]) -> Vec<i32> {
    let is_float = |at: usize| types::FLOAT_WORDS.contains(&(at % (types::RESULT_BYTES / 4)));
    words(found)
        .into_iter()
        .enumerate()
        .map(|(at, word)| if is_float(at) && word == i32::MIN { 0 } else { word })
        .collect()
}

pub fn agrees_everywhere(drivers: &[Arc<Driver>], seed: u64) -> Result<(), Failed> {
    let failed = |why: String| Failed::from(format!("seed {seed}: {why}\n{}", program(seed, true).source()));
    let mut results = Vec::new();
    for driver in drivers {
        // This holds the translations to a result that owes nothing to subgroups.
        let outputs = driver.run(&program(seed, driver.device.id.api != WGPU));
        let outputs = outputs.map_err(|error| failed(format!("on {}: {error}", driver.name())))?;
        results.push((driver.name(), comparable(&outputs["found"])));
    }
    let (width, (first_name, first)) = (types::RESULT_BYTES / 4, &results[0]);
    if let Some(at) = (0..first.len()).find(|&at| results.iter().any(|(_, other)| other[at] != first[at])) {
        let values: String = results.iter().map(|(name, found)| format!("\n  {} on {name}", found[at])).collect();
        return Err(failed(format!("word {} of invocation {} is{values}", at % width, at / width)));
    }
    let hashes: BTreeSet<_> = first.iter().step_by(width).collect();
    if hashes.len() < INVOCATIONS / 2 || hashes.iter().all(|hash| (0..INVOCATIONS as i32).contains(hash)) {
        return Err(failed(format!("the hashes on {first_name} show that little was computed: {hashes:?}")));
    }
    Ok(())
}
