//! The arrays of a case, and what its inputs hold.

use std::{ops::Range, sync::Arc};

use crossflop_backends::Place;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::Type;

#[derive(Clone)]
pub struct Array {
    pub name: &'static str,
    pub ty: Type,
    pub len: u64,
    pub role: Role,
    pub place: Place,
}

#[derive(Clone)]
pub enum Role {
    Input(Contents),
    Output,
    /// An input that the kernel overwrites. It is put back before each sample.
    Updated(Contents),
}

impl Array {
    pub fn output(name: &'static str, ty: Type, len: u64) -> Self {
        Self { name, ty, len, role: Role::Output, place: Place::Device }
    }

    pub fn input(name: &'static str, len: u64, contents: impl Into<Contents>) -> Self {
        let contents = contents.into();
        Self { name, ty: contents.ty, len, role: Role::Input(contents), place: Place::Device }
    }

    pub fn updated(name: &'static str, len: u64, contents: impl Into<Contents>) -> Self {
        let contents = contents.into();
        Self { name, ty: contents.ty, len, role: Role::Updated(contents), place: Place::Device }
    }

    #[must_use]
    pub fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    pub fn bytes(&self) -> u64 {
        self.len.saturating_mul(self.ty.bytes())
    }
}

/// Takes the index of the first element, and the bytes of the elements from there on.
type Maker = Arc<dyn Fn(u64, &mut [u8]) + Send + Sync>;

/// Elements as a function of their index. Nothing is stored, and any thread can make any part.
#[derive(Clone)]
pub struct Contents {
    ty: Type,
    make: Maker,
    /// If the elements are 1 here and 0 elsewhere, so that a device can write them by itself.
    ones: Option<Range<u64>>,
}

/// The elements that one thread makes at once. Their bytes are a multiple of 8.
const PART: usize = 1 << 14;

/// Compiled for each level of SIMD, which makes a hash of the index several times faster.
#[inline(always)]
pub(super) fn tabulate<T>(first: u64, into: &mut [T], element: &impl Fn(u64) -> T) {
    for (at, into) in into.iter_mut().enumerate() {
        *into = element(first + at as u64);
    }
}

impl Contents {
    /// `make` gets the first index and the bytes of a part. A part starts at a multiple of 8 bytes.
    pub fn in_parts(ty: Type, make: impl Fn(u64, &mut [u8]) + Send + Sync + 'static) -> Self {
        Self { ty, make: Arc::new(make), ones: None }
    }

    /// `T` has the size of `ty`.
    pub fn of<T: bytemuck::Pod>(ty: Type, element: impl Fn(u64) -> T + Send + Sync + 'static) -> Self {
        let level = Level::new();
        Self::in_parts(ty, move |first, bytes| {
            dispatch!(level, _ => tabulate(first, bytemuck::cast_slice_mut(bytes), &element));
        })
    }

    /// From values that `ty` holds exactly.
    pub fn narrowed(ty: Type, value: impl Fn(u64) -> f64 + Send + Sync + 'static) -> Self {
        const BLOCK: usize = 512;
        let (level, size) = (Level::new(), ty.bytes() as usize);
        Self::in_parts(ty, move |first, bytes| {
            let mut block = [0.0; BLOCK];
            for (first, bytes) in (first..).step_by(BLOCK).zip(bytes.chunks_mut(BLOCK * size)) {
                let values = &mut block[..bytes.len() / size];
                dispatch!(level, _ => tabulate(first, values, &value));
                ty.narrow(values, bytes);
            }
        })
    }

    /// Floats that are 1 in a range whose start is even, and 0 elsewhere.
    pub(super) fn ones_in(ty: Type, range: Range<u64>) -> Self {
        Self { ones: Some(range.clone()), ..Self::narrowed(ty, move |index| range.contains(&index).into()) }
    }

    pub fn ones(&self) -> Option<Range<u64>> {
        self.ones.clone()
    }

    /// The elements from `first` on, made on all cores.
    pub fn fill(&self, first: u64, into: &mut [u8]) {
        let parts = into.par_chunks_mut(PART * self.ty.bytes() as usize).enumerate();
        parts.for_each(|(part, into)| (self.make)(first + (part * PART) as u64, into));
    }
}
