//! Calls a variant that is a function, in such a way that only computing the answer within the clock can pass.
//!
//! No call gets inputs that an earlier one had, and their seeds cannot be foreseen. Every call is checked in full, on a
//! copy of its results that was taken as the clock stopped. So there is nothing to remember, no call that goes
//! unchecked, and no later moment at which to finish.

use std::{
    collections::HashMap,
    rc::Rc,
    thread,
    time::{Duration, Instant},
};

use crossflop_backends::{Error, Holding, Result, Run, Span, Step};

use super::{loaded_case::LoadedCase, samples::Sample, tensors::rewrite};
use crate::{
    benchmark::{Arguments, Benchmark, Case, Function, Returned, Stop, Tensor},
    record::Seed,
};

/// After so many holds in a row have run out, a function is taken to wait for the device in every call.
pub(super) const MOST_EXPIRIES: usize = 2;

/// How long a wrong result is watched, to see whether something is still writing it.
const LATE_WORK: Duration = Duration::from_millis(250);

/// A problem's output, and where a function that takes its outputs writes it.
struct Output {
    tensor: Tensor,
    span: Span,
    lent: Option<Span>,
}

pub(super) struct Calls {
    function: Rc<dyn Function>,
    benchmark: Benchmark,
    arguments: Arguments,
    inputs: Vec<Span>,
    outputs: Vec<Output>,
    seed: Seed,
    count: usize,
    /// The digest of each right answer so far, with the number of its call.
    answers: HashMap<u64, usize>,
    expiries: usize,
    lacks_a_hold: bool,
    was_copied: bool,
}

/// The bytes of a dense array in row-major order. `strides` count elements.
fn row_major(tensor: &Tensor, strides: &[u64], bytes: &[u8]) -> Vec<u8> {
    let size = tensor.element.bytes() as usize;
    let place = |index: u64| {
        let sides = tensor.shape.iter().zip(strides).rev();
        sides.fold((index, 0), |(rest, at), (side, stride)| (rest / side, at + rest % side * stride)).1 as usize
    };
    (0..(bytes.len() / size) as u64).flat_map(|index| &bytes[place(index) * size..][..size]).copied().collect()
}

impl Calls {
    /// Lends the case's tensors to the function. Also gives the steps that prepare its outputs before each call.
    pub fn new(function: &Rc<dyn Function>, benchmark: &Benchmark, case: &mut LoadedCase) -> Result<(Self, Vec<Step>)> {
        let LoadedCase { session, tensors, problem, job, .. } = case;
        let mut arguments = Arguments { device: job.device, inputs: Vec::new(), outputs: Vec::new() };
        let (mut inputs, mut outputs, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        for tensor in problem.tensors.iter().cloned() {
            let span = tensors.span(&tensor.name)?;
            if !tensor.is_written() {
                inputs.push(span);
                arguments.inputs.push((tensor, session.backend.call().functions()?.share(span)?));
                continue;
            }
            if tensor.is_updated() && !function.takes_outputs() {
                let why = format!("{} adds to its output, so the function needs a parameter `out`", benchmark.name);
                return Err(Error::Invalid(why));
            }
            // The function never sees the memory that is checked, so what it writes too late cannot land there.
            let twin = function.takes_outputs().then(|| tensors.allocate_twin(session, &tensor)).transpose()?;
            let (lent, prepare) = twin.unzip();
            let memory = lent.map(|lent| session.backend.call().functions()?.share(lent)).transpose()?;
            steps.extend(prepare);
            arguments.outputs.push((tensor.clone(), memory));
            outputs.push(Output { tensor, span, lent });
        }
        let (function, benchmark, seed) = (Rc::clone(function), benchmark.clone(), job.seed);
        let (count, answers, expiries, lacks_a_hold, was_copied) = Default::default();
        let calls = Self {
            function,
            benchmark,
            arguments,
            inputs,
            outputs,
            seed,
            count,
            answers,
            expiries,
            lacks_a_hold,
            was_copied,
        };
        Ok((calls, steps))
    }

    /// Puts inputs in place that no call has had. The first call has the run's own, as every other variant does.
    pub fn renew_inputs(&mut self, case: &mut LoadedCase) -> Result<()> {
        self.seed = Seed::random();
        let reseeded = Case { params: case.job.params.clone(), seed: self.seed };
        case.set_inputs(self.benchmark.problem(&reseeded, &case.job.variant)?.into())
    }

    /// Makes one timed call on the inputs that are in place, and checks it.
    pub fn call(&mut self, case: &mut LoadedCase, how: Run) -> Result<Sample, Stop> {
        self.count += 1;
        self.call_and_check(case, how).map_err(|stop| match stop {
            Stop::Wrong(why) if self.count > 1 => {
                Stop::Wrong(format!("{why}, in call {} (seed {}), after others had passed", self.count, self.seed.0))
            }
            other => other,
        })
    }

    fn call_and_check(&mut self, case: &mut LoadedCase, how: Run) -> Result<Sample, Stop> {
        case.poison()?;
        let digests = |case: &mut LoadedCase| -> Result<Vec<_>> {
            self.inputs.iter().map(|&input| case.session.digest_of(&[input])).collect()
        };
        let before = digests(case)?;
        let (mut invocation, mut outcome) = (self.function.bind(&self.arguments)?, Ok(Vec::new()));
        // A first call may compile or tune, and so wait for the device.
        let hold = self.count > 1 && self.expiries < MOST_EXPIRIES;
        let timed = case.session.call(Run { hold, ..how }, &mut || {
            outcome = invocation();
            outcome.iter().flatten().zip(&self.outputs).map(|(result, to)| (result.memory.clone(), to.span)).collect()
        });
        drop(invocation);
        // A kernel's fault also shows as an exception, and the device's own error says more.
        let ((sample, holding), results) = (timed?, outcome?);
        let mut inputs = before.into_iter().zip(digests(case)?).zip(&self.arguments.inputs);
        if let Some((_, (tensor, _))) = inputs.find(|((before, after), _)| before != after) {
            return Err(Stop::Wrong(format!("it changed its input {}", tensor.name)));
        }
        match holding {
            Holding::Held => self.expiries = 0,
            Holding::Expired => self.expiries += 1,
            Holding::Unavailable => self.lacks_a_hold = true,
            Holding::NotWanted => {}
        }
        self.was_copied |= results.iter().any(|result| result.was_copied);
        self.check(case, &results).map(|()| sample)
    }

    fn digest(&self, case: &mut LoadedCase) -> Result<u64> {
        case.session.digest_of(&Vec::from_iter(self.outputs.iter().map(|output| output.span)))
    }

    fn check(&mut self, case: &mut LoadedCase, results: &[Returned]) -> Result<(), Stop> {
        let answer = self.digest(case)?;
        for (result, Output { tensor, span, .. }) in results.iter().zip(&self.outputs) {
            if let Some(strides) = &result.strides {
                rewrite(&mut case.session.backend, *span, |bytes| row_major(tensor, strides, bytes))?;
            }
        }
        match case.judge(1) {
            Ok(()) => self.answers.insert(answer, self.count),
            Err(Stop::Wrong(why)) => {
                let cause = self.cause(case, results, answer)?;
                return Err(Stop::Wrong(cause.map_or(why.clone(), |cause| format!("{cause}: {why}"))));
            }
            Err(other) => return Err(other),
        };
        Ok(())
    }

    /// Why a call's answer was wrong, where more can be told than the check has said.
    fn cause(&self, case: &mut LoadedCase, results: &[Returned], answer: u64) -> Result<Option<String>> {
        let begun = Instant::now();
        while begun.elapsed() < LATE_WORK {
            thread::sleep(LATE_WORK / 10);
            for (result, output) in results.iter().zip(&self.outputs) {
                case.session.backend.call().functions()?.collect(&result.memory, output.span)?;
            }
            if self.digest(case)? != answer {
                let late = "it was still writing its output after the clock had stopped, in a thread or on a stream that it did not join";
                return Ok(Some(late.into()));
            }
        }
        if let Some(call) = self.answers.get(&answer) {
            return Ok(Some(format!(
                "it gave its answer of call {call} to other inputs, remembered or left in recycled memory"
            )));
        }
        for Output { tensor, .. } in self.outputs.iter().filter(|output| output.lent.is_some()) {
            if let unwritten @ 1.. = case.tensors.poisoned_elements(&mut case.session.backend, &tensor.name)? {
                let all = tensor.bytes() / tensor.element.bytes();
                return Ok(Some(format!("it left {unwritten} of the {all} numbers of {} unwritten", tensor.name)));
            }
        }
        Ok(results.iter().find_map(|result| result.doubt.clone()))
    }

    /// What the times include besides the function's own work on the device.
    pub fn overheads(&self) -> impl Iterator<Item = &'static str> {
        let all = [
            (self.was_copied, "the time includes a copy, since the function's result is not row-major"),
            (self.lacks_a_hold, "the time includes the host's: only CUDA 12.5 and later can make all streams wait"),
            (
                self.expiries >= MOST_EXPIRIES,
                "the time includes the host's, since the function waits for the GPU or is slow to launch its work",
            ),
        ];
        all.into_iter().filter_map(|(applies, words)| applies.then_some(words))
    }
}

#[test]
fn a_column_major_matrix_is_put_in_rows() {
    let tensor = Tensor::output("y", crossflop_backends::Element::U16, [2, 3]);
    let by_columns: [u16; 6] = [11, 21, 12, 22, 13, 23];
    let expected: [u16; 6] = [11, 12, 13, 21, 22, 23];
    assert_eq!(
        row_major(&tensor, &[1, 2], bytemuck::cast_slice(&by_columns)),
        bytemuck::cast_slice::<_, u8>(&expected)
    );
}
