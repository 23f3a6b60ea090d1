//! Holds the tables of functions, constants and layouts to HIP's own headers and libraries.
//!
//! `CROSSFLOP_TEST_HIP_HEADERS` names the include folder, and `CROSSFLOP_TEST_ROCM` the root with the libraries.

#![allow(clippy::unwrap_used, reason = "a test reports by panicking")]

use std::{
    env,
    fmt::Write as _,
    fs,
    io::{self, Write as _},
    path::PathBuf,
    process::Command,
};

use itertools::Itertools;

use super::driver::{CONSTANTS, HipCalls, Properties};
use crate::streams::{Calls, RtcCalls};

/// Constants that the headers of ROCm 5.2, which Debian 12 has, lack.
const SINCE_5_7: [&str; 1] = ["hipEventDisableSystemFence"];

/// `Abi<T>` is a type as a call sees it: an enum is an integer, a handle points at nothing, and `const` is dropped.
const PRELUDE: &str = "#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#if __has_include(<hip/hiprtc.h>)
#include <hip/hiprtc.h>
#define HAS_HIPRTC
#endif
#if HIP_VERSION_MAJOR >= 6
#include <hip/hip_deprecated.h>
#undef hipGetDeviceProperties
using Properties = hipDeviceProp_tR0000;
hipError_t hipGetDeviceProperties(Properties*, int);
#else
using Properties = hipDeviceProp_t;
#endif
using c_void = void; using c_char = char; using c_int = int; using c_uint = unsigned; using u8 = uint8_t;
using usize = size_t; using f32 = float; using Handle = void*; using Address = void*; using Text = char*;
template <class T> struct Of {
    using Type = std::conditional_t<std::is_enum_v<T>, int, std::conditional_t<std::is_class_v<T>, void, T>>;
    static_assert(!std::is_enum_v<T> || sizeof(std::conditional_t<std::is_enum_v<T>, T, int>) == sizeof(int));
};
template <class T> using Abi = typename Of<std::remove_cv_t<T>>::Type;
template <> struct Of<Properties> { using Type = Properties; };
template <class T> struct Of<T*> { using Type = Abi<T>*; };
template <class R, class... P> struct Of<R(P...)> { using Type = Abi<R>(Abi<P>...); };
#define SAME(A, ...) static_assert(std::is_same_v<Abi<decltype(A)>, __VA_ARGS__>, #A)
";

/// A Rust type as C++ spells it. The prelude defines the names of Rust's types.
fn in_c(rust: &str) -> String {
    let array = rust.strip_prefix('[').map(|rest| rest.replace(';', "["));
    let words = rust.split([' ', '*']).filter(|word| !["", "mut", "const"].contains(word));
    array.unwrap_or_else(|| words.collect::<String>() + &"*".repeat(rust.matches('*').count()))
}

/// The HIP name and the C++ type of each function in these tables, and of the one that names a status.
fn in_hip(tables: &[&[(&[&'static str], &[&str])]], naming: &'static str) -> Vec<(&'static str, String)> {
    let in_cpp = |types: &[&str]| format!("int({})", types.iter().map(|it| in_c(it)).join(", "));
    let functions = tables.concat().into_iter().map(|(names, types)| (*names.last().unwrap(), in_cpp(types)));
    functions.chain([(naming, "Text(int)".into())]).collect()
}

fn functions() -> [Vec<(&'static str, String)>; 2] {
    let runtime = in_hip(&[Calls::SIGNATURES, HipCalls::SIGNATURES], "hipGetErrorName");
    [runtime, in_hip(&[RtcCalls::SIGNATURES], "hiprtcGetErrorString")]
}

fn assertions() -> String {
    let [runtime, rtc] = functions().map(|all| all.iter().map(|(name, ty)| format!("SAME({name}, {ty});\n")).join(""));
    let mut text = format!("{PRELUDE}{runtime}#ifdef HAS_HIPRTC\n{rtc}#endif\n");
    for (name, value) in CONSTANTS {
        let since = if SINCE_5_7.contains(name) { 50_700_000 } else { 0 };
        writeln!(text, "#if HIP_VERSION >= {since}\nstatic_assert({name} == {value}, \"{name}\");\n#endif").unwrap();
    }
    for (name, offset, ty) in Properties::FIELDS.iter().filter(|(name, ..)| !name.starts_with('_')) {
        writeln!(text, "SAME(Properties::{name}, {});", in_c(ty)).unwrap();
        writeln!(text, "static_assert(offsetof(Properties, {name}) == {offset}, \"{name}\");").unwrap();
    }
    let (size, alignment) = (size_of::<Properties>(), align_of::<Properties>());
    text + &format!("static_assert(sizeof(Properties) == {size} && alignof(Properties) == {alignment});\n")
}

fn folder_with(file: &str, variable: &str, usual: &str) -> Option<PathBuf> {
    let folder = PathBuf::from(env::var_os(variable).unwrap_or(usual.into()));
    if !folder.join(file).exists() {
        assert!(env::var_os("CROSSFLOP_REQUIRE_DRIVERS").is_none(), "{file} is missing: see {variable}");
        writeln!(io::stderr(), "SKIPPED: {file} is missing").unwrap();
        return None;
    }
    Some(folder)
}

#[test]
fn every_function_constant_and_layout_is_as_hips_headers_have_it() {
    let Some(headers) = folder_with("hip/hip_runtime_api.h", "CROSSFLOP_TEST_HIP_HEADERS", "/opt/rocm/include") else {
        return;
    };
    let complaints = |text: &str| {
        let file = tempfile::NamedTempFile::with_suffix(".cc").unwrap();
        fs::write(&file, text).unwrap();
        let mut compiler = Command::new("g++");
        compiler.args(["-std=c++17", "-fsyntax-only", "-isystem"]).arg(&headers).arg(file.path());
        String::from_utf8(compiler.output().unwrap().stderr).unwrap()
    };
    assert_eq!(complaints(&assertions()), "");

    // One mistake of each kind has to be seen.
    let mistakes = [
        ("hipMalloc", "(hipMalloc, int(Address*, usize", "(hipMalloc, int(Address*, c_uint"),
        ("hiprtcGetCodeSize", "(hiprtcGetCodeSize, int(Handle, usize*", "(hiprtcGetCodeSize, int(Handle, c_int*"),
        ("hipErrorNoDevice", "hipErrorNoDevice == ", "hipErrorNoDevice == 1"),
        ("gcnArchName", "gcnArchName) == ", "gcnArchName) == 4 + "),
    ];
    let said = complaints(&mistakes.iter().fold(assertions(), |text, (_, right, wrong)| text.replace(right, wrong)));
    for (name, ..) in mistakes {
        assert!(said.contains(&format!("static assertion failed: {name}\n")), "{name} passes:\n{said}");
    }
}

#[test]
fn the_real_libraries_export_every_function() {
    let Some(root) = folder_with("lib/libamdhip64.so", "CROSSFLOP_TEST_ROCM", "/opt/rocm") else { return };
    for (library, table) in ["lib/libamdhip64.so", "lib/libhiprtc.so"].into_iter().zip(functions()) {
        let listing = Command::new("nm").args(["-D", "--defined-only"]).arg(root.join(library)).output().unwrap();
        let listing = String::from_utf8(listing.stdout).unwrap();
        let exported: Vec<_> = listing.split([' ', '@', '\n']).collect();
        let lacking: Vec<_> = table.iter().map(|(name, _)| name).filter(|it| !exported.contains(it)).collect();
        assert!(lacking.is_empty(), "{library} lacks {lacking:?}");
    }
}
