//! One case of a manifest, for one variant, as a problem: its buffers are the tensors, and its `expect`s the check.

use std::{
    cell::{Cell, OnceCell},
    io,
    path::Path,
    rc::Rc,
};

use crossflop_backends::{Device, Element, Result};

use super::{activity, data::write_npy, plausibility, posed::Posed, shape::plain, tolerance::Tolerance};
use crate::{
    benchmark::{Compared, Contents, Difference, Fill, Miscount, Outputs, Problem, Role, Stop, Tensor},
    record::{Accuracy, Work},
};

/// Contents of some buffers, each with the buffer's index.
type Snapshots = Vec<(usize, Vec<u8>)>;

pub(super) struct ManifestProblem {
    posed: Rc<Posed>,
    /// What buffers have to hold after an execution.
    expected: OnceCell<Snapshots>,
    /// What the first execution left in the outputs that have no `expect`.
    first: OnceCell<Snapshots>,
    /// Why the first execution cannot have done the work, if so.
    idleness: OnceCell<Option<String>>,
    /// Whether the outputs are also held against other rows', in their order.
    is_compared: Cell<bool>,
}

impl ManifestProblem {
    pub fn new(posed: Posed) -> Self {
        let (expected, first, idleness, is_compared) = Default::default();
        Self { posed: Rc::new(posed), expected, first, idleness, is_compared }
    }

    fn indices(&self) -> std::ops::Range<usize> {
        0..self.posed.buffers.len()
    }

    /// Whether a buffer is an input that a native kernel could change. Each sample would then get other data.
    fn is_watched(&self, at: usize) -> bool {
        self.posed.roles[at].is_exposed && !self.posed.roles[at].is_restored()
    }

    /// Whether a buffer is an output of which nothing is expected but that it is the same each time.
    fn is_steady(&self, at: usize) -> bool {
        let buffer = &self.posed.buffers[at];
        self.posed.roles[at].is_written && !buffer.is_scratch && !buffer.is_expected()
    }

    /// A buffer of structs is a tensor of 32-bit words.
    fn tensor(&self, at: usize) -> Tensor {
        let (buffer, posed) = (&self.posed.buffers[at], Rc::clone(&self.posed));
        let element = plain(&buffer.shape.layout).map_or(Element::U32, |(_, scalar)| scalar.into());
        let contents = Contents { element, fill: Fill::Whole(Rc::new(move || posed.initial(at))) };
        let role = match self.posed.roles[at].is_restored() {
            true if self.posed.starts_as_zero(at) => Role::Cleared,
            true => Role::Updated(contents),
            false => Role::Input(contents),
        };
        let tensor = Tensor::new(&buffer.name, element, [buffer.shape.bytes / element.bytes()], role);
        Tensor { is_checked: self.is_steady(at) || buffer.is_expected(), ..tensor }
    }

    fn compare_with_expected(&self, outputs: &mut dyn Outputs, at: usize, expected: &[u8]) -> Result<Accuracy, Stop> {
        let (buffer, name) = (&self.posed.buffers[at], &self.posed.buffers[at].name);
        let found = outputs.whole(name)?;
        let (tolerance, cause) = match buffer.is_expected() {
            true => (buffer.tolerance, ""),
            false if found == expected => return Ok(Accuracy::EXACT),
            false => (Tolerance::EXACT, "the kernel changed an input: "),
        };
        buffer.shape.compare(&found, expected, tolerance).map_err(|Difference { place, found, expected, extent }| {
            Stop::Wrong(format!("{cause}{name}{place} is {found}, not {expected} ({extent})"))
        })
    }

    /// Another order of the same numbers passes, unless the output is also held against other rows'.
    fn compare_with_first(&self, outputs: &mut dyn Outputs, at: usize, first: &[u8]) -> Result<(), Stop> {
        let (buffer, name) = (&self.posed.buffers[at], &self.posed.buffers[at].name);
        let now = outputs.whole(name)?;
        match buffer.shape.compare(&now, first, buffer.tolerance) {
            Err(Difference { place, found, expected, extent })
                if self.is_compared.get() || !buffer.shape.is_reordering(&now, first) =>
            {
                Err(Stop::Wrong(format!(
                    "{name}{place} is {found}, and was {expected} in the first; {extent}. \
                     If that is no fault, give {name} a `tolerance`, or `check = false`"
                )))
            }
            _ => Ok(()),
        }
    }
}

impl Problem for ManifestProblem {
    fn tensors(&self) -> Vec<Tensor> {
        self.indices().map(|at| self.tensor(at)).collect()
    }

    fn work(&self) -> Vec<Work> {
        self.posed.work.clone()
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let mut worst = Accuracy::EXACT;
        for (at, expected) in self.expected.get().into_iter().flatten() {
            worst = worst.worse(self.compare_with_expected(outputs, *at, expected)?);
        }
        self.idleness.get().cloned().flatten().map_or(Ok(()), |why| Err(Stop::Wrong(why)))?;
        if let Some(first) = self.first.get() {
            first.iter().try_for_each(|(at, first)| self.compare_with_first(outputs, *at, first))?;
        } else {
            let steady = self.indices().filter(|&at| self.is_steady(at));
            let first =
                steady.map(|at| Ok((at, outputs.whole(&self.posed.buffers[at].name)?))).collect::<Result<_>>()?;
            self.first.get_or_init(|| first);
        }
        Ok(worst)
    }

    fn above_ceiling_warning(&self) -> &'static str {
        "the figure is above the memory's ceiling: a cache served it, or [work] counts too many bytes"
    }

    fn miscount(&self, device: &Device, steps: usize, seconds: f64) -> Option<Miscount> {
        let is_too_fast = |work: &&Work| {
            plausibility::most_per_second(device, **work).is_some_and(|most| work.amount() / seconds > most)
        };
        if let Some(unit) = self.posed.work.iter().find(is_too_fast).map(|work| work.name()) {
            let text =
                format!("[work] counts more {unit} than this device could do in that time, so there is no throughput");
            return Some(Miscount { text, is_impossible: true });
        }
        // At the most, every step reads and writes every buffer.
        let most = 2.0 * self.posed.buffers.iter().map(|buffer| buffer.shape.bytes as f64).sum::<f64>() * steps as f64;
        let text = "[work] counts more bytes than the timed steps' buffers hold".into();
        let is_too_many = |work: &Work| matches!(work, Work::Bytes(bytes) if *bytes > most);
        self.posed.work.iter().any(is_too_many).then_some(Miscount { text, is_impossible: false })
    }

    fn repeats_alike(&self) -> bool {
        !self.posed.roles.iter().any(|role| role.is_written && role.is_read_first)
    }

    fn written_bytes(&self) -> u64 {
        self.indices().filter(|&at| self.posed.roles[at].is_written).map(|at| self.posed.buffers[at].shape.bytes).sum()
    }

    /// The host keeps what it compares with, and has up to three more copies of the buffer that it is working on.
    fn host_bytes(&self) -> u64 {
        let bytes = |at: usize| self.posed.buffers[at].shape.bytes;
        let is_kept = |&at: &usize| self.posed.buffers[at].is_expected() || self.is_watched(at) || self.is_steady(at);
        let working = self.indices().map(bytes).max().unwrap_or(0).saturating_mul(3);
        self.indices().filter(is_kept).map(bytes).fold(working, u64::saturating_add)
    }

    fn is_reusable(&self) -> bool {
        false
    }

    fn has_reference(&self) -> bool {
        self.posed.has_expectation
    }

    fn before_first_execution(&self, inputs: &mut dyn Outputs, is_compared: bool) -> Result<()> {
        let inputs = std::cell::RefCell::new(inputs);
        let input = |at: usize| inputs.borrow_mut().initial(&self.posed.buffers[at].name);
        let mut expected = Vec::new();
        for at in self.indices() {
            let unchanged = || self.is_watched(at).then(|| input(at));
            let contents = self.posed.expected(at, &input).transpose().or_else(unchanged).transpose()?;
            expected.extend(contents.map(|bytes| (at, bytes)));
        }
        self.expected.get_or_init(|| expected);
        self.is_compared.set(is_compared);
        Ok(())
    }

    fn after_first_execution(&self, outputs: &mut dyn Outputs) -> Result<()> {
        let mut changes = Vec::new();
        for (at, buffer) in self.posed.buffers.iter().enumerate().filter(|(at, _)| self.posed.roles[*at].is_written) {
            changes.push((at, buffer.shape.changes(&outputs.initial(&buffer.name)?, &outputs.whole(&buffer.name)?)));
        }
        self.idleness.get_or_init(|| activity::lack(&self.posed, &changes));
        Ok(())
    }

    fn check_inputs(&self, inputs: &mut dyn Outputs) -> Result<(), Stop> {
        let mut watched = self.expected.get().into_iter().flatten().filter(|(at, _)| self.is_watched(*at));
        watched.try_for_each(|(at, expected)| self.compare_with_expected(inputs, *at, expected).map(drop))
    }

    fn compared(&self) -> Vec<Compared<'_>> {
        let compared = self.posed.compared.iter().map(|&at| {
            let buffer = &self.posed.buffers[at];
            let compare = move |found: &[u8], expected: &[u8]| buffer.shape.compare(found, expected, buffer.tolerance);
            Compared { tensor: self.tensor(at), compare: Box::new(compare) }
        });
        compared.collect()
    }

    fn save(&self, tensor: usize, bytes: &[u8], path: &Path) -> io::Result<()> {
        write_npy(path, bytes, &self.posed.buffers[tensor].shape)
    }
}
