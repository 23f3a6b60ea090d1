//! The peaks of arithmetic, and `gemm`.

use super::{Slip, Specimen};

const FMA: Specimen = Specimen {
    benchmark: "fma",
    case: "-a n=10007 -a iterations=64",
    slips: &[Slip::Fewer("n"), Slip::More("n"), Slip::Fewer("iterations")],
    // 261 iterations reach every loop in every type.
    awkward: &[
        "-a n=1,2047,2049,4097,10007 -a iterations=261",
        "-a n=263 -a iterations=3 -a type=f16,f64 -a checks=on",
    ],
    // Oclgrind lacks an intrinsic that clang leaves in the f16 kernel, whose accesses are those of the rest.
    watched: "-a n=1,263 -a iterations=3 -a type=f32,i32",
};

const SPECIAL: Specimen = Specimen {
    benchmark: "special",
    // The tolerance is widest at the default, which is the most iterations.
    case: "-a n=1031",
    slips: &[Slip::Fewer("n"), Slip::More("n"), Slip::Fewer("iterations")],
    awkward: &["-a n=1,1023,1025 -a iterations=1,11"],
    watched: "-a n=263 -a iterations=9",
};

const MMA: Specimen = Specimen {
    benchmark: "mma",
    case: "-a n=15 -a iterations=19",
    slips: &[
        Slip::Fewer("n"),
        Slip::Fewer("iterations"),
        Slip::Shader {
            variant: "wgsl",
            right: "i < iterations;",
            wrong: "i < iterations - u32(k + part + block == 0);",
        },
    ],
    // 914 iterations are the most that fp8 is exact for.
    awkward: &["-a n=1,13,29 -a iterations=1,17", "-a n=2 -a iterations=914"],
    watched: "-a n=2 -a iterations=3",
};

const GEMM: Specimen = Specimen {
    benchmark: "gemm",
    case: "-a n=263",
    slips: &[
        Slip::Shader {
            variant: "wgsl",
            right: "k < DEPTH;",
            wrong: "k < DEPTH - u32(t == 0 && done == DEPTH && group.x + group.y == 0);",
        },
        Slip::Shader {
            variant: "wgsl-cooperative",
            right: "k < DEPTH;",
            wrong: "k < DEPTH - SIDE * u32(part == 0 && done == DEPTH && group.x + group.y == 0);",
        },
    ],
    awkward: &["-a n=1,8,127,128,129,136,263"],
    watched: "-a n=1,35",
};

pub const ALL: &[Specimen] = &[FMA, SPECIAL, MMA, GEMM];
