//! The parallel primitives, through CUB. CUB is only headers, so nvcc compiles it into a library on first use.
//!
//! The library has CUDA's runtime linked in. That works in whichever context is current, and takes the driver's streams
//! and addresses as they are.

use std::{collections::BTreeMap, env::consts, ffi::c_int, fs, path::Path, process::Command, sync::Mutex};

use rayon::prelude::*;

use super::driver::{capability, explain};
use crate::{
    Algorithm, Api, Built, Component, Element, Error, Primitive, Result,
    cache::Recipe,
    environment::{scratch_file, variable},
    streams::{Address, Memory, Work},
    toolchain::{Handle, Library, Toolkit, lock, output},
};

const SOURCE: &str = include_str!("cub.cu");
const PARTS: [&str; 4] = ["-DWITH_REDUCE", "-DWITH_SCAN", "-DWITH_SORT", "-DWITH_HISTOGRAM"];
const FLAGS: &[&str] = if cfg!(windows) { &["-O3", "-std=c++17"] } else { &["-O3", "-std=c++17", "-Xcompiler=-fPIC"] };

/// Through these environment variables a user changes what nvcc makes.
const VARIABLES: [&str; 3] = ["NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

const REMEDY: &str = "it needs the toolkit's CCCL headers, and a C++ compiler that it supports (see NVCC_CCBIN)";

fn run(command: &mut Command) -> Result<String> {
    let name = Path::new(command.get_program()).display().to_string();
    output(command).map_err(|why| Error::Unsupported(format!("{name} cannot compile CUB ({why}): {REMEDY}")))
}

/// The flag that asks for machine code, since a driver refuses PTX from a toolkit newer than itself. For a GPU that the
/// toolkit does not know it asks for PTX, which the driver finishes.
fn target(known: &str, capability: c_int) -> Result<String> {
    let known = known.split_whitespace().filter_map(|name| name.strip_prefix("compute_")?.parse::<c_int>().ok());
    let nearest = known.filter(|&known| known <= capability).max();
    let nearest = nearest.ok_or_else(|| Error::Unsupported(format!("nvcc has dropped sm_{capability}")))?;
    let code = if nearest == capability { "sm" } else { "compute" };
    Ok(format!("-gencode=arch=compute_{nearest},code={code}_{nearest}"))
}

fn recipe(capability: c_int) -> Recipe {
    let recipe = Recipe::new(Api::Cuda, &format!("sm_{capability}"), find_nvcc());
    recipe.with(consts::ARCH).with(consts::OS).with(SOURCE).with(PARTS.join(" ")).with(FLAGS.join(" "))
}

fn find_nvcc() -> Result<Component> {
    let path = Toolkit::Cuda.program("nvcc")?;
    let about = run(Command::new(&path).arg("--version"))?;
    let release = about.split_once(", V").and_then(|(_, rest)| rest.lines().next()).unwrap_or(about.trim());
    let settings = VARIABLES.iter().filter_map(|name| Some(format!(", {name}={}", variable(name)?.display())));
    Ok(Component { name: "nvcc".into(), version: Some(format!("{release}{}", settings.collect::<String>())), path })
}

/// The library's bytes, for a GPU of this compute capability.
fn compile(capability: c_int) -> Result<Vec<u8>> {
    let nvcc = &Toolkit::Cuda.program("nvcc")?;
    let target = target(&run(Command::new(nvcc).arg("--list-gpu-arch"))?, capability)?;
    let (folder, _) = scratch_file("routines.cu", SOURCE)?;
    let command = || {
        let mut command = Command::new(nvcc);
        command.current_dir(&folder).args(FLAGS).arg(&target);
        command
    };

    // Most of a unit's time goes on headers that all the parts need, so there are no more units than cores.
    let units = PARTS.par_chunks(PARTS.len().div_ceil(rayon::current_num_threads())).enumerate();
    let objects = units.map(|(unit, parts)| {
        let object = format!("unit{unit}.{}", if cfg!(windows) { "obj" } else { "o" });
        run(command().args(parts).args(["-c", "routines.cu", "-o", &object])).map(|_| object)
    });
    let objects = objects.collect::<Result<Vec<_>>>()?;

    // The toolkit from PyPI has its runtime in `lib`, where its nvcc does not look.
    let runtime = nvcc.with_file_name("..").join("lib");
    let library = Path::new("cub").with_extension(consts::DLL_EXTENSION);
    run(command().arg("-shared").args(objects).arg("-L").arg(runtime).arg("-o").arg(&library))?;
    fs::read(folder.path().join(library)).map_err(|error| Error::Unsupported(format!("nvcc left no library: {error}")))
}

/// A routine takes the workspace, its bytes, the input, the output, n and the stream, and gives a `cudaError_t`.
type Function = unsafe extern "C" fn(Address, *mut usize, Address, Address, c_int, Handle) -> c_int;

/// The library for a compute capability. It is kept, and so is a refusal, which may take seconds too.
fn library(capability: c_int) -> Result<Library> {
    static KNOWN: Mutex<BTreeMap<c_int, Result<Library>>> = Mutex::new(BTreeMap::new());
    let open = || recipe(capability).library(|| compile(capability), Library::compiled);
    lock(&KNOWN).entry(capability).or_insert_with(open).clone()
}

pub(super) fn build(capability: c_int) -> Result<Built> {
    recipe(capability).build(|| compile(capability))
}

fn check(library: &Library, status: c_int) -> Result<()> {
    const OUT_OF_MEMORY: c_int = 2;
    /// These say that the driver is older than the runtime, than one of its calls, or than the PTX.
    const OLD_DRIVER: [c_int; 3] = [35, 36, 222];
    if status == 0 {
        return Ok(());
    }
    let message = format!("CUB: {}", library.status_name("crossflop_error_text", status));
    Err(match status {
        OUT_OF_MEMORY => Error::Unsupported(message),
        _ if OLD_DRIVER.contains(&status) => {
            Error::Unsupported(format!("{message}: update the driver, or name an older toolkit in CUDA_HOME"))
        }
        700.. => Error::Lost(message),
        _ => Error::Failed(message),
    })
}

pub(super) fn prepare(Primitive { algorithm, n, input, output }: Primitive, memory: &Memory) -> Result<Work> {
    let stream = &memory.stream;
    let library = library(capability(stream.context.device).map_err(explain("asking for the compute capability"))?)?;
    let count =
        c_int::try_from(n).map_err(|_| Error::Unsupported(format!("CUB is built for n up to {}", c_int::MAX)))?;
    let (name, input_bytes, output_bytes) = match algorithm {
        Algorithm::Sum(Element::F32) => ("crossflop_sum_f32", 4 * n, 4),
        Algorithm::Sum(Element::F64) => ("crossflop_sum_f64", 8 * n, 8),
        Algorithm::Sum(other) => return Err(Error::Unsupported(format!("CUB's sum has no {other}"))),
        Algorithm::Scan => ("crossflop_scan", 4 * n, 4 * n),
        Algorithm::Sort => ("crossflop_sort", 4 * n, 4 * n),
        Algorithm::Histogram => ("crossflop_histogram", n, 4 * 256),
    };
    let (input, output) =
        (memory.address(input.with_bytes(input_bytes))?, memory.address(output.with_bytes(output_bytes))?);
    // SAFETY: `cub.cu` gives the function this type.
    let function = unsafe { library.find::<Function>(name) }?;
    // SAFETY: `cub.cu` gives the function this type, and it has no precondition.
    check(&library, unsafe { library.find::<unsafe extern "C" fn() -> c_int>("crossflop_start")?() })?;
    let call = move |workspace: Address, mut bytes: usize, stream: Handle| {
        // SAFETY: both ranges lie in live buffers, and freeing one drops the routine. A workspace has the bytes that
        // the same call asked for when it was given none.
        check(&library, unsafe { function(workspace, &raw mut bytes, input, output, count, stream) }).map(|()| bytes)
    };
    let bytes = call(0, 0, stream.raw())?;
    let workspace = stream.alloc(bytes.max(1) as u64)?;
    Ok(Box::new(move |stream| call(workspace.raw(), bytes, stream.raw()).map(drop)))
}

#[test]
fn a_known_gpu_gets_machine_code_a_newer_one_ptx_and_an_older_one_a_reason() {
    let known = "compute_75\ncompute_90\ncompute_100\ncompute_80\n";
    assert_eq!(target(known, 90).unwrap(), "-gencode=arch=compute_90,code=sm_90");
    assert_eq!(target(known, 120).unwrap(), "-gencode=arch=compute_100,code=compute_100");
    assert_eq!(target(known, 70), Err(Error::Unsupported("nvcc has dropped sm_70".into())));
}
