//! Lists the GPUs that OpenMP or OpenACC can reach, or says why there are none.
//!
//! Neither API tells which chip a device is. But their runtimes number a vendor's GPUs as its own driver does, so each
//! device is one of CUDA's or HIP's, under another name.

use itertools::{Either, Itertools};

use super::{
    runtime::{self, Runtime},
    target::{self, NO_COMPILER, Target, Vendor},
};
use crate::{
    Absence, Api, Cause, Device, DeviceId, Error, Kind, Limits, Listing, Result, Topology,
    cc::{Builder, Compiler, Family},
    cuda,
    environment::variable,
    hip, scratch_folder,
};

/// These environment variables hide or reorder AMD's GPUs for HIP, and not for the runtimes.
const HIP_ALONE: [&str; 3] = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"];

pub(super) struct Found {
    pub device: Device,
    pub target: Target,
    pub runtime: Runtime,
    /// The device's place among its vendor's GPUs, and their number.
    pub ordinal: usize,
    pub vendor_count: usize,
}

fn wants_the_host(api: Api) -> bool {
    let (name, word) =
        if api == Api::OpenMp { ("OMP_TARGET_OFFLOAD", "disabled") } else { ("ACC_DEVICE_TYPE", "host") };
    variable(name).is_some_and(|value| value.to_string_lossy().trim().eq_ignore_ascii_case(word))
}

/// The chip as the target's API sees it.
fn view(target: &Target, builder: &Builder, chip: Device) -> Device {
    let compiler = builder.compiler();
    let place = target.gpu.as_ref().map_or("the host", |(_, arch)| arch);
    Device {
        id: DeviceId { api: target.api, index: 0 },
        compiler: compiler.as_ref().ok().map(|compiler| format!("{compiler} for {place}")),
        notes: compiler.err().iter().map(ToString::to_string).collect(),
        topology: Topology { peer_access: None, ..chip.topology },
        matrix_side: None,
        limits: Limits::usual(chip.limits.buffer_bytes),
        ..chip
    }
}

fn load(api: Api, chip: Device, ordinal: usize, vendor_count: usize) -> Result<Found> {
    let target = Target::new(api, chip.arch.as_deref())?;
    let builder = target.builder()?;
    let runtime = Runtime::open(&target, &builder)?;
    let compiler_version = runtime::compiler_version(&runtime.shim)?;
    let runtime_name = if runtime.is_gcc { format!("libgomp of GCC {compiler_version}") } else { compiler_version };
    let driver = if target.gpu.is_some() { format!("{runtime_name}, {}", chip.driver) } else { runtime_name };
    let mut device = view(&target, &builder, Device { driver, ..chip });
    device.notes.iter_mut().for_each(|lack| *lack += ". Only the kernels in the cache can run");
    Ok(Found { device, target, runtime, ordinal, vendor_count })
}

pub(crate) fn target(api: Api, arch: &str) -> Result<Device> {
    let target = Target::new(api, Some(arch))?;
    Ok(view(&target, &target.builder()?, Device::of_arch(api, arch, Limits::usual(u64::MAX))))
}

/// What the compiler could do, if there were a GPU, and what would let it do more.
fn ability(api: Api, compiler: Option<&Compiler>) -> (String, Option<String>) {
    let install = |vendors: &[Vendor], major| {
        let mut each = vendors.iter().map(|it| format!("for {}, install {}", it.gcc_name, it.packages(major)));
        (!vendors.is_empty()).then(|| format!("To offload: {}", each.join("; ")))
    };
    let gcc = match compiler {
        None => return (Compiler::why_missing(NO_COMPILER), scratch_folder().ok().and(install(&Vendor::ALL, None))),
        Some(it) if it.family == Family::Clang && api == Api::OpenAcc => return (format!("{it} has no OpenACC"), None),
        Some(it) if it.family != Family::Gcc => return (format!("CC is {it}"), None),
        Some(gcc) => gcc,
    };
    let (able, lacking): (Vec<_>, Vec<_>) =
        Vendor::ALL.into_iter().partition_map(|vendor| match vendor.known_to(gcc) {
            Some(known) => Either::Left(format!("{} ({})", vendor.gcc_name, known.join(", "))),
            None => Either::Right(vendor),
        });
    let ability =
        if able.is_empty() { "cannot offload".into() } else { format!("can offload to {}", able.join(" and ")) };
    (format!("{gcc} {ability}"), install(&lacking, Some(gcc.version[0])))
}

/// Refuses a GPU that the runtime does not have, or may have under another number. `all` counts every vendor's.
fn admit(found: &Found, all: usize) -> Result<()> {
    let (counted, title) = (found.runtime.count(), found.target.title());
    if counted != found.vendor_count && (counted != all || found.target.api != Api::OpenMp) {
        let why = format!("{title}'s runtime counts {counted} GPUs and the driver {}", found.vendor_count);
        return Err(Error::Unsupported(why));
    }
    let in_order = (0..found.vendor_count).join(",");
    let reorders = |name: &&str| variable(name).is_some_and(|value| value != *in_order);
    match HIP_ALONE.into_iter().find(reorders).filter(|_| found.target.vendor() == Some(Vendor::AMD)) {
        Some(name) => Err(Error::Unsupported(format!("{title} ignores {name}: choose with ROCR_VISIBLE_DEVICES"))),
        None => Ok(()),
    }
}

pub(super) fn find_all(api: Api) -> Result<Vec<Found>, Absence> {
    let compiler = target::compiler().map_err(|wrong| Absence::misconfigured(api, wrong))?;
    if wants_the_host(api) {
        let found = load(api, Device { kind: Kind::Emulated, ..Device::host() }, 0, 1);
        return found.map(|found| vec![found]).map_err(|why| Absence::new(api, why.to_string(), None));
    }

    let listings = [cuda::list(Api::Cuda), hip::list(Api::Hip)];
    let fault = listings.iter().filter_map(|it| it.clone().err()).find(|absence| absence.cause != Cause::Missing);
    let mut candidates = Vec::new();
    for (vendor, mut chips) in Vendor::ALL.into_iter().zip(listings.map(Result::unwrap_or_default)) {
        // HIP can run on NVIDIA's GPUs too.
        chips.retain(|chip| chip.arch.as_deref().and_then(Vendor::of) == Some(vendor));
        let count = chips.len();
        candidates.extend(chips.into_iter().enumerate().map(|(at, chip)| (chip.id, load(api, chip, at, count))));
    }
    if candidates.is_empty() {
        let (ability, remedy) = ability(api, compiler);
        let plain = Absence::new(api, format!("CUDA and HIP have no GPU. {ability}"), remedy.as_deref());
        return Err(fault.map_or(plain, |fault| Absence { api, ..fault }));
    }

    // No runtime counts its GPUs before all are loaded, since libgomp looks for its plugins only once.
    let all = candidates.len();
    let admitted = candidates
        .into_iter()
        .map(|(chip, found)| found.and_then(|found| admit(&found, all).map(|()| found)).map_err(|why| (chip, why)));
    let (mut usable, refusals): (Vec<_>, Vec<_>) = admitted.partition_result();
    let mut refusals = refusals
        .chunk_by(|a, b| a.1 == b.1)
        .map(|alike| format!("it cannot reach {}: {}", alike.iter().map(|(chip, _)| chip).join(", "), alike[0].1));
    usable.iter_mut().enumerate().for_each(|(index, found)| found.device.id.index = index);
    match usable.first_mut() {
        Some(first) => first.device.notes.extend(refusals),
        None => return Err(Absence::new(api, refusals.join("; "), None)),
    }
    Ok(usable)
}

pub(crate) fn list(api: Api) -> Listing {
    Ok(find_all(api)?.into_iter().map(|found| found.device).collect())
}
