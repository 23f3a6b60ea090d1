//! What a benchmark is: axes, and for each case some arrays, a work count and a check.

use std::rc::Rc;

use crossflop_backends::{Error, Float, Result};

use super::{Axis, Case, Outputs, Params, Scale, Stop, Values, Variant};

pub(super) type Pose = Rc<dyn Fn(&Case) -> Result<Box<dyn Problem>>>;

#[derive(Clone)]
pub struct Benchmark {
    pub name: &'static str,
    /// What it computes, in a line.
    pub summary: &'static str,
    /// How its work is counted, in a line.
    pub counted: &'static str,
    pub axes: Vec<Axis>,
    pub default_n: fn(Scale, Float) -> u64,
    /// Cheap at any size: it makes no data. It refuses a case that the check cannot judge.
    pub(super) pose: Pose,
    pub variants: Vec<Variant>,
}

impl Benchmark {
    /// Fails unless `params` has one admissible value for each axis.
    pub fn problem(&self, params: &Params) -> Result<(Case, Box<dyn Problem>)> {
        let fits = |axis: &Axis| params.get(&axis.name).is_some_and(|value| axis.admits(value));
        if params.len() != self.axes.len() || !self.axes.iter().all(fits) {
            return Err(Error::Failed(format!("{params:?} is not a case of {}", self.name)));
        }
        let case = Case::new(params)?;
        let problem = (self.pose)(&case)?;
        Ok((case, problem))
    }
}

/// One case of a benchmark.
pub trait Problem {
    fn arrays(&self) -> Vec<Array>;

    fn work(&self) -> Work;

    /// Whether an execution does the same work when it follows another, with nothing put back.
    fn repeats_alike(&self) -> bool {
        !self.arrays().iter().any(|array| matches!(array.role, Role::Updated(_)))
    }

    /// Judges the outputs against what the host works out from the inputs' definitions.
    fn check(&self, outputs: &mut dyn Outputs) -> Result<(), Stop>;
}

/// Its elements have the case's type.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    pub name: &'static str,
    pub len: u64,
    pub role: Role,
}

#[derive(Clone, Copy, Debug)]
pub enum Role {
    Input(Values),
    Output,
    /// An input that the kernel overwrites. It is put back before each sample.
    Updated(Values),
}

/// What one execution has to do, at the least.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    /// Each element that is read, and each that is written, counts once.
    Bytes(f64),
    /// A fused multiply-add is two.
    Flops(f64),
    Items(f64),
}

impl Work {
    pub fn amount(self) -> f64 {
        let (Self::Bytes(amount) | Self::Flops(amount) | Self::Items(amount)) = self;
        amount
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bytes(_) => "bytes",
            Self::Flops(_) => "flops",
            Self::Items(_) => "items",
        }
    }
}
