//! Lists `cpu:0`, and sets the C compiler up for this very processor.

use std::env::consts::ARCH;

use crate::{
    Absence, Api, Built, Device, Error, Listing, Result, Step,
    cc::{Builder, Compiler, Family, Kernels},
    translate::{Dialect, Translator},
};

const MISSING: &str = "a C compiler (cc, gcc or clang) was not found, and WGSL needs one on the CPU: \
                       install GCC or clang, or name one in CC";

/// What keys the cache: the processor's model, and the extensions that it has and that the system allows.
#[cfg(target_arch = "x86_64")]
fn processor() -> String {
    use std::arch::x86_64::__cpuid_count as cpuid;
    let (last, basic, more) = (cpuid(0, 0).eax, cpuid(1, 0), cpuid(0x8000_0001, 0));
    let leaves = [(7, 0), (7, 1), (0x24, 0)].map(|(leaf, part)| (leaf <= last).then(|| cpuid(leaf, part)));
    let states = [is_x86_feature_detected!("avx"), is_x86_feature_detected!("avx512f")];
    format!("{:x?} {leaves:x?} {states:?}", [basic.eax, basic.ecx, basic.edx, more.ecx, more.edx])
}

#[cfg(not(target_arch = "x86_64"))]
fn processor() -> String {
    const FIELDS: [&str; 6] = ["Features", "features", "CPU implementer", "CPU part", "isa", "cpu"];
    let listed = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let is_telling = |line: &&str| line.split_once(':').is_some_and(|(field, _)| FIELDS.contains(&field.trim()));
    let telling: std::collections::BTreeSet<_> = listed.lines().filter(is_telling).collect();
    format!("{} {telling:?}", Device::host().name)
}

/// The width of the widest vector registers that the compiler will use.
fn vector_bytes() -> u32 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        return if is_x86_feature_detected!("avx512f") { 64 } else { 32 };
    }
    16
}

fn flags(compiler: &Compiler) -> Vec<String> {
    let native: &[_] = match ARCH {
        // nvc and Apple's clang build for the machine at hand by themselves.
        _ if compiler.family == Family::Nvc || compiler.is_given("-march=") || compiler.is_given("-mcpu=") => &[],
        "aarch64" if cfg!(target_vendor = "apple") => &[],
        // The tuned kernels use the widest vectors too.
        "x86_64" => &["-march=native", "-mprefer-vector-width=512"],
        "aarch64" | "powerpc64" => &["-mcpu=native"],
        _ => &[],
    };
    // A private array that is larger than the stack must end the process, and not reach other memory.
    let guard = cfg!(target_os = "linux").then_some(&"-fstack-clash-protection");
    native.iter().chain(guard).map(|&flag| flag.into()).collect()
}

pub(super) fn kernels() -> Result<Kernels> {
    let compiler = Compiler::find(|_| true)?.ok_or_else(|| Error::Unsupported(Compiler::why_missing(MISSING)));
    let builder = Builder::new(Api::Cpu, ARCH, &processor(), compiler.map(|it| (it, flags(it))));
    Ok(Kernels::new(builder, Translator::new(Dialect::c_for_vectors(vector_bytes()), Device::host().limits), ""))
}

fn describe(compiler: Option<&Compiler>) -> Device {
    let notes = compiler.is_none().then(|| Compiler::why_missing(MISSING)).into_iter().collect();
    Device { arch: Some(ARCH.into()), compiler: compiler.map(ToString::to_string), notes, ..Device::host() }
}

pub(crate) fn list(_: Api) -> Listing {
    Ok(vec![describe(Compiler::find(|_| true).map_err(|wrong| Absence::misconfigured(Api::Cpu, wrong))?)])
}

/// Only the processor at hand can be built for.
pub(crate) fn target(_: Api, arch: &str) -> Result<Device> {
    if arch != ARCH {
        return Err(Error::Unsupported(format!("the CPU's kernels are built for the processor at hand, {ARCH}")));
    }
    Ok(describe(Compiler::find(|_| true)?))
}

pub(crate) fn build(_: &Device, step: &Step) -> Result<Option<Built>> {
    kernels()?.build(step)
}
