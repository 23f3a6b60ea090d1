//! The commands that a loaded plan consists of, and the memory that they borrow.

use std::sync::{Arc, PoisonError, RwLock};

use rayon::prelude::*;

use super::workers::{Kernel, Workers};
use crate::{
    Call, Error, Result, Span,
    memory::{Pages, Table, share},
};

/// A buffer's memory. The lock is never waited for, and only refuses a call whose output is also another of its spans.
pub(super) struct Memory(pub RwLock<Pages>);

impl Memory {
    pub fn pages(&mut self) -> &mut Pages {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) enum Command {
    Call(Call),
    Kernel(Kernel),
}

impl Command {
    pub fn copy(from: Span, to: Span) -> Self {
        let function = Arc::new(|inputs: &[&[u8]], outputs: &mut [&mut [u8]]| {
            let (from, share) = (inputs[0], share(inputs[0].len()));
            outputs[0]
                .par_chunks_mut(share)
                .zip(from.par_chunks(share))
                .for_each(|(to, from)| to.copy_from_slice(from));
        });
        Self::Call(Call { inputs: vec![from], outputs: vec![to.with_bytes(from.bytes)], function })
    }

    pub fn zero(span: Span) -> Self {
        let function = Arc::new(|_: &[&[u8]], outputs: &mut [&mut [u8]]| {
            let share = share(outputs[0].len());
            outputs[0].par_chunks_mut(share).for_each(|part| part.fill(0));
        });
        Self::Call(Call { inputs: Vec::new(), outputs: vec![span], function })
    }

    /// # Safety
    /// The workers have scratch for a kernel, and what its arguments point to is alive.
    pub unsafe fn execute(&self, buffers: &Table<Memory>, workers: &mut Workers) -> Result<()> {
        match self {
            Self::Call(call) => return execute_call(call, buffers),
            // SAFETY: the caller vouches for it.
            Self::Kernel(kernel) => unsafe { workers.run(kernel) },
        }
        Ok(())
    }
}

fn execute_call(call: &Call, buffers: &Table<Memory>) -> Result<()> {
    let aliased = || Error::Failed("a call writes to a buffer that it also uses otherwise".into());
    let reading = call.inputs.iter().map(|&span| buffers.get(span)?.0.try_read().map_err(|_| aliased()));
    let reading = reading.collect::<Result<Vec<_>>>()?;
    let writing = call.outputs.iter().map(|&span| buffers.get(span)?.0.try_write().map_err(|_| aliased()));
    let mut writing = writing.collect::<Result<Vec<_>>>()?;
    let inputs: Vec<_> = reading.iter().zip(&call.inputs).map(|(pages, &span)| pages.bytes(span)).collect();
    let mut outputs: Vec<_> =
        writing.iter_mut().zip(&call.outputs).map(|(pages, &span)| pages.bytes_mut(span)).collect();
    (call.function)(&inputs, &mut outputs);
    Ok(())
}
