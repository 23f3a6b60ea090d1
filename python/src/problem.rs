//! The caller's own problem, as `crossflop.bench` takes it.

use std::rc::Rc;

use crossflop::internal::{
    benchmark::{Benchmark, Tensor},
    function::{Expected, FunctionBench, Inputs, Numbers},
    record::{Seed, Work},
};
use crossflop_backends::{Element, Error, Result, SharedMemory};
use itertools::chain;
use pyo3::prelude::*;

use crate::{array::Array, errors::Ending, layout::Layout};

/// A `crossflop._problem.Problem`.
#[derive(FromPyObject)]
pub struct Problem {
    name: String,
    file: String,
    case: String,
    inputs: Vec<(String, Layout)>,
    outputs: Vec<(String, Layout)>,
    flops: Option<f64>,
    bytes: Option<f64>,
    tolerance: Option<f64>,
    make: Py<PyAny>,
}

/// A `crossflop._problem.Inputs`.
#[derive(FromPyObject)]
struct Made {
    arrays: Vec<Array>,
    expected: Py<PyAny>,
}

struct MadeInputs(Made, Ending);

/// For each output, the reference's answer and the precise one, row-major and on the host.
struct Answers(Vec<[(Element, Array); 2]>);

fn unknown_type(layout: &Layout) -> Error {
    Error::Invalid(format!("the reference returns {layout}, and crossflop cannot check that type"))
}

impl Expected for Answers {
    fn outputs(&self) -> Vec<[Numbers<'_>; 2]> {
        fn numbers((element, array): &(Element, Array)) -> Numbers<'_> {
            Numbers { element: *element, bytes: array.host_bytes().unwrap_or_default() }
        }
        self.0.iter().map(|pair| pair.each_ref().map(numbers)).collect()
    }
}

impl Inputs for MadeInputs {
    fn memory(&self, index: usize) -> SharedMemory {
        self.0.arrays[index].memory.clone()
    }

    fn expected(&self) -> Result<Box<dyn Expected>> {
        let pairs: Vec<[Array; 2]> = Python::attach(|py| {
            let pairs = self.0.expected.call0(py).and_then(|it| it.extract(py));
            pairs.map_err(|error| self.1.row_error(py, "the reference", error))
        })?;
        let on_the_host = |array: Array| {
            let readable =
                array.layout.numbers().filter(|_| array.host_bytes().is_some() && array.layout.is_row_major());
            let (element, _) = readable.ok_or_else(|| unknown_type(&array.layout))?;
            Ok::<_, Error>((element, array))
        };
        let pair = |[reference, precise]: [Array; 2]| Ok([on_the_host(reference)?, on_the_host(precise)?]);
        Ok(Box::new(Answers(pairs.into_iter().map(pair).collect::<Result<_>>()?)))
    }
}

impl Problem {
    pub fn load(self, ending: &Ending) -> Result<Benchmark> {
        let Self { name, file, case, inputs, outputs, flops, bytes, tolerance, make } = self;
        let output = |(name, layout): &(String, Layout)| {
            let (element, numbers) = layout.numbers().ok_or_else(|| unknown_type(layout))?;
            Ok(Tensor::output(name, element, numbers.shape))
        };
        let ending = ending.clone();
        let make = move |Seed(seed)| {
            Python::attach(|py| match make.call1(py, (seed,)).and_then(|it| it.extract(py)) {
                Ok(made) => Ok(Rc::new(MadeInputs(made, ending.clone())) as Rc<dyn Inputs>),
                Err(error) => Err(ending.row_error(py, "`inputs`", error)),
            })
        };
        let bench = FunctionBench {
            shapes: inputs.iter().map(|(_, layout)| layout.shape.clone()).collect(),
            inputs: inputs.into_iter().map(|(name, layout)| (name, layout.nbytes())).collect(),
            outputs: outputs.iter().map(output).collect::<Result<_>>()?,
            work: chain(flops.map(Work::Flops), bytes.map(Work::Bytes)).collect(),
            make: Rc::new(make),
            name,
            file,
            case,
            tolerance,
        };
        bench.load()
    }
}
