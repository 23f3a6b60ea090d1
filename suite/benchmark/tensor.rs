//! The tensors of a problem, and what its inputs hold.

use std::{ops::Range, rc::Rc, sync::Arc};

use crossflop_backends::{Element, Place, Result, SharedMemory};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use crate::record::Accuracy;

/// A contiguous, row-major array on a device.
#[derive(Clone)]
pub struct Tensor {
    pub name: String,
    pub element: Element,
    pub shape: Vec<u64>,
    pub role: Role,
    pub place: Place,
    /// False for working memory, whose contents may differ from one right execution to the next.
    pub is_checked: bool,
    /// Compares two of its contents, if it is an output with no reference, which only other rows can confirm.
    pub compare: Option<Comparer>,
}

type Comparer = Rc<dyn Fn(&[u8], &[u8]) -> Result<Accuracy, Difference>>;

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

/// What a tensor holds when an execution begins.
#[derive(Clone)]
pub enum Role {
    /// Contents that no execution changes.
    Input(Contents),
    /// Poison, so that an element which is never written fails the check.
    Output,
    /// Contents that the kernel overwrites. They are restored before each sample.
    Updated(Contents),
    /// Zeroes that the kernel overwrites. The tensor is cleared before each sample.
    Cleared,
}

impl Tensor {
    pub fn new(name: &str, element: Element, shape: impl Into<Vec<u64>>, role: Role) -> Self {
        let name = name.into();
        Self { name, element, shape: shape.into(), role, place: Place::Device, is_checked: true, compare: None }
    }

    pub fn output(name: &str, element: Element, shape: impl Into<Vec<u64>>) -> Self {
        Self::new(name, element, shape, Role::Output)
    }

    pub fn input(name: &str, shape: impl Into<Vec<u64>>, contents: impl Into<Contents>) -> Self {
        let contents = contents.into();
        Self::new(name, contents.element, shape, Role::Input(contents))
    }

    pub fn updated(name: &str, shape: impl Into<Vec<u64>>, contents: impl Into<Contents>) -> Self {
        let contents = contents.into();
        Self::new(name, contents.element, shape, Role::Updated(contents))
    }

    #[must_use]
    pub fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    /// A size that overflows gives `u64::MAX`, which no device admits.
    pub fn bytes(&self) -> u64 {
        self.element.bytes_for(self.shape.iter().copied().fold(1, u64::saturating_mul))
    }

    pub fn is_written(&self) -> bool {
        !matches!(self.role, Role::Input(_))
    }

    pub fn is_updated(&self) -> bool {
        matches!(self.role, Role::Updated(_))
    }

    pub fn contents(&self) -> Option<&Contents> {
        if let Role::Input(contents) | Role::Updated(contents) = &self.role { Some(contents) } else { None }
    }
}

/// A recipe for a tensor's elements. Nothing is made until the tensor is filled.
#[derive(Clone)]
pub struct Contents {
    pub element: Element,
    pub fill: Fill,
}

/// Takes the index of a part's first element, and writes the part's bytes.
type PartMaker = Arc<dyn Fn(u64, &mut [u8]) + Send + Sync>;

#[derive(Clone)]
pub enum Fill {
    /// Any part can be made by itself, so a tensor of any size needs little memory on the host.
    InParts(PartMaker),
    /// Ones in a range whose start is even, and zeroes elsewhere. A device writes these by itself.
    OnesIn(Range<u64>),
    /// All the bytes at once, as from a file.
    Whole(Rc<dyn Fn() -> Result<Vec<u8>>>),
    /// Memory that another library has filled, on the same device.
    Shared(Rc<dyn Fn() -> Result<SharedMemory>>),
}

/// The elements that one thread makes at once. Their bytes are a multiple of 8.
const PART: usize = 1 << 14;

/// Sets each item to a function of its index. Inlined into each level of SIMD, a hash is several times faster.
#[inline(always)]
pub fn tabulate<T>(first: u64, into: &mut [T], item: &impl Fn(u64) -> T) {
    for (at, into) in into.iter_mut().enumerate() {
        *into = item(first + at as u64);
    }
}

impl Contents {
    /// `make` gets the first index and the bytes of a part, on any thread. A part starts at a multiple of 8 bytes.
    pub fn in_parts(element: Element, make: impl Fn(u64, &mut [u8]) + Send + Sync + 'static) -> Self {
        let on_all_cores = move |first: u64, into: &mut [u8]| {
            let parts = into.par_chunks_mut(PART * element.bytes() as usize).enumerate();
            parts.for_each(|(part, into)| make(first + (part * PART) as u64, into));
        };
        Self { element, fill: Fill::InParts(Arc::new(on_all_cores)) }
    }

    /// Elements as a function of their index. `T` has the size of the element type.
    pub fn of<T: bytemuck::Pod>(element: Element, item: impl Fn(u64) -> T + Send + Sync + 'static) -> Self {
        let level = Level::new();
        Self::in_parts(element, move |first, bytes| {
            dispatch!(level, _ => tabulate(first, bytemuck::cast_slice_mut(bytes), &item));
        })
    }

    /// Elements from values that the element type holds exactly.
    pub fn narrowed(element: Element, value: impl Fn(u64) -> f64 + Send + Sync + 'static) -> Self {
        const BLOCK: usize = 512;
        let (level, size) = (Level::new(), element.bytes() as usize);
        Self::in_parts(element, move |first, bytes| {
            let mut block = [0.0; BLOCK];
            for (first, bytes) in (first..).step_by(BLOCK).zip(bytes.chunks_mut(BLOCK * size)) {
                let values = &mut block[..bytes.len() / size];
                dispatch!(level, _ => tabulate(first, values, &value));
                element.narrow(values, bytes);
            }
        })
    }

    pub fn ones_in(element: Element, range: Range<u64>) -> Self {
        Self { element, fill: Fill::OnesIn(range) }
    }
}
