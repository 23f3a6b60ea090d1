//! A variant that is a function of the caller's. It is given arrays on the device, and launches its own work.

use crossflop_backends::{DeviceId, Result, SharedMemory};

use super::{Stop, Tensor};

/// A problem's tensors, as a function gets them.
pub struct Arguments {
    pub device: DeviceId,
    pub inputs: Vec<(Tensor, SharedMemory)>,
    /// Each has memory to be written in only if the function [takes its outputs](Function::takes_outputs).
    pub outputs: Vec<(Tensor, Option<SharedMemory>)>,
}

/// One output of a call, with exactly the bytes of its tensor, on the job's device.
pub struct Returned {
    pub memory: SharedMemory,
    /// The elements between neighbours along each of the tensor's sides, unless it is row-major.
    pub strides: Option<Vec<u64>>,
    /// Whether the call included a copy that made it row-major.
    pub was_copied: bool,
    /// A likely cause, in case the answer turns out to be wrong.
    pub doubt: Option<String>,
}

/// A function with its arguments in place. All that this does is timed.
pub type Invocation<'a> = Box<dyn FnMut() -> Result<Vec<Returned>, Stop> + 'a>;

pub trait Function {
    /// Whether it writes into arrays that it is given, and does not return its own.
    fn takes_outputs(&self) -> bool;

    /// Says what the caller lacks to run it on a device, before anything is measured.
    fn admit(&self, device: DeviceId) -> Result<(), String>;

    /// Makes the arrays of one call. Fails as unsupported if its arrays cannot hold the tensors' types.
    fn bind<'a>(&'a self, arguments: &'a Arguments) -> Result<Invocation<'a>>;
}
