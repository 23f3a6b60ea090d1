//! Finds a driver's cap on loop iterations. Older lavapipe ends loops silently after 65,535 of
//! them in one invocation, all loops together, which would look like a wrong answer.

use crate::{Backend, Binding, Checks, Dispatch, Plan, Result, Run, Shader, Step};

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
        loop_iterations: ASKED.into(),
    };
    backend.load(&Plan { restore: Vec::new(), steps: vec![Step::Dispatch(probe)] })?;
    backend.run(Run::bare())?;
    let mut done = [0; 4];
    backend.read(buffer, 0, &mut done)?;
    backend.free(buffer);
    Ok(Some(f32::from_ne_bytes(done) as u64).filter(|&done| done < ASKED.into()))
}
