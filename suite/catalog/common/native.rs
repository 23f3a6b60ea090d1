//! The tuned kernels in PTX and HIP: their source, their launch geometry, and their launches.

use crossflop_backends::{Argument, Device, Language, Launch, Result, Source, Step};

use crate::benchmark::{PlanBuilder, grid_sides};

#[derive(Clone, Copy)]
pub struct Module {
    pub language: Language,
    pub text: &'static str,
    /// The dynamic shared memory that a block needs.
    pub shared_bytes: u32,
}

/// The module of a file under `ptx/`.
macro_rules! ptx {
    ($name:literal) => {
        Module {
            language: crossflop_backends::Language::Ptx,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/ptx/", $name, ".ptx")),
            shared_bytes: 0,
        }
    };
}

/// The module of `hip/common.h` followed by these files of `hip/`.
macro_rules! hip {
    ($($file:literal),+) => {
        Module {
            language: crossflop_backends::Language::Hip,
            text: concat!(
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/hip/common.h")),
                $(
                    concat!("#line 1 \"hip/", $file, "\"\n"),
                    include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/hip/", $file))
                ),+
            ),
            shared_bytes: 0,
        }
    };
}
pub(in crate::catalog) use {hip, ptx};

impl Module {
    /// The text to compile for one entry. The driver assembles all the PTX that it gets, so other entries are cut.
    fn text_for(self, entry: &str) -> String {
        const START: &str = ".visible .entry ";
        if self.language != Language::Ptx {
            return self.text.into();
        }
        let (mut parts, name) = (self.text.split(START), format!("{entry}("));
        let head = parts.next().unwrap_or_default();
        [head, START, parts.find(|part| part.starts_with(&name)).unwrap_or_default()].concat()
    }
}

/// A module, and the launch geometry that its kernels are written for.
#[derive(Clone, Copy)]
pub struct Kernel<const DIMENSIONS: usize = 1> {
    pub module: Module,
    pub threads: u64,
    /// The part of the problem that one block takes, along each dimension of the grid.
    pub tile: [u64; DIMENSIONS],
}

impl<const DIMENSIONS: usize> Kernel<DIMENSIONS> {
    /// The blocks that cover an extent, which is in the same units as the tile.
    pub fn grid(self, extent: [u64; DIMENSIONS]) -> [u64; DIMENSIONS] {
        std::array::from_fn(|at| extent[at].div_ceil(self.tile[at]))
    }

    /// Launches an entry whose parameters are the addresses of these tensors, and then these values.
    pub fn launch<const N: usize>(
        self,
        plan: &dyn PlanBuilder,
        entry: &str,
        tensors: &[&str],
        values: impl IntoIterator<Item = Argument>,
        blocks: [u64; N],
    ) -> Result<Step> {
        let pointers = tensors.iter().map(|tensor| plan.span(tensor).map(Argument::Pointer));
        Ok(Step::Launch(Launch {
            source: Source::new(format!("the {}", self.module.language), self.module.text_for(entry)),
            language: self.module.language,
            entry: entry.into(),
            grid: grid_sides(&blocks, "blocks")?,
            block: grid_sides(&[self.threads], "threads")?,
            shared_bytes: self.module.shared_bytes,
            arguments: pointers.chain(values.into_iter().map(Ok)).collect::<Result<_>>()?,
            is_user_code: false,
        }))
    }
}

/// Chooses a kernel's entry for rows of this length. Also gives the elements that the entry moves at once: a vector's
/// `lanes` if the rows are whole vectors, and else one.
pub fn entry_for_rows(kernel: &str, length: u64, lanes: u64) -> (String, u64) {
    let (unit, lanes) = if length.is_multiple_of(lanes) { ("vectors", lanes) } else { ("elements", 1) };
    (format!("{kernel}_by_{unit}"), lanes)
}

/// The card's multiprocessors, or 1 if it does not tell. A persistent kernel is right with any number of blocks.
pub fn multiprocessors(plan: &dyn PlanBuilder) -> u64 {
    plan.device().units.unwrap_or(0).max(1).into()
}

/// The most shared memory that a block can ask for.
pub fn most_shared_bytes(device: &Device) -> u64 {
    device.limits.workgroup_bytes.into()
}
