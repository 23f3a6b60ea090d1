//! `fma`: the peak rate of fused multiply-adds. Each of n pairs is turned `iterations` times by
//! `x += e·y; y -= e·x`.
//!
//! With e = 0.5 the products are exact, so fused and unfused arithmetic agree, and the host can replay a pair bit for
//! bit. The pair circles the origin, so every iteration changes it, and none can be dropped unseen.
//!
//! In i32 the arithmetic wraps, and e is a large odd number that no compiler gets to see. Only the pair (0, 0) then
//! stays as it is.

mod simd;

use half::f16;

use super::common::*;

/// The starting pairs repeat, so the host replays few and still checks every output. The period is a prime, so that
/// no vector or workgroup lines up with it.
const PERIOD: u64 = 509;

/// The factor e.
fn factor(element: Element) -> f64 {
    // An integer pair comes back to its start sooner, the more often 2 divides e² - 1. Here that is the least, 3 times.
    if element == Element::I32 { f64::from(0x3C6E_F375) } else { 0.5 }
}

/// `a · b + c` in the arithmetic of a type. The product of floats is exact.
fn multiply_add(element: Element, a: f64, b: f64, c: f64) -> f64 {
    match element {
        Element::I32 => (a as i32).wrapping_mul(b as i32).wrapping_add(c as i32).into(),
        // Each type has more than twice the precision of the next, so rounding in steps changes no sum.
        Element::F16 => f16::from_f32((a * b + c) as f32).to_f64(),
        Element::F32 => ((a * b + c) as f32).into(),
        _ => a * b + c,
    }
}

fn replay(element: Element, [mut x, mut y]: [f64; 2], iterations: u64) -> [f64; 2] {
    let e = factor(element);
    for _ in 0..iterations {
        x = multiply_add(element, y, e, x);
        y = multiply_add(element, x, -e, y);
    }
    [x, y]
}

/// One period of the starting pairs.
fn starts(seed: Seed, element: Element) -> Vec<[f64; 2]> {
    let value = |stream, index| match element {
        Element::I32 => f64::from(scramble(seed.stream(stream), index) as i32),
        _ => Values::new(seed, stream, element).scaled(256.0).at(index),
    };
    (0..PERIOD).map(|index| [value(1, index), value(2, index)]).collect()
}

fn problem(case: &Case) -> Result<Problem> {
    let (n, element, iterations, seed) = (case.n(), case.element(), case.count(ITERATIONS), case.seed);
    let input = |name, half: usize| {
        let starts = starts(seed, element);
        Tensor::input(name, [n], Contents::narrowed(element, move |i| starts[(i % PERIOD) as usize][half]))
    };
    let output = |name| Tensor::output(name, element, [n]);
    let tensors = [output("x_out"), output("y_out"), input("x", 0), input("y", 1)];
    let count = 4.0 * n as f64 * iterations as f64;
    let work = [if element == Element::I32 { Work::Operations(count) } else { Work::Flops(count) }];

    let pairs = starts(seed, element).into_par_iter().take(PERIOD.min(n) as usize);
    let turned = LazyCell::new(move || pairs.map(|pair| replay(element, pair, iterations)).collect::<Vec<_>>());
    let problem = Problem::new(tensors, work, move |outputs| {
        let turned = &*turned;
        let check = |(half, name)| check::each(outputs, (name, n), 0.0, |i| turned[(i % PERIOD) as usize][half]);
        worst(["x_out", "y_out"].into_iter().enumerate().map(check))
    });
    Ok(problem.with_ceiling(move |chip| match element {
        Element::F16 => chip.f16,
        Element::F32 => chip.f32,
        Element::F64 => chip.f64,
        _ => chip.i32,
    }))
}

const TENSORS: [&str; 4] = ["x_out", "y_out", "x", "y"];

const SHADER: wgsl::File = wgsl::file!("fma");

// A tile counts vectors of pairs, and a thread has several of them, each a chain of dependent FMAs.
const PTX: Kernel = Kernel { module: native::ptx!("generated/fma"), threads: 128, tile: [7 * 128] };
const PTX_F16: Kernel = Kernel { module: native::ptx!("generated/fma_half"), threads: 128, tile: [12 * 128] };
const HIP: Kernel = Kernel { module: native::hip!("fma.hip"), threads: 256, tile: [8 * 256] };

/// The vectors of e and of -e. A kernel that had to negate or repeat one would be slower.
fn factors(element: Element, lanes: u64) -> [Vec<u8>; 2] {
    [1.0, -1.0].map(|sign| element.encode(sign * factor(element)).repeat(lanes as usize))
}

/// How many groups of four pairs an invocation has, and the turns in one pass of its main loop.
fn loop_shape(element: Element, plan: &dyn PlanBuilder) -> [u64; 2] {
    let device = plan.device();
    let (fours, unroll) = match (element, device.kind.is_gpu() && !device.id.api.runs_c()) {
        // PoCL and GCC take a minute to compile as many conversions as an unrolled loop has.
        (Element::F16, false) => (2, 1),
        // Two lanes share an instruction, and an H100 has two pipes for those.
        (Element::F16, true) => (if device.id.api == Api::Vulkan { 7 } else { 6 }, 32),
        _ => (2, 32),
    };
    [plan.constant("FOURS", fours), plan.constant("UNROLL", unroll)]
}

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, element, iterations) = (case.n(), case.element(), case.count(ITERATIONS));
    let [fours, unroll] = loop_shape(element, plan);
    // Smaller workgroups finish closer together, which matters in the types where each takes longer.
    let is_small = plan.device().kind.is_gpu() && element != Element::F32;
    let size = plan.constant("WG", if is_small { 128 } else { wgsl::default_workgroup_size(plan) });
    let shader = SHADER.set("T", element).set("WG", size).set("FOURS", fours).set("UNROLL", unroll);
    let shader = match element {
        Element::I32 => shader.set("IS_INTEGER", true).set("F", "f32"),
        // A CPU, which has two fours, keeps plain f16, because GCC does not vectorise across the casts.
        Element::F16 if fours > 2 => shader.set("Held", "vec2<u32>"),
        _ => shader,
    };
    let [e, minus_e] = factors(element, 2);
    // With two fours, the main loop has no loop within it.
    let looped_turns = if fours == 2 && unroll > 1 { iterations % unroll } else { iterations };
    Pass::new(shader, iterations / unroll + (looped_turns + 2) * (2 * fours + 3))
        .tensors(&TENSORS)
        .count("n", n)
        .count(ITERATIONS, iterations)
        .uniform("e", e)
        .uniform("minus_e", minus_e)
        .dispatch(plan, wgsl::grid(n.div_ceil(4 * fours * size)))
}

/// `lanes` is the width of the kernel's vectors.
fn native(kernel: Kernel, lanes: u64, case: &Case, plan: &dyn PlanBuilder) -> Result<Step> {
    let (n, element, iterations) = (case.n(), case.element(), case.count(ITERATIONS));
    let [e, minus_e] = factors(element, lanes).map(Argument::Value);
    let values = [e, minus_e, Argument::value(iterations as u32), Argument::value(n)];
    kernel.launch(plan, &format!("fma_{element}"), &TENSORS, values, kernel.grid([n.div_ceil(lanes)]))
}

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    if case.element() == Element::F16 { native(PTX_F16, 2, case, plan) } else { native(PTX, 1, case, plan) }
}

fn simd(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (element, iterations) = (case.element(), case.count(ITERATIONS));
    let function = match element {
        Element::F64 => simd::kernel(factor(element), iterations),
        Element::I32 => simd::kernel(factor(element) as i32, iterations),
        _ => simd::kernel(factor(element) as f32, iterations),
    };
    plan.call(&["x", "y"], &["x_out", "y_out"], function)
}

fn default_n(scale: Scale, case: &Case) -> Vec<u64> {
    vec![match (case.element(), scale.kind.is_gpu()) {
        // A GPU multiplies integers at half the rate of f32 or less.
        (Element::I32, true) => scale.elements(Element::F64) / 16,
        (element, true) => scale.elements(element) / 16,
        // An emulator converts each f16 twice.
        (Element::F16, false) => 1 << 12,
        (_, false) if scale.kind == Kind::Cpu && scale.is_quick => 1 << 16,
        (_, false) => 1 << 18,
    }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "chains of fused multiply-adds on n pairs of numbers",
        counted: "4n * iterations FLOP, or operations in i32",
        axes: vec![
            Axis::size(default_n),
            Axis::types(&[Element::F16, Element::F32, Element::F64, Element::I32]),
            Axis::amounts(ITERATIONS, [1, 1 << 24], &[4096]),
        ],
        variants: vec![
            Variant::wgsl(&[SHADER], portable).tuning(&[wgsl::ANY_WORKGROUP, ("FOURS", &[2, 6, 7])]),
            Variant::native(&[PTX.module, PTX_F16.module], ptx),
            Variant::native(&[HIP.module], |case, plan| native(HIP, 2, case, plan)),
            Variant::simd(include_str!("simd.rs"), simd).taking(is_not_f16),
        ],
        ..Benchmark::new("fma", Group::Arithmetic, RowKind::VectorPeak, problem)
    }
}

#[test]
fn every_pair_stays_finite_and_moves_at_every_turn() {
    for (seed, element) in (0..).map(Seed).zip([Element::F16, Element::F32, Element::F64, Element::I32]) {
        for mut pair in starts(seed, element) {
            for turn in 0..4096 {
                let next = replay(element, pair, 1);
                assert!(next != pair && next.iter().all(|it| it.is_finite()), "{element}, turn {turn}: {pair:?}");
                pair = next;
            }
        }
    }
}
