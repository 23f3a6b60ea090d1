//! The host's memory: pages, the passes over them that use all cores, and the staging through which a device's arrays
//! are made and read.

use std::any::Any;

use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use crate::{Error, Result, Span};

const PAGE: usize = 4096;
const CACHE_LINE: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(4096))]
struct Page([u8; PAGE]);

#[derive(Default)]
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

    pub fn all(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }

    pub fn bytes(&self, span: Span) -> &[u8] {
        &bytemuck::cast_slice(&self.0)[span.offset as usize..][..span.bytes as usize]
    }

    pub fn bytes_mut(&mut self, span: Span) -> &mut [u8] {
        &mut self.all()[span.offset as usize..][..span.bytes as usize]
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

/// The most that one [`store`](crate::Backend::store) or [`fetch`](crate::Backend::fetch) moves.
pub const STAGING_BYTES: u64 = 32 << 20;

/// The size to allocate for staging so many bytes. Locking pages is slow, so a small case gets few.
pub(crate) fn room_for(bytes: u64) -> Result<u64> {
    if bytes > STAGING_BYTES {
        return Err(Error::Failed(format!("{bytes} bytes are too many to stage at once")));
    }
    Ok(bytes.next_power_of_two().max(1 << 16))
}

/// Host memory that a driver may keep the address of. All access therefore starts from one pointer.
pub(crate) struct HostMemory {
    bytes: *mut [u8],
    _owner: Box<dyn Any>,
}

impl HostMemory {
    /// # Safety
    /// So many bytes from `start` have a value, and belong to `owner` until it is dropped, wherever it is moved.
    pub unsafe fn new(start: *mut u8, bytes: usize, owner: impl Any) -> Self {
        Self { bytes: std::ptr::slice_from_raw_parts_mut(start, bytes), _owner: Box::new(owner) }
    }

    pub fn pageable(bytes: u64) -> Result<Self> {
        // SAFETY: the pages are zeroed, and on the heap.
        Pages::new(bytes).map(|mut pages| unsafe { Self::new(pages.start(), bytes as usize, pages) })
    }

    pub fn start(&self) -> *mut u8 {
        self.bytes.cast()
    }
}

/// Two stretches of page-locked memory: the host fills one while the device reads the other.
#[derive(Default)]
pub(crate) struct Staging {
    idle: Option<HostMemory>,
    busy: Option<HostMemory>,
}

impl Staging {
    /// Gives so many bytes that no upload is reading.
    pub fn idle(&mut self, bytes: u64, alloc: impl FnOnce(u64) -> Result<HostMemory>) -> Result<&mut [u8]> {
        let kept = self.idle.take().filter(|memory| memory.bytes.len() as u64 >= bytes);
        let memory = self.idle.insert(kept.map_or_else(|| alloc(room_for(bytes)?), Ok)?);
        // SAFETY: the memory is borrowed for as long as the bytes, and only the busy memory is lent to a driver.
        Ok(&mut unsafe { &mut *memory.bytes }[..bytes as usize])
    }

    /// To be called when the idle bytes are being uploaded, and the upload before them has ended.
    pub fn swap(&mut self) {
        std::mem::swap(&mut self.idle, &mut self.busy);
    }
}

/// The offsets and lengths of copies that spread the `seed` bytes at a span's start over all its
/// `bytes`. Each is from the start, and doubles what is filled until it is `most` bytes long.
pub(crate) fn doublings(seed: u64, bytes: u64, most: u64) -> impl Iterator<Item = (u64, u64)> {
    let length = move |done: u64| done.min(most).min(bytes.saturating_sub(done));
    std::iter::successors(Some(seed), move |&done| Some(done + length(done)))
        .map(move |done| (done, length(done)))
        .take_while(|&(_, length)| length > 0)
}

#[test]
fn doublings_cover_a_span_and_no_more() {
    assert_eq!(doublings(8, 100, 32).collect::<Vec<_>>(), [(8, 8), (16, 16), (32, 32), (64, 32), (96, 4)]);
    assert_eq!(doublings(8, 8, 32).chain(doublings(8, 4, 32)).count(), 0);
}
