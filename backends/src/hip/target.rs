//! Compiles for one of AMD's architectures, with no driver and no GPU.

use super::{architectures, hiprtc};
use crate::{
    Api, Built, Component, Device, Error, Language, Launch, Limits, Result, Source, Step,
    cache::Recipe,
    compile::Translator,
    device::within,
    streams::{Code, Image, Target, Unit},
    toolchain::Toolkit,
    translate,
};

/// The steady clock runs at 100 MHz, or slower on older chips, where a hold then lasts longer.
const TICK_NANOSECONDS: u64 = 10;

pub(super) struct HipTarget {
    translator: Translator,
    arch: String,
}

/// A device with only what follows from its architecture, and from the compiler at hand.
pub(super) fn device_of(arch: &str, limits: Limits) -> Result<Device> {
    let (compiler, notes) = match hiprtc::identity() {
        Ok(it) => (Some(format!("hiprtc {} for {arch}", it.version.unwrap_or_default())), Vec::new()),
        Err(Error::Unsupported(why)) => {
            let lack =
                "Only what `crossflop build` has cached will run, and with no cache, times include launch latency";
            (None, vec![format!("{why}. {lack}")])
        }
        Err(error) => return Err(error),
    };
    Ok(Device { compiler, notes, ..Device::of_arch(Api::Hip, arch, limits) })
}

pub(crate) fn target(_: Api, arch: &str) -> Result<Device> {
    let bare = architectures::bare(arch);
    if !architectures::is_amd(bare) {
        return Err(Error::Unsupported(format!("`{arch}` is not an architecture of AMD's, such as gfx942")));
    }
    device_of(bare, architectures::limits(bare))
}

/// A step with no code of its own, of which a build always has one, brings the hold's kernel into the cache.
pub(crate) fn build(device: &Device, step: &Step) -> Result<Option<Built>> {
    let target = HipTarget::of(device);
    match target.code(step)? {
        None => target.build(Some(target.hold_kernel().0)).map(|_| None),
        code => target.build(code),
    }
}

const OTHER_ARGUMENTS: &str = "crossflop: the arguments do not fit";

/// HIP does not tell a kernel's parameters, and would read past a list that is too short.
/// This source has the compiler check them.
fn argument_check(entry: &str, sizes: &[usize]) -> String {
    let sizes = sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    format!(
        "template <unsigned long long...> struct bytes_of_arguments {{}};\n\
         template <class... P> __device__ bytes_of_arguments<sizeof(P)...> crossflop_parameters(void (*)(P...));\n\
         template <class> constexpr bool crossflop_gives = false;\n\
         template <> constexpr bool crossflop_gives<bytes_of_arguments<{sizes}>> = true;\n\
         static_assert(crossflop_gives<decltype(crossflop_parameters({entry}))>,\n\
         \"{OTHER_ARGUMENTS}\");\n"
    )
}

/// Compiles one kernel of a hand-written file, which may include what is beside it, and ROCm's headers.
fn compile_native(path: &str, text: &str, entry: &str, sizes: &[usize], arch: &str) -> Result<Image> {
    let folders = Toolkit::Rocm.include_flags(path)?;
    let options: Vec<_> = hiprtc::OPTIONS.iter().copied().chain(folders.iter().map(String::as_str)).collect();
    let quoted = path.replace('\\', "/").replace(['"', '\n'], "_");
    let source = format!("#line 1 \"{quoted}\"\n{text}\n\n{}", argument_check(entry, sizes));
    hiprtc::compile_with(&source, Some(entry), arch, &options, |log| {
        let is_misfit = log.lines().any(|line| line.contains("error") && line.contains(OTHER_ARGUMENTS));
        let misfit = if is_misfit {
            format!("`{entry}` was given arguments of {sizes:?} bytes, and takes others: ")
        } else {
            String::new()
        };
        Error::Invalid(format!("{path}: {misfit}{log}"))
    })
}

impl HipTarget {
    pub fn of(device: &Device) -> Self {
        let translator = Translator::new(&translate::HIP, device.limits);
        Self { translator, arch: device.arch.clone().unwrap_or_default() }
    }
}

impl Target for HipTarget {
    fn translator(&self) -> &Translator {
        &self.translator
    }

    /// A grid is launched as a count of threads, in 32 bits for each dimension.
    fn admit_grid(&self, grid: [u32; 3], block: [u32; 3]) -> Result<()> {
        self.translator.limits.admit_grid(grid, block)?;
        grid.into_iter().zip(block).try_for_each(|(blocks, threads)| {
            within(u64::from(blocks) * u64::from(threads), u32::MAX.into(), "invocations along one dimension")
        })
    }

    fn admit_code(&self, launch: &Launch) -> Result<()> {
        if launch.language == Language::Hip { Ok(()) } else { Err(Step::Launch(launch.clone()).unsupported_by("HIP")) }
    }

    fn hold_kernel(&self) -> (Code, u64) {
        (Code::Source(Unit::Generated(include_str!("hold.hip").replace('\r', ""))), TICK_NANOSECONDS)
    }

    fn compiler(&self) -> Result<Component> {
        hiprtc::identity()
    }

    fn recipe(&self, unit: &Unit) -> Recipe {
        let recipe = Recipe::new(Api::Hip, &self.arch);
        match unit {
            Unit::Generated(source) => recipe.with(source).with(hiprtc::FOR_TRANSLATIONS.join(" ")),
            Unit::Native { path, text, entry, argument_sizes } => recipe
                .including(&Source::new(path, text))
                .with(argument_check(entry, argument_sizes))
                .with(hiprtc::OPTIONS.join(" ")),
        }
    }

    fn compile(&self, unit: &Unit) -> Result<Image> {
        match unit {
            Unit::Generated(source) => Ok(Image { symbol: String::new(), bytes: hiprtc::compile(source, &self.arch)? }),
            Unit::Native { path, text, entry, argument_sizes } => {
                compile_native(path, text, entry, argument_sizes, &self.arch)
            }
        }
    }
}

#[test]
fn a_grid_of_2_to_the_32_invocations_is_skipped() {
    let target = HipTarget::of(&Device::of_arch(Api::Hip, "gfx942", architectures::limits("gfx942")));
    assert_eq!(target.admit_grid([(1 << 24) - 1, 65_535, 1], [256, 1, 1]), Ok(()));
    let refusal = "needs 4294967296 invocations along one dimension; the limit is 4294967295";
    assert_eq!(target.admit_grid([1 << 24, 1, 1], [256, 1, 1]), Err(Error::Unsupported(refusal.into())));
}
