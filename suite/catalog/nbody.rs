//! `nbody`: the force on each of n charged bodies from all of them, and its potential energy, in f32.
//!
//! The check has to see one missing interaction among billions, at a cost to the host that grows only as n.
//!
//! To make it cheap, each body sits at one of a few hundred random sites, which no kernel is told. The host adds up
//! the charge at each site, and computes only the pairs of sites.
//!
//! To make it sharp, charges have both signs, so that sums grow as √n and round little. With distances softened, every
//! pair adds over a half to the potential, even at one site. A body's own charge is a factor of its results, so bodies
//! at one site differ.

use std::array;

use super::common::*;

const SITES: usize = 509;

/// This is added to the square of each distance. The sites fill a cube of side 1.
const SOFTENING: f32 = 1.0 / 16.0;

/// A pair takes 3 differences, 3 multiply-adds for the distance, 3 products, and 3 multiply-adds and a sum for the
/// results. The reciprocal root is not counted, because it runs on other units than those of the ceiling.
const PAIR_FLOPS: f64 = 19.0;

/// Rounding grows with n, and beyond this many bodies it nears the tolerance.
const MOST_BODIES: u64 = 1 << 19;

fn site_of(body: u64) -> usize {
    (scramble(0x5EED_0003, body) % SITES as u64) as usize
}

fn position(seed: Seed, site: usize) -> [f64; 3] {
    let coordinates = Values::new(seed, 1, Element::F32).positive_from(0);
    array::from_fn(|axis| coordinates.at((3 * site + axis) as u64))
}

/// The sign is the same under every seed. Rounding grows with the net charge, which a rare seed would make too large.
fn charge(seed: Seed, body: u64) -> f64 {
    let sign = if scramble(0x5EED_0004, body) & 1 == 0 { 1.0 } else { -1.0 };
    sign * Values::new(seed, 2, Element::F32).positive_from(0).at(body)
}

/// An element of the input, in which a body is x, y, z and its charge.
fn input(seed: Seed, index: u64) -> f32 {
    let body = index / 4;
    position(seed, site_of(body)).get(index as usize % 4).map_or(charge(seed, body), |&coordinate| coordinate) as f32
}

/// The field and the potential at each site.
fn reference(n: u64, seed: Seed) -> Vec<[f64; 4]> {
    let mut sites: Vec<_> = (0..SITES).map(|site| (position(seed, site), 0.0)).collect();
    (0..n).for_each(|body| sites[site_of(body)].1 += charge(seed, body));
    let field = |&([x, y, z], _): &([f64; 3], f64)| {
        sites.iter().fold([0.0; 4], |sum, &(there, charge)| {
            let (x, y, z) = (x - there[0], y - there[1], z - there[2]);
            let square = x * x + y * y + z * z + f64::from(SOFTENING);
            let potential = charge / square.sqrt();
            let push = potential / square;
            [sum[0] + push * x, sum[1] + push * y, sum[2] + push * z, sum[3] + potential]
        })
    };
    sites.iter().map(field).collect()
}

fn problem(case: &Case) -> Result<Problem> {
    let (n, seed) = (case.n_up_to(MOST_BODIES, "n counts bodies, and more cannot be checked")?, case.seed);
    let bodies = Contents::of(Element::F32, move |index| input(seed, index));
    let tensors = [Tensor::input("bodies", [n, 4], bodies), Tensor::output("out", Element::F32, [n, 4])];
    // Four f32 are read for a body, and four are written.
    let work = [Work::Flops(PAIR_FLOPS * n.pow(2) as f64), Work::Bytes(32.0 * n as f64)];

    // The least that a pair adds to an energy is 4/7, across the cube's diagonal.
    let tolerance = (8.0 * Element::F32.epsilon() * (n + 512) as f64).min(0.25);
    let fields = LazyCell::new(move || reference(n, seed));
    let problem = Problem::new(tensors, work, move |outputs| {
        let fields = &*fields;
        let expected = |index: u64| charge(seed, index / 4) * fields[site_of(index / 4)][index as usize % 4];
        check::each(outputs, ("out", 4 * n), tolerance, expected)
    });
    Ok(problem.with_ceiling(|chip| chip.f32))
}

const SHADER: wgsl::File = wgsl::file!("nbody");

fn portable(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let (size, held, slices) = (plan.constant("WG", 256), plan.constant("HELD", 4), plan.constant("SLICES", 16));
    let (n, tile) = (case.n(), size * held);
    let loop_iterations = (n.div_ceil(tile) + 1) * (tile / slices + 2) * (held + 2) + 2 * slices;
    Pass::new(SHADER.set("WG", size).set("HELD", held).set("SLICES", slices), loop_iterations)
        .tensors(&["bodies", "out"])
        .count("n", n)
        .uniform("softening", SOFTENING.to_ne_bytes())
        .dispatch(plan, [n.div_ceil(tile / slices)])
}

const PTX: Kernel = Kernel { module: native::ptx!("generated/nbody"), threads: 256, tile: [16] };

fn ptx(case: &Case, plan: &mut dyn PlanBuilder) -> Result<Step> {
    let values = [Argument::value(case.n() as i32), Argument::value(SOFTENING)];
    PTX.launch(plan, "nbody", &["bodies", "out"], values, PTX.grid([case.n()]))
}

pub(super) fn benchmark() -> Benchmark {
    let size = Axis::size(|scale, _| vec![scale.by_kind(1 << 16, 1 << 14, 1 << 11)]);
    let tunables: &[Tunable] = &[("WG", &[128, 256]), ("HELD", &[2, 4, 8]), ("SLICES", &[8, 16])];
    Benchmark {
        summary: "the force and energy of each of n charged bodies, from all pairs",
        counted: "19n^2 FLOP",
        axes: vec![size, Axis::types(&[Element::F32])],
        variants: vec![Variant::wgsl(&[SHADER], portable).tuning(tunables), Variant::native(&[PTX.module], ptx)],
        ..Benchmark::new("nbody", Group::Algorithms, RowKind::Algorithm, problem)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// One body's results from the input itself, in f32 and in eight slices, without the source that is `lost`.
    fn results(bodies: &[[f32; 4]], [x, y, z, charge]: [f32; 4], lost: Option<usize>) -> [f64; 4] {
        let mut slices = [[0.0_f32; 4]; 8];
        for (at, source) in bodies.iter().enumerate().filter(|&(at, _)| Some(at) != lost) {
            let d = [x - source[0], y - source[1], z - source[2]];
            let distance = (d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + SOFTENING).sqrt();
            (0..3).for_each(|axis| slices[at % 8][axis] += source[3] * d[axis] / distance.powi(3));
            slices[at % 8][3] += source[3] / distance;
        }
        array::from_fn(|part| (charge * slices.iter().map(|slice| slice[part]).sum::<f32>()).into())
    }

    #[test]
    fn among_the_most_bodies_rounding_passes_and_the_weakest_interaction_shows() {
        let (n, seed) = (MOST_BODIES, Seed(0));
        let (nbody, fields) = (problem(&Case::of_counts([("n", n)])).unwrap(), reference(n, seed));
        let bodies: Vec<[f32; 4]> = (0..n).map(|body| [0, 1, 2, 3].map(|part| input(seed, 4 * body + part))).collect();
        let mut out: Vec<_> = (0..n).map(|body| fields[site_of(body)].map(|it| it * charge(seed, body))).collect();
        (0..16).for_each(|body| out[body] = results(&bodies, bodies[body], None));
        nbody.check.judge(&mut out.concat()).unwrap();

        let strength = |at: &usize| results(&bodies[*at..=*at], bodies[0], None)[3].abs();
        let weakest = (0..bodies.len()).min_by(|left, right| strength(left).total_cmp(&strength(right)));
        out[0] = results(&bodies, bodies[0], weakest);
        assert!(nbody.check.judge(&mut out.concat()).is_err());
    }
}
