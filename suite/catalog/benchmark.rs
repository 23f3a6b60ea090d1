//! What a benchmark is: axes, and for each case some arrays, a work count and a check.

use std::rc::Rc;

use crossflop_backends::{Ceilings, Error, Result};

use super::{
    Accuracy, Array, Axis, Case, Group, Outputs, Params, Role, RowKind, Scale, Seed, Stop, Type, Variant, Work,
};

pub(super) type Pose = Rc<dyn Fn(&Case) -> Result<Box<dyn Problem>>>;

/// The default values of n on a chip, given those of the other axes. With none, such a case is left out.
pub type Sizes = fn(Scale, &Params) -> Vec<u64>;

#[derive(Clone)]
pub struct Benchmark {
    pub name: &'static str,
    pub group: Group,
    pub kind: RowKind,
    /// What it computes, in a line.
    pub summary: &'static str,
    /// How its work is counted, in a line.
    pub counted: &'static str,
    pub axes: Vec<Axis>,
    pub default_n: Sizes,
    /// Whether a flush would defeat it. If so it runs in the mode `warm`, whichever is asked for.
    pub is_warm: bool,
    /// Cheap at any size: it makes no data. It refuses a case that the check cannot judge.
    pub(super) pose: Pose,
    pub variants: Vec<Variant>,
}

impl Benchmark {
    /// Fails unless `params` has one admissible value for each axis.
    pub fn seeded_problem(&self, params: &Params, seed: Seed) -> Result<(Case, Box<dyn Problem>)> {
        let fits = |axis: &Axis| params.get(&axis.name).is_some_and(|value| axis.admits(value));
        if params.len() != self.axes.len() || !self.axes.iter().all(fits) {
            return Err(Error::Failed(format!("{params:?} is not a case of {}", self.name)));
        }
        let case = Case::new(params, seed)?;
        let problem = (self.pose)(&case)?;
        Ok((case, problem))
    }

    /// For a caller that needs the arrays, the work or the plans, none of which depends on the seed.
    pub fn problem(&self, params: &Params) -> Result<(Case, Box<dyn Problem>)> {
        self.seeded_problem(params, Seed::default())
    }
}

/// One case of a benchmark.
pub trait Problem {
    fn arrays(&self) -> Vec<Array>;

    /// It gives the row's figure.
    fn work(&self) -> Work;

    /// Another count of the same execution, for the record.
    fn other_work(&self) -> Option<Work> {
        None
    }

    /// The rate of [`Self::work`] that the chip cannot pass, where that is known.
    fn ceiling(&self, case: &Case, chip: &Ceilings) -> Option<f64> {
        match (self.work(), case.ty) {
            (Work::Bytes(_), _) => chip.bandwidth,
            (Work::Flops(_), Type::F32) => chip.f32,
            (Work::Flops(_), Type::F64) => chip.f64,
            _ => None,
        }
    }

    fn timed(&self) -> Timed {
        Timed::Execution
    }

    /// Whether an execution does the same work when it follows another, with nothing put back.
    fn repeats_alike(&self) -> bool {
        !self.arrays().iter().any(|array| matches!(array.role, Role::Updated(_)))
    }

    /// Whether an execution starts from the outputs of the one before. They are then not poisoned between samples.
    fn resumes(&self) -> bool {
        false
    }

    /// Problems with the same arrays, whose inputs show faults that these could hide. Each is executed once, untimed.
    fn extra_checks(&self) -> Vec<Box<dyn Problem>> {
        Vec::new()
    }

    /// Judges the outputs against what the host works out from the inputs' definitions.
    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop>;
}

/// What a sample is the time of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timed {
    /// The steps on the device, by its own clock and without launch latency.
    Execution,
    /// From the host's first call until it knows that the steps are done, by its clock.
    RoundTrip,
    /// Likewise, from the text of shaders whose constant `salt` is new to every cache.
    Compilation { salt: &'static str },
}
