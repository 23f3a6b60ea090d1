//! What a variant's steps do to a buffer, which decides whether it is restored and whether it is compared.

use crossflop_backends::Usage;

use super::bindings::{Access, BoundStep, BufferBinding};
use crate::benchmark::Phase;

/// The bindings of one buffer in the steps of every variant, in the order of execution.
type Bindings<'a> = &'a [(&'a BoundStep, &'a BufferBinding)];

#[derive(Clone, Copy, Debug, Default)]
pub struct BufferUsage {
    pub is_written_in_setup: bool,
    /// A timed step may write the buffer.
    pub is_written: bool,
    pub is_written_in_check: bool,
    /// A timed step may read what the buffer held before the execution.
    pub is_read_first: bool,
    /// A native kernel has the buffer's address, and could write to it unseen.
    pub is_native_argument: bool,
}

/// A native kernel is taken to use a buffer as the timed shaders do, and in every way if none uses it.
fn native_access(bindings: Bindings, is_by_value: bool) -> Access {
    let timed = bindings.iter().filter(|(step, _)| step.loaded.phase.is_none());
    let uses: Vec<_> = timed.filter_map(|(_, it)| Some((it.variable.as_ref()?.usage, it.access?))).collect();
    let is_writable = uses.is_empty() || uses.iter().any(|(usage, _)| *usage == Usage::Storage { writable: true });
    Access { reads: uses.is_empty() || uses.iter().any(|(_, it)| it.reads), writes: is_writable && !is_by_value }
}

impl BufferUsage {
    pub fn of(bindings: Bindings, variant: usize, is_by_value: bool) -> Self {
        let (mut usage, mut is_overwritten) = (Self::default(), false);
        for (step, binding) in bindings.iter().filter(|(step, _)| step.variant == variant) {
            let Access { reads, writes } = binding.access.unwrap_or_else(|| native_access(bindings, is_by_value));
            match step.loaded.phase {
                Some(Phase::Check) => usage.is_written_in_check |= writes,
                Some(_) => usage.is_written_in_setup |= writes,
                None => {
                    usage.is_read_first |= reads && !is_overwritten;
                    usage.is_written |= writes;
                    usage.is_native_argument |= binding.access.is_none();
                    // Only `clear` and `copy` are known to write every byte.
                    let is_clear_or_copy = binding.variable.is_none() && binding.access.is_some();
                    is_overwritten |= writes && is_clear_or_copy && binding.buffers.len() == 1;
                }
            }
        }
        usage
    }

    pub fn is_restored(self) -> bool {
        self.is_written || self.is_written_in_check
    }
}
