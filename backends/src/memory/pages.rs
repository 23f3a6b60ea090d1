//! Page-aligned host memory, and the passes over it that use all cores.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::{Error, Result, Span};

const PAGE: usize = 4096;
const CACHE_LINE: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(4096))]
struct Page([u8; PAGE]);

pub(crate) struct Pages(Vec<Page>);

impl Pages {
    /// The pool's threads touch the pages first, which spreads them over the threads' NUMA nodes.
    pub fn new(bytes: u64) -> Result<Self> {
        let count = usize::try_from(bytes.div_ceil(PAGE as u64)).unwrap_or(usize::MAX);
        let mut pages = Vec::new();
        pages.try_reserve_exact(count).map_err(|_| Error::Unsupported(format!("no room for {bytes} bytes")))?;
        pages.par_extend((0..count).into_par_iter().map(|_| Page::zeroed()));
        Ok(Self(pages))
    }

    pub fn start(&mut self) -> *mut u8 {
        self.0.as_mut_ptr().cast()
    }

    pub fn bytes(&self, span: Span) -> &[u8] {
        &self[span.offset as usize..][..span.bytes as usize]
    }

    pub fn bytes_mut(&mut self, span: Span) -> &mut [u8] {
        &mut self[span.offset as usize..][..span.bytes as usize]
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// The length of each thread's share of `bytes`, in whole pages.
pub(crate) fn share(bytes: usize) -> usize {
    bytes.div_ceil(rayon::current_num_threads()).next_multiple_of(PAGE).max(PAGE)
}

pub(crate) fn fill(bytes: &mut [u8], pattern: [u8; 8]) {
    let share = share(bytes.len());
    bytes.par_chunks_mut(share).for_each(|part| {
        let (words, rest) = part.as_chunks_mut();
        words.fill(pattern);
        rest.copy_from_slice(&pattern[..rest.len()]);
    });
}

/// Changes a byte of each cache line, on all cores. A plain fill would not do: `memset` streams past the caches.
pub fn write_cache_lines(bytes: &mut [u8]) {
    let share = share(bytes.len());
    bytes.par_chunks_mut(share).for_each(|part| {
        part.iter_mut().step_by(CACHE_LINE).for_each(|byte| *byte = byte.wrapping_add(1));
    });
}

/// Reads a byte of each cache line, on all cores. The caches then hold lines that need no writing back.
pub fn read_cache_lines(bytes: &[u8]) {
    bytes.par_chunks(share(bytes.len())).for_each(|part| {
        std::hint::black_box(part.iter().step_by(CACHE_LINE).fold(0, |all, byte| all ^ byte));
    });
}
