//! Compiles for one of NVIDIA's architectures, with no driver and no GPU.

use super::{cub, nvrtc};
use crate::{
    Api, Built, Component, Device, Error, Language, Launch, Limits, Result, Routine, Source, Step,
    cache::Recipe,
    compile::{Translator, matrices},
    streams::{Code, Image, Target, Unit},
    toolchain::Toolkit,
    translate,
};

/// The compute capabilities that CUDA 12 and 13 know between them.
const KNOWN: [i32; 21] = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121];

/// The limits that all of [`KNOWN`] have.
const LIMITS: Limits =
    Limits { workgroup_shape: [1024, 1024, 64], workgroup_bytes: 48 << 10, ..Limits::usual(u64::MAX) };

pub(super) struct CudaTarget {
    translator: Translator,
    capability: i32,
}

fn capability(arch: &str) -> Result<i32> {
    let number = arch.strip_prefix("sm_").and_then(|number| number.parse().ok());
    let number = number.filter(|number| arch == format!("sm_{number}"));
    number
        .ok_or_else(|| Error::Unsupported("its architectures are named as sm_90 is, with no letter at the end".into()))
}

/// A device with only what follows from its compute capability, and from the compiler at hand.
pub(super) fn device_of(capability: i32, limits: Limits) -> Device {
    let (compiler, notes) = match nvrtc::nearest(capability) {
        Ok(_) => (nvrtc::version().map(|(major, minor)| format!("NVRTC {major}.{minor} for sm_{capability}")), vec![]),
        Err(why) => (None, vec![format!("nothing here compiles WGSL or CUDA C for it. {why}")]),
    };
    let matrix_side = matrices::side(matrices::translated(capability));
    Device { compiler, notes, matrix_side, ..Device::of_arch(Api::Cuda, &format!("sm_{capability}"), limits) }
}

pub(crate) fn target(_: Api, arch: &str) -> Result<Device> {
    let capability = capability(arch)?;
    Toolkit::Cuda.root()?;
    if !KNOWN.contains(&capability) && !nvrtc::architectures().unwrap_or_default().contains(&capability) {
        return Err(Error::Unsupported(format!("NVIDIA has no {arch}")));
    }
    Ok(device_of(capability, LIMITS))
}

pub(crate) fn build(device: &Device, step: &Step) -> Result<Option<Built>> {
    let target = CudaTarget::of(device)?;
    match step {
        Step::Library(Routine::Primitive(_)) => cub::build(target.capability).map(Some),
        Step::Launch(launch) if launch.language != Language::Cuda => Ok(None),
        _ => target.build(target.code(step)?),
    }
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

impl CudaTarget {
    pub fn of(device: &Device) -> Result<Self> {
        let capability = capability(device.arch.as_deref().unwrap_or_default())?;
        let products = matrices::translated(capability);
        Ok(Self { translator: Translator { products, ..Translator::new(&translate::CUDA, device.limits) }, capability })
    }
}

impl Target for CudaTarget {
    fn translator(&self) -> &Translator {
        &self.translator
    }

    fn admit_code(&self, launch: &Launch) -> Result<()> {
        match launch.language {
            Language::Ptx => admit_ptx(&launch.source.text, self.capability),
            Language::Cuda => Ok(()),
            _ => Err(Step::Launch(launch.clone()).unsupported_by("CUDA")),
        }
    }

    fn hold_kernel(&self) -> (Code, u64) {
        (Code::Ptx(include_str!("hold.ptx").into()), 1)
    }

    fn compiler(&self) -> Result<Component> {
        nvrtc::identity()
    }

    fn recipe(&self, unit: &Unit) -> Recipe {
        let recipe = Recipe::new(Api::Cuda, &format!("sm_{}", self.capability)).with("NVRTC");
        match unit {
            Unit::Generated(source) => recipe.including(&Source::new(nvrtc::GENERATED, source)).with(""),
            Unit::Native { path, text, entry, .. } => recipe.including(&Source::new(path, text)).with(entry),
        }
    }

    fn compile(&self, unit: &Unit) -> Result<Image> {
        match unit {
            Unit::Generated(source) => nvrtc::compile_file(nvrtc::GENERATED, source, None, self.capability),
            Unit::Native { path, text, entry, .. } => nvrtc::compile_file(path, text, Some(entry), self.capability),
        }
    }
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
