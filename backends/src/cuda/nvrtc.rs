//! Compiles for one of NVIDIA's architectures with NVRTC, which needs no driver and no GPU.

use std::{
    ffi::{c_char, c_int},
    sync::LazyLock,
};

use super::cub;
use crate::{
    Api, Built, Device, Error, Language, Launch, Limits, Result, Routine, Step,
    cache::Recipe,
    compile::matrices,
    streams::{Compiler, Image, Request, Rtc, Target},
    toolchain::{Handle, Library, LibrarySpec, Statuses, Toolkit, functions},
    translate::{self, NvidiaGpu, Translator},
};

const NVRTC: LibrarySpec = LibrarySpec { needs: &["nvrtc-builtins"], ..LibrarySpec::cuda("NVRTC", "nvrtc") };
const STATUSES: Statuses = Statuses(|status, _| Error::Failed(format!("NVRTC gave error {status}")));

/// The compute capabilities that CUDA 12 and 13 know between them.
const KNOWN: [i32; 21] = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121];

functions! {
    /// The functions that hiprtc has no match for.
    Calls;
    nvrtcGetNumSupportedArchs(count: *mut c_int);
    nvrtcGetSupportedArchs(architectures: *mut c_int);
    nvrtcGetPTXSize(program: Handle, bytes: *mut usize);
    nvrtcGetPTX(program: Handle, ptx: *mut c_char);
}

fn nvrtc() -> Result<&'static (Calls, Rtc)> {
    static OPENED: LazyLock<Result<(Calls, Rtc)>> = LazyLock::new(|| {
        let library = Library::open(&NVRTC)?;
        Ok((Calls::find_in(&library)?, Rtc::new(library, STATUSES)?))
    });
    OPENED.as_ref().map_err(Error::clone)
}

/// The major and the minor version, or `None` if the library is not found.
pub fn version() -> Option<&'static str> {
    Some(&nvrtc().ok()?.1.version)
}

/// The compute capabilities that NVRTC can compile for, with 90 for sm_90.
fn architectures() -> Result<Vec<c_int>> {
    let ((calls, _), doing) = (nvrtc()?, "listing its architectures");
    // SAFETY: NVRTC writes as many entries as it says that it has.
    unsafe {
        let mut known = vec![0; STATUSES.ask(doing, |count| (calls.nvrtcGetNumSupportedArchs)(count))? as usize];
        STATUSES.check((calls.nvrtcGetSupportedArchs)(known.as_mut_ptr()), doing).map(|()| known)
    }
}

fn nearest(capability: c_int) -> Result<c_int> {
    let version = version().unwrap_or_default();
    let nearest = architectures()?.into_iter().filter(|&known| known <= capability).max();
    nearest.ok_or_else(|| Error::Unsupported(format!("NVRTC {version} has dropped sm_{capability}")))
}

fn capability(arch: &str) -> Result<i32> {
    let number = arch.strip_prefix("sm_").and_then(|number| number.parse().ok());
    let misnamed = || Error::Unsupported("its architectures are named as sm_90 is, with no letter at the end".into());
    number.filter(|number| arch == format!("sm_{number}")).ok_or_else(misnamed)
}

/// A device with only what follows from its compute capability, and from the compiler at hand.
pub(super) fn device_of(capability: i32, limits: Limits) -> Device {
    let (compiler, notes) = match nearest(capability) {
        Ok(_) => (version().map(|version| format!("NVRTC {version} for sm_{capability}")), vec![]),
        Err(why) => (None, vec![format!("nothing here compiles WGSL or CUDA C for it. {why}")]),
    };
    let matrix_side = matrices::side(matrices::translated(capability));
    Device { compiler, notes, matrix_side, ..Device::of_arch(Api::Cuda, &format!("sm_{capability}"), limits) }
}

pub(crate) fn target(_: Api, arch: &str) -> Result<Device> {
    let capability = capability(arch)?;
    Toolkit::Cuda.root()?;
    if !KNOWN.contains(&capability) && !architectures().unwrap_or_default().contains(&capability) {
        return Err(Error::Unsupported(format!("NVIDIA has no {arch}")));
    }
    let workgroup_bytes = NvidiaGpu::under_cuda(capability).workgroup_bytes;
    Ok(device_of(capability, Limits { workgroup_shape: [1024, 1024, 64], workgroup_bytes, ..Limits::usual(u64::MAX) }))
}

/// Skips PTX that is for another GPU. The driver would call it invalid, as it does a mistake.
fn admit_ptx(ptx: &str, capability: i32) -> Result<()> {
    let directive = ptx.lines().find_map(|line| line.trim_start().strip_prefix(".target"));
    let target = directive.and_then(|rest| rest.split([' ', '\t', ',']).find_map(|word| word.strip_prefix("sm_")));
    let Some(target) = target else { return Ok(()) };
    let Ok(least) = target.trim_end_matches(['a', 'f']).parse::<i32>() else { return Ok(()) };
    let (is_fit, which) = match target.chars().last() {
        Some('a') => (capability == least, "alone"),
        Some('f') => (capability >= least && capability / 10 == least / 10, "and the later ones of its family"),
        _ => (capability >= least, "and later"),
    };
    let refusal = || Error::Unsupported(format!("the PTX is for sm_{least} {which}, and the GPU is sm_{capability}"));
    is_fit.then_some(()).ok_or_else(refusal)
}

pub(super) fn target_of(device: &Device) -> Result<Target> {
    let capability = capability(device.arch.as_deref().unwrap_or_default())?;
    let mut translator = Translator::new(&translate::CUDA, device.limits);
    (translator.products, translator.capability) = (matrices::translated(capability), Some(capability));
    let hold = Launch { language: Language::Ptx, ..Launch::generated(include_str!("hold.ptx"), "hold") };
    Ok(Target { translator, compiler: Box::new(Nvrtc { capability }), hold: (hold, 1) })
}

pub(crate) fn build(device: &Device, step: &Step) -> Result<Option<Built>> {
    let (target, arch) = (target_of(device)?, device.arch.as_deref().unwrap_or_default());
    match step {
        Step::Library(Routine::Primitive(_)) => cub::build(capability(arch)?).map(Some),
        Step::Launch(launch) if launch.language != Language::Cuda => Ok(None),
        _ => target.kernel(step)?.map(|kernel| target.build(&kernel)).transpose(),
    }
}

struct Nvrtc {
    capability: i32,
}

impl Compiler for Nvrtc {
    fn admit(&self, launch: &Launch) -> Result<()> {
        match launch.language {
            Language::Ptx => admit_ptx(&launch.source.text, self.capability),
            Language::Cuda | Language::Generated => Ok(()),
            _ => Err(Step::Launch(launch.clone()).unsupported()),
        }
    }

    fn recipe(&self, kernel: &Launch) -> Recipe {
        let identity = nvrtc().map(|(_, rtc)| rtc.library.identify(&rtc.version));
        let recipe = Recipe::new(Api::Cuda, &format!("sm_{}", self.capability), identity).with("NVRTC");
        recipe.including(&kernel.source).with(if kernel.is_generated() { "" } else { &kernel.entry })
    }

    /// The image is a cubin, since a driver refuses PTX from a toolkit newer than itself. For a GPU newer than the
    /// toolkit it is PTX, which the driver finishes.
    fn compile(&self, kernel: &Launch) -> Result<Image> {
        let (calls, rtc) = nvrtc()?;
        let nearest = nearest(self.capability)?;
        let is_ptx = nearest != self.capability;
        // Only the target with the letter has `wgmma`.
        let letter = if self.capability == 90 && !is_ptx { "a" } else { "" };
        let mut options =
            vec![format!("--gpu-architecture={}_{nearest}{letter}", if is_ptx { "compute" } else { "sm" })];
        let entry = (!kernel.is_generated()).then_some(&*kernel.entry);
        let path = if kernel.is_generated() { "translation.cu" } else { &kernel.source.path };
        // A hand-written file may include others.
        if !kernel.is_generated() {
            options.extend(Toolkit::Cuda.include_flags(path)?);
        }
        let output = is_ptx.then_some((calls.nvrtcGetPTXSize, calls.nvrtcGetPTX));
        let request = Request { path, source: &kernel.source.text, entry, options, empty_header: None, output };
        let mut image = rtc.compile(request, if entry.is_some() { Error::Invalid } else { Error::Failed })?;
        image.bytes.pop_if(|last| is_ptx && *last == 0);
        Ok(image)
    }
}

/// A translation's image, for a GPU of this compute capability (90 for sm_90). The cache is not used.
pub fn compile(source: &str, capability: c_int) -> Result<Vec<u8>> {
    Ok(Nvrtc { capability }.compile(&Launch::generated(source, ""))?.bytes)
}

#[test]
fn ptx_for_another_gpu_is_skipped() {
    let takers = |target: &str| -> Vec<_> {
        let ptx = format!("// .target sm_50\n.version 8.8\n.target {target}\n.address_size 64");
        let is_skipped = |gpu| matches!(admit_ptx(&ptx, gpu), Err(Error::Unsupported(_)));
        [75, 89, 90, 100, 103, 120].into_iter().filter(|&gpu| !is_skipped(gpu)).collect()
    };
    assert_eq!(takers("sm_89, debug"), [89, 90, 100, 103, 120]);
    assert_eq!(takers("sm_90a"), [90]);
    assert_eq!(takers("sm_100f"), [100, 103]);
}
