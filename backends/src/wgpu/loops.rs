//! Finds a driver's cap on loop iterations, and a shader that reaches it. Older lavapipe ends
//! loops silently after 65,535 of them in one invocation, all loops together. That would look like
//! a wrong answer, or like a fast kernel.

use naga::{Block, Function, Handle, Statement};

use crate::{Backend, Binding, Checks, Dispatch, Error, Plan, Program, Result, Run, Shader, Source, Span, Step};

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

/// `None` if long loops run to their end.
pub(super) fn limit(backend: &mut dyn Backend) -> Result<Option<u64>> {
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
    let mut done = [0; 4];
    backend.read(buffer, 0, &mut done)?;
    backend.free(buffer);
    Ok(Some(f32::from_ne_bytes(done) as u64).filter(|&done| done < ASKED.into()))
}

/// Past the cap every loop ends after one pass, so a last one of two passes tells.
const WATCH: &str = "
    @group(0) @binding(1000000) var<storage, read_write> crossflop_passes: array<atomic<u32>, 2>;
    fn crossflop_watch() {
        let asked = atomicLoad(&crossflop_passes[0]);
        var done = 0u;
        loop { done += 1u; if done >= asked { break; } }
        if done != 2u { atomicStore(&crossflop_passes[1], 1u); }
    }
    @compute @workgroup_size(1) fn crossflop_keep() { crossflop_watch(); }";

/// The passes that the last loop is to make, and whether some invocation made fewer.
pub(super) type Passes = [u32; 2];
pub(super) const UNCUT: Passes = [2, 0];

pub(super) fn cut_short(limit: u64, wanted: Option<u64>) -> Error {
    let wanted = wanted.map_or("more".into(), |count| count.to_string());
    Error::Unsupported(format!("needs {wanted} loop iterations; this driver ends loops after {limit}"))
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

/// The dispatch with the watch in its shader, bound to `passes`.
pub(super) fn watched(dispatch: &Dispatch, passes: Span) -> Dispatch {
    let mut watched = dispatch.clone();
    // At the end, since a shader's directives have to come first.
    if let Some(last) = watched.shader.files.last_mut() {
        *last = Source::new(&last.path, format!("{}\n{WATCH}", last.text));
    }
    watched.bindings.push(("crossflop_passes".into(), Binding::Storage(passes)));
    watched
}

/// The program of a watched dispatch, in which each invocation ends by calling the watch.
pub(super) fn watched_program(dispatch: &Dispatch) -> Result<Program> {
    let program = dispatch.shader.program_of(&[&dispatch.entry, "crossflop_keep"])?;
    Ok(program.edited(|module| {
        module.entry_points.retain(|point| point.name == dispatch.entry);
        let watch = module.functions.fetch_if(|function| function.name.as_deref() == Some("crossflop_watch"));
        for (point, watch) in module.entry_points.iter_mut().zip(watch) {
            call_before_returns(&mut point.function.body, watch);
        }
    })?)
}
