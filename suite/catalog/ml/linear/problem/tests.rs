//! A simulated kernel passes with the rounding that right kernels have, and fails with each planted fault.

use Format::{Bf16, F16, Fp8, Int4};

use super::*;
use crate::catalog::ml::{cases, normal::rounded};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    /// The last column lacks 16 of its terms.
    DroppedTile,
    /// The last group of each row of w has the scale of the one before.
    WrongScale,
    /// x's scale stands in for w's.
    OneScale,
    SumsIn16Bits,
    /// The two halves of a sum are rounded to the output's type before they are added.
    PartsIn16Bits,
    WeightsInFp8,
}

/// Sums in steps of 16, each truncated to f32 as on matrix units. int4's scaled weights are rounded to f16.
fn verdict(format: Format, k: usize, fault: Fault) -> Verdict {
    const SIDE: u64 = 16;
    let params = cases::in_types(["m", "n", "k"], &[[SIDE, SIDE, k as u64]], &[&format.to_string()]).remove(0);
    let case = Case { params, seed: Seed(0) };
    let (product, [.., element]) = (Product::new(Shape::of(&case), case.seed), format.elements());
    let weights = |row: u64| {
        let mut w = vec![0.0; k];
        product.w.read(row * k as u64 / if format == Int4 { 2 } else { 1 }, &mut w);
        let groups = k as u64 / GROUP;
        let weight = |at: usize| match format {
            Int4 => {
                let group = (at as u64 / GROUP).min(groups - if fault == Fault::WrongScale { 2 } else { 1 });
                let integer = f64::from(w[at / 2] as u8 >> (at % 2 * 4) & 15) - 8.0;
                half::f16::from_f64(integer * product.scales.at(row * groups + group)).to_f64()
            }
            _ if fault == Fault::WeightsInFp8 => rounded(Element::Fp8, w[at] * 64.0) / 64.0,
            _ => w[at],
        };
        (0..k).map(weight).collect::<Vec<_>>()
    };
    let scales = [product.x_scale, if fault == Fault::OneScale { product.x_scale } else { product.w_scale }];
    let factor = if format == Fp8 { scales[0].at(0) * scales[1].at(0) } else { 1.0 };
    let add = |sum: f64, (x, w): (&[f64], &[f64])| match sum + dot(x, w) {
        sum if fault == Fault::SumsIn16Bits => rounded(element, sum),
        sum => f64::from_bits(sum.to_bits() & !0 << 29),
    };
    let (ws, mut x, mut y) = ((0..SIDE).map(weights).collect::<Vec<_>>(), vec![0.0; k], Vec::new());
    for row in 0..SIDE {
        product.x.read(row * k as u64, &mut x);
        for (column, w) in (1..).zip(&ws) {
            let sum = |part: Range<usize>| x[part.clone()].chunks(16).zip(w[part].chunks(16)).fold(0.0, add) * factor;
            let sum = match fault {
                Fault::DroppedTile if column == SIDE => sum(16..k),
                Fault::PartsIn16Bits => rounded(element, sum(0..k / 2)) + rounded(element, sum(k / 2..k)),
                _ => sum(0..k),
            };
            y.push(rounded(element, sum));
        }
    }
    problem(&case).unwrap().check.judge(&mut y)
}

fn catches(format: Format, k: usize, faults: &[Fault]) {
    verdict(format, k, Fault::None).unwrap();
    for &fault in faults {
        assert!(verdict(format, k, fault).is_err(), "{fault:?} passes in {format} at k = {k}");
    }
}

#[test]
fn every_type_shows_a_dropped_tile_and_sums_in_16_bits() {
    for (format, k) in itertools::iproduct!([F16, Bf16, Fp8, Int4], [4096, 14336]) {
        catches(format, k, &[Fault::DroppedTile, Fault::SumsIn16Bits]);
    }
}

#[test]
fn fp8_cannot_be_passed_off_as_a_wider_type_nor_can_split_sums_be_rounded() {
    for format in [F16, Bf16] {
        catches(format, 14336, &[Fault::WeightsInFp8]);
        catches(format, 256, &[Fault::WeightsInFp8, Fault::PartsIn16Bits]);
    }
}

#[test]
fn a_wrong_scale_is_caught() {
    catches(Int4, 14336, &[Fault::WrongScale]);
    catches(Fp8, 16, &[Fault::OneScale]);
}

/// A device whose output and whose reference are both all zeroes.
struct Dead(Vec<f32>);

impl Outputs for Dead {
    fn executions(&self) -> u32 {
        1
    }

    fn bytes(&mut self, _: &str, range: Range<u64>) -> Result<(Element, &[u8])> {
        Ok((Element::F32, bytemuck::cast_slice(&self.0[range.start as usize..range.end as usize])))
    }

    fn whole(&mut self, _: &str) -> Result<Vec<u8>> {
        Ok(bytemuck::cast_slice(&self.0).into())
    }

    fn initial(&mut self, tensor: &str) -> Result<Vec<u8>> {
        self.whole(tensor)
    }

    fn compute(&mut self, computation: Computation) -> Result<&[f32]> {
        Ok(&self.0[..computation.len as usize])
    }
}

#[test]
fn a_device_cannot_pass_by_erring_alike_in_its_reference() {
    let params = cases::in_types(["m", "n", "k"], &[[512; 3]], &["f16"]).remove(0);
    let verdict = problem(&Case { params, seed: Seed(0) }).unwrap().check.judge(&mut Dead(vec![0.0; 512 * 512]));
    assert!(matches!(&verdict, Err(Stop::Wrong(why)) if why.contains("its reference")), "{verdict:?}");
}
