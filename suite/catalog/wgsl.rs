//! What the portable variants share: their constants, their grids and their bindings.

use crossflop_backends::{Binding, Dispatch, Error, Kind, Result, Shader, Step};

use super::{Case, Site};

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
pub(super) fn workgroup_size(site: &dyn Site) -> u64 {
    if site.device().kind == Kind::Emulated { 64 } else { 256 }
}

/// Sets `T` and `WG`.
pub(super) fn typed((path, source): File, case: &Case, site: &dyn Site) -> Shader {
    Shader::new(path, source).set("T", case.float.name()).set("WG", workgroup_size(site))
}

/// Also sets `V`, a vector of 16 bytes, and its `LANES`.
pub(super) fn vectorised(file: File, case: &Case, site: &dyn Site) -> Shader {
    typed(file, case, site).set("V", format!("vec{}<{}>", case.lanes(), case.float.name())).set("LANES", case.lanes())
}

/// At least `workgroups`, in as few rows as will hold them.
pub(super) fn rows(workgroups: u64) -> [u64; 2] {
    let rows = workgroups.div_ceil(GRID_SIDE);
    [workgroups.div_ceil(rows), rows]
}

/// The `main` of a shader that has a uniform `n`.
pub(super) struct Main<'a> {
    pub shader: Shader,
    /// The shader's variable, and the array that it is bound to.
    pub arrays: Vec<(&'a str, &'a str)>,
    pub n: u64,
    /// The other uniforms. One that the shader lacks is ignored.
    pub uniforms: Vec<(&'a str, Vec<u8>)>,
    pub loop_iterations: u64,
}

/// Variables that are named after their arrays.
pub(super) fn namesakes<'a>(arrays: &[&'a str]) -> Vec<(&'a str, &'a str)> {
    arrays.iter().map(|&name| (name, name)).collect()
}

impl Main<'_> {
    pub fn dispatch(self, site: &dyn Site, [x, y]: [u64; 2]) -> Result<Step> {
        if self.n > MOST_ELEMENTS {
            return Err(Error::Unsupported(format!("WGSL indexes with 32 bits: the limit is n = {MOST_ELEMENTS}")));
        }
        let mut bindings = vec![("n".to_owned(), Binding::Uniform((self.n as u32).to_ne_bytes().to_vec()))];
        bindings.extend(self.uniforms.into_iter().map(|(name, bytes)| (name.to_owned(), Binding::Uniform(bytes))));
        for (variable, array) in self.arrays {
            bindings.push((variable.to_owned(), Binding::Storage(site.binding(array)?)));
        }
        Ok(Step::Dispatch(Dispatch {
            shader: self.shader,
            entry: "main".into(),
            workgroups: [x as u32, y as u32, 1],
            bindings,
            checks: site.checks(),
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
