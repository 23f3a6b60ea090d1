//! NVIDIA's libraries, each opened when a plan first calls it.

use std::{ffi::c_int, rc::Rc};

use super::{
    cub::Cub,
    cublas::Cublas,
    cufft::Cufft,
    cusparse::Cusparse,
    driver::{Context, Memory},
};
use crate::{Result, Routine, buffers::Buffers, toolchain::Library};

/// Puts a routine on the stream. It owns whatever was prepared for that, and is dropped when any buffer is freed.
pub(super) type Enqueue = Box<dyn Fn() -> Result<()>>;

#[derive(Default)]
pub(super) struct Libraries {
    cublas: Option<Rc<Cublas>>,
    cufft: Option<Rc<Cufft>>,
    cusparse: Option<Rc<Cusparse>>,
}

fn opened<T>(slot: &mut Option<Rc<T>>, open: impl FnOnce() -> Result<T>) -> Result<Rc<T>> {
    match slot {
        Some(library) => Ok(Rc::clone(library)),
        None => Ok(Rc::clone(slot.insert(Rc::new(open()?)))),
    }
}

/// Asks a library for its version, by way of its `…GetProperty`.
pub(super) fn identify(library: &Library, function: &str) {
    // SAFETY: each library's takes a `libraryPropertyType`, of which 0 to 2 are the version's parts, and writes an int.
    let parts = [0, 1, 2].map(|part| unsafe {
        let (get, mut value) = (library.find::<unsafe extern "C" fn(c_int, *mut c_int) -> c_int>(function).ok()?, 0);
        (get(part, &raw mut value) == 0).then_some(value)
    });
    if let [Some(major), Some(minor), Some(patch)] = parts {
        library.identify(format_args!("{major}.{minor}.{patch}"));
    }
}

impl Libraries {
    pub fn prepare(&mut self, routine: &Routine, context: &Context, buffers: &Buffers<Memory>) -> Result<Enqueue> {
        match *routine {
            Routine::Blas(blas) => opened(&mut self.cublas, || Cublas::new(context))?.prepare(blas, buffers),
            Routine::Fft(fft) => {
                opened(&mut self.cufft, || Cufft::open().inspect(|it| identify(&it.library, "cufftGetProperty")))?
                    .prepare(fft, context, buffers)
            }
            Routine::Spmv(spmv) => opened(&mut self.cusparse, || {
                Cusparse::open().inspect(|it| identify(&it.library, "cusparseGetProperty"))
            })?
            .prepare(spmv, context, buffers),
            Routine::Primitive(primitive) => Cub::get(context)?.prepare(primitive, context, buffers),
        }
    }
}
