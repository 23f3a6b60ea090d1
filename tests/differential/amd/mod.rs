//! The real hiprtc compiles every kernel of the catalog for three of AMD's GPUs, and none spills. The tuned ones, and
//! those with cooperative matrices, have the instructions that they get their speed from.

#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../../common/amd.rs"]
mod cards;
mod code;
pub mod matrices;
mod plans;

use std::collections::BTreeMap;

use code::Code;
pub use code::{TOOLS, joined};
use crossflop::internal::{catalog, record::Tier};
use crossflop_backends::{
    Api, Checks, Step,
    translate::{HIP, for_dispatch},
};
use libtest_mimic::Failed;

pub const GPUS: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];

const STREAMED_IN: [&str; 3] = ["global_load_dwordx4 glc slc", "global_load_dwordx4 nt", "global_load_b128 slc dlc"];
const STREAMED_OUT: [&str; 3] =
    ["global_store_dwordx4 glc slc", "global_store_dwordx4 nt", "global_store_b128 slc dlc"];

/// What a tuned kernel has to have on each of [`GPUS`]. Where that is empty, it must not be planned.
fn instructions(variant: &str, kernel: &str) -> &'static [[&'static str; 3]] {
    match (variant, kernel) {
        ("hip", "fma_f16") => &[["v_pk_fma_f16"; 3]],
        ("hip", "fma_f32") => &[["v_pk_fma_f32", "v_pk_fma_f32", "v_dual_fmac_f32"]],
        ("hip", "fma_f64") => &[["v_fmac_f64_e32", "v_fmac_f64_e32", "v_fma_f64"]],
        ("hip", "fma_i32") => &[["v_mad_u64_u32"; 3]],
        ("hip", "gemm_f32") => &[["v_pk_fma_f32", "v_pk_fma_f32", "v_fmac_f32_e32"]],
        ("hip", "dot_f32" | "dot_f64" | "reduce_f32" | "reduce_f64") => &[STREAMED_IN],
        ("hip", _) => &[STREAMED_IN, STREAMED_OUT],
        ("hip-mfma", "gemm_f32") => &[["v_mfma_f32_16x16x4f32", "v_mfma_f32_16x16x4_f32", ""]],
        ("hip-mfma", "gemm_f16" | "mma_f16" | "linear_f16" | "linear_int4" | "attention_f16") => {
            &[["v_mfma_f32_16x16x16f16", "v_mfma_f32_16x16x16_f16", ""]]
        }
        ("hip-mfma", "mma_bf16" | "linear_bf16" | "attention_bf16") => {
            &[["v_mfma_f32_16x16x16bf16_1k", "v_mfma_f32_16x16x16_bf16", ""]]
        }
        ("hip-mfma", "mma_i8") => &[["v_mfma_i32_16x16x16i8", "v_mfma_i32_16x16x32_i8", ""]],
        ("hip-mfma", "mma_tf32") => &[["", "v_mfma_f32_16x16x8_xf32", ""]],
        ("hip-mfma", "mma_fp8") => &[["", "v_mfma_f32_16x16x32_fp8_fp8", ""]],
        ("hip-mfma", "linear_fp8") => &[["v_mfma_f32_16x16x16f16", "v_mfma_f32_16x16x32_fp8_fp8", ""]],
        ("hip-wmma", "gemm_f16" | "mma_f16" | "linear_f16" | "linear_fp8" | "linear_int4" | "attention_f16") => {
            &[["", "", "v_wmma_f32_16x16x16_f16"]]
        }
        ("hip-wmma", "mma_bf16" | "linear_bf16" | "attention_bf16") => &[["", "", "v_wmma_f32_16x16x16_bf16"]],
        ("hip-wmma", "mma_i8") => &[["", "", "v_wmma_i32_16x16x16_iu8"]],
        _ => panic!("{variant} has a new kernel, {kernel}"),
    }
}

fn verdict(faults: &[String]) -> Result<(), Failed> {
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}

/// The variant's name, and a step with its origin.
fn steps(tier: Tier, gpu: &str, checks: Checks) -> Vec<(String, (String, Step))> {
    let mut steps = Vec::new();
    for benchmark in catalog::benchmarks() {
        for variant in benchmark.variants.iter().filter(|it| it.tier == tier && it.apis.contains(&Api::Hip)) {
            steps.extend(
                plans::steps(&benchmark, variant, gpu, checks).into_iter().map(|it| (variant.name.clone(), it)),
            );
        }
    }
    steps
}

pub fn tuned_kernels_are_as_written(gpu: &str) -> Result<(), Failed> {
    let column = GPUS.iter().position(|&it| it == gpu).unwrap();
    // The entries of each source, and the variant and the origin of each.
    let mut sources = BTreeMap::<String, BTreeMap<_, _>>::new();
    for (variant, (origin, step)) in steps(Tier::Tuned, gpu, Checks::Off) {
        let Step::Launch(launch) = step else { panic!("{origin} launches no kernel") };
        sources.entry(launch.source.text.to_string()).or_default().insert(launch.entry, (variant, origin));
    }
    let mut faults = Vec::new();
    for (source, kernels) in &sources {
        let code = Code::compile(&code::with_instances(source, kernels.keys()), gpu)?;
        for (kernel, (variant, origin)) in kernels {
            let wanted = instructions(variant, kernel.split('<').next().unwrap());
            let found = wanted.iter().map(|it| code.has(kernel, it[column])).chain([code.stays_in_registers(kernel)]);
            faults.extend(found.filter_map(Result::err).map(|fault| format!("{origin}: {kernel} {fault}")));
        }
    }
    // 20 for any chip, and then those of `linear`, `attention`, `gemm` and `mma` on its matrix units.
    let kernels: Vec<_> = sources.values().flat_map(BTreeMap::keys).collect();
    assert_eq!(kernels.len(), 20 + 12 + 4 + [2 + 3, 2 + 5, 1 + 3][column], "{kernels:?}");
    verdict(&faults)
}

pub fn translated_kernels_do_not_spill(gpu: &str, checks: Checks) -> Result<(), Failed> {
    let (mut seen, mut kernels) = (Vec::new(), BTreeMap::new());
    for (_, (origin, step)) in steps(Tier::Portable, gpu, checks) {
        let Step::Dispatch(dispatch) = step else { continue };
        let key = format!("{:?} {}", dispatch.shader, dispatch.entry);
        if seen.contains(&key) {
            continue;
        }
        seen.push(key);
        let (source, signature) = for_dispatch(&dispatch.shader.program_of(&[&dispatch.entry])?, &HIP, &dispatch)?;
        kernels.insert(source, (signature, format!("{origin}: {}", dispatch.entry)));
    }
    assert!(kernels.len() > catalog::benchmarks().len());
    let code = Code::compile(&joined(kernels.iter().map(|(source, (signature, _))| (source, signature))), gpu)?;
    let (mut faults, mut products) = (Vec::new(), 0);
    for (at, (source, (_, origin))) in kernels.iter().enumerate() {
        let (kernel, multiplies) = (format!("kernel{at}"), source.contains("coop_multiply_add"));
        products += usize::from(multiplies);
        let product = multiplies.then(|| code.has(&kernel, matrices::instruction(gpu)));
        let found = product.into_iter().chain([code.stays_in_registers(&kernel)]);
        faults.extend(found.filter_map(Result::err).map(|fault| format!("{origin} {fault}")));
    }
    assert!(products >= 2, "`mma` and `gemm` have cooperative matrices");
    verdict(&faults)
}

/// Each kernel here lacks what its neighbour has.
pub fn spills_and_missing_instructions_are_seen() -> Result<(), Failed> {
    let source = r#"
        typedef float Four __attribute__((vector_size(16)));
        extern "C" __global__ void by_vector_units(Four* c, float a) { c[threadIdx.x] += a * a; }
        extern "C" __global__ void by_matrix_units(Four* c, float a) {
            c[threadIdx.x] = __builtin_amdgcn_mfma_f32_16x16x4f32(a, a, c[threadIdx.x], 0, 0, 0);
        }
        extern "C" __global__ void indexed(volatile int* at) {
            int table[512];
            for (int i = 0; i < 512; i++) table[i] = at[i];
            at[0] = table[at[threadIdx.x]];
        }
        extern "C" __global__ void __launch_bounds__(1024) crowded(volatile float* at) {
            float held[160];
            _Pragma("unroll") for (int i = 0; i < 160; i++) held[i] = at[threadIdx.x + i];
            _Pragma("unroll") for (int i = 0; i < 160; i++) at[threadIdx.x + i] = held[i];
        }"#;
    let (code, mfma) = (Code::compile(source, "gfx942")?, "v_mfma_f32_16x16x4_f32");
    code.has("by_matrix_units", mfma).and(code.stays_in_registers("by_matrix_units"))?;
    assert!(code.has("by_vector_units", mfma).is_err());
    assert!(code.has("by_vector_units", "global_load_dwordx4").is_ok());
    assert!(code.has("by_vector_units", STREAMED_IN[1]).is_err());
    assert!(code.stays_in_registers("indexed").unwrap_err().starts_with("spills 0 vector and 0 scalar"));
    assert!(!code.stays_in_registers("crowded").unwrap_err().starts_with("spills 0 vector"));
    Ok(())
}
