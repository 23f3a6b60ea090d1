//! An instance as a [`Problem`]: its buffers are the tensors, and its `expect`s are the check.
//!
//! The check also looks for signs that a figure would flatter: an execution that did nothing, or too much counted work.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    io,
    path::Path,
    rc::Rc,
    thread,
};

use crossflop_backends::{Device, Element, Result};

use super::{
    compare::Tolerance,
    contents::DataSource,
    data_file::write_npy,
    instance::{Buffer, Instance},
    shape::array_element,
};
use crate::{
    benchmark::{Check, Contents, Difference, Fill, Miscount, Outputs, Problem, Role, Stop, Tensor, Verdict, worst},
    record::{Accuracy, Work},
};

const ABOVE_CEILING: &str =
    "the figure is above the memory's ceiling: a cache served it, or [work] counts too many bytes";

type Snapshots = RefCell<HashMap<String, Vec<u8>>>;

struct ManifestCheck {
    instance: Rc<Instance>,
    /// What buffers have to hold after an execution.
    expected: Snapshots,
    /// What the first execution left in the outputs that have no `expect`.
    first: Snapshots,
    /// Why the first execution cannot have done the work, if it cannot.
    no_work: RefCell<Option<String>>,
    /// Whether the outputs are also compared with those of other rows.
    is_compared: Cell<bool>,
}

pub fn of_instance(instance: Instance) -> Problem {
    let instance = Rc::new(instance);
    let (expected, first, no_work, is_compared) = Default::default();
    let check = ManifestCheck { instance: Rc::clone(&instance), expected, first, no_work, is_compared };
    let buffers = || instance.buffers.iter();
    let bytes_of = |is_counted: fn(&Buffer) -> bool| {
        buffers().filter(|it| is_counted(it)).map(|it| it.shape.bytes).fold(0, u64::saturating_add)
    };
    // The host keeps what it compares with, and has up to three more copies of the buffer that it is working on.
    let kept = bytes_of(|it| it.is_expected() || it.must_stay_unchanged() || it.must_be_repeatable());
    let working = buffers().map(|buffer| buffer.shape.bytes).max().unwrap_or(0).saturating_mul(3);
    let tensors = buffers().map(|buffer| tensor(&instance, buffer)).collect();
    Problem {
        above_ceiling_warning: ABOVE_CEILING,
        repeats_alike: !buffers().any(|buffer| buffer.usage.is_written && buffer.usage.is_read_first),
        written_bytes: bytes_of(|buffer| buffer.usage.is_written),
        host_bytes: kept.saturating_add(working),
        is_reusable: false,
        has_reference: buffers().any(|buffer| buffer.has_reference),
        ..Problem::checked_by(tensors, instance.work.clone(), Box::new(check))
    }
}

/// A buffer of structs is a tensor of 32-bit words.
fn tensor(instance: &Rc<Instance>, buffer: &Rc<Buffer>) -> Tensor {
    let element = array_element(&buffer.shape.layout).map_or(Element::U32, |(_, scalar)| scalar.into());
    let (instance, filled) = (Rc::clone(instance), Rc::clone(buffer));
    let contents = Contents { element, fill: Fill::Whole(Rc::new(move || instance.initial(&filled))) };
    let starts_as_zero = matches!(buffer.init, DataSource::Zero) && buffer.value.is_empty();
    let role = match buffer.usage.is_restored() {
        true if starts_as_zero && !buffer.usage.is_written_in_setup => Role::Cleared,
        true => Role::Updated(contents),
        false => Role::Input(contents),
    };
    let mut tensor = Tensor::new(&buffer.name, element, [buffer.shape.bytes / element.bytes()], role);
    tensor.is_checked = buffer.must_be_repeatable() || buffer.is_expected();
    if buffer.is_compared() {
        let buffer = Rc::clone(buffer);
        tensor.compare = Some(Rc::new(move |found, expected| buffer.shape.compare(found, expected, buffer.tolerance)));
    }
    tensor
}

impl ManifestCheck {
    fn buffers(&self) -> impl Iterator<Item = &Rc<Buffer>> {
        self.instance.buffers.iter()
    }

    fn compare_with_expected(&self, outputs: &mut dyn Outputs, buffer: &Buffer) -> Verdict {
        let (name, snapshots) = (&buffer.name, self.expected.borrow());
        let Some(expected) = snapshots.get(name) else { return Ok(Accuracy::EXACT) };
        let found = outputs.whole(name)?;
        let (tolerance, cause) = match buffer.is_expected() {
            true => (buffer.tolerance, ""),
            false if found == *expected => return Ok(Accuracy::EXACT),
            false => (Tolerance::EXACT, "the kernel changed an input: "),
        };
        buffer.shape.compare(&found, expected, tolerance).map_err(|Difference { place, found, expected, extent }| {
            Stop::Wrong(format!("{cause}{name}{place} is {found}, not {expected} ({extent})"))
        })
    }

    /// The same numbers in another order pass, unless the output is also compared with those of other rows.
    fn compare_with_first(&self, outputs: &mut dyn Outputs, buffer: &Buffer) -> Result<(), Stop> {
        let (name, latest, mut snapshots) = (&buffer.name, outputs.whole(&buffer.name)?, self.first.borrow_mut());
        let Some(first) = snapshots.get(name) else {
            snapshots.insert(name.clone(), latest);
            return Ok(());
        };
        match buffer.shape.compare(&latest, first, buffer.tolerance) {
            Ok(_) => Ok(()),
            Err(_) if !self.is_compared.get() && buffer.shape.is_reordering(&latest, first) => Ok(()),
            Err(Difference { place, found, expected, extent }) => Err(Stop::Wrong(format!(
                "{name}{place} is {found}, and was {expected} in the first; {extent}. \
                 If that is no fault, give {name} a `tolerance`, or `check = false`"
            ))),
        }
    }
}

impl Check for ManifestCheck {
    fn judge(&self, outputs: &mut dyn Outputs) -> Verdict {
        let accuracy = worst(self.buffers().map(|buffer| self.compare_with_expected(outputs, buffer)))?;
        self.no_work.borrow().clone().map_or(Ok(()), |why| Err(Stop::Wrong(why)))?;
        for buffer in self.buffers().filter(|buffer| buffer.must_be_repeatable()) {
            self.compare_with_first(outputs, buffer)?;
        }
        Ok(accuracy)
    }

    fn miscount(&self, device: &Device, steps: usize, seconds: f64) -> Option<Miscount> {
        let is_too_fast =
            |work: &&Work| most_per_second(device, **work).is_some_and(|most| work.amount() / seconds > most);
        if let Some(unit) = self.instance.work.iter().find(is_too_fast).map(|work| work.name()) {
            let text =
                format!("[work] counts more {unit} than this device could do in that time, so there is no throughput");
            return Some(Miscount { text, is_impossible: true });
        }
        // At the most, every step reads and writes every buffer.
        let most = 2.0 * self.buffers().map(|buffer| buffer.shape.bytes as f64).sum::<f64>() * steps as f64;
        let text = "[work] counts more bytes than the timed steps' buffers hold".into();
        let is_too_many = |work: &Work| matches!(work, Work::Bytes(bytes) if *bytes > most);
        self.instance.work.iter().any(is_too_many).then_some(Miscount { text, is_impossible: false })
    }

    fn before_first_execution(&self, inputs: &mut dyn Outputs, is_compared: bool) -> Result<()> {
        let inputs = RefCell::new(inputs);
        let read = |name: &str| {
            let shape = self.instance.buffer(name)?.shape.clone();
            Ok((inputs.borrow_mut().initial(name)?, shape))
        };
        for buffer in self.buffers() {
            let contents = match &buffer.expect {
                Some(source) => self.instance.contents(buffer, source, &read)?,
                None if buffer.must_stay_unchanged() => inputs.borrow_mut().initial(&buffer.name)?,
                None => continue,
            };
            self.expected.borrow_mut().insert(buffer.name.clone(), contents);
        }
        self.is_compared.set(is_compared);
        Ok(())
    }

    fn after_first_execution(&self, outputs: &mut dyn Outputs) -> Result<()> {
        let mut changed = Vec::new();
        for buffer in self.buffers().filter(|buffer| buffer.usage.is_written) {
            let (before, after) = (outputs.initial(&buffer.name)?, outputs.whole(&buffer.name)?);
            changed.extend(buffer.shape.changes(&before, &after).map(|count| (&**buffer, count)));
        }
        self.no_work.replace(no_work(&self.instance, &changed));
        Ok(())
    }

    fn check_inputs(&self, inputs: &mut dyn Outputs) -> Result<(), Stop> {
        let mut watched = self.buffers().filter(|buffer| buffer.must_stay_unchanged());
        watched.try_for_each(|buffer| self.compare_with_expected(inputs, buffer).map(drop))
    }

    fn save(&self, tensor: usize, bytes: &[u8], path: &Path) -> io::Result<()> {
        write_npy(path, bytes, &self.instance.buffers[tensor].shape)
    }
}

/// These are the rates of a core at 6 GHz that moves three vectors of 64 bytes, or does 128 FLOP, in each cycle.
const CORE_BYTES: f64 = 6e9 * 192.0;
const CORE_FLOPS: f64 = 6e9 * 128.0;

/// Says why an execution cannot have done any work. Backends agree on doing nothing, so agreement cannot tell.
///
/// `changed` has each buffer that the timed steps changed, with how many of its new numbers are not NaN.
fn no_work(instance: &Instance, changed: &[(&Buffer, u64)]) -> Option<String> {
    let buffers = || instance.buffers.iter();
    let results: Vec<_> = changed.iter().filter(|(buffer, _)| !buffer.is_scratch).collect();

    let made_by_setup = buffers().find(|it| it.is_output && it.usage.is_written_in_setup && it.is_expected());
    if let Some(name) = made_by_setup.filter(|_| results.is_empty()).map(|buffer| &buffer.name) {
        return Some(format!("the timed steps changed no output: a setup step, which is not timed, made {name}"));
    }
    // A checking step's verdict covers every buffer that the step reads.
    let has_verdict = buffers().any(|it| it.is_expected() && it.usage.is_written_in_check && !it.usage.is_written);
    if changed.is_empty() {
        let all_are_expected = buffers().any(|it| it.is_expected()) && !buffers().any(|it| it.is_compared());
        let why = "the timed steps changed no buffer: look at the grid, the bounds and the inputs. \
                   If that is right, give the outputs an `expect`";
        return (!has_verdict && !all_are_expected).then(|| why.into());
    }
    let judged = if results.is_empty() { changed.iter().collect() } else { results };
    let name = &judged.iter().find(|(buffer, _)| !buffer.is_expected())?.0.name;
    let advice = format!("look at the inputs. If that is right, give {name} an `expect`");
    let why = format!("all that the timed steps changed in {name} is NaN: {advice}");
    (!has_verdict && judged.iter().all(|(_, count)| *count == 0)).then_some(why)
}

/// A rate that no kernel reaches even from the first caches, if one is known. Being far too high, it is no ceiling.
fn most_per_second(device: &Device, work: Work) -> Option<f64> {
    let cores = thread::available_parallelism().map_or(f64::INFINITY, |cores| cores.get() as f64);
    match (work, device.ceilings) {
        (Work::Bytes(_), _) if !device.kind.is_gpu() => Some(cores * CORE_BYTES),
        (Work::Flops(_), _) if !device.kind.is_gpu() => Some(cores * CORE_FLOPS),
        // A lane loads or stores at most 4 bytes in the cycle that it takes for 2 FLOP.
        (Work::Bytes(_), Some(chip)) => chip.f32.filter(|flops| *flops > 0.0).map(|flops| 2.0 * flops),
        // Sparse matrices double the dense rate. Rust 1.95 miscompiles an `or` of these two options here.
        (Work::Flops(_), Some(chip)) => {
            Some(2.0 * chip.matrix_fp8.unwrap_or(0.0).max(chip.matrix_f16.unwrap_or(0.0))).filter(|flops| *flops > 0.0)
        }
        _ => None,
    }
}
