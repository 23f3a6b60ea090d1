//! Makes a benchmark of the caller's functions. Each seed is a problem, whose reference runs only once a variant has
//! answered, so that its answer is nowhere to be found before.

use std::{cell::LazyCell, path::Path, rc::Rc, sync::Arc};

use crossflop_backends::{Element, Error, Result, SharedMemory};

use super::{Numbers, tolerance::Tolerance};
use crate::{
    benchmark::{Axis, Benchmark, Contents, Definition, Domain, Fill, Outputs, Problem, Tensor, worst},
    record::{Seed, Value, Work},
};

/// An output with fewer numbers than this shows its reference's usual error only over several seeds.
const FEW_NUMBERS: u64 = 4096;
const TRIALS: u32 = 8;

/// The reference's answer for one seed, on the host.
pub trait Expected {
    /// For each output, the reference's numbers, and those from higher precision or else the same again.
    fn outputs(&self) -> Vec<[Numbers<'_>; 2]>;
}

/// The arrays that the caller has made for one seed.
pub trait Inputs {
    /// The memory of one array, on the device of the run.
    fn memory(&self, index: usize) -> SharedMemory;

    fn expected(&self) -> Result<Box<dyn Expected>>;
}

type Maker = Rc<dyn Fn(Seed) -> Result<Rc<dyn Inputs>>>;

/// A problem of the caller's own. It has no variants until functions are added to the run.
pub struct FunctionBench {
    pub name: String,
    /// The file that defines the functions, which tells the benchmark from a namesake in the catalog.
    pub file: String,
    /// The types and the shapes of the inputs, in words. It is the case's one param, so that only like is compared.
    pub case: String,
    /// Each input's name, and its bytes. Their types and layouts are the functions' affair.
    pub inputs: Vec<(String, u64)>,
    /// The shape of each input, which tells how long the sums may be.
    pub shapes: Vec<Vec<u64>>,
    pub outputs: Vec<Tensor>,
    pub work: Vec<Work>,
    pub tolerance: Option<f64>,
    pub make: Maker,
}

impl FunctionBench {
    fn tolerances(&self) -> Result<Rc<[Tolerance]>> {
        let has_few = self.outputs.iter().any(|output| output.shape.iter().product::<u64>() < FEW_NUMBERS);
        let seeds = (0..if has_few { TRIALS } else { 1 }).map(Seed);
        let trials = seeds.map(|seed| (self.make)(seed)?.expected()).collect::<Result<Vec<_>>>()?;
        let tolerance = |(at, tensor): (usize, &Tensor)| {
            let answers: Vec<_> = trials.iter().map(|trial| trial.outputs()[at]).collect();
            Tolerance::new(tensor.clone(), self.tolerance, &self.shapes, &answers).map_err(Error::Invalid)
        };
        self.outputs.iter().enumerate().map(tolerance).collect()
    }

    fn problem(&self, tolerances: Rc<[Tolerance]>, seed: Seed) -> Problem {
        let make = Rc::clone(&self.make);
        let made = Rc::new(LazyCell::new(move || make(seed)));
        let inputs = self.inputs.iter().enumerate().map(|(at, (name, bytes))| {
            let made = Rc::clone(&made);
            let fill = Fill::Shared(Rc::new(move || Ok((**made).clone()?.memory(at))));
            Tensor::input(name, [*bytes], Contents { element: Element::U8, fill })
        });
        let tensors: Vec<_> = inputs.chain(self.outputs.iter().cloned()).collect();
        let check = move |outputs: &mut dyn Outputs| {
            let expected = (**made).clone()?.expected()?;
            worst(tolerances.iter().zip(expected.outputs()).map(|(tolerance, answers)| {
                let (element, bytes) = outputs.bytes(&tolerance.tensor.name, 0..answers[0].len() as u64)?;
                tolerance.judge(Numbers { element, bytes }, answers)
            }))
        };
        // A reference may change the arrays that it is given, so each variant has them made anew.
        Problem { is_reusable: false, ..Problem::new(tensors, self.work.clone(), check) }
    }

    /// Runs the reference on a few seeds, to learn how near a right answer comes.
    pub fn load(self) -> Result<Benchmark> {
        let (name, tolerances) = (self.name.clone(), self.tolerances()?);
        let axes = vec![Axis::new("inputs", Domain::Any, [Value::Text(self.case.clone())])];
        let definition = Some(Arc::new(Definition::new(Path::new(&self.file), "")));
        let benchmark = Benchmark::ungrouped(&name, move |case, _| Ok(self.problem(Rc::clone(&tolerances), case.seed)));
        Ok(Benchmark { axes, definition, takes_functions: true, ..benchmark })
    }
}
