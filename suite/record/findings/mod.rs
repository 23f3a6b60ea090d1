//! What sweeps show of a device: the levels of its memory, and its roofline's knee.

mod levels;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Checks, Concern, DeviceEntry, Row, RowKind, SIZE_AXIS, Status, Value};
use crate::statistics::{grouped, range};

/// A level of the memory hierarchy, or the roofline's knee, as worked out from the rows alone.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The id of one of the record's devices.
    pub device: String,
    /// The benchmark that was swept.
    pub benchmark: String,
    pub variant: String,
    /// "L1", "L2" and so on; "cache" where the sweep does not show which; "memory"; or "knee".
    pub name: String,
    /// For a cache, the largest working set of the sweep that ran at half its speed or more, and nearer to
    /// it than to the next level's.
    pub bytes: Option<u64>,
    /// For a cache, the next working set of the sweep. The size that a kernel can use lies between the two.
    pub exceeded_at: Option<u64>,
    /// The bandwidth of a level, or of the roof on the knee's left, in B/s.
    pub bandwidth: Option<f64>,
    /// The seconds of one dependent load.
    pub latency: Option<f64>,
    /// The roof on the knee's right, in FLOP/s.
    pub peak: Option<f64>,
    /// The FLOP per byte at which the two roofs meet.
    pub intensity: Option<f64>,
}

/// The axis that the rows of an intensity sweep differ in.
const INTENSITY_AXIS: &str = "intensity";

/// The seconds for one unit of a row's `work`.
fn cost(row: &Row, work: &str) -> Option<f64> {
    Some(row.time.as_ref()?.median / row.work.get(work)?).filter(|cost| cost.is_normal() && *cost > 0.0)
}

/// The longest series of sound rows that differ only in `axis`, in its order. Among series of one length, the one with
/// no runtime checks and the largest n is taken.
fn sweep<'a>(rows: &'a [Row], device: &DeviceEntry, kind: RowKind, axis: &str) -> Vec<&'a Row> {
    let is_sound = |row: &Row| row.status == Status::Ok && !row.warns(Concern::AboveCeiling);
    let rows = rows.iter().filter(|row| row.kind == Some(kind) && row.device == device.id && is_sound(row));
    let series = grouped(rows, |&row| {
        let other_params = Value::list(row.params.iter().filter(|(name, _)| *name != axis), ",");
        (&row.benchmark, other_params, &row.variant, &row.mode, row.checks)
    });
    let merit = |rows: &Vec<&Row>| (rows.len(), rows[0].checks != Some(Checks::On), rows[0].size());
    let mut longest = series.into_iter().max_by_key(merit).unwrap_or_default();
    longest.sort_by_key(|row| row.params.get(axis).and_then(Value::as_integer));
    longest
}

fn named(row: &Row, name: String) -> Finding {
    let (device, benchmark, variant) = (row.device.clone(), row.benchmark.clone(), row.variant.clone());
    Finding { device, benchmark, variant, name, ..Finding::default() }
}

fn memory_levels(sweep: &[&Row], known: levels::Known) -> Vec<Finding> {
    let work = if known.is_bandwidth { "bytes" } else { "hops" };
    let point = |row: &&Row| {
        Some(levels::Point { bytes: row.size()?.checked_mul(RowKind::WORD_BYTES)?, cost: cost(row, work)? })
    };
    let points: Vec<_> = sweep.iter().filter_map(point).collect();
    let finding = |level: levels::Level| Finding {
        bytes: level.bytes,
        exceeded_at: level.bytes.and_then(|held| points.iter().map(|it| it.bytes).find(|&bytes| bytes > held)),
        bandwidth: known.is_bandwidth.then(|| level.cost.recip()),
        latency: (!known.is_bandwidth).then_some(level.cost),
        ..named(sweep[0], level.name.to_string())
    };
    levels::find(&points, known).into_iter().map(finding).collect()
}

/// The bytes and the FLOP of one second.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Rates {
    bytes: f64,
    flops: f64,
}

/// A rate within this factor of the best is on its roof.
const NEAR: f64 = 1.15;
/// Two points show a roof if their intensities are this far apart. Nearer ones would agree on a slope too.
const APART: f64 = 1.9;

/// The best of each rate, if the sweep runs along both roofs.
fn roofs(points: &[Rates]) -> Option<Rates> {
    let roof = |rate: fn(&Rates) -> f64| {
        let best = points.iter().map(rate).reduce(f64::max)?;
        let on_roof = points.iter().filter(|point| rate(point) * NEAR >= best);
        let [least, most] = range(on_roof.map(|point| point.flops / point.bytes))?;
        (most >= APART * least).then_some(best)
    };
    Some(Rates { bytes: roof(|point| point.bytes)?, flops: roof(|point| point.flops)? })
}

fn roofline_knee(sweep: &[&Row]) -> Option<Finding> {
    let rates = |row: &&Row| Some(Rates { bytes: cost(row, "bytes")?.recip(), flops: cost(row, "flops")?.recip() });
    let roofs = roofs(&sweep.iter().filter_map(rates).collect::<Vec<_>>())?;
    Some(Finding {
        bandwidth: Some(roofs.bytes),
        peak: Some(roofs.flops),
        intensity: Some(roofs.flops / roofs.bytes),
        ..named(sweep[0], "knee".into())
    })
}

pub(super) fn derive(devices: &[DeviceEntry], rows: &[Row]) -> Vec<Finding> {
    let mut found = Vec::new();
    for device in devices {
        // One API may tell the size of a chip's cache where another does not.
        let last_cache = devices.iter().filter(|it| it.chip == device.chip).filter_map(|it| it.cache_bytes).max();
        let is_cpu = device.kind.is_some_and(|kind| !kind.is_gpu());
        for kind in [RowKind::CacheBandwidth, RowKind::CacheLatency] {
            let known = levels::Known { last_cache, is_cpu, is_bandwidth: kind == RowKind::CacheBandwidth };
            found.extend(memory_levels(&sweep(rows, device, kind, SIZE_AXIS), known));
        }
        found.extend(roofline_knee(&sweep(rows, device, RowKind::IntensitySweep, INTENSITY_AXIS)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statistics::streams::uniform;

    /// A made-up chip of 3 TB/s and 60 TFLOP/s, whose knee is rounded, with noise of ±3%.
    fn curve(seed: u64, intensities: &[u64]) -> Vec<Rates> {
        let mut random = uniform(seed);
        let point = |&intensity: &u64| {
            let noise = 0.97 + 0.06 * random();
            let seconds = (3e12_f64.powi(-4) + (intensity as f64 / 6e13).powi(4)).powf(0.25) * noise;
            Rates { bytes: seconds.recip(), flops: intensity as f64 / seconds }
        };
        intensities.iter().map(point).collect()
    }

    #[test]
    fn the_knee_is_found_through_noise() {
        for seed in 0..200 {
            for intensities in [&[1, 2, 4, 8, 16, 32, 64, 128, 256][..], &[1, 4, 16, 64, 256]] {
                let Rates { bytes, flops } = roofs(&curve(seed, intensities)).unwrap();
                assert!((bytes / 3e12 - 1.0).abs() < 0.04 && (flops / 6e13 - 1.0).abs() < 0.04, "seed {seed}");
            }
        }
    }

    #[test]
    fn a_sweep_that_misses_a_roof_shows_nothing() {
        for intensities in [&[][..], &[1, 256], &[1, 2, 4, 8], &[1, 2, 8, 9, 10], &[1, 4, 256], &[64, 128, 256, 512]] {
            assert_eq!(roofs(&curve(0, intensities)), None, "{intensities:?}");
        }
    }
}
