//! Calls into vendors' C libraries, in three layers: raw functions, checked statuses, and objects that own a handle.

use std::ffi::{c_char, c_int, c_void};

use crate::{Error, Result};

/// An opaque object of a library's, such as a stream, a module or a descriptor.
pub(crate) type Handle = *mut c_void;
pub(crate) type Text = *const c_char;

/// Declares a struct of a library's functions, which all return a status.
///
/// `first | second(..)` is a function that CUDA and ROCm both have, with the same parameters. Its field is `first`.
macro_rules! functions {
    ($(#[$about:meta])* $visibility:vis $name:ident;
     $($function:ident $(| $in_rocm:ident)? ($($argument:ident: $type:ty),* $(,)?);)*) => {
        $(#[$about])*
        #[allow(non_snake_case, reason = "the headers' names")]
        $visibility struct $name {
            $($visibility $function: unsafe extern "C" fn($($argument: $type),*) -> std::ffi::c_int,)*
        }

        impl $name {
            /// Each function's names, and the types of its parameters, for the tests that hold them to the headers.
            #[cfg(test)]
            #[allow(dead_code, reason = "not every library's headers are at hand")]
            pub const SIGNATURES: &[(&[&str], &[&str])] =
                &[$((&[stringify!($function) $(, stringify!($in_rocm))?], &[$(stringify!($type)),*])),*];

            #[allow(non_snake_case, reason = "the headers' names")]
            pub fn find_in(library: &crate::toolchain::Library) -> crate::Result<Self> {
                $(let $function = library.spelling(&[stringify!($function) $(, stringify!($in_rocm))?]);)*
                // SAFETY: each is declared as the library's header has it.
                Ok(unsafe { Self { $($function: library.find($function)?,)* } })
            }
        }
    };
}
pub(crate) use functions;

pub(crate) fn text(characters: &[u8]) -> String {
    String::from_utf8_lossy(characters.split(|&byte| byte == 0).next().unwrap_or_default()).trim().to_owned()
}

/// Turns a library's statuses other than 0 into errors, given what the call was doing, such as "creating a stream".
#[derive(Clone, Copy)]
pub(crate) struct Statuses(pub fn(c_int, &str) -> Error);

type Release<T> = unsafe extern "C" fn(T) -> c_int;

impl Statuses {
    pub fn check(self, status: c_int, doing: &str) -> Result<()> {
        if status == 0 { Ok(()) } else { Err(self.0(status, doing)) }
    }

    /// What a call writes through the pointer that it is given.
    pub fn ask<T: Default>(self, doing: &str, call: impl FnOnce(*mut T) -> c_int) -> Result<T> {
        let mut answer = T::default();
        self.check(call(&raw mut answer), doing).map(|()| answer)
    }

    /// # Safety
    /// `release` takes what `create` writes, and waits for any work that still uses it.
    pub unsafe fn own<T: Copy + Default>(
        self,
        doing: &str,
        create: impl FnOnce(*mut T) -> c_int,
        release: Release<T>,
    ) -> Result<Owned<T>> {
        self.ask(doing, create).map(|raw| Owned { raw, release })
    }
}

pub(crate) struct Owned<T: Copy = Handle> {
    raw: T,
    release: Release<T>,
}

impl<T: Copy> Owned<T> {
    pub fn raw(&self) -> T {
        self.raw
    }
}

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the caller of `own` paired the two, and no library is ever unloaded.
        unsafe { (self.release)(self.raw) };
    }
}
