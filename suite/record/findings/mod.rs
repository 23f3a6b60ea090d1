//! What sweeps show of a device: the levels of its memory, and its roofline's knee.

mod finding;
mod knee;
mod levels;

use crate::{
    record::{Checks, Concern, DeviceEntry, Row, RowKind, SIZE_AXIS, Status, Value},
    statistics::grouped,
};
pub use finding::Finding;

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

fn roofline_knee(sweep: &[&Row]) -> Option<Finding> {
    let rates =
        |row: &&Row| Some(knee::Rates { bytes: cost(row, "bytes")?.recip(), flops: cost(row, "flops")?.recip() });
    let roofs = knee::roofs(&sweep.iter().filter_map(rates).collect::<Vec<_>>())?;
    Some(Finding {
        bandwidth: Some(roofs.bytes),
        peak: Some(roofs.flops),
        intensity: Some(roofs.flops / roofs.bytes),
        ..named(sweep[0], "knee".into())
    })
}

/// Picks the sweeps out of the rows, and says what each one shows.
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
