//! `special`: the peak rate of exp, sin and the inverse square root.
//!
//! Each of n outputs is the sum of `iterations` values of the function, at arguments that rise from a start in exact
//! steps and stay within [1, 2). WGSL lets these functions err, so a chain of them would forget or magnify what it was
//! given. In a sum the errors only add up: the tolerance is all that WGSL allows, and is still less than half of the
//! smallest term.

use super::common::*;

const FUNCTION: &str = "function";
/// With more iterations, the error that WGSL allows `sin` could hide a missing term.
const MOST_ITERATIONS: u64 = 512;
/// The step from one argument to the next.
const GAP: f64 = 0.5 / MOST_ITERATIONS as f64;

/// The starts repeat, so the host sums few series and still checks every output. The period is a prime, so that no
/// vector or workgroup lines up with it.
const STARTS: u64 = 509;

const EPSILON: f64 = f32::EPSILON as f64;

#[derive(Clone, Copy)]
struct Function {
    name: &'static str,
    exact: fn(f64) -> f64,
    /// The most that WGSL lets an f32 result be off by, for an argument within [1, 2).
    error: f64,
    /// An upper bound of the function on that interval.
    bound: f64,
}

const FUNCTIONS: [Function; 3] = [
    // WGSL allows 3 + 2x units in the last place, and the results are below 8.
    Function { name: "exp", exact: f64::exp, error: 7.0 * 4.0 * EPSILON, bound: 7.4 },
    Function { name: "sin", exact: f64::sin, error: 1.0 / 2048.0, bound: 1.0 },
    Function { name: "rsqrt", exact: |x| x.sqrt().recip(), error: 2.0 * EPSILON, bound: 1.0 },
];

impl Function {
    /// Each addition may be off by a unit in the last place of the whole sum.
    fn tolerance(self, terms: u64) -> f64 {
        let terms = terms as f64;
        terms * (self.error + terms * self.bound * EPSILON)
    }
}

/// The first argument of a sum, which is an f32 within [1, 1.5).
fn start(stream: u64, index: u64) -> f64 {
    1.0 + (scramble(stream, index % STARTS) >> 42) as f64 * EPSILON
}

fn problem(case: &Case) -> Result<Problem> {
    let (n, name, iterations) = (case.n(), case.word(FUNCTION), case.count(ITERATIONS));
    let function = FUNCTIONS.into_iter().find(|function| function.name == name).expect("the axis has only these");
    let stream = case.seed.stream(0);
    let x = Contents::narrowed(Element::F32, move |index| start(stream, index));
    let tensors = [Tensor::input("x", [n], x), Tensor::output("out", Element::F32, [n])];

    let sum = move |i| (0..iterations).map(|k| (function.exact)(start(stream, i) + k as f64 * GAP)).sum();
    let sums = LazyCell::new(move || (0..STARTS.min(n)).map(sum).collect::<Vec<f64>>());
    let problem = Problem::new(tensors, [Work::Operations(n as f64 * iterations as f64)], move |outputs| {
        let sums = &*sums;
        check::each(outputs, ("out", n), function.tolerance(iterations), |i| sums[(i % STARTS) as usize])
    });
    Ok(problem.with_ceiling(|chip| chip.special))
}

const SHADER: wgsl::File = wgsl::file!("special");

/// The sums that an invocation has, and the terms in one pass of its main loop.
const SUMS: u64 = 4;
const UNROLL: u64 = 8;

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (n, iterations, size) = (case.n(), case.count(ITERATIONS), wgsl::workgroup_size(plan));
    let shader = SHADER.set("FUNCTION", case.word(FUNCTION).to_uppercase()).set("WG", size);
    Pass::new(shader, iterations / UNROLL + UNROLL + 2)
        .tensors(&["out", "x"])
        .count("n", n)
        .count(ITERATIONS, iterations)
        .uniform("gap", Element::F32.encode(GAP))
        .dispatch(plan, wgsl::grid(n.div_ceil(SUMS * size)))
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "n sums of exp, sin or the inverse square root",
        counted: "n * iterations evaluations",
        axes: vec![
            Axis::size(|scale, _| vec![if scale.kind.is_gpu() { scale.elements(Element::F32) / 16 } else { 1 << 14 }]),
            Axis::types(&[Element::F32]),
            Axis::words(FUNCTION, &FUNCTIONS.map(|function| function.name)),
            Axis::amounts(ITERATIONS, [1, MOST_ITERATIONS], &[MOST_ITERATIONS]),
        ],
        variants: vec![Variant::wgsl(&[SHADER], portable).tuning(&[wgsl::ANY_WORKGROUP])],
        ..Benchmark::new("special", Group::Arithmetic, RowKind::Operation, problem)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_error_that_wgsl_allows_can_make_up_for_a_missing_term() {
        for function in FUNCTIONS {
            let last = (MOST_ITERATIONS - 1) as f64 * GAP;
            assert!((0..STARTS).all(|i| start(0, i) >= 1.0 && start(0, i) + last < 2.0));
            let values = || (0..=1000).map(|k| (function.exact)(1.0 + f64::from(k) / 1000.0));
            let least = values().fold(1.0, f64::min);
            assert!(values().all(|value| value <= function.bound), "{}", function.name);
            assert!(2.0 * function.tolerance(MOST_ITERATIONS) < least, "{}", function.name);
        }
    }
}
