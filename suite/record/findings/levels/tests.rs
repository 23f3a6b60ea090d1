//! Levels in made-up curves, and in those of a real card.

use itertools::{Itertools, iproduct};

use super::*;
use crate::statistics::streams::uniform;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// Each cache's bytes and cost, and then memory's.
type Chip = &'static [(u64, f64)];

/// This GPU's second cache has a near half and a far half.
const GPU: Chip = &[(224 * KIB, 17.0), (25 * MIB, 130.0), (50 * MIB, 220.0), (u64::MAX, 350.0)];
const CPU: Chip = &[(48 * KIB, 1.0), (MIB, 3.5), (32 * MIB, 13.0), (u64::MAX, 100.0)];
const CPU_LATENCY: Known = Known { last_cache: Some(32 * MIB), is_cpu: true, is_bandwidth: false };

/// Sizes from 8 KiB to 512 MiB, with `steps` sizes for each doubling.
fn sizes(steps: u32) -> Vec<u64> {
    (13 * steps..=29 * steps).map(|step| (f64::from(step) / f64::from(steps)).exp2() as u64).collect()
}

/// A cache that is too small still serves a share: its size over the set's, to the power `sharpness`.
/// The noise is ±4%.
fn curve(chip: Chip, sizes: &[u64], sharpness: i32, seed: u64) -> Vec<Point> {
    let mut random = uniform(seed);
    let point = |&bytes: &u64| {
        let served = |cache: u64| (cache as f64 / bytes as f64).min(1.0).powi(sharpness);
        let cost = chip.iter().rev().fold(0.0, |miss, &(cache, hit)| miss + served(cache) * (hit - miss));
        Point { bytes, cost: cost * (0.96 + 0.08 * random()) }
    };
    sizes.iter().map(point).collect()
}

fn names(points: &[Point], last_cache: Option<u64>) -> String {
    find(points, Known { last_cache, is_cpu: false, is_bandwidth: false }).iter().map(|level| level.name).join(" ")
}

#[test]
fn levels_are_found_through_noise_and_gradual_steps() {
    let chips = [(GPU, 50 * MIB, "L1 L2 memory"), (CPU, 32 * MIB, "L1 L2 L3 memory")];
    for ((chip, last_cache, expected), seed) in iproduct!(chips, 0..360_u64) {
        let points = curve(chip, &sizes(1 + seed as u32 % 4), [1, 2, 8][seed as usize % 3], seed);
        for last_cache in [Some(last_cache), None] {
            assert_eq!(names(&points, last_cache), expected, "seed {seed}");
            let levels = find(&points, Known { last_cache, is_cpu: chip == CPU, is_bandwidth: seed % 2 == 0 });
            let (memory, caches) = levels.split_last().unwrap();
            assert!((memory.cost / chip[3].1 - 1.0).abs() < 0.25, "seed {seed}: {memory:?}");
            for (level, &(bytes, cost)) in caches.iter().zip(chip) {
                let with_far_half = if bytes == GPU[1].0 { GPU[2].0 } else { bytes };
                let is_near = (bytes / 2..=2 * with_far_half).contains(&level.bytes.unwrap());
                assert!(is_near && (level.cost / cost - 1.0).abs() < 0.15, "seed {seed}: {level:?}");
            }
        }
    }
}

#[test]
fn the_far_part_of_a_cache_is_no_level_of_its_own() {
    let chip = &[(224 * KIB, 17.0), (20 * MIB, 130.0), (50 * MIB, 220.0), (u64::MAX, 350.0)];
    assert_eq!(names(&curve(chip, &sizes(8), 64, 0), Some(50 * MIB)), "L1 L2 memory");
}

#[test]
fn two_caches_of_a_cpu_that_are_nearly_as_fast_get_no_number() {
    let names = |chip, known| find(&curve(chip, &sizes(1), 8, 0), known).iter().map(|level| level.name).join(" ");
    let later_two: Chip = &[(32 * KIB, 1.0), (MIB, 1.8), (32 * MIB, 2.1), (u64::MAX, 10.0)];
    assert_eq!(names(later_two, CPU_LATENCY), "L1 cache memory");
    let first_two = &[(48 * KIB, 1.0), (256 * KIB, 1.2), (u64::MAX, 15.0)];
    assert_eq!(names(first_two, Known { last_cache: None, is_cpu: true, is_bandwidth: true }), "cache memory");
}

#[test]
fn a_cache_does_not_take_in_the_next_one_that_has_too_few_points() {
    let sizes = [8 * KIB, 16 * KIB, 128 * KIB, 512 * KIB, 4 * MIB, 128 * MIB, 256 * MIB];
    let levels = find(&curve(CPU, &sizes, 8, 0), CPU_LATENCY);
    assert_eq!(levels.iter().map(|it| it.bytes).collect_vec(), [Some(16 * KIB), Some(512 * KIB), None]);
}

#[test]
fn one_disturbed_row_makes_no_level_and_hides_none() {
    let sizes = sizes(2);
    for at in 0..sizes.len() {
        let mut points = curve(CPU, &sizes, 8, 0);
        points[at].cost *= 3.0;
        assert_eq!(names(&points, Some(32 * MIB)), "L1 L2 L3 memory", "at {at}");
    }
}

#[test]
fn a_level_is_named_only_as_far_as_the_sweep_shows() {
    let part = |keeps: fn(u64) -> bool, last_cache| {
        names(&curve(CPU, &sizes(2).into_iter().filter(|&bytes| keeps(bytes)).collect_vec(), 8, 0), last_cache)
    };
    assert_eq!(part(|bytes| bytes >= 128 * KIB, Some(32 * MIB)), "cache cache memory");
    assert_eq!(part(|bytes| bytes <= 16 * MIB, Some(32 * MIB)), "L1 L2");
    assert_eq!(part(|bytes| !(64 * KIB..2 * MIB).contains(&bytes), Some(32 * MIB)), "L1 cache memory");
    assert_eq!(part(|bytes| bytes <= 128 * MIB, Some(32 * MIB)), "L1 L2 L3 memory");
    assert_eq!(part(|bytes| bytes <= 128 * MIB, None), "L1 L2 L3");
}

#[test]
fn few_points_a_flat_curve_and_a_slope_show_nothing() {
    assert_eq!(names(&curve(GPU, &[8 * KIB, 16 * KIB, 256 * MIB, 512 * MIB], 8, 0), None), "");
    for last_cache in [Some(32 * MIB), None] {
        assert_eq!(names(&curve(&[(u64::MAX, 5.0)], &sizes(1), 1, 0), last_cache), "");
    }
    let slope: Vec<_> = sizes(2).into_iter().map(|bytes| Point { bytes, cost: (bytes as f64).sqrt() }).collect();
    assert_eq!(names(&slope, None), "");
}

/// An H100's curve, from its rates in GB/s. Its first cache has 256 KiB, and its second 50 MiB.
fn h100(rates: [u32; 19]) -> Vec<Point> {
    let kib = [
        8, 16, 32, 64, 128, 192, 256, 512, 1024, 2048, 4096, 8192, 16_384, 24_576, 32_768, 49_152, 65_536, 131_072,
        262_144,
    ];
    kib.into_iter().zip(rates).map(|(kib, rate)| Point { bytes: kib * KIB, cost: 1e-9 / f64::from(rate) }).collect()
}

#[test]
fn a_set_that_half_fits_an_h100s_first_cache_is_not_taken_for_its_size() {
    let rates = [
        30_310, 30_300, 30_290, 30_300, 30_300, 30_210, 26_820, 25_610, 15_230, 11_270, 9477, 8746, 8436, 8342, 8242,
        4894, 4349, 3141, 3135,
    ];
    let levels = find(&h100(rates), Known { last_cache: Some(50 * MIB), is_cpu: false, is_bandwidth: true });
    let expected = [(Name::Numbered(1), Some(192 * KIB)), (Name::Numbered(2), Some(32 * MIB)), (Name::Memory, None)];
    assert_eq!(levels.iter().map(|level| (level.name, level.bytes)).collect_vec(), expected);
}

/// These are two runs under Vulkan. On its way to the second cache's, the rate falls by under a fifth from 1 to 2 MiB in
/// one, and from 256 to 512 KiB in the other.
#[test]
fn a_slack_stretch_of_the_slope_between_an_h100s_caches_is_no_third_cache() {
    let runs = [
        [
            30_000, 30_040, 30_030, 30_070, 30_040, 25_420, 23_820, 22_660, 14_010, 11_660, 9434, 8585, 8225, 8071,
            7998, 4296, 3574, 3143, 3145,
        ],
        [
            29_973, 29_970, 30_003, 29_873, 29_953, 24_967, 22_318, 19_345, 12_616, 10_566, 9337, 8706, 8422, 8281,
            8226, 4308, 3560, 3143, 3141,
        ],
    ];
    for seed in 0..400 {
        let (mut points, mut random) = (h100(runs[seed as usize % 2]), uniform(seed));
        for point in points.iter_mut().filter(|_| seed > 1) {
            point.cost *= 0.98 + 0.04 * random();
        }
        assert_eq!(names(&points, Some(50 * MIB)), "L1 L2 memory", "seed {seed}");
    }
}
