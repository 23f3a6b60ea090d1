//! A kernel's arguments as CUDA, HIP and translated C all take them: a list of the addresses of their values.

use std::ffi::c_void;

use crate::{Argument, Error, Result, Span};

pub(crate) struct Arguments<Memory> {
    addresses: Vec<*const c_void>,
    _values: Vec<Vec<u8>>,
    /// The copies of the constants that the kernel takes by address.
    _constants: Vec<Memory>,
}

// SAFETY: the addresses are those of the values, which nothing changes.
unsafe impl<Memory: Sync> Sync for Arguments<Memory> {}

impl<Memory> Arguments<Memory> {
    /// `locate` gives a span's address on the device. `upload` copies a constant there, and gives its address too.
    pub fn new(
        arguments: &[Argument],
        mut locate: impl FnMut(Span) -> Result<usize>,
        mut upload: impl FnMut(&[u8]) -> Result<(usize, Memory)>,
    ) -> Result<Self> {
        let mut constants = Vec::new();
        let value = |argument: &Argument| match argument {
            Argument::Pointer(span) => Ok(locate(*span)?.to_ne_bytes().to_vec()),
            Argument::Constant(bytes) => {
                let (address, memory) = upload(bytes)?;
                constants.push(memory);
                Ok(address.to_ne_bytes().to_vec())
            }
            Argument::Value(bytes) => Ok(bytes.clone()),
            Argument::TensorMap(_) => Err(Error::no_tensor_maps()),
        };
        let values = arguments.iter().map(value).collect::<Result<Vec<_>>>()?;
        let addresses = values.iter().map(|value| value.as_ptr().cast()).collect();
        Ok(Self { addresses, _values: values, _constants: constants })
    }

    pub fn list(&self) -> *const *const c_void {
        self.addresses.as_ptr()
    }
}
