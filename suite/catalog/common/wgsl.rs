//! What the portable variants share: their shaders' constants, their grids and their bindings.

use crossflop_backends::{Api, Binding, Dispatch, Element, Error, Kind, Result, Shader, Step};

use crate::benchmark::{PlanBuilder, Tunable, grid_sides};

/// The shaders index with 32 bits, and the last workgroups reach a little past the end.
pub const MOST_ELEMENTS: u64 = 4_000_000_000;

/// Every API can dispatch this many workgroups along a dimension.
const GRID_SIDE: u64 = 65_535;

/// For a variant whose shader works at any [`workgroup_size`].
pub const ANY_WORKGROUP: Tunable = ("WG", &[64, 128, 256, 512, 1024]);

#[derive(Clone, Copy)]
pub struct File {
    pub path: &'static str,
    pub text: &'static str,
}

/// The [`File`] of a shader under `shaders/`.
macro_rules! file {
    ($name:literal) => {
        wgsl::File {
            path: concat!("shaders/", $name, ".wgsl"),
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".wgsl")),
        }
    };
}
pub(in crate::catalog) use file;

impl File {
    pub fn shader(self) -> Shader {
        Shader::new(self.path, self.text)
    }

    pub fn set(self, name: &str, value: impl ToString) -> Shader {
        self.shader().set(name, value)
    }

    /// Sets the element type `T`, the workgroup size `WG`, the vector of 16 bytes `V`, and its `LANES`.
    pub fn vectorised(self, element: Element, size: u64) -> Shader {
        let lanes = 16 / element.bytes();
        self.set("T", element).set("WG", size).set("V", format!("vec{lanes}<{element}>")).set("LANES", lanes)
    }

    /// Sets `V` to a vector of f32 if rows of this length are whole vectors, and else to f32. Also gives its `LANES`.
    pub fn for_rows(self, length: u64) -> (Shader, u64) {
        let (vector, lanes) = if length.is_multiple_of(4) { ("vec4<f32>", 4) } else { ("f32", 1) };
        (self.set("V", vector).set("LANES", lanes), lanes)
    }

    /// Sets `SIDE`, and the types `Left`, `Right` and `Sums` to cooperative matrices of that side.
    pub fn with_matrices(self, side: u64) -> Shader {
        let matrix = |parameters| format!("coop_mat{side}x{side}<{parameters}>");
        let factors = self.set("SIDE", side).set("Left", matrix("f16, A")).set("Right", matrix("f16, B"));
        factors.set("Sums", matrix("f32, C"))
    }
}

/// On an emulator a workgroup is a loop on one core. Small ones cost nothing there, and let its small buffers need
/// a grid of two dimensions, so that tests reach that path.
pub fn default_workgroup_size(plan: &dyn PlanBuilder) -> u64 {
    if plan.device().kind == Kind::Emulated { 64 } else { 256 }
}

pub fn workgroup_size(plan: &dyn PlanBuilder) -> u64 {
    plan.constant("WG", default_workgroup_size(plan))
}

/// The side of a cooperative matrix. Skips a device on which the translator would only emulate them, since the time of
/// that says nothing of matrix units.
pub fn matrix_side(plan: &dyn PlanBuilder) -> Result<u64> {
    let lack = || Error::Unsupported("the device has no native cooperative matrices".into());
    Ok(plan.constant("SIDE", plan.device().matrix_side.ok_or_else(lack)?.into()))
}

/// The usual size of a subgroup on the device. Under HIP it is certain: 64 on CDNA, and 32 on RDNA.
pub fn subgroup_size(plan: &dyn PlanBuilder) -> u64 {
    let device = plan.device();
    match &device.arch {
        Some(arch) if device.id.api == Api::Hip && arch.starts_with("gfx9") => 64,
        _ if device.kind == Kind::Emulated => 8,
        _ => 32,
    }
}

/// A workgroup with this many subgroups of the usual size. The shaders are right with subgroups of any other size.
pub fn workgroup_of_subgroups(plan: &dyn PlanBuilder, subgroups: u64) -> u64 {
    plan.constant("WG", subgroups * subgroup_size(plan))
}

/// A grid with at least this many workgroups, in as few rows as will hold them.
pub fn grid(workgroups: u64) -> [u64; 2] {
    let rows = workgroups.div_ceil(GRID_SIDE);
    [workgroups.div_ceil(rows), rows]
}

/// The bytes of a uniform struct whose members are these `u32`s.
pub fn words(members: &[u64]) -> Vec<u8> {
    members.iter().flat_map(|&member| (member as u32).to_ne_bytes()).collect()
}

/// Builds a dispatch. A binding that the entry point does not use is ignored.
pub struct Pass {
    shader: Shader,
    entry: &'static str,
    /// Each variable of the shader, with the tensor that it is bound to.
    tensors: Vec<(&'static str, &'static str)>,
    bindings: Vec<(String, Binding)>,
    /// The first count that is past the limit.
    too_large: Option<&'static str>,
    loop_iterations: u64,
}

impl Pass {
    /// `loop_iterations` bounds the iterations of all of one invocation's loops together, since some drivers cap them.
    pub fn new(shader: Shader, loop_iterations: u64) -> Self {
        Self { shader, entry: "main", tensors: Vec::new(), bindings: Vec::new(), too_large: None, loop_iterations }
    }

    pub fn entry(self, entry: &'static str) -> Self {
        Self { entry, ..self }
    }

    pub fn bind(mut self, variable: &'static str, tensor: &'static str) -> Self {
        self.tensors.push((variable, tensor));
        self
    }

    /// Binds each tensor to the variable of the same name.
    pub fn tensors(self, tensors: &[&'static str]) -> Self {
        tensors.iter().fold(self, |pass, tensor| pass.bind(tensor, tensor))
    }

    /// Binds a uniform `u32` that counts or indexes elements. If it is too large for that, the case is skipped. A name
    /// that no variable has, such as `n^2`, only imposes that limit.
    pub fn count(mut self, variable: &'static str, count: u64) -> Self {
        if count > MOST_ELEMENTS {
            self.too_large.get_or_insert(variable);
        }
        self.uniform(variable, (count as u32).to_ne_bytes())
    }

    pub fn uniform(mut self, variable: &'static str, bytes: impl Into<Vec<u8>>) -> Self {
        self.bindings.push((variable.into(), Binding::Uniform(bytes.into())));
        self
    }

    pub fn dispatch<const N: usize>(mut self, plan: &dyn PlanBuilder, workgroups: [u64; N]) -> Result<Step> {
        if let Some(name) = self.too_large {
            let why = format!("WGSL indexes with 32 bits: the limit is {name} = {MOST_ELEMENTS}");
            return Err(Error::Unsupported(why));
        }
        for (variable, tensor) in self.tensors {
            self.bindings.push((variable.into(), Binding::Storage(plan.binding(tensor)?)));
        }
        Ok(Step::Dispatch(Dispatch {
            shader: self.shader,
            entry: self.entry.into(),
            workgroups: grid_sides(&workgroups, "workgroups")?,
            bindings: self.bindings,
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
            let [x, y] = super::grid(wanted);
            assert!(x <= 65_535 && y <= 65_535 && (wanted..wanted + y).contains(&(x * y)), "{wanted}: {x} by {y}");
        }
    }
}
