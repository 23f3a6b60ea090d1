//! DLPack's structs, and the capsules in which they cross between array libraries.

use std::{
    ffi::{CStr, c_void},
    ptr, slice,
};

use crossflop_backends::{Api, DeviceId, SharedMemory};
use pyo3::{exceptions::PyBufferError, ffi, prelude::*};

use crate::layout::{DataType, Layout};

const PLAIN: &CStr = c"dltensor";
const VERSIONED: &CStr = c"dltensor_versioned";
/// Version 1.1 added the types of 8 bits.
const VERSION: [u32; 2] = [1, 1];

/// DLPack's kinds of memory, each with the API that reaches it. An API's own kind comes before its locked and managed ones.
const DEVICE_TYPES: [(i32, Api); 6] =
    [(1, Api::Cpu), (2, Api::Cuda), (10, Api::Hip), (3, Api::Cpu), (11, Api::Cpu), (13, Api::Cuda)];

#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    ndim: i32,
    dtype: DataType,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct Plain {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

pub fn device_of(id: DeviceId) -> [i32; 2] {
    [DEVICE_TYPES.iter().find(|(_, api)| *api == id.api).map_or(0, |(kind, _)| *kind), id.index as i32]
}

/// Reads a capsule. It stays unconsumed, so it frees the array when the memory that holds it is dropped.
pub fn import(capsule: &Bound<PyAny>) -> PyResult<(SharedMemory, DeviceId, Layout)> {
    let refuse = |why: &str| Err(PyBufferError::new_err(why.to_owned()));
    // SAFETY: a capsule with one of these names holds that struct, whose pointers are good for as long as it lives.
    let (tensor, shape, strides) = unsafe {
        let named = |name: &CStr| {
            let is_it = ffi::PyCapsule_IsValid(capsule.as_ptr(), name.as_ptr()) != 0;
            is_it.then(|| ffi::PyCapsule_GetPointer(capsule.as_ptr(), name.as_ptr()))
        };
        let tensor = match (named(PLAIN), named(VERSIONED).map(|it| &*it.cast::<Versioned>())) {
            (Some(plain), _) => &(*plain.cast::<Plain>()).tensor,
            (_, Some(versioned)) if versioned.version[0] == VERSION[0] => &versioned.tensor,
            _ => return refuse("it gave no capsule of DLPack 0 or 1"),
        };
        let sides = |at: *const i64| (!at.is_null()).then(|| slice::from_raw_parts(at, tensor.ndim as usize).to_vec());
        (tensor, sides(tensor.shape).unwrap_or_default(), sides(tensor.strides))
    };
    let Some(&(_, api)) = DEVICE_TYPES.iter().find(|(kind, _)| *kind == tensor.device[0]) else {
        return refuse("it lies on a device that is neither the CPU nor a GPU under CUDA or HIP");
    };
    let layout = Layout::new(tensor.dtype, shape.into_iter().map(i64::cast_unsigned).collect(), strides);
    if layout.size() == 0 || tensor.data.is_null() {
        return refuse("it has no elements in memory");
    }
    let start = tensor.data.expose_provenance() + tensor.byte_offset as usize - layout.first_byte() as usize;
    // SAFETY: the layout says which bytes the array has, and the capsule keeps them.
    let memory = unsafe { SharedMemory::new(start, layout.nbytes(), capsule.clone().unbind()) };
    Ok((memory, DeviceId { api, index: if api == Api::Cpu { 0 } else { tensor.device[1] as usize } }, layout))
}

/// A struct for a consumer, followed by all that its pointers lead to.
#[repr(C)]
struct Exported<Header> {
    header: Header,
    owned: (SharedMemory, Vec<i64>, Vec<i64>),
}

unsafe extern "C" fn delete<Header>(header: *mut Header) {
    // SAFETY: the header is the first field of a box that `capsule` made, and DLPack calls a deleter once.
    drop(unsafe { Box::from_raw(header.cast::<Exported<Header>>()) });
}

/// Frees what no consumer has taken. One that takes the struct renames the capsule.
unsafe extern "C" fn destroy(capsule: *mut ffi::PyObject) {
    // SAFETY: Python gives a live capsule, which `capsule` made with the struct that its name stands for.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, PLAIN.as_ptr()) != 0 {
            delete::<Plain>(ffi::PyCapsule_GetPointer(capsule, PLAIN.as_ptr()).cast());
        } else if ffi::PyCapsule_IsValid(capsule, VERSIONED.as_ptr()) != 0 {
            delete::<Versioned>(ffi::PyCapsule_GetPointer(capsule, VERSIONED.as_ptr()).cast());
        }
    }
}

fn capsule<'py, Header>(py: Python<'py>, name: &'static CStr, it: Exported<Header>) -> PyResult<Bound<'py, PyAny>> {
    let pointer = Box::into_raw(Box::new(it)).cast();
    // SAFETY: the name is static, and the call gives a new reference or sets an error.
    unsafe { Bound::from_owned_ptr_or_err(py, ffi::PyCapsule_New(pointer, name.as_ptr(), Some(destroy))) }
}

/// Makes a capsule, which keeps the memory until its consumer is done with it.
pub fn export<'py>(
    py: Python<'py>,
    (memory, device, layout): (&SharedMemory, DeviceId, &Layout),
    is_versioned: bool,
) -> PyResult<Bound<'py, PyAny>> {
    let owned = (memory.clone(), Vec::from_iter(layout.shape.iter().map(|&side| side as i64)), layout.strides.clone());
    let tensor = Tensor {
        data: ptr::with_exposed_provenance_mut(memory.start() + layout.first_byte() as usize),
        device: device_of(device),
        ndim: layout.shape.len() as i32,
        dtype: layout.dtype,
        shape: owned.1.as_ptr(),
        strides: owned.2.as_ptr(),
        byte_offset: 0,
    };
    let context = ptr::null_mut();
    if is_versioned {
        let header = Versioned { version: VERSION, context, deleter: Some(delete), flags: 0, tensor };
        capsule(py, VERSIONED, Exported { header, owned })
    } else {
        capsule(py, PLAIN, Exported { header: Plain { tensor, context, deleter: Some(delete) }, owned })
    }
}
