//! Finds a driver's cap on loop iterations, and a shader that reaches it. Older lavapipe ends
//! loops silently after 65,535 of them in one invocation, all loops together. That would look like
//! a wrong answer, or like a fast kernel.

use std::fmt::Display;

use naga::{Block, Function, Handle, Statement};

use crate::{Backend, Binding, Buffer, Checks, Dispatch, Error, Plan, Program, Result, Run, Shader, Source, Step};

const ASKED: u32 = 1 << 17;

/// The count goes through a float so that the compiler cannot work the loop out in advance.
const PROBE: &str = "
    @group(0) @binding(0) var<storage, read_write> count: array<f32>;
    @compute @workgroup_size(1) fn main() {
        let asked = count[0];
        var done = 0.0;
        while done < asked { done += 1.0; }
        count[0] = done;
    }";

/// The watch is a last loop of two passes. Past the cap every loop ends after one, which the watch reports.
const WATCH: &str = "
    @group(0) @binding(1000000) var<storage, read_write> crossflop_passes: array<atomic<u32>, 2>;
    fn crossflop_watch() {
        let asked = atomicLoad(&crossflop_passes[0]);
        var done = 0u;
        loop { done += 1u; if done >= asked { break; } }
        if done != 2u { atomicStore(&crossflop_passes[1], 1u); }
    }
    @compute @workgroup_size(1) fn crossflop_keep() { crossflop_watch(); }";

/// What the watch's buffer holds before a run: the passes that the last loop is to make, and a flag that some
/// invocation made fewer.
const UNCUT: [u32; 2] = [2, 0];
const REPORT_BYTES: u64 = size_of_val(&UNCUT) as u64;

#[derive(Clone, Copy)]
pub(super) struct LoopCap {
    iterations: u64,
    report: Buffer,
}

fn call_before_returns(block: &mut Block, function: Handle<Function>) {
    let call = || Statement::Call { function, arguments: Vec::new(), result: None };
    for statement in block.iter_mut() {
        match statement {
            Statement::Return { .. } => *statement = Statement::Block(vec![call(), statement.clone()].into()),
            Statement::Block(body) | Statement::Loop { body, .. } => call_before_returns(body, function),
            Statement::If { accept, reject, .. } => {
                [accept, reject].into_iter().for_each(|body| call_before_returns(body, function));
            }
            Statement::Switch { cases, .. } => {
                cases.iter_mut().for_each(|case| call_before_returns(&mut case.body, function));
            }
            _ => {}
        }
    }
}

impl LoopCap {
    /// Gives `None` if long loops run to their end.
    pub fn find(backend: &mut dyn Backend) -> Result<Option<Self>> {
        let buffer = backend.alloc(4)?;
        backend.write(buffer, 0, &(ASKED as f32).to_ne_bytes())?;
        let probe = Dispatch {
            shader: Shader::new("loop probe", PROBE),
            entry: "main".into(),
            workgroups: [1; 3],
            bindings: vec![("count".into(), Binding::Storage(buffer.span(0, 4)))],
            checks: Checks::Off,
            loop_iterations: Some(ASKED.into()),
        };
        backend.load(&Plan { restore: Vec::new(), steps: vec![Step::Dispatch(probe)] })?;
        backend.run(Run::once())?;
        let iterations = bytemuck::pod_read_unaligned::<f32>(backend.fetch(buffer.span(0, 4))?) as u64;
        backend.free(buffer);
        (iterations < ASKED.into()).then(|| Ok(Self { iterations, report: backend.alloc(REPORT_BYTES)? })).transpose()
    }

    fn exceeded(self, wanted: impl Display) -> Error {
        Error::Unsupported(format!("needs {wanted} loop iterations; this driver ends loops after {}", self.iterations))
    }

    pub fn admit(self, dispatch: &Dispatch) -> Result<()> {
        dispatch.loop_iterations.filter(|&wanted| wanted > self.iterations).map_or(Ok(()), |it| Err(self.exceeded(it)))
    }

    pub fn watched(self, dispatch: &Dispatch) -> Dispatch {
        let mut watched = dispatch.clone();
        // The watch goes at the end, since a shader's directives have to come first.
        if let Some(last) = watched.shader.files.last_mut() {
            *last = Source::new(&last.path, format!("{}\n{WATCH}", last.text));
        }
        watched.bindings.push(("crossflop_passes".into(), Binding::Storage(self.report.span(0, REPORT_BYTES))));
        watched
    }

    /// The program of a watched dispatch, in which each invocation ends by calling the watch.
    pub fn watched_program(dispatch: &Dispatch) -> Result<Program> {
        let program = dispatch.shader.program_of(&[&dispatch.entry, "crossflop_keep"])?;
        Ok(program.edited(|module| {
            module.entry_points.retain(|point| point.name == dispatch.entry);
            let watch = module.functions.fetch_if(|function| function.name.as_deref() == Some("crossflop_watch"));
            for (point, watch) in module.entry_points.iter_mut().zip(watch) {
                call_before_returns(&mut point.function.body, watch);
            }
        })?)
    }

    pub fn reset(self, backend: &mut dyn Backend) -> Result<()> {
        backend.write(self.report, 0, bytemuck::bytes_of(&UNCUT))
    }

    pub fn check(self, backend: &mut dyn Backend) -> Result<()> {
        let is_uncut = backend.fetch(self.report.span(0, REPORT_BYTES))? == bytemuck::bytes_of(&UNCUT);
        if is_uncut { Ok(()) } else { Err(self.exceeded("more")) }
    }
}
