//! The speeds that the project's own kernels are meant to reach, as shares of a reference.

use crate::record::{Against, Goal, Goals, Params, Reference, Row, SIZE_AXIS, Shapes, SizeGoal, TYPE_AXIS, Value};

const H100: &str = "NVIDIA H100 80GB HBM3";

const COPY: Reference = Reference::LibraryOf { benchmark: "copy", ty: "f32" };

/// Another suite's figure for an H100, from docs/results.md.
const fn published(suite: &'static str, speed: f64) -> Reference {
    Reference::Published { suite, model: H100, speed }
}

const fn goal(benchmark: &'static str, ty: &'static str, reference: Reference, [tuned, portable]: [f64; 2]) -> Goal {
    Goal { benchmark, ty, reference, tuned, portable: Some(portable) }
}

fn count(params: &Params, axis: &str) -> u64 {
    params.get(axis).and_then(Value::as_integer).unwrap_or(0)
}

fn has_type(params: &Params, types: &[&str]) -> bool {
    params.get(TYPE_AXIS).and_then(Value::as_text).is_some_and(|ty| types.contains(&ty))
}

/// Some of a benchmark's cases, in words and as a test.
type Scope = (&'static str, fn(&Params) -> bool);

const fn sized(benchmark: &'static str, (scope, covers): Scope, shapes: Shapes, [mean, least]: [f64; 2]) -> SizeGoal {
    SizeGoal { benchmark, scope, covers, shapes, against: Against::Library, mean, least }
}

/// The goal of a layer at shapes that are not its defaults.
const fn other_shapes(benchmark: &'static str, scope: Scope) -> SizeGoal {
    sized(benchmark, scope, Shapes::Other, [0.95, 0.80])
}

/// The goal of any benchmark with a library that has no goal of its own. It holds from this many elements.
const fn general(benchmark: &'static str, scope: Scope) -> SizeGoal {
    sized(benchmark, scope, Shapes::All, [1.00, 0.90])
}

const LEAST_ELEMENTS: u64 = 1 << 16;
const VECTORS: Scope = ("from n=2^16", |it| count(it, SIZE_AXIS) >= LEAST_ELEMENTS);
const SQUARES: Scope = ("from n=256", |it| count(it, SIZE_AXIS) >= LEAST_ELEMENTS.isqrt());

fn is_gemm_of(params: &Params, ty: &str) -> bool {
    has_type(params, &[ty]) && (256..=8192).contains(&count(params, SIZE_AXIS))
}

fn is_int4_of(params: &Params, m: u64) -> bool {
    has_type(params, &["int4"]) && count(params, "m") == m
}

/// A bandwidth that an H100 is meant to reach at a layer's default shapes.
const fn bandwidth(benchmark: &'static str, scope: Scope, speed: f64, bytes: fn(&Row) -> Option<f64>) -> SizeGoal {
    let against = Against::Bandwidth { model: H100, speed, bytes };
    SizeGoal { against, ..sized(benchmark, scope, Shapes::Default, [1.00, 1.00]) }
}

/// Half a byte for each weight, and a scale of two bytes for each 128.
fn int4_weights(row: &Row) -> Option<f64> {
    Some(row.size()? as f64 * count(&row.params, "k") as f64 * (0.5 + 2.0 / 128.0))
}

const SIZES: &[SizeGoal] = &[
    sized(
        "linear",
        ("f16 and bf16, default shapes", |it| has_type(it, &["f16", "bf16"])),
        Shapes::Default,
        [1.02, 0.92],
    ),
    other_shapes("linear", ("f16 and bf16, other shapes", |it| has_type(it, &["f16", "bf16"]))),
    sized("linear", ("fp8, default shapes", |it| has_type(it, &["fp8"])), Shapes::Default, [1.00, 0.90]),
    other_shapes("linear", ("fp8, other shapes", |it| has_type(it, &["fp8"]))),
    bandwidth("linear", ("int4's weights, default shape of m=1", |it| is_int4_of(it, 1)), 2600e9, int4_weights),
    bandwidth("linear", ("int4's weights, default shape of m=16", |it| is_int4_of(it, 16)), 2300e9, int4_weights),
    sized("attention", ("default shapes", |_| true), Shapes::Default, [0.95, 0.85]),
    other_shapes("attention", ("other shapes", |_| true)),
    sized("decode", ("default shapes", |_| true), Shapes::Default, [1.02, 1.00]),
    other_shapes("decode", ("other shapes", |_| true)),
    bandwidth("rmsnorm", ("default shape", |_| true), 2900e9, |row| row.work.get("bytes").copied()),
    general(
        "rmsnorm",
        ("from 2^16 elements", |it| count(it, SIZE_AXIS).saturating_mul(count(it, "length")) >= LEAST_ELEMENTS),
    ),
    sized("gemm", ("f16, n=256 to 8192", |it| is_gemm_of(it, "f16")), Shapes::All, [1.00, 0.85]),
    sized("gemm", ("f32, n=256 to 8192", |it| is_gemm_of(it, "f32")), Shapes::All, [1.00, 0.85]),
    general("gemm", ("f64, from n=256", |it| has_type(it, &["f64"]) && SQUARES.1(it))),
    general("copy", VECTORS),
    general("dot", VECTORS),
    general("reduce", VECTORS),
    general("scan", VECTORS),
    general("sort", VECTORS),
    general("histogram", VECTORS),
    general("transpose", SQUARES),
    general("gemv", SQUARES),
    general("spmv", VECTORS),
    general("fft", VECTORS),
];

pub const GOALS: Goals = Goals {
    gpu: &[
        goal("copy", "f32", Reference::Library, [1.00, 0.99]),
        goal("triad", "f32", published("BabelStream", 3015e9), [1.02, 1.01]),
        goal("dot", "f32", Reference::Library, [1.01, 0.98]),
        goal("reduce", "f32", Reference::Library, [1.01, 0.98]),
        goal("scan", "u32", Reference::Library, [1.05, 0.95]),
        goal("histogram", "u8", Reference::Library, [1.15, 0.90]),
        goal("sort", "u32", Reference::Library, [0.95, 0.60]),
        goal("transpose", "f32", Reference::Library, [1.00, 0.95]),
        goal("gemm", "f32", Reference::Library, [0.95, 0.80]),
        goal("gemm", "f16", Reference::Library, [0.95, 0.40]),
        goal("fma", "f32", published("clpeak", 66.1e12), [1.00, 0.97]),
        goal("fma", "f64", published("clpeak", 33.3e12), [1.00, 0.97]),
        goal("fma", "f16", Reference::Ceiling, [0.92, 0.85]),
        goal("mma", "f16", published("clpeak", 589e12), [1.25, 0.85]),
        goal("gemv", "f32", COPY, [0.90, 0.80]),
        goal("softmax", "f32", COPY, [0.90, 0.80]),
        goal("stencil", "f32", COPY, [0.90, 0.80]),
        goal("fft", "f32", COPY, [0.90, 0.80]),
    ],
    cpu: &[
        Goal { benchmark: "copy", ty: "f32", reference: Reference::Library, tuned: 0.95, portable: None },
        Goal { benchmark: "gemm", ty: "f32", reference: Reference::Library, tuned: 0.90, portable: None },
    ],
    sizes: SIZES,
    translated: 0.95,
};
