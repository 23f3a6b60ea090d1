//! Tables that single out some rows of a record: headlines, the layers of a network, and goals.
//!
//! They are a choice of this version, and no part of the file. The catalog states them, and a command hands them to a
//! report.

use super::{Params, Row, Value};

/// All that a report is told of the catalog.
#[derive(Clone, Debug, Default)]
pub struct Highlights {
    pub headlines: &'static [Headline],
    /// Each layer's benchmark whose tokens are not counted by n, with the axis that counts them.
    pub token_axes: &'static [(&'static str, &'static str)],
    pub passes: Vec<Pass>,
}

/// A question that a buyer asks first, and the rows that answer it.
#[derive(Clone, Copy, Debug)]
pub struct Headline {
    pub title: &'static str,
    /// Why the figure matters, in a sentence.
    pub why: &'static str,
    pub benchmark: &'static str,
    /// An axis, and the value that it has to have.
    pub only: Option<(&'static str, &'static str)>,
    /// The element type under which a short summary quotes it. With none, a short summary leaves it out.
    pub short_type: Option<&'static str>,
}

/// One pass of some tokens through all the layers of a network.
#[derive(Clone, Debug)]
pub struct Pass {
    pub network: &'static str,
    pub phase: String,
    /// The type of the weights.
    pub ty: &'static str,
    pub tokens: u64,
    pub terms: Vec<Term>,
}

/// A layer of a pass, as a case of a benchmark.
#[derive(Clone, Debug)]
pub struct Term {
    pub name: &'static str,
    /// How often a pass runs it.
    pub count: u32,
    pub benchmark: &'static str,
    /// A value for each of the benchmark's axes.
    pub shape: Vec<(&'static str, Value)>,
    /// The axes in which a row may differ from the shape, each with the power of it that the work grows by.
    pub powers: &'static [(&'static str, i32)],
    /// The largest factor by which a row may differ in any one of those.
    pub reach: f64,
}

/// The speed that a goal is a share of.
#[derive(Clone, Copy, Debug)]
pub enum Reference {
    /// The fastest library row of the same case.
    Library,
    /// The fastest library row of another benchmark, in one element type.
    LibraryOf {
        benchmark: &'static str,
        ty: &'static str,
    },
    Ceiling,
    /// Another suite's figure, which holds for one model alone.
    Published {
        suite: &'static str,
        model: &'static str,
        speed: f64,
    },
}

/// The shares of a reference that a benchmark's kernels are meant to reach, in one element type.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub benchmark: &'static str,
    pub ty: &'static str,
    pub reference: Reference,
    pub tuned: f64,
    pub portable: Option<f64>,
}

/// The speed that each size of a kind of work is held against.
#[derive(Clone, Copy, Debug)]
pub enum Against {
    /// The fastest library row of the same case.
    Library,
    /// A bandwidth that holds for one model alone. `bytes` gives those of a row's bytes that count towards it.
    Bandwidth { model: &'static str, speed: f64, bytes: fn(&Row) -> Option<f64> },
}

/// Which of a benchmark's sizes a goal is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shapes {
    /// Those that a full run has if no size is named.
    Default,
    Other,
    All,
}

/// The shares of a reference that the tuned tier is meant to reach, over all the sizes of a kind of work.
#[derive(Clone, Copy, Debug)]
pub struct SizeGoal {
    pub benchmark: &'static str,
    /// Says in words what `covers` and `shapes` choose.
    pub scope: &'static str,
    pub covers: fn(&Params) -> bool,
    pub shapes: Shapes,
    pub against: Against,
    /// The geometric mean.
    pub mean: f64,
    pub least: f64,
}

/// All that a scorecard holds a record to.
#[derive(Clone, Copy, Debug)]
pub struct Goals {
    pub gpu: &'static [Goal],
    pub cpu: &'static [Goal],
    /// These are for GPUs.
    pub sizes: &'static [SizeGoal],
    /// The share of its speed under Vulkan that WGSL is meant to keep under each API that it is translated for.
    pub translated: f64,
}
