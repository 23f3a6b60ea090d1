//! The one type of problem that the catalog has: plain data, and a function that checks the answer.

use crossflop_backends::Ceilings;

use super::check::Verdict;
use crate::{
    benchmark::{Outputs, Problem, Role, Tensor, Timed},
    record::Work,
};

type Check = Box<dyn Fn(&mut dyn Outputs) -> Verdict>;
type Ceiling = Box<dyn Fn(&Ceilings) -> Option<f64>>;

/// Each field answers the method of [`Problem`] that has its name.
pub struct CatalogProblem {
    pub tensors: Vec<Tensor>,
    pub work: Vec<Work>,
    pub check: Check,
    pub ceiling: Ceiling,
    pub above_ceiling_warning: &'static str,
    pub timed: Timed,
    pub repeats_alike: bool,
    pub resumes: bool,
    pub extra_checks: Box<dyn Fn() -> Vec<Self>>,
}

impl CatalogProblem {
    /// A reference that is slow to compute belongs in a `LazyCell` that `check` owns, since a problem must be cheap to
    /// make. If the first count of `work` is of bytes, the ceiling is the memory's.
    pub fn new(
        tensors: impl Into<Vec<Tensor>>,
        work: impl Into<Vec<Work>>,
        check: impl Fn(&mut dyn Outputs) -> Verdict + 'static,
    ) -> Self {
        let (tensors, work) = (tensors.into(), work.into());
        let counts_bytes = matches!(work[..], [Work::Bytes(_), ..]);
        Self {
            check: Box::new(check),
            ceiling: Box::new(move |chip| chip.bandwidth.filter(|_| counts_bytes)),
            above_ceiling_warning: "the figure is above the memory's ceiling, so a cache served it: try a larger n",
            timed: Timed::Execution,
            repeats_alike: !tensors.iter().any(|tensor| matches!(tensor.role, Role::Updated(_))),
            resumes: false,
            extra_checks: Box::new(Vec::new),
            tensors,
            work,
        }
    }

    pub fn with_ceiling(self, ceiling: impl Fn(&Ceilings) -> Option<f64> + 'static) -> Self {
        Self { ceiling: Box::new(ceiling), ..self }
    }
}

impl Problem for CatalogProblem {
    fn tensors(&self) -> Vec<Tensor> {
        self.tensors.clone()
    }

    fn work(&self) -> Vec<Work> {
        self.work.clone()
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Verdict {
        (self.check)(outputs)
    }

    fn ceiling(&self, chip: &Ceilings) -> Option<f64> {
        (self.ceiling)(chip)
    }

    fn above_ceiling_warning(&self) -> &'static str {
        self.above_ceiling_warning
    }

    fn timed(&self) -> Timed {
        self.timed
    }

    fn repeats_alike(&self) -> bool {
        self.repeats_alike
    }

    fn resumes(&self) -> bool {
        self.resumes
    }

    fn extra_checks(&self) -> Vec<Box<dyn Problem>> {
        (self.extra_checks)().into_iter().map(|problem| Box::new(problem) as _).collect()
    }
}
