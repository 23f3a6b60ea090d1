//! Hands a dispatch's workgroups out to the pool's threads.
//!
//! Each thread sweeps one contiguous share, as the tuned kernels do, a chunk at a time. One that has finished helps
//! with the others' shares, so uneven workgroups still balance. A share is only ever taken from its front, and the
//! first thread visits the shares in order, so a workgroup that waits for an earlier one does not wait for ever.

use std::{
    ffi::c_void,
    ops::Range,
    sync::atomic::{AtomicU64, Ordering},
};

use rayon::prelude::*;

use crate::{Result, cc::BoundKernel, memory::Pages};

/// The number of chunks in a share. The threads finish within one chunk of each other.
const CHUNKS: u64 = 64;

/// A kernel takes its arguments, the grid, the first and the end of its range of workgroups, and their scratch.
type Entry = unsafe extern "C" fn(*const *const c_void, *const [u32; 3], u64, u64, *mut u8);

pub(super) type Kernel = BoundKernel<Entry, Pages>;

/// How many of a share's workgroups are taken. The counter has a pair of cache lines to itself.
#[derive(Default)]
#[repr(align(128))]
struct Taken(AtomicU64);

pub(super) struct Workers {
    scratch: Vec<Pages>,
    taken: Vec<Taken>,
}

impl Workers {
    pub fn new(threads: usize) -> Self {
        let (scratch, taken) = (0..threads).map(|_| (Pages::default(), Taken::default())).unzip();
        Self { scratch, taken }
    }

    pub fn reserve_scratch(&mut self, scratch_bytes: u64) -> Result<()> {
        for scratch in &mut self.scratch {
            if (scratch.all().len() as u64) < scratch_bytes {
                *scratch = Pages::new(scratch_bytes)?;
            }
        }
        Ok(())
    }

    /// Gives `work` each of `count` workgroups once, with a scratch that nothing else is using.
    fn distribute(&mut self, count: u64, work: impl Fn(Range<u64>, &mut Pages) + Sync) {
        let threads = self.scratch.len().min(usize::try_from(count).unwrap_or(usize::MAX));
        let share = count.div_ceil(threads.max(1) as u64);
        let (chunk, taken) = (share.div_ceil(CHUNKS), &self.taken[..threads]);
        taken.iter().for_each(|taken| taken.0.store(0, Ordering::Relaxed));
        self.scratch[..threads].par_iter_mut().with_max_len(1).enumerate().for_each(|(thread, scratch)| {
            for at in (thread..threads).chain(0..thread) {
                let (start, taken) = (at as u64 * share, &taken[at].0);
                let length = share.min(count.saturating_sub(start));
                // A share that is done is only read, so that many threads do not fight for its line.
                let next = |done| (done < length).then_some(done + chunk);
                while let Ok(done) = taken.fetch_update(Ordering::Relaxed, Ordering::Relaxed, next) {
                    work(start + done..start + length.min(done + chunk), scratch);
                }
            }
        });
    }

    /// # Safety
    /// Scratch is reserved for the kernel, and what its arguments point to is alive.
    pub unsafe fn run(&mut self, kernel: &Kernel) {
        self.distribute(kernel.workgroup_count(), |Range { start, end }, scratch| {
            let (arguments, workgroups) = (kernel.arguments.list(), &raw const kernel.workgroups);
            // SAFETY: the translator wrote the function and derived the arguments, and the caller vouches for the rest.
            unsafe { (kernel.entry)(arguments, workgroups, start, end, scratch.start()) }
        });
    }
}

#[cfg(test)]
mod tests {
    use std::{
        thread,
        time::{Duration, Instant},
    };

    use super::*;

    fn distribute(threads: usize, count: u64, work: impl Fn(u64) + Sync) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| Workers::new(threads).distribute(count, |chunk, _| chunk.for_each(&work)));
    }

    fn wait_until(has_come: impl Fn() -> bool) {
        let begun = Instant::now();
        while !has_come() {
            assert!(begun.elapsed() < Duration::from_secs(60));
            thread::yield_now();
        }
    }

    #[test]
    fn each_workgroup_runs_once_even_if_it_waits_for_the_one_before() {
        for (threads, count) in [1, 3, 7].into_iter().flat_map(|it| [0, 1, 2, 8, 449, 1009].map(|count| (it, count))) {
            let done = AtomicU64::new(0);
            distribute(threads, count, |at| {
                wait_until(|| done.load(Ordering::SeqCst) >= at);
                assert_eq!(done.fetch_add(1, Ordering::SeqCst), at);
            });
            assert_eq!(done.into_inner(), count);
        }
    }

    #[test]
    fn the_others_finish_the_share_of_a_thread_that_is_held_up() {
        let done = AtomicU64::new(0);
        distribute(2, 100, |at| {
            wait_until(|| at > 0 || done.load(Ordering::SeqCst) == 99);
            done.fetch_add(1, Ordering::SeqCst);
        });
        assert_eq!(done.into_inner(), 100);
    }
}
