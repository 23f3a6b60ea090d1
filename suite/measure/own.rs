//! A case of a manifest, as a workload.

use std::{cell::RefCell, fs, io, path::Path};

use crossflop_backends::{Backend, Ceilings, Checks, Error, Place, Plan, Result, Run, Span, Step, available_memory};

use super::{Own, activity, guards, rig::Workload, session::Session};
use crate::{
    catalog::{Accuracy, Stop, Type, Work},
    custom::{Posed, Tolerance, write_npy},
    record::binary_size,
};

pub(super) struct OwnCase {
    posed: Posed,
    own: Own,
    checks: Checks,
    /// One for each buffer.
    spans: Vec<Span>,
    /// By buffer: the untouched twins that buffers are restored from. One that starts as zeroes needs none.
    twins: Vec<(usize, Span)>,
    /// By buffer: what it has to hold after an execution.
    expected: Vec<(usize, Vec<u8>)>,
    /// By buffer: what the first execution left in the outputs that have no `expect`. `None` until it has been judged.
    first: Option<Vec<(usize, Vec<u8>)>>,
    /// Why the first execution cannot have done the work, if so.
    idleness: Option<String>,
    setup: Vec<Step>,
    check: Vec<Step>,
    plan: Plan,
}

fn poison(buffer: usize) -> u64 {
    guards::poison(Type::F32, buffer)
}

fn read(backend: &mut dyn Backend, span: Span) -> Result<Vec<u8>> {
    let mut bytes = vec![0; span.bytes as usize];
    backend.read(span.buffer, span.offset, &mut bytes).map(|()| bytes)
}

fn write_in(folder: &Path, file: &str, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let path = folder.join(file);
    let written = fs::create_dir_all(folder).and_then(|()| write(&path));
    written.map_err(|error| Error::Invalid(format!("cannot write {}: {error}", path.display())))
}

impl OwnCase {
    pub fn new(posed: Posed, own: Own, checks: Checks) -> Self {
        let (spans, twins, expected, first, idleness, setup, check, plan) = Default::default();
        Self { posed, own, checks, spans, twins, expected, first, idleness, setup, check, plan }
    }

    fn needs_twin(&self, at: usize) -> bool {
        self.posed.roles[at].is_restored() && !self.posed.starts_as_zero(at)
    }

    /// An input that a native kernel could change. Each sample would then get other data.
    fn is_watched(&self, at: usize) -> bool {
        self.posed.roles[at].is_exposed && !self.posed.roles[at].is_restored()
    }

    /// An output that nothing is expected of, but that it is the same each time.
    fn is_steady(&self, at: usize) -> bool {
        let buffer = &self.posed.buffers[at];
        self.posed.roles[at].is_written && !buffer.is_scratch && !buffer.is_expected()
    }

    /// The host keeps what it compares with, and has up to three more copies of the buffer that it is working on.
    fn admit_on_the_host(&self) -> Result<()> {
        let sizes = || self.posed.buffers.iter().map(|buffer| buffer.shape.bytes);
        let kept = sizes()
            .enumerate()
            .filter(|&(at, _)| self.posed.buffers[at].is_expected() || self.is_watched(at) || self.is_steady(at));
        let needed =
            kept.fold(sizes().max().unwrap_or(0).saturating_mul(3), |sum, (_, bytes)| sum.saturating_add(bytes));
        match available_memory().filter(|&free| needed > free).map(binary_size) {
            Some(free) => {
                Err(Error::Unsupported(format!("needs {} on the host; what is free is {free}", binary_size(needed))))
            }
            None => Ok(()),
        }
    }

    /// Runs steps that are not timed, and loads the plan again.
    fn interlude(&self, backend: &mut dyn Backend, steps: &[Step]) -> Result<()> {
        if !steps.is_empty() {
            backend.load(&Plan { restore: Vec::new(), steps: steps.to_vec() })?;
            backend.run(Run::once())?;
            backend.load(&self.plan)?;
        }
        Ok(())
    }

    fn save(&self, backend: &mut dyn Backend, folder: &Path) -> Result<()> {
        let after = self.spans.iter().copied().enumerate().map(|(at, span)| (at, span, "npy"));
        for (at, span, ending) in after.chain(self.twins.iter().map(|&(at, twin)| (at, twin, "before.npy"))) {
            let (buffer, bytes) = (&self.posed.buffers[at], read(backend, span)?);
            write_in(folder, &format!("{}.{ending}", buffer.name), |path| write_npy(path, &bytes, &buffer.shape))?;
        }
        Ok(())
    }

    fn compare(&self, backend: &mut dyn Backend, at: usize, expected: &[u8]) -> Result<Accuracy, Stop> {
        let (buffer, found) = (&self.posed.buffers[at], read(backend, self.spans[at])?);
        if !buffer.is_expected() && found == expected {
            return Ok(Accuracy::EXACT);
        }
        let (tolerance, cause) = match buffer.is_expected() {
            true => (buffer.tolerance, ""),
            false => (Tolerance::EXACT, "the kernel changed an input: "),
        };
        buffer.shape.compare(&found, expected, tolerance).map_err(|it| {
            Stop::Wrong(format!(
                "{cause}{}{} is {}, not {} ({})",
                buffer.name, it.place, it.found, it.expected, it.extent
            ))
        })
    }

    /// Another order of the same numbers passes, unless the output is also held against other rows', in its order.
    fn compare_with_the_first(&self, backend: &mut dyn Backend, at: usize, first: &[u8]) -> Result<(), Stop> {
        let (buffer, found) = (&self.posed.buffers[at], read(backend, self.spans[at])?);
        let Err(it) = buffer.shape.compare(&found, first, buffer.tolerance) else { return Ok(()) };
        if self.own.witness.is_none() && buffer.shape.is_reordering(&found, first) {
            return Ok(());
        }
        let name = &buffer.name;
        Err(Stop::Wrong(format!(
            "{name}{} is {}, and was {} in the first; {}. If that is no fault, give {name} a `tolerance`, or `check = false`",
            it.place, it.found, it.expected, it.extent
        )))
    }

    fn check_guards(&self, backend: &mut dyn Backend) -> Result<(), Stop> {
        let mut buffers = self.spans.iter().zip(&self.posed.buffers).enumerate();
        buffers.try_for_each(|(at, (&span, buffer))| guards::check(backend, span, poison(at), &buffer.name))
    }

    fn verdict(&self, backend: &mut dyn Backend) -> Result<Option<Accuracy>, Stop> {
        self.check_guards(backend)?;
        let mut worst = Accuracy::EXACT;
        for (at, expected) in &self.expected {
            worst = worst.worse(self.compare(backend, *at, expected)?);
        }
        self.idleness.clone().map_or(Ok(()), |why| Err(Stop::Wrong(why)))?;
        self.first.iter().flatten().try_for_each(|(at, first)| self.compare_with_the_first(backend, *at, first))?;
        Ok(self.posed.has_expectation.then_some(worst))
    }

    /// Keeps the first execution's outputs, for later executions and for other rows to be compared with.
    fn keep_the_first(&mut self, backend: &mut dyn Backend) -> Result<()> {
        if let Some(folder) = &self.own.witness {
            for &at in &self.posed.compared {
                let bytes = read(backend, self.spans[at])?;
                write_in(folder, &at.to_string(), |path| fs::write(path, bytes))?;
            }
        }
        let steady = (0..self.spans.len()).filter(|&at| self.is_steady(at));
        self.first = Some(steady.map(|at| Ok((at, read(backend, self.spans[at])?))).collect::<Result<_>>()?);
        Ok(())
    }
}

impl Workload for OwnCase {
    fn work(&self) -> Vec<Work> {
        self.posed.work.clone()
    }

    /// The type of its arithmetic is not known.
    fn ceiling(&self, chip: &Ceilings) -> Option<f64> {
        chip.bandwidth.filter(|_| matches!(self.posed.work.first(), Some(Work::Bytes(_))))
    }

    fn overcounts(&self) -> bool {
        let most = 2.0 * self.spans.iter().map(|span| span.bytes as f64).sum::<f64>() * self.plan.steps.len() as f64;
        self.posed.work.iter().any(|work| matches!(work, Work::Bytes(bytes) if *bytes > most))
    }

    fn repeats_alike(&self) -> bool {
        !self.posed.roles.iter().any(|role| role.is_written && role.is_read_first)
    }

    fn place(&mut self, session: &mut Session) -> Result<Vec<Step>> {
        let sizes: Vec<_> = self.posed.buffers.iter().map(|buffer| buffer.shape.bytes).collect();
        session.admit(sizes.iter().enumerate().map(|(at, &bytes)| (bytes, 1 + u64::from(self.needs_twin(at)))))?;
        self.admit_on_the_host()?;
        for (at, bytes) in sizes.into_iter().enumerate() {
            self.spans.push(guards::alloc(session.backend.as_mut(), bytes, Place::Device)?);
            if self.needs_twin(at) {
                self.twins.push((at, guards::alloc(session.backend.as_mut(), bytes, Place::Device)?));
            }
        }
        let steps = self.posed.steps(&self.spans, self.checks)?;
        (self.setup, self.check) = (steps.setup, steps.check);
        Ok(steps.timed)
    }

    fn load(&mut self, backend: &mut dyn Backend, steps: Vec<Step>) -> Result<()> {
        let twin = |at| self.twins.iter().find(|(of, _)| *of == at).map(|&(_, twin)| twin);
        let restored = self.spans.iter().enumerate().filter(|(at, _)| self.posed.roles[*at].is_restored());
        let restore =
            restored.map(|(at, &to)| twin(at).map_or(Step::Zero(to), |from| Step::Copy { from, to })).collect();
        self.plan = Plan { restore, steps };
        backend.load(&self.plan)?;

        for (at, &span) in self.spans.iter().enumerate() {
            let bytes = self.posed.initial(at)?;
            guards::write(backend, span, poison(at))?;
            [span].into_iter().chain(twin(at)).try_for_each(|to| backend.write(to.buffer, to.offset, &bytes))?;
        }
        let set_up = self.twins.iter().filter(|(at, _)| self.posed.roles[*at].is_set_up);
        let snapshots = set_up.map(|&(at, to)| Step::Copy { from: self.spans[at], to });
        self.interlude(backend, &self.setup.iter().cloned().chain(snapshots).collect::<Vec<_>>())?;

        let backend = RefCell::new(backend);
        let input = |at: usize| read(*backend.borrow_mut(), self.spans[at]);
        for at in 0..self.spans.len() {
            let unchanged = || self.is_watched(at).then(|| input(at));
            let expected = self.posed.expected(at, &input).transpose().or_else(unchanged).transpose()?;
            self.expected.extend(expected.map(|bytes| (at, bytes)));
        }
        Ok(())
    }

    /// Every execution begins by restoring all that is written.
    fn spoil(&mut self, _: &mut dyn Backend) -> Result<()> {
        Ok(())
    }

    fn checks(&self) -> Vec<Step> {
        self.check.clone()
    }

    fn outputs(&self) -> Vec<Span> {
        let is_judged = |at: usize| {
            self.is_steady(at) || self.posed.buffers[at].is_expected() && self.posed.roles[at].is_restored()
        };
        (0..self.spans.len()).filter(|&at| is_judged(at)).map(|at| self.spans[at]).collect()
    }

    fn written_bytes(&self) -> u64 {
        self.spans.iter().zip(&self.posed.roles).filter(|(_, role)| role.is_written).map(|(span, _)| span.bytes).sum()
    }

    fn see_first_execution(&mut self, backend: &mut dyn Backend) -> Result<()> {
        let mut changes = Vec::new();
        for (at, &span) in self.spans.iter().enumerate().filter(|(at, _)| self.posed.roles[*at].is_written) {
            let twin = self.twins.iter().find(|(of, _)| *of == at).map(|&(_, twin)| read(backend, twin));
            let before = twin.unwrap_or_else(|| Ok(vec![0; span.bytes as usize]))?;
            changes.push((at, self.posed.buffers[at].shape.changes(&before, &read(backend, span)?)));
        }
        self.idleness = activity::lack(&self.posed, &changes);
        Ok(())
    }

    fn judge(&mut self, backend: &mut dyn Backend, _: u32) -> Result<Option<Accuracy>, Stop> {
        let verdict = self.verdict(backend);
        if let Some(folder) =
            self.own.save.as_ref().filter(|_| self.first.is_none() || matches!(verdict, Err(Stop::Wrong(_))))
        {
            self.save(backend, folder)?;
        }
        if verdict.is_ok() && self.first.is_none() {
            self.keep_the_first(backend)?;
        }
        verdict
    }

    fn check_surroundings(&mut self, backend: &mut dyn Backend) -> Result<(), Stop> {
        self.check_guards(backend)?;
        let mut inputs = self.expected.iter().filter(|(at, _)| self.is_watched(*at));
        inputs.try_for_each(|(at, expected)| self.compare(backend, *at, expected).map(drop))
    }

    fn free(&mut self, backend: &mut dyn Backend) {
        self.spans
            .drain(..)
            .chain(self.twins.drain(..).map(|(_, twin)| twin))
            .for_each(|span| backend.free(span.buffer));
    }
}
