//! A Python function as a variant: its arguments, and what it may return.

use crossflop::internal::benchmark::{Arguments, Function, Invocation, Returned, Stop, Tensor};
use crossflop_backends::{DeviceId, Result, SharedMemory};
use itertools::Itertools;
use pyo3::{
    exceptions::PyException,
    intern,
    prelude::*,
    types::{PyList, PyTuple},
};

use crate::{
    array::Array,
    errors::{Ending, describe},
    layout::Layout,
};

/// The libraries whose own arrays hold their numbers as soon as the work on the device is done.
const EAGER_LIBRARIES: [&str; 4] = ["numpy", "torch", "cupy", "jaxlib"];

/// A `crossflop._variants.Variant`.
#[derive(FromPyObject)]
pub struct Variant {
    pub name: String,
    takes_outputs: bool,
    /// The layout of each output of the caller's own reference, which a result may have as well as the row-major one.
    layouts: Vec<Layout>,
    admit: Py<PyAny>,
    bind: Py<PyAny>,
    to_capsule: Py<PyAny>,
    to_row_major: Py<PyAny>,
}

pub struct PythonFunction {
    pub variant: Variant,
    pub ending: Ending,
}

/// The output that a function wrote in place.
fn written(memory: &SharedMemory) -> Returned {
    Returned { memory: memory.clone(), strides: None, was_copied: false, doubt: None }
}

/// Sides of 1 say nothing, so a sum may be a scalar.
fn longer_sides(shape: &[u64]) -> impl Iterator<Item = &u64> {
    shape.iter().filter(|&&side| side != 1)
}

/// Says how an array differs from what a tensor has to be, or else gives its layout as plain numbers.
fn conforming(array: &Array, tensor: &Tensor, arguments: &Arguments) -> Result<Layout, String> {
    let Tensor { name, element, shape, .. } = tensor;
    if array.device != arguments.device {
        return Err(format!(
            "it returned an array on the device {}, and the inputs are on {}",
            array.device, arguments.device
        ));
    }
    if let Some((input, _)) = arguments.inputs.iter().find(|(_, memory)| memory.overlaps(&array.memory)) {
        return Err(format!("it returned its input {}, changed in place or as a lazy view", input.name));
    }
    let Some((_, layout)) = array.layout.numbers().filter(|(found, _)| found == element) else {
        return Err(format!("it returned the type {}, and {name} has the type {element}", array.layout.dtype));
    };
    if !longer_sides(&layout.shape).eq(longer_sides(shape)) {
        return Err(format!("it returned the shape {:?}, and {name} has the shape {shape:?}", layout.shape));
    }
    Ok(layout)
}

impl PythonFunction {
    fn raised(&self, py: Python, error: PyErr) -> Stop {
        self.ending.row_error(py, "the function", error).into()
    }

    fn array(&self, result: &Bound<PyAny>) -> Result<Array, Stop> {
        let py = result.py();
        self.variant.to_capsule.bind(py).call1((result,)).and_then(|capsule| Array::new(&capsule)).map_err(|error| {
            let kind = result.get_type().name().map_or_else(|_| "object".into(), |name| name.to_string());
            match error.is_instance_of::<PyException>(py) {
                true if result.is_none() => {
                    Stop::Wrong("it returned None: return the output, or take a parameter `out`".into())
                }
                true => Stop::Wrong(format!(
                    "it returned a {kind}, which is no array in memory, and a lazy result would be computed after the \
                     clock ({})",
                    describe(py, &error)
                )),
                false => self.raised(py, error),
            }
        })
    }

    /// Takes one result. This is within the clock, so what a result computes when it is asked for its memory is timed.
    fn returned(&self, result: &Bound<PyAny>, index: usize, arguments: &Arguments) -> Result<Returned, Stop> {
        let (py, tensor, class) = (result.py(), &arguments.outputs[index].0, result.get_type());
        let module = class.getattr(intern!(py, "__module__")).map(|it| it.to_string()).unwrap_or_default();
        let doubt = (!EAGER_LIBRARIES.iter().any(|library| module.split('.').next() == Some(library)))
            .then(|| format!("it returned a {class}, whose memory is all that counts, so it may not be lazy"));
        let array = self.array(result)?;
        let layout = conforming(&array, tensor, arguments).map_err(Stop::Wrong)?;
        if layout.is_row_major() {
            return Ok(Returned { doubt, ..written(&array.memory) });
        }
        if layout.is_dense() && self.variant.layouts.get(index) == Some(&array.layout) {
            let strides = Some(layout.strides.into_iter().map(i64::cast_unsigned).collect());
            return Ok(Returned { strides, doubt, ..written(&array.memory) });
        }
        let copy =
            self.array(&self.variant.to_row_major.bind(py).call1((result,)).map_err(|it| self.raised(py, it))?)?;
        match conforming(&copy, tensor, arguments).map_err(Stop::Wrong)?.is_row_major() {
            true => Ok(Returned { was_copied: true, doubt, ..written(&copy.memory) }),
            false => Err(Stop::Wrong("it returned an array that is not row-major, and neither is its copy".into())),
        }
    }

    fn call(&self, call: &Bound<PyAny>, arguments: &Arguments) -> Result<Vec<Returned>, Stop> {
        let result = call.call0().map_err(|error| self.raised(call.py(), error))?;
        if self.variant.takes_outputs {
            return Ok(arguments.outputs.iter().flat_map(|(_, memory)| memory).map(written).collect());
        }
        let results = match (result.cast::<PyTuple>(), result.cast::<PyList>()) {
            (Ok(tuple), _) => tuple.iter().collect(),
            (_, Ok(list)) => list.iter().collect(),
            _ => vec![result],
        };
        if results.len() != arguments.outputs.len() {
            let names = arguments.outputs.iter().map(|(tensor, _)| &tensor.name).join(", ");
            return Err(Stop::Wrong(format!("it returned {} values, and the outputs are {names}", results.len())));
        }
        results.iter().enumerate().map(|(index, result)| self.returned(result, index, arguments)).collect()
    }
}

impl Function for PythonFunction {
    fn takes_outputs(&self) -> bool {
        self.variant.takes_outputs
    }

    fn admit(&self, device: DeviceId) -> Result<(), String> {
        Python::attach(|py| match self.variant.admit.call1(py, (device.to_string(),)) {
            Ok(_) => Ok(()),
            Err(error) if error.is_instance_of::<PyException>(py) => Err(error.value(py).to_string()),
            Err(error) => Err(self.raised(py, error).to_string()),
        })
    }

    fn bind<'a>(&'a self, arguments: &'a Arguments) -> Result<Invocation<'a>> {
        let lend = |tensor, memory: &SharedMemory| Array {
            memory: memory.clone(),
            device: arguments.device,
            layout: Layout::of(tensor),
        };
        let inputs = arguments.inputs.iter().map(|(tensor, memory)| lend(tensor, memory)).collect_vec();
        let outputs =
            arguments.outputs.iter().filter_map(|(tensor, memory)| Some(lend(tensor, memory.as_ref()?))).collect_vec();
        let call = Python::attach(|py| {
            self.variant
                .bind
                .call1(py, (inputs, outputs))
                .map_err(|error| self.ending.row_error(py, "making its arrays", error))
        })?;
        Ok(Box::new(move || Python::attach(|py| self.call(call.bind(py), arguments))))
    }
}
