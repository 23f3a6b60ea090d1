//! An array on its way between the engine and an array library, in either direction.

use std::{ptr, slice};

use crossflop_backends::{Api, DeviceId, SharedMemory};
use pyo3::{exceptions::PyBufferError, prelude::*, types::PyDict};

use crate::{dlpack, layout::Layout};

#[pyclass(frozen, module = "crossflop._native", from_py_object)]
#[derive(Clone)]
pub struct Array {
    pub memory: SharedMemory,
    pub device: DeviceId,
    #[pyo3(get)]
    pub layout: Layout,
}

impl Array {
    /// The bytes of an array on the host. This is only for copies that the package has made, which nothing writes to.
    pub fn host_bytes(&self) -> Option<&[u8]> {
        let (start, bytes) = (ptr::with_exposed_provenance(self.memory.start()), self.memory.bytes() as usize);
        // SAFETY: the memory is the host's, and lives as long as `self`.
        (self.device.api == Api::Cpu).then(|| unsafe { slice::from_raw_parts(start, bytes) })
    }
}

#[pymethods]
impl Array {
    #[new]
    pub fn new(capsule: &Bound<PyAny>) -> PyResult<Self> {
        dlpack::import(capsule).map(|(memory, device, layout)| Self { memory, device, layout })
    }

    #[getter]
    fn device(&self) -> String {
        self.device.to_string()
    }

    fn view(&self, layout: Layout) -> PyResult<Self> {
        match layout.nbytes() <= self.memory.bytes() {
            true => Ok(Self { layout, ..self.clone() }),
            false => Err(PyBufferError::new_err(format!("{layout} does not fit in {}", self.layout))),
        }
    }

    fn has_bytes_of(&self, other: &Self) -> bool {
        self.host_bytes().is_some_and(|bytes| Some(bytes) == other.host_bytes())
    }

    /// The device is idle whenever an array is lent, so the consumer's stream has nothing to wait for.
    #[pyo3(signature = (*, max_version = None, **_rest))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        max_version: Option<(u32, u32)>,
        _rest: Option<&Bound<PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        dlpack::export(py, (&self.memory, self.device, &self.layout), max_version.is_some_and(|(major, _)| major >= 1))
    }

    fn __dlpack_device__(&self) -> (i32, i32) {
        dlpack::device_of(self.device).into()
    }
}
