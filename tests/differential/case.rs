//! A shader, what it is given, and how its output is judged. Nothing here knows a device.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Debug,
};

use crossflop_backends::{Checks, Shader};

use crate::numbers::{Number, Want};

/// Fills what a shader should write, and what it should leave alone.
pub const POISON: u8 = 0xa5;

#[derive(Clone)]
pub enum Data {
    Storage(Vec<u8>),
    /// A storage buffer of so many bytes of [`POISON`].
    Poisoned(usize),
    /// A uniform or an immediate.
    Value(Vec<u8>),
}

impl Data {
    pub fn words(words: impl IntoIterator<Item = i32>) -> Self {
        Self::Storage(words.into_iter().flat_map(i32::to_le_bytes).collect())
    }

    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::Storage(bytes) | Self::Value(bytes) => bytes.clone(),
            &Self::Poisoned(count) => vec![POISON; count],
        }
    }
}

/// One dispatch of the entry point `main`.
#[derive(Clone)]
pub struct Program {
    pub shader: Shader,
    pub workgroups: [u32; 3],
    pub data: Vec<(&'static str, Data)>,
    pub checks: Checks,
}

impl Program {
    /// One workgroup, with checks on. The `enable` lines that the source needs go on its first line.
    pub fn new(name: &str, source: &str, data: Vec<(&'static str, Data)>) -> Self {
        let extensions: [(&str, &[&str]); 3] =
            [("f16", &["f16"]), ("wgpu_f64", &["f64"]), ("wgpu_int16", &["i16", "u16"])];
        let needed = extensions.iter().filter(|(_, types)| types.iter().any(|name| source.contains(name)));
        let enables: String = needed.map(|(extension, _)| format!("enable {extension}; ")).collect();
        Self { shader: Shader::new(name, enables + source), workgroups: [1; 3], data, checks: Checks::On }
    }

    pub fn source(&self) -> &str {
        &self.shader.files[0].text
    }
}

/// Each storage buffer after the dispatch.
pub type Outputs = BTreeMap<&'static str, Vec<u8>>;

pub fn words(bytes: &[u8]) -> Vec<i32> {
    bytemuck::pod_collect_to_vec(bytes)
}

/// What was compared, and the wrong values under the expression that gave them.
#[derive(Default)]
pub struct Verdict {
    pub compared: usize,
    pub expressions: BTreeSet<String>,
    pub wrong: BTreeMap<String, Vec<String>>,
}

impl Verdict {
    pub fn compare<T: Debug>(&mut self, what: &str, given: T, want: Want, found: Number) {
        self.compared += usize::from(want != Want::Anything);
        if !self.expressions.contains(what) {
            self.expressions.insert(what.to_owned());
        }
        if !want.admits(found) {
            self.fail(what, format!("given {given:?}: expected {want:?}, found {found:?}"));
        }
    }

    pub fn fail(&mut self, what: &str, how: String) {
        self.wrong.entry(what.to_owned()).or_default().push(how);
    }
}

type Judge = Box<dyn Fn(&Outputs, &mut Verdict) + Send + Sync>;

pub struct Case {
    pub program: Program,
    judge: Judge,
}

impl Case {
    pub fn new(program: Program, judge: impl Fn(&Outputs, &mut Verdict) + Send + Sync + 'static) -> Self {
        Self { program, judge: Box::new(judge) }
    }

    pub fn name(&self) -> &str {
        self.program.shader.path()
    }

    pub fn judge(&self, outputs: &Outputs) -> Verdict {
        let mut verdict = Verdict::default();
        (self.judge)(outputs, &mut verdict);
        verdict
    }
}
