//! Works out an NVIDIA chip's theoretical rates from what its driver says of it.

use crate::Ceilings;

#[derive(Clone, Copy)]
pub(super) struct ChipFacts<'a> {
    pub name: &'a str,
    /// The compute capability, as 90 for sm_90.
    pub capability: i32,
    pub multiprocessors: f64,
    pub hertz: f64,
    pub f32_per_f64: f64,
    pub memory_hertz: f64,
    pub bus_bits: f64,
}

/// What one multiprocessor does in a clock: multiply-adds in f32, f16 and i32, and special functions, or 0 if unknown.
///
/// No API tells these, and they are never guessed from a neighbour: sm_80 has half the f32 of sm_86. They are from the
/// CUDA C Programming Guide's table of instruction throughput, whose editions differ on f16 for sm_86 and sm_89. Before
/// sm_70 a product of 32-bit integers takes several instructions.
fn lanes(capability: i32) -> Option<[f64; 4]> {
    Some(match capability {
        50 | 52 | 61 => [128.0, 0.0, 0.0, 32.0],
        60 => [64.0, 128.0, 0.0, 16.0],
        70 | 75 => [64.0, 128.0, 64.0, 16.0],
        80 => [64.0, 256.0, 64.0, 16.0],
        86 | 89 | 100 => [128.0, 0.0, 64.0, 16.0],
        90 => [128.0, 256.0, 64.0, 16.0],
        120 => [128.0, 0.0, 0.0, 16.0],
        _ => return None,
    })
}

/// The dense multiply-adds a clock in one multiprocessor, for f16, tf32, fp8, i8 and f64, from the white papers
/// on V100, A100 and H100. Cards of sm_75, sm_86 and sm_89 differ among themselves.
fn matrix_lanes(capability: i32, name: &str) -> [f64; 5] {
    // Some cards of sm_90, such as the H20, have slower matrix units than the H100, and only the name tells. The H800
    // is slower in f64 alone.
    let is_one_of = |models: &[&str]| name.split([' ', '-']).any(|word| models.contains(&word));
    match capability {
        70 => [512.0, 0.0, 0.0, 0.0, 0.0],
        80 => [1024.0, 512.0, 0.0, 2048.0, 64.0],
        90 if is_one_of(&["H100", "H200", "GH200"]) => [2048.0, 1024.0, 4096.0, 4096.0, 128.0],
        90 if is_one_of(&["H800"]) => [2048.0, 1024.0, 4096.0, 4096.0, 0.0],
        _ => [0.0; 5],
    }
}

impl ChipFacts<'_> {
    pub fn ceilings(self) -> Option<Ceilings> {
        let known = |rate: f64| rate.is_normal().then_some(rate);
        let rate = |lanes: f64| known(lanes * self.multiprocessors * self.hertz);
        let [f32, f16, i32, special] = lanes(self.capability)?;
        let [f32, f16, i32] = [f32, f16, i32].map(|lanes| rate(2.0 * lanes));
        let [matrix_f16, matrix_tf32, matrix_fp8, matrix_i8, matrix_f64] =
            matrix_lanes(self.capability, self.name).map(|lanes| rate(2.0 * lanes));
        Some(Ceilings {
            link: None,
            // Data moves on both edges of the clock that the driver reports.
            bandwidth: known(2.0 * self.memory_hertz * self.bus_bits / 8.0),
            f32,
            f64: f32.and_then(|f32| known(f32 / self.f32_per_f64)),
            f16,
            i32,
            special: rate(special),
            matrix_f16,
            matrix_tf32,
            matrix_fp8,
            matrix_f64,
            matrix_i8,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const H100: ChipFacts = ChipFacts {
        name: "NVIDIA H100 80GB HBM3",
        capability: 90,
        multiprocessors: 132.0,
        hertz: 1.98e9,
        f32_per_f64: 2.0,
        memory_hertz: 2.619e9,
        bus_bits: 5120.0,
    };

    /// GB/s, and TFLOP/s in f32 and f64.
    fn rounded(facts: ChipFacts) -> String {
        let Ceilings { bandwidth, f32, f64, .. } = facts.ceilings().unwrap();
        format!("{:.0} {:.1} {:.1}", bandwidth.unwrap() / 1e9, f32.unwrap() / 1e12, f64.unwrap() / 1e12)
    }

    #[test]
    fn the_h100_and_the_a100_get_the_figures_of_their_data_sheets() {
        assert_eq!(rounded(H100), "3352 66.9 33.5");
        let a100 = ChipFacts { capability: 80, multiprocessors: 108.0, hertz: 1.41e9, memory_hertz: 1.215e9, ..H100 };
        assert_eq!(rounded(a100), "1555 19.5 9.7");

        let tera = |facts: ChipFacts| {
            let it = facts.ceilings().unwrap();
            [it.f16, it.i32, it.matrix_f16, it.matrix_tf32, it.matrix_fp8, it.matrix_i8]
                .map(|rate| rate.map_or(0, |rate| (rate / 1e12).round() as u32))
        };
        assert_eq!(tera(H100)[..2], [134, 33]);
        // The data sheet takes a lower clock for the matrix units. A ceiling has to take the highest.
        assert_eq!(tera(ChipFacts { hertz: 1.83e9, ..H100 })[2..], [989, 495, 1979, 1979]);
        assert_eq!(tera(a100), [78, 19, 312, 156, 0, 624]);

        let in_f64 = |facts: ChipFacts| facts.ceilings().unwrap().matrix_f64.map(|rate| (rate / 1e11).round() / 10.0);
        assert_eq!([H100, a100, ChipFacts { name: "NVIDIA H800", ..H100 }].map(in_f64), [Some(66.9), Some(19.5), None]);
    }

    #[test]
    fn an_h20_does_not_get_the_matrix_ceilings_of_an_h100() {
        let has_one = |name| ChipFacts { name, ..H100 }.ceilings().unwrap().matrix_f16.is_some();
        assert_eq!([H100.name, "NVIDIA H200", "NVIDIA H20", "NVIDIA H20-3e"].map(has_one), [true, true, false, false]);
    }

    #[test]
    fn an_unknown_chip_has_no_ceiling_and_nor_has_a_rate_that_the_driver_leaves_at_zero() {
        assert_eq!(ChipFacts { capability: 130, ..H100 }.ceilings(), None);
        let vague = ChipFacts { bus_bits: 0.0, f32_per_f64: 0.0, ..H100 }.ceilings().unwrap();
        assert_eq!((vague.bandwidth, vague.f64), (None, None));
    }
}
