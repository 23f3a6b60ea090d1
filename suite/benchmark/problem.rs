//! The problem of one case: its tensors, its work, and the check of its answer.

use std::{io, ops::Range, path::Path, rc::Rc};

use crossflop_backends::{Binding, Ceilings, Device, Dispatch, Element, Error, Result, Span, Step};

use super::Tensor;
use crate::record::{Accuracy, Work};

/// Why a job gives no figure.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stop {
    #[error("{0}")]
    Wrong(String),
    #[error(transparent)]
    Device(#[from] Error),
}

/// How near the outputs are to the reference, or else why they are wrong.
pub type Verdict = Result<Accuracy, Stop>;

/// The first failure among some verdicts, or else the worst of them.
pub fn worst(verdicts: impl IntoIterator<Item = Verdict>) -> Verdict {
    verdicts.into_iter().try_fold(Accuracy::EXACT, |worst, verdict| Ok(worst.worse(verdict?)))
}

/// A check's own shader, which computes expected values from a problem's inputs.
pub struct Computation {
    /// Its bindings are only the uniforms.
    pub dispatch: Dispatch,
    /// Each storage variable that it reads, with the tensor that it is bound to.
    pub inputs: Vec<(&'static str, &'static str)>,
    /// How many f32 it writes to its variable `results`.
    pub len: u64,
}

impl Computation {
    pub fn step(mut self, results: Span, span_of: impl Fn(&str) -> Result<Span>) -> Result<Step> {
        self.dispatch.bindings.push(("results".into(), Binding::Storage(results)));
        for (variable, tensor) in self.inputs {
            self.dispatch.bindings.push((variable.into(), Binding::Storage(span_of(tensor)?)));
        }
        Ok(Step::Dispatch(self.dispatch))
    }
}

/// A problem's tensors as the device holds them, for a check to read.
pub trait Outputs {
    /// How often the plan has run since its inputs were restored.
    fn executions(&self) -> u32;

    /// The bytes of some elements of a tensor, aligned for its element type.
    fn bytes(&mut self, tensor: &str, range: Range<u64>) -> Result<(Element, &[u8])>;

    /// All of a tensor, as it is now.
    fn whole(&mut self, tensor: &str) -> Result<Vec<u8>>;

    /// All of a tensor, as each execution finds it.
    fn initial(&mut self, tensor: &str) -> Result<Vec<u8>>;

    /// Has the device do a computation, and gives its results. Fails as unsupported if the device cannot.
    fn compute(&mut self, _computation: Computation) -> Result<&[f32]> {
        Err(Error::Unsupported("there is no device".into()))
    }
}

impl dyn Outputs + '_ {
    /// Some elements of a tensor, with no copy. `T` has the size of its element type.
    pub fn elements<T: bytemuck::Pod>(&mut self, tensor: &str, range: Range<u64>) -> Result<&[T]> {
        Ok(bytemuck::cast_slice(self.bytes(tensor, range)?.1))
    }
}

/// What a sample is the time of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timed {
    /// The steps on the device, by its own clock and without launch latency.
    Execution,
    /// From the host's first call until the host knows that the steps are done, by the host's clock.
    RoundTrip,
    /// A round trip that starts from the shaders' text. Their constant `salt` gets a value that no cache has seen.
    Compilation { salt: &'static str },
}

/// A reason to think that a problem's work count is too high.
pub struct Miscount {
    pub text: String,
    /// Whether the device could not have done that work, in which case the row gets no throughput.
    pub is_impossible: bool,
}

/// Decides whether a figure can be believed. Only `judge` is required, so a function can be a check.
pub trait Check {
    /// Judges the outputs against a reference that shares no code with any kernel.
    fn judge(&self, outputs: &mut dyn Outputs) -> Verdict;

    /// A computation with the program that `judge` will give to the device, so that it can be compiled ahead.
    fn computation(&self) -> Option<Computation> {
        None
    }

    /// Questions the work count, given that one execution of so many steps took so many seconds.
    fn miscount(&self, _device: &Device, _steps: usize, _seconds: f64) -> Option<Miscount> {
        None
    }

    /// Sees the inputs before the first execution. `is_compared` says that other rows will see the outputs too.
    fn before_first_execution(&self, _inputs: &mut dyn Outputs, _is_compared: bool) -> Result<()> {
        Ok(())
    }

    /// Sees what the first execution left, before any checking step has run.
    fn after_first_execution(&self, _outputs: &mut dyn Outputs) -> Result<()> {
        Ok(())
    }

    /// Checks, after the last sample, that no execution has changed an input.
    fn check_inputs(&self, _inputs: &mut dyn Outputs) -> Result<(), Stop> {
        Ok(())
    }

    /// Writes a tensor's contents as an `.npy` file.
    fn save(&self, _tensor: usize, _bytes: &[u8], _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl<F: Fn(&mut dyn Outputs) -> Verdict> Check for F {
    fn judge(&self, outputs: &mut dyn Outputs) -> Verdict {
        self(outputs)
    }
}

const ABOVE_BANDWIDTH: &str = "the figure is above the memory's ceiling, so a cache served it: try a larger n";
const ABOVE_ARITHMETIC: &str = "the figure is above the chip's arithmetic ceiling: do not trust it";

type Ceiling = Box<dyn Fn(&Ceilings) -> Option<f64>>;

/// A problem holds no data, so it is cheap at any size. A reference that is slow is computed by the first check.
pub struct Problem {
    pub tensors: Vec<Tensor>,
    /// The work of one execution. Throughput is the first count over the median time, and the record keeps them all.
    pub work: Vec<Work>,
    pub check: Box<dyn Check>,
    /// The rate of the first work count that the chip cannot pass, where that is known. For bytes it is the memory's.
    pub ceiling: Ceiling,
    pub above_ceiling_warning: &'static str,
    pub timed: Timed,
    /// Whether it can take a GPU past its power limit, so that the GPU has to rest between single executions.
    pub draws_most_power: bool,
    /// Whether an execution does the same work when it follows another, with nothing restored.
    pub repeats_alike: bool,
    /// Whether an execution starts from the outputs of the one before, which must then not be poisoned.
    pub resumes: bool,
    /// The most bytes that the timed steps write.
    pub written_bytes: u64,
    /// The memory that the check needs on the host, unless it works in small batches.
    pub host_bytes: u64,
    /// Whether the next variant of the case can reuse this object, and with it a reference that was slow to compute.
    pub is_reusable: bool,
    /// Whether the check holds any output against an expected value. If not, a row that passes is `unchecked`.
    pub has_reference: bool,
    /// Problems with the same tensors, whose inputs show faults that this one's could hide. Each runs once, untimed.
    pub extra_checks: Vec<Rc<Self>>,
}

impl Problem {
    /// A problem with nothing unusual about it, whose check is one function.
    pub fn new(
        tensors: impl Into<Vec<Tensor>>,
        work: impl Into<Vec<Work>>,
        check: impl Fn(&mut dyn Outputs) -> Verdict + 'static,
    ) -> Self {
        Self::checked_by(tensors.into(), work.into(), Box::new(check))
    }

    pub fn checked_by(tensors: Vec<Tensor>, work: Vec<Work>, check: Box<dyn Check>) -> Self {
        let counts_bytes = matches!(work[..], [Work::Bytes(_), ..]);
        Self {
            ceiling: Box::new(move |chip| chip.bandwidth.filter(|_| counts_bytes)),
            above_ceiling_warning: if counts_bytes { ABOVE_BANDWIDTH } else { ABOVE_ARITHMETIC },
            timed: Timed::Execution,
            draws_most_power: false,
            repeats_alike: !tensors.iter().any(Tensor::is_updated),
            resumes: false,
            written_bytes: tensors.iter().filter(|it| it.is_written()).map(Tensor::bytes).fold(0, u64::saturating_add),
            host_bytes: 0,
            is_reusable: true,
            has_reference: true,
            extra_checks: Vec::new(),
            tensors,
            work,
            check,
        }
    }

    #[must_use]
    pub fn with_ceiling(self, ceiling: impl Fn(&Ceilings) -> Option<f64> + 'static) -> Self {
        Self { ceiling: Box::new(ceiling), ..self }
    }

    /// For work on the matrix units. The ceiling of its FLOP/s is the chip's `peak`, or what its memory can feed where
    /// that is less.
    #[must_use]
    pub fn with_roofline(self, peak: fn(&Ceilings) -> Option<f64>) -> Self {
        let [Work::Flops(flops), Work::Bytes(bytes)] = self.work[..] else { return self.with_ceiling(peak) };
        let above_ceiling_warning =
            "the figure is above the chip's roofline: do not trust it, unless a cache served it";
        Self { above_ceiling_warning, draws_most_power: true, ..self }
            .with_ceiling(move |chip| Some(peak(chip)?.min(chip.bandwidth? * flops / bytes)))
    }
}
