//! One implementation of a benchmark, and what it may ask for while it makes its plan.

use std::{borrow::Cow, rc::Rc};

use crossflop_backends::{Api, Checks, Device, Element, Error, Result, Span, Step};
use itertools::Itertools;

use super::{Case, Function, Tensor};
use crate::record::{Params, Tier, revision};

/// When a variant's untimed steps run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Once, after the inputs are written. Every execution starts from what these steps leave.
    Setup,
    /// Before each sample. In the mode `warm`, what these steps read stays in the caches.
    BeforeSample,
    /// After each sample, and before its outputs are checked.
    Check,
}

/// A variant's view of the device and of the problem's tensors, while it makes its plan.
pub trait PlanBuilder {
    fn device(&self) -> &Device;

    fn checks(&self) -> Checks;

    /// Exactly the tensor's elements.
    fn span(&self, tensor: &str) -> Result<Span>;

    /// The tensor and the guard after it, so that a shader's overrun lands where it will be seen.
    fn binding(&self, tensor: &str) -> Result<Span>;

    /// Adds a tensor for the plan's own use, such as a table.
    fn add(&mut self, tensor: Tensor) -> Result<()>;

    /// Adds working memory, which is poisoned and guarded as an output is.
    fn scratch(&mut self, name: &str, element: Element, len: u64) -> Result<()> {
        self.add(Tensor::output(name, element, [len]))
    }

    fn untimed(&mut self, phase: Phase, steps: Vec<Step>);

    /// The value to use for a constant, which is `shipped` unless the run is tuned. The row records it.
    fn constant(&self, name: &'static str, shipped: u64) -> u64;
}

/// Pads a grid or a block to three sides. `unit` names what they count, in the refusal of one that is too long.
pub fn grid_sides(counts: &[u64], unit: &str) -> Result<[u32; 3]> {
    let sides = counts.iter().chain(&[1; 3]).take(3).filter_map(|&count| count.try_into().ok()).collect_array();
    sides.ok_or_else(|| Error::Unsupported(format!("needs {counts:?} {unit}; the limit of every API is below 2^32")))
}

/// A constant that a variant asks its [`PlanBuilder`] for, and the values that `--tune` tries.
pub type Tunable = (&'static str, &'static [u64]);

/// Gives the timed steps of a case without making any data, and so is cheap at any size.
type Steps = Rc<dyn Fn(&Case, &mut dyn PlanBuilder) -> Result<Vec<Step>>>;

#[derive(Clone, derive_more::Debug)]
#[debug("{name:?}")]
pub struct Variant {
    pub name: String,
    pub tier: Tier,
    pub apis: &'static [Api],
    /// The text of its kernels. A library has none.
    pub sources: Vec<Cow<'static, str>>,
    /// Whether it implements a case. If not, there is no row.
    pub takes: fn(&Params) -> bool,
    pub tunables: &'static [Tunable],
    /// Whether its first use takes seconds to compile, so that a quick run that names nothing leaves it out.
    pub is_slow_to_compile: bool,
    /// The user is told if none of the run's devices can run it.
    pub is_expected_to_run: bool,
    pub steps: Steps,
    /// What is called in place of any timed steps.
    pub function: Option<Rc<dyn Function>>,
}

impl Variant {
    pub fn new<S: Into<Vec<Step>>>(
        name: &str,
        tier: Tier,
        apis: &'static [Api],
        sources: impl IntoIterator<Item = &'static str>,
        steps: impl Fn(&Case, &mut dyn PlanBuilder) -> Result<S> + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            tier,
            apis,
            sources: sources.into_iter().map(Cow::Borrowed).collect(),
            takes: |_| true,
            tunables: &[],
            is_slow_to_compile: false,
            is_expected_to_run: false,
            function: None,
            steps: Rc::new(move |case, plan| steps(case, plan).map(Into::into)),
        }
    }

    /// A variant under the APIs whose memory an array library can share.
    pub fn of_function(name: &str, function: Rc<dyn Function>) -> Self {
        let planless = Self::new(name, Tier::Function, &[Api::Cuda, Api::Hip, Api::Cpu], [], |_, _| Ok(Vec::new()));
        Self { function: Some(function), is_expected_to_run: true, ..planless }
    }

    /// A hash that changes when the text of its kernels does.
    pub fn revision(&self) -> Option<String> {
        revision(self.sources.iter().map(|text| &**text))
    }

    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    #[must_use]
    pub fn taking(self, takes: fn(&Params) -> bool) -> Self {
        Self { takes, ..self }
    }

    /// The planner must refuse, as unsupported, any combination of these that makes no sense.
    #[must_use]
    pub fn tuning(self, tunables: &'static [Tunable]) -> Self {
        Self { tunables, ..self }
    }
}
