//! Tables that single out some rows of a record: headlines and goals.
//!
//! They are a choice of this version, and no part of the file. The catalog states them, and a command hands them to a
//! report.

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

/// All that a scorecard holds a record to.
#[derive(Clone, Copy, Debug)]
pub struct Goals {
    pub gpu: &'static [Goal],
    pub cpu: &'static [Goal],
    /// The share of its speed under Vulkan that WGSL is meant to keep under each API that it is translated for.
    pub translated: f64,
}
