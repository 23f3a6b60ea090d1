//! Runs programs on a device. A backend cannot change threads, so each has a thread of its own.

use std::{
    sync::{
        Arc, OnceLock,
        mpsc::{self, Sender},
    },
    thread::{self, JoinHandle},
};

use crossflop_backends::{
    Api, Argument, Backend, Binding, Buffer, Device, Dispatch, Error, Launch, Plan, Result, Run, SPAN_ALIGNMENT, Span,
    Step, catch_panic, open,
};

use crate::{
    case::{Data, Outputs, POISON, Program},
    common,
};

/// Bytes on either side of each binding, which no shader may change.
const GUARD: usize = SPAN_ALIGNMENT as usize;

type Request = Box<dyn FnOnce(&mut dyn Backend) + Send>;

pub struct Driver {
    pub device: Device,
    /// The program after which the device is of no more use to this process.
    pub lost_in: Arc<OnceLock<String>>,
    worker: Option<(Sender<Request>, JoinHandle<()>)>,
}

impl Driver {
    /// Returns once the device is open, since drivers crash when they start at the same time.
    pub fn open(api: Api) -> Option<Self> {
        let device = common::device(api)?;
        // OpenMP and OpenACC need no compiler if their kernels were built ahead and copied into the cache.
        if device.compiler.is_none() && !matches!(api, Api::OpenMp | Api::OpenAcc) {
            common::lacking(&format!("a compiler for {}", device.id));
            return None;
        }
        let (requests, inbox) = mpsc::channel::<Request>();
        let (opened, is_open) = mpsc::channel();
        let its_device = device.clone();
        let serve = move || {
            let mut backend = open(&its_device).unwrap();
            opened.send(()).unwrap();
            inbox.into_iter().for_each(|request| request(&mut *backend));
        };
        // The stack is as large as a main thread's, on which the command runs the same compilers.
        let thread = thread::Builder::new().stack_size(8 << 20).spawn(serve).unwrap();
        is_open.recv().unwrap();
        Some(Self { device, lost_in: Arc::default(), worker: Some((requests, thread)) })
    }

    fn ask<T: Send + 'static>(&self, work: impl FnOnce(&mut dyn Backend) -> Result<T> + Send + 'static) -> Result<T> {
        let (reply, answer) = mpsc::channel();
        let request: Request = Box::new(move |backend| reply.send(catch_panic(|| work(backend)).flatten()).unwrap());
        self.worker.as_ref().unwrap().0.send(request).unwrap();
        answer.recv().unwrap()
    }

    pub fn run(&self, program: &Program) -> Result<Outputs> {
        let (program, culprit) = (program.clone(), Arc::clone(&self.lost_in));
        self.ask(move |backend| {
            let outcome = execute(backend, |place| dispatch(&program, place).map(Step::Dispatch));
            if let Err(Error::Lost(_)) = outcome {
                culprit.get_or_init(|| program.shader.path().into());
            }
            outcome
        })
    }

    /// Runs a native kernel. The offset of each of its spans is the place in `data` of what that span holds.
    pub fn launch(&self, launch: &Launch, data: &[(&'static str, Data)]) -> Result<Outputs> {
        let (mut launch, data) = (launch.clone(), data.to_vec());
        let step = move |place: Placer| {
            for argument in &mut launch.arguments {
                if let Argument::Pointer(span) = argument {
                    let (name, data) = &data[span.offset as usize];
                    *span = place(name, &data.bytes())?;
                }
            }
            Ok(Step::Launch(launch))
        };
        self.ask(|backend| execute(backend, step))
    }

    pub fn precompile(&self, launches: Vec<Launch>) {
        let steps: Vec<_> = launches.into_iter().map(Step::Launch).collect();
        let work = move |backend: &mut dyn Backend| {
            backend.precompile(&steps);
            Ok(())
        };
        self.ask(work).unwrap();
    }

    pub fn name(&self) -> String {
        format!("{} ({}, {})", self.device.id, self.device.name, self.device.driver)
    }
}

impl Drop for Driver {
    /// Closes the device before the process starts to unload its driver.
    fn drop(&mut self) {
        let (requests, thread) = self.worker.take().unwrap();
        drop(requests);
        thread.join().unwrap();
    }
}

/// `place` is given each buffer's name and contents.
pub fn dispatch(program: &Program, mut place: impl FnMut(&'static str, &[u8]) -> Result<Span>) -> Result<Dispatch> {
    let mut bindings = Vec::new();
    for (name, data) in &program.data {
        let binding = match data {
            Data::Value(bytes) => Binding::Uniform(bytes.clone()),
            Data::Storage(_) | Data::Poisoned(_) => Binding::Storage(place(name, &data.bytes())?),
        };
        bindings.push((name.to_string(), binding));
    }
    Ok(Dispatch {
        shader: program.shader.clone(),
        entry: "main".into(),
        workgroups: program.workgroups,
        bindings,
        checks: program.checks,
        loop_iterations: Some(0),
    })
}

/// Makes a buffer with this name and these contents.
type Placer<'a> = &'a mut dyn FnMut(&'static str, &[u8]) -> Result<Span>;

fn execute(backend: &mut dyn Backend, step: impl FnOnce(Placer) -> Result<Step>) -> Result<Outputs> {
    let mut buffers = Vec::new();
    let step = step(&mut |name, contents| {
        let guarded = [&[POISON; GUARD], contents, &[POISON; GUARD]].concat();
        let buffer = backend.alloc(guarded.len() as u64)?;
        buffers.push((name, buffer, guarded));
        Ok(buffer.span(GUARD as u64, contents.len() as u64))
    })?;
    let outputs = run_twice(backend, step, &buffers);
    buffers.into_iter().for_each(|(_, buffer, _)| backend.free(buffer));
    outputs
}

/// The first run dirties the memory that has to start at zero in the second.
fn run_twice(backend: &mut dyn Backend, step: Step, buffers: &[(&'static str, Buffer, Vec<u8>)]) -> Result<Outputs> {
    backend.load(&Plan { restore: Vec::new(), steps: vec![step] })?;
    for _ in 0..2 {
        buffers.iter().try_for_each(|(_, buffer, guarded)| backend.write(*buffer, 0, guarded))?;
        backend.run(Run::once())?;
    }
    let read = |(name, buffer, guarded): &(&'static str, Buffer, Vec<u8>)| {
        let mut bytes = vec![0; guarded.len()];
        backend.read(*buffer, 0, &mut bytes)?;
        let end = bytes.len() - GUARD;
        if bytes[..GUARD] != [POISON; GUARD] || bytes[end..] != [POISON; GUARD] {
            return Err(Error::Failed(format!("the shader wrote outside `{name}`")));
        }
        Ok((*name, bytes[GUARD..end].to_vec()))
    };
    buffers.iter().map(read).collect()
}
