//! A simulated kernel passes with the rounding that right kernels have, and fails with each planted fault.

use Element::{Bf16, F16, Fp8};

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    /// The last query lacks 16 of its keys.
    DroppedTile,
    /// The queries of the second half see one key more, or one fewer.
    MaskOffBy(i64),
    /// Query h reads head h mod `count` of the cache.
    WrongHead,
    SumsIn16Bits,
    KeysInFp8,
    ValuesInFp8,
    MaximumLeftIn,
    /// Where the maximum rises far in the second half of the keys, the first half's sums are not rescaled.
    NotRescaled,
}

fn numbers(tensor: &Tensor) -> Vec<f64> {
    let Contents { element, fill: crate::benchmark::Fill::InParts(make) } = tensor.contents().unwrap() else {
        panic!()
    };
    let len = tensor.shape.iter().product::<u64>() as usize;
    let (mut words, mut numbers) = (vec![0_u16; len], vec![0.0; len]);
    make(0, bytemuck::cast_slice_mut(&mut words));
    element.widen(bytemuck::cast_slice(&words), &mut numbers);
    numbers
}

/// Attention with weights that are rounded to the inputs' type, as on matrix units.
fn verdict(heads: Heads, problem: &Problem, fault: Fault) -> Verdict {
    let Heads { element, causal, .. } = heads;
    let [count, queries, keys, width] = [heads.count, heads.queries, heads.keys, heads.width].map(|it| it as usize);
    let [q, mut k, mut v] = [0, 1, 2].map(|at| numbers(&problem.tensors[at]));
    for (numbers, _) in
        [(&mut k, Fault::KeysInFp8), (&mut v, Fault::ValuesInFp8)].into_iter().filter(|it| it.1 == fault)
    {
        numbers.iter_mut().for_each(|number| *number = rounded(Fp8, 64.0 * *number) / 64.0);
    }
    let mut out = Vec::new();
    for (row, query) in q.chunks(width).enumerate() {
        let head = if fault == Fault::WrongHead { row % count } else { row / queries };
        let mut seen = if causal { 0..row % queries + 1 } else { 0..keys };
        match fault {
            Fault::DroppedTile if row == count * queries - 1 => seen.start += 16,
            Fault::MaskOffBy(by) if seen.end > keys / 2 => seen.end = keys.min(seen.end.strict_add_signed(by as isize)),
            _ => {}
        }
        let of_key = |key| (head * keys + key) * width..(head * keys + key + 1) * width;
        let scores: Vec<_> =
            seen.clone().map(|key| (dot(query, &k[of_key(key)]) / (width as f64).sqrt()) as f32).collect();
        let peak = if fault == Fault::MaximumLeftIn { 0.0 } else { scores.iter().copied().fold(f32::MIN, f32::max) };
        let early_peak = scores.iter().take(keys / 2).copied().fold(f32::MIN, f32::max);
        let is_stale = fault == Fault::NotRescaled && peak > early_peak + 6.0;
        let (mut sums, mut total) = (vec![0.0; width], 0.0);
        for (key, score) in seen.zip(scores) {
            let weight = f64::from((score - if is_stale && key < keys / 2 { early_peak } else { peak }).exp());
            total += weight;
            let weight = rounded(element, 1024.0 * weight) / 1024.0;
            sums.iter_mut().zip(&v[of_key(key)]).for_each(|(sum, value)| *sum += weight * value);
            if fault == Fault::SumsIn16Bits && key % 16 == 15 {
                sums.iter_mut().for_each(|sum| *sum = rounded(element, *sum));
            }
        }
        out.extend(sums.iter().map(|sum| rounded(element, sum / total)));
    }
    problem.check.judge(&mut out)
}

fn problem(heads: Heads) -> Problem {
    let Heads { count, queries, keys, width, .. } = heads;
    heads.problem(Seed(0), [&[count, queries, width], &[count, keys, width]], |bytes| [bytes; 2])
}

fn catches(heads: Heads, faults: &[Fault]) {
    for heads in [F16, Bf16].map(|element| Heads { element, ..heads }) {
        let problem = problem(heads);
        verdict(heads, &problem, Fault::None).unwrap();
        for &fault in faults {
            assert!(verdict(heads, &problem, fault).is_err(), "{fault:?} passes in {}", heads.element);
        }
    }
}

const CAUSAL: Heads = Heads { count: 1, queries: 256, keys: 256, width: 64, causal: true, element: F16 };
const CACHE: Heads = Heads { count: 2, queries: 4, keys: 4096, width: 64, causal: false, element: F16 };

#[test]
fn a_mask_that_is_off_by_one_in_late_rows_is_caught() {
    catches(CAUSAL, &[Fault::MaskOffBy(1), Fault::MaskOffBy(-1), Fault::DroppedTile]);
}

#[test]
fn a_long_cache_shows_a_dropped_tile_a_wrong_head_and_lost_precision() {
    catches(CACHE, &[Fault::DroppedTile, Fault::WrongHead, Fault::SumsIn16Bits, Fault::KeysInFp8, Fault::ValuesInFp8]);
}

#[test]
fn a_maximum_that_is_left_in_or_raised_wrongly_shows_in_the_second_check() {
    let heads = Heads { element: Bf16, queries: 128, keys: 128, ..CAUSAL };
    let usual = problem(heads);
    verdict(heads, &usual.extra_checks[0], Fault::None).unwrap();
    for fault in [Fault::MaximumLeftIn, Fault::NotRescaled] {
        verdict(heads, &usual, fault).unwrap();
        assert!(verdict(heads, &usual.extra_checks[0], fault).is_err(), "{fault:?}");
    }
}
