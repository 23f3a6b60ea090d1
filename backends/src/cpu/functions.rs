//! Times a caller's function on the host, and takes its results before a thread that it left running can finish them.

use std::{
    fs, ptr,
    time::{Duration, Instant},
};

use rayon::prelude::*;

use super::backend::{Cpu, pages};
use crate::{Backend, Functions, Holding, Result, Results, Run, SharedMemory, Span, Timing, memory::share};

/// Copying a large result takes as long as computing it might. So many words of it are therefore read first.
const PROBES: usize = 128;
const PROBE_BYTES: usize = 8;

/// The offsets and the bytes of words that are spread over the memory, from its end back to its start.
fn probes(memory: &SharedMemory) -> Vec<(usize, [u8; PROBE_BYTES])> {
    let Some(last) = (memory.bytes() as usize).checked_sub(PROBE_BYTES) else { return Vec::new() };
    let offsets = (0..=PROBES).rev().map(|nth| last * nth / PROBES);
    // SAFETY: each word lies inside the memory, and bytes have no alignment.
    offsets
        .map(|at| (at, unsafe { ptr::with_exposed_provenance::<[u8; _]>(memory.start() + at).read_volatile() }))
        .collect()
}

/// How long this thread has waited for a processor so far.
fn waited() -> Option<Duration> {
    let times = fs::read_to_string("/proc/thread-self/schedstat").ok()?;
    times.split_whitespace().nth(1)?.parse().ok().map(Duration::from_nanos)
}

impl Functions for Cpu {
    fn share(&mut self, span: Span) -> Result<SharedMemory> {
        let start = pages(&mut self.buffers, span)?.start().expose_provenance() + span.offset as usize;
        // SAFETY: the span is inside its buffer, whose pages the keeper gets when it is freed.
        Ok(unsafe { SharedMemory::new(start, span.bytes, self.buffers.keeper(span.buffer)) })
    }

    fn collect(&mut self, from: &SharedMemory, to: Span) -> Result<()> {
        let to = to.with_bytes(from.bytes());
        let into = pages(&mut self.buffers, to)?.bytes_mut(to);
        self.pool.install(|| {
            let share = share(into.len());
            into.par_chunks_mut(share).enumerate().for_each(|(nth, part)| {
                let source = ptr::with_exposed_provenance(from.start() + nth * share);
                // SAFETY: the source has as many bytes as the span, and the copy lets the two overlap.
                unsafe { ptr::copy(source, part.as_mut_ptr(), part.len()) };
            });
        });
        Ok(())
    }

    fn call(&mut self, how: Run, function: &mut dyn FnMut() -> Results) -> Result<(Timing, Holding)> {
        self.run(Run::preparation(how.flushes))?;
        // The function stays on the caller's thread, whose settings and signals it may depend on.
        let (before, begun) = (waited(), Instant::now());
        let results = function();
        let host = begun.elapsed();
        let earliest: Vec<_> = results.iter().map(|(memory, _)| probes(memory)).collect();
        let waited = waited().zip(before).map(|(now, before)| now.saturating_sub(before).min(host));
        for ((memory, to), probes) in results.iter().zip(earliest) {
            self.collect(memory, *to)?;
            let copy = pages(&mut self.buffers, *to)?.bytes_mut(*to);
            probes.into_iter().for_each(|(at, word)| copy[at..][..PROBE_BYTES].copy_from_slice(&word));
        }
        Ok((Timing { host, waited, ..Timing::default() }, Holding::NotWanted))
    }
}
