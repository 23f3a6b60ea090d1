//! One implementation of a benchmark, and what it may ask for while it makes its plan.

use std::rc::Rc;

use crossflop_backends::{
    Algorithm, Api, Argument, Call, Checks, Device, Error, HostFunction, Language, Launch, Primitive, Result, Routine,
    Source, Span, Step,
};

use super::{Array, Case, Params, Tier, Type, ptx, revision};

/// Where a case's arrays lie, on the device that will run the plan.
pub trait Site {
    fn device(&self) -> &Device;

    fn checks(&self) -> Checks;

    /// Exactly the array's elements.
    fn span(&self, array: &str) -> Result<Span>;

    /// The array and the guard after it, so that a shader's overrun lands where it will be seen.
    fn binding(&self, array: &str) -> Result<Span>;

    /// Adds an array for the plan's own use, such as a table.
    fn add(&mut self, array: Array) -> Result<()>;

    /// Like an output, it is poisoned and guarded.
    fn scratch(&mut self, array: &'static str, ty: Type, len: u64) -> Result<()> {
        self.add(Array::output(array, ty, len))
    }

    /// Steps that run before each sample, untimed. In the mode `warm`, what they read stays in the caches.
    fn prime(&mut self, steps: Vec<Step>);

    /// The value to use, which is `shipped` unless the run is tuned. The row records it.
    fn constant(&self, name: &'static str, shipped: u64) -> u64;
}

/// A constant that a variant asks its [`Site`] for, and the values that `--tune` tries.
pub type Knob = (&'static str, &'static [u64]);

pub(super) type Planner = Rc<dyn Fn(&Case, &mut dyn Site) -> Result<Vec<Step>>>;

#[derive(Clone)]
pub struct Variant {
    pub name: &'static str,
    pub tier: Tier,
    pub apis: &'static [Api],
    /// The text of its kernels. Empty for a library.
    pub sources: Vec<&'static str>,
    /// Whether it implements a case. If not, there is no row.
    pub takes: fn(&Params) -> bool,
    pub knobs: &'static [Knob],
    /// The timed steps for a case.
    pub steps: Planner,
}

pub const GPU_APIS: &[Api] =
    &[Api::Vulkan, Api::Metal, Api::Dx12, Api::Cuda, Api::OpenCl, Api::Hip, Api::OpenMp, Api::OpenAcc];

/// Those that run WGSL.
pub const PORTABLE_APIS: &[Api] = &Api::ALL;

impl Variant {
    fn new(name: &'static str, tier: Tier, apis: &'static [Api], sources: &[&'static str], steps: Planner) -> Self {
        Self { name, tier, apis, sources: sources.to_vec(), takes: |_| true, knobs: &[], steps }
    }

    pub fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub fn taking(self, takes: fn(&Params) -> bool) -> Self {
        Self { takes, ..self }
    }

    /// The plan refuses a combination that makes no sense as unsupported.
    pub(super) fn tuning(self, knobs: &'static [Knob]) -> Self {
        Self { knobs, ..self }
    }

    pub(super) fn wgsl(
        sources: &[&'static str],
        steps: impl Fn(&Case, &mut dyn Site) -> Result<Vec<Step>> + 'static,
    ) -> Self {
        Self::new("wgsl", Tier::Portable, PORTABLE_APIS, sources, Rc::new(steps))
    }

    pub(super) fn ptx(
        sources: &[&'static str],
        steps: impl Fn(&Case, &mut dyn Site) -> Result<Vec<Step>> + 'static,
    ) -> Self {
        Self::new("ptx", Tier::Tuned, &[Api::Cuda], sources, Rc::new(steps))
    }

    pub(super) fn hip(
        source: &'static str,
        steps: impl Fn(&Case, &mut dyn Site) -> Result<Vec<Step>> + 'static,
    ) -> Self {
        Self::new("hip", Tier::Tuned, &[Api::Hip], &[source], Rc::new(steps))
    }

    pub(super) fn simd(
        source: &'static str,
        steps: impl Fn(&Case, &mut dyn Site) -> Result<Vec<Step>> + 'static,
    ) -> Self {
        Self::new("simd", Tier::Tuned, &[Api::Cpu], &[source], Rc::new(steps))
    }

    pub(super) fn library(
        name: &'static str,
        apis: &'static [Api],
        steps: impl Fn(&Case, &mut dyn Site) -> Result<Vec<Step>> + 'static,
    ) -> Self {
        Self::new(name, Tier::Library, apis, &[], Rc::new(steps))
    }

    /// One call of CUB, from one array to another.
    pub(super) fn cub(algorithm: fn(&Case) -> Result<Algorithm>, input: &'static str, output: &'static str) -> Self {
        Self::library(super::SLOW_TO_COMPILE, &[Api::Cuda], move |case, site| {
            let (algorithm, input, output) = (algorithm(case)?, site.span(input)?, site.span(output)?);
            Ok(vec![Step::Library(Routine::Primitive(Primitive { algorithm, n: case.n, input, output }))])
        })
    }

    pub fn offer(&self) -> Offer {
        Offer {
            name: self.name.into(),
            tier: self.tier,
            apis: self.apis,
            takes: self.takes,
            revision: revision(self.sources.iter().copied()),
        }
    }
}

/// What a run has to know of a variant, whether the catalog or a manifest has it.
#[derive(Clone, Debug)]
pub struct Offer {
    pub name: String,
    pub tier: Tier,
    pub apis: &'static [Api],
    pub takes: fn(&Params) -> bool,
    pub revision: Option<String>,
}

fn spans(site: &dyn Site, arrays: &[&str]) -> Result<Vec<Span>> {
    arrays.iter().map(|array| site.span(array)).collect()
}

/// A step for a variant that measures the API's own copy.
pub(super) fn own_copy(site: &dyn Site, from: &str, to: &str) -> Result<Step> {
    let (from, to) = (site.span(from)?, site.span(to)?);
    if site.device().id.api == Api::OpenAcc && from.buffer.place() == to.buffer.place() {
        return Err(Error::Unsupported("GCC's OpenACC has no copy within a device".into()));
    }
    Ok(Step::Copy { from, to })
}

/// A step that runs `function` on the host.
pub(super) fn call(site: &dyn Site, inputs: &[&str], outputs: &[&str], function: HostFunction) -> Result<Step> {
    Ok(Step::Call(Call { inputs: spans(site, inputs)?, outputs: spans(site, outputs)?, function }))
}

/// A tuned kernel whose parameters are the addresses of arrays, and then values.
pub(super) struct Native<'a> {
    pub source: &'static str,
    pub entry: String,
    pub threads: u32,
    pub arrays: &'a [&'a str],
    pub values: Vec<Argument>,
}

impl Native<'_> {
    /// Over one, two or three dimensions of blocks.
    pub fn launch<const N: usize>(self, language: Language, site: &dyn Site, blocks: [u64; N]) -> Result<Step> {
        self.with_shared(0, language, site, blocks)
    }

    /// With so many bytes of dynamic shared memory.
    pub fn with_shared<const N: usize>(
        self,
        shared_bytes: u32,
        language: Language,
        site: &dyn Site,
        blocks: [u64; N],
    ) -> Result<Step> {
        let (mut grid, block) = ([1; 3], [self.threads, 1, 1]);
        for (side, count) in grid.iter_mut().zip(blocks) {
            *side = count.try_into().map_err(|_| Error::Unsupported(format!("needs {count} blocks")))?;
        }
        let arguments = spans(site, self.arrays)?.into_iter().map(Argument::Pointer).chain(self.values).collect();
        let text =
            if language == Language::Ptx { ptx::with_only(self.source, &self.entry) } else { self.source.into() };
        let source = Source::new(format!("the {}", language.name()), text);
        Ok(Step::Launch(Launch {
            source,
            language,
            entry: self.entry,
            grid,
            block,
            shared_bytes,
            arguments,
            is_user_code: false,
        }))
    }
}
