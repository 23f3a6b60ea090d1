//! Compiles for one of AMD's architectures with hiprtc, which needs no driver and no GPU.

use std::sync::LazyLock;

use itertools::Itertools;

use super::{architectures, driver::RUNTIME};
use crate::{
    Api, Built, Component, Device, Error, Language, Launch, Limits, Result, Source, Step,
    cache::Recipe,
    compile::matrices,
    device::within,
    streams::{Compiler, Image, Request, Rtc, Target},
    toolchain::{Handle, Library, LibrarySpec, Statuses, Toolkit},
    translate::{self, Translator},
};

const OPTIONS: &[&str] = &["-O3", "-std=c++17"];

/// Without the last flag an atomic sum of floats is a loop. The flag is safe in device memory, where all buffers lie.
const FOR_TRANSLATIONS: &[&str] = &[OPTIONS[0], OPTIONS[1], "-munsafe-fp-atomics"];

/// The steady clock runs at 100 MHz, or slower on older chips, where a hold then lasts longer.
const TICK_NANOSECONDS: u64 = 10;

const OTHER_ARGUMENTS: &str = "crossflop: the arguments do not fit";

const HIPRTC: LibrarySpec =
    LibrarySpec { may_need: &["amd_comgr", "hiprtc-builtins"], ..LibrarySpec::rocm("hiprtc", "hiprtc") };

const STATUSES: Statuses = Statuses(|status, _| {
    let name = hiprtc().map(|(compiler, _)| compiler.library.status_name("hiprtcGetErrorString", status));
    Error::Failed(format!("hiprtc: {}", name.unwrap_or_default()))
});

/// hiprtc began inside the runtime, and some packages of ROCm have it nowhere else.
fn library() -> Result<Library> {
    // SAFETY: the symbol is not used.
    let has_it = |spec| Library::open(spec).and_then(|it| unsafe { it.find::<Handle>("hiprtcVersion") }).is_ok();
    let is_in_runtime = !has_it(&HIPRTC) && has_it(&RUNTIME);
    Library::open(&if is_in_runtime { LibrarySpec { may_need: HIPRTC.may_need, ..RUNTIME } } else { HIPRTC })
}

fn hiprtc() -> Result<&'static (Rtc, Component)> {
    static OPENED: LazyLock<Result<(Rtc, Component)>> = LazyLock::new(|| {
        let compiler = Rtc::new(library()?, STATUSES)?;
        // hiprtc says 9.0 in ROCm 5 and 6 alike, so its file's name tells more.
        let file = compiler.library.path().file_name().unwrap_or_default().to_string_lossy();
        let release = file.split_once(".so.").map_or(&*compiler.version, |(_, release)| release);
        let component = compiler.library.identify(release);
        Ok((compiler, component))
    });
    OPENED.as_ref().map_err(Error::clone)
}

/// The release, or `None` if the library is not found.
pub fn version() -> Option<String> {
    hiprtc().ok()?.1.version.clone()
}

/// The code object of a source that includes nothing, for an architecture such as `gfx942`. The cache is not used.
pub fn compile(source: &str, arch: &str) -> Result<Vec<u8>> {
    Ok(Hiprtc { arch: arch.into() }.compile(&Launch::generated(source, ""))?.bytes)
}

/// A device with only what follows from its architecture, and from the compiler at hand.
pub(super) fn device_of(arch: &str, limits: Limits) -> Result<Device> {
    let (compiler, notes) = match hiprtc() {
        Ok(_) => (Some(format!("hiprtc {} for {arch}", version().unwrap_or_default())), Vec::new()),
        Err(Error::Unsupported(why)) => {
            let lack =
                "Only what `crossflop build` has cached will run, and with no cache, times include launch latency";
            (None, vec![format!("{why}. {lack}")])
        }
        Err(error) => return Err(error),
    };
    let matrix_side = matrices::side(architectures::products(arch));
    Ok(Device { compiler, notes, matrix_side, ..Device::of_arch(Api::Hip, arch, limits) })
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
    let target = target_of(device);
    match target.kernel(step)? {
        Some(kernel) => target.build(&kernel).map(Some),
        None => target.build(&target.hold.0).map(|_| None),
    }
}

pub(super) fn target_of(device: &Device) -> Target {
    let compiler = Box::new(Hiprtc { arch: device.arch.clone().unwrap_or_default() });
    let mut translator = Translator::new(&translate::HIP, device.limits);
    translator.products = architectures::products(&compiler.arch);
    let hold = (Launch::generated(&include_str!("hold.hip").replace('\r', ""), "hold"), TICK_NANOSECONDS);
    Target { translator, compiler, hold }
}

/// HIP does not tell a kernel's parameters, and would read past a list that is too short.
/// This source has the compiler check them.
fn argument_check(kernel: &Launch) -> String {
    let (entry, sizes) = (&kernel.entry, kernel.argument_sizes().iter().join(", "));
    format!(
        "template <unsigned long long...> struct bytes_of_arguments {{}};\n\
         template <class... P> __device__ bytes_of_arguments<sizeof(P)...> crossflop_parameters(void (*)(P...));\n\
         template <class> constexpr bool crossflop_gives = false;\n\
         template <> constexpr bool crossflop_gives<bytes_of_arguments<{sizes}>> = true;\n\
         static_assert(crossflop_gives<decltype(crossflop_parameters({entry}))>,\n\
         \"{OTHER_ARGUMENTS}\");\n"
    )
}

struct Hiprtc {
    arch: String,
}

impl Compiler for Hiprtc {
    fn admit(&self, launch: &Launch) -> Result<()> {
        if !matches!(launch.language, Language::Hip | Language::Generated) {
            return Err(Step::Launch(launch.clone()).unsupported());
        }
        // A grid is launched as a count of threads, in 32 bits for each dimension.
        launch.grid.into_iter().zip(launch.block).try_for_each(|(blocks, threads)| {
            within(u64::from(blocks) * u64::from(threads), u32::MAX.into(), "invocations along one dimension")
        })
    }

    fn recipe(&self, kernel: &Launch) -> Recipe {
        let recipe = Recipe::new(Api::Hip, &self.arch, hiprtc().map(|(_, identity)| identity.clone()));
        if kernel.is_generated() {
            return recipe.with(&*kernel.source.text).with(FOR_TRANSLATIONS.join(" "));
        }
        recipe.including(&kernel.source).with(argument_check(kernel)).with(OPTIONS.join(" "))
    }

    /// An architecture with no features named, such as `xnack`, gives code that loads with each of them on or off.
    fn compile(&self, kernel: &Launch) -> Result<Image> {
        let Launch { source: Source { path, text }, entry, .. } = kernel;
        let flags = if kernel.is_generated() { FOR_TRANSLATIONS } else { OPTIONS };
        let mut options = vec![format!("--offload-arch={}", self.arch)];
        options.extend(flags.iter().map(ToString::to_string));
        // hiprtc has all of this header built in, and yet fails where the file is not installed.
        let empty_header = Some(c"hip/hip_runtime.h");
        let request = Request { path: "kernel.hip", source: text, entry: None, options, empty_header, output: None };
        if kernel.is_generated() {
            return hiprtc()?.0.compile(request, Error::Failed);
        }

        // A hand-written file may include what is beside it, and ROCm's headers.
        let options = [request.options, Toolkit::Rocm.include_flags(path)?].concat();
        let quoted = path.replace('\\', "/").replace(['"', '\n'], "_");
        let source = &format!("#line 1 \"{quoted}\"\n{text}\n\n{}", argument_check(kernel));
        hiprtc()?.0.compile(Request { source, entry: Some(entry), options, ..request }, |log| {
            let is_misfit = log.lines().any(|line| line.contains("error") && line.contains(OTHER_ARGUMENTS));
            let misfit =
                format!("`{entry}` was given arguments of {:?} bytes, and takes others: ", kernel.argument_sizes());
            Error::Invalid(format!("{path}: {}{log}", if is_misfit { &misfit } else { "" }))
        })
    }
}

#[test]
fn a_grid_of_2_to_the_32_invocations_is_skipped() {
    let target = target_of(&Device::of_arch(Api::Hip, "gfx942", architectures::limits("gfx942")));
    let admit =
        |grid| target.kernel(&Step::Launch(Launch { grid, block: [256, 1, 1], ..Launch::generated("", "") })).map(drop);
    assert_eq!(admit([(1 << 24) - 1, 65_535, 1]), Ok(()));
    let refusal = "needs 4294967296 invocations along one dimension; the limit is 4294967295";
    assert_eq!(admit([1 << 24, 1, 1]), Err(Error::Unsupported(refusal.into())));
}
