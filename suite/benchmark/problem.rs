//! The problem of one case: its tensors, its work, and the check of its answer.

use std::{io, ops::Range, path::Path};

use crossflop_backends::{Ceilings, Device, Element, Error, Result};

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

/// A problem's tensors as the device holds them, for a check to read.
pub trait Outputs {
    /// How often the plan has run since its inputs were restored.
    fn executions(&self) -> u32;

    /// The bytes of some elements of a tensor, aligned for its element type.
    fn bytes(&mut self, tensor: &str, range: Range<u64>) -> Result<(Element, &[u8])>;

    /// Some elements of a tensor, widened exactly.
    fn read(&mut self, tensor: &str, range: Range<u64>) -> Result<&[f64]>;

    /// All of a tensor, as it is now.
    fn whole(&mut self, tensor: &str) -> Result<Vec<u8>>;

    /// All of a tensor, as each execution finds it.
    fn initial(&mut self, tensor: &str) -> Result<Vec<u8>>;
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

/// The first place at which two contents of a tensor differ.
#[derive(Debug, PartialEq)]
pub struct Difference {
    /// The indices and members that follow the tensor's name.
    pub place: String,
    pub found: String,
    pub expected: String,
    /// How many of all the numbers differ, in words.
    pub extent: String,
}

/// An output that only other rows can confirm.
pub struct Compared<'a> {
    pub tensor: Tensor,
    pub compare: Comparer<'a>,
}

/// Compares the found contents of a tensor with the expected ones.
type Comparer<'a> = Box<dyn Fn(&[u8], &[u8]) -> Result<Accuracy, Difference> + 'a>;

/// A reason to think that a problem's work count is too high.
pub struct Miscount {
    pub text: String,
    /// Whether the device could not have done that work, in which case the row gets no throughput.
    pub is_impossible: bool,
}

/// A method that has a default describes what is unusual about a problem.
pub trait Problem {
    fn tensors(&self) -> Vec<Tensor>;

    /// The work of one execution. Throughput is the first count over the median time, and the record keeps them all.
    fn work(&self) -> Vec<Work>;

    /// Judges the outputs against a reference that shares no code with any kernel.
    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop>;

    /// The rate of the first work count that the chip cannot pass, where that is known.
    fn ceiling(&self, chip: &Ceilings) -> Option<f64> {
        chip.bandwidth.filter(|_| matches!(self.work()[..], [Work::Bytes(_), ..]))
    }

    /// The warning for a bandwidth that passes its ceiling.
    fn above_ceiling_warning(&self) -> &'static str;

    /// Questions the work count, given that one execution of so many steps took so many seconds.
    fn miscount(&self, _device: &Device, _steps: usize, _seconds: f64) -> Option<Miscount> {
        None
    }

    fn timed(&self) -> Timed {
        Timed::Execution
    }

    /// Whether an execution does the same work when it follows another, with nothing restored.
    fn repeats_alike(&self) -> bool;

    /// Whether an execution starts from the outputs of the one before, which must then not be poisoned.
    fn resumes(&self) -> bool {
        false
    }

    /// The most bytes that the timed steps write.
    fn written_bytes(&self) -> u64 {
        self.tensors().iter().filter(|tensor| tensor.is_written()).map(Tensor::bytes).sum()
    }

    /// The memory that the check needs on the host, unless it works in small batches.
    fn host_bytes(&self) -> u64 {
        0
    }

    /// Whether the next variant of the case can reuse this object, and with it a reference that was slow to compute.
    fn is_reusable(&self) -> bool {
        true
    }

    /// Whether the check holds any output against an expected value. If not, a row that passes is `unchecked`.
    fn has_reference(&self) -> bool {
        true
    }

    /// Problems with the same tensors, whose inputs show faults that this one's could hide. Each runs once, untimed.
    fn extra_checks(&self) -> Vec<Box<dyn Problem>> {
        Vec::new()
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

    /// The outputs that have no reference, and are compared between rows instead.
    fn compared(&self) -> Vec<Compared<'_>> {
        Vec::new()
    }

    /// Writes a tensor's contents as an `.npy` file.
    fn save(&self, _tensor: usize, _bytes: &[u8], _path: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
