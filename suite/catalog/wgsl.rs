//! What the portable variants share: their constants, their grids and their bindings.

use crossflop_backends::{Binding, Dispatch, Error, Kind, Result, Shader, Step};

use super::{Case, PlanBuilder, Tunable};

/// The shaders index with 32 bits, and the last workgroups reach a little past the end.
const MOST_ELEMENTS: u64 = 4_000_000_000;

/// Every API can dispatch this many workgroups along a dimension.
const GRID_SIDE: u64 = 65_535;

/// A shader of `shaders/`, as its path and its text.
macro_rules! file {
    ($name:literal) => {
        (
            concat!("shaders/", $name, ".wgsl"),
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".wgsl")),
        )
    };
}
pub(super) use file;

pub(super) type File = (&'static str, &'static str);

/// On an emulator a workgroup is a loop on one core. Small ones cost nothing there, and put a grid
/// of two dimensions within reach of its small buffers.
pub(super) fn usual_workgroup(plan: &dyn PlanBuilder) -> u64 {
    if plan.device().kind == Kind::Emulated { 64 } else { 256 }
}

pub(super) fn workgroup_size(plan: &dyn PlanBuilder) -> u64 {
    plan.constant("WG", usual_workgroup(plan))
}

/// For a variant whose shader works at any [`workgroup_size`].
pub(super) const ANY_WORKGROUP: Tunable = ("WG", &[64, 128, 256, 512, 1024]);

/// Sets `T` and `WG`.
pub(super) fn typed((path, source): File, case: &Case, plan: &dyn PlanBuilder) -> Shader {
    Shader::new(path, source).set("T", case.element().name()).set("WG", workgroup_size(plan))
}

/// Also sets `V`, a vector of 16 bytes, and its `LANES`.
pub(super) fn vectorised(file: File, case: &Case, plan: &dyn PlanBuilder) -> Shader {
    typed(file, case, plan)
        .set("V", format!("vec{}<{}>", case.lanes(), case.element().name()))
        .set("LANES", case.lanes())
}

/// For rows of so many f32. Sets `V` to a vector if each row starts with one, and else to a scalar. Gives its `LANES`.
pub(super) fn in_rows((path, source): File, length: u64) -> (Shader, u64) {
    let (ty, lanes) = if length.is_multiple_of(4) { ("vec4<f32>", 4) } else { ("f32", 1) };
    (Shader::new(path, source).set("V", ty).set("LANES", lanes), lanes)
}

/// At least `workgroups`, in as few rows as will hold them.
pub(super) fn rows(workgroups: u64) -> [u64; 2] {
    let rows = workgroups.div_ceil(GRID_SIDE);
    [workgroups.div_ceil(rows), rows]
}

/// A dispatch in the making. A binding that the entry point does not use is ignored.
pub(super) struct Pass {
    shader: Shader,
    entry: &'static str,
    /// The shader's variable, and the array that it is bound to.
    arrays: Vec<(&'static str, &'static str)>,
    counts: Vec<(&'static str, u64)>,
    uniforms: Vec<(&'static str, Vec<u8>)>,
    loop_iterations: u64,
}

impl Pass {
    /// `loop_iterations` is at least those of one invocation, all loops together.
    pub fn new(shader: Shader, loop_iterations: u64) -> Self {
        Self { shader, entry: "main", arrays: Vec::new(), counts: Vec::new(), uniforms: Vec::new(), loop_iterations }
    }

    pub fn entry(self, entry: &'static str) -> Self {
        Self { entry, ..self }
    }

    pub fn bind(mut self, variable: &'static str, array: &'static str) -> Self {
        self.arrays.push((variable, array));
        self
    }

    /// Variables that are named after their arrays.
    pub fn arrays(self, arrays: &[&'static str]) -> Self {
        arrays.iter().fold(self, |pass, array| pass.bind(array, array))
    }

    /// A uniform `u32` that counts or indexes elements. Past the limit, the case is skipped.
    pub fn count(mut self, variable: &'static str, count: u64) -> Self {
        self.counts.push((variable, count));
        self
    }

    pub fn uniform(mut self, variable: &'static str, bytes: impl Into<Vec<u8>>) -> Self {
        self.uniforms.push((variable, bytes.into()));
        self
    }

    /// Over one, two or three dimensions of workgroups.
    pub fn dispatch<const N: usize>(self, plan: &dyn PlanBuilder, grid: [u64; N]) -> Result<Step> {
        if let Some((name, _)) = self.counts.iter().find(|(_, count)| *count > MOST_ELEMENTS) {
            return Err(Error::Unsupported(format!(
                "WGSL indexes with 32 bits: the limit is {name} = {MOST_ELEMENTS}"
            )));
        }
        let counts = self.counts.into_iter().map(|(name, count)| (name, (count as u32).to_ne_bytes().to_vec()));
        let mut bindings: Vec<_> =
            counts.chain(self.uniforms).map(|(name, bytes)| (name.to_owned(), Binding::Uniform(bytes))).collect();
        for (variable, array) in self.arrays {
            bindings.push((variable.to_owned(), Binding::Storage(plan.binding(array)?)));
        }
        let mut workgroups = [1; 3];
        for (side, count) in workgroups.iter_mut().zip(grid) {
            *side = count.try_into().map_err(|_| Error::Unsupported(format!("needs {count} workgroups in a row")))?;
        }
        Ok(Step::Dispatch(Dispatch {
            shader: self.shader,
            entry: self.entry.into(),
            workgroups,
            bindings,
            checks: plan.checks(),
            loop_iterations: Some(self.loop_iterations),
        }))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_grid_covers_its_workgroups_within_the_limit_and_wastes_few() {
        for wanted in [1, 65_535, 65_536, 131_071, 262_144, 62_500_001] {
            let [x, y] = super::rows(wanted);
            assert!(x <= 65_535 && y <= 65_535 && (wanted..wanted + y).contains(&(x * y)), "{wanted}: {x} by {y}");
        }
    }
}
