//! The steps that empty the caches before a cold sample.
//!
//! Writing a buffer that is larger than the caches pushes the case's data out. It also leaves lines that the timed
//! kernel would have to write back, so the buffer is then read, which leaves the caches clean.

use std::sync::Arc;

use crossflop_backends::{Api, Call, Device, Span, Step, read_cache_lines, write_cache_lines};

use super::digest;

/// The largest share of a bandwidth that may be due to writes which were still in the cache when the clock stopped.
const MOST_LIFT: f64 = 0.02;

/// The words in a processor's cache line. One of each is enough to load it.
const LINE_WORDS: u32 = 16;

/// How many bytes the flush has to leave dirty for a kernel that moves `moved` bytes, and writes `written` of them.
///
/// A kernel that writes more than the cache holds ends with some of its writes still cached. Where that would raise its
/// bandwidth, we make it start with as many dirty bytes, so that it pays for all that it writes.
pub(super) fn dirty_bytes(cache: u64, moved: f64, written: u64) -> u64 {
    let cached = cache as f64 * (written as f64 / moved).min(1.0);
    if written >= cache && cached > MOST_LIFT * moved { cached as u64 / 4 * 4 } else { 0 }
}

pub(super) fn write(device: &Device, span: Span) -> Step {
    match device.id.api {
        Api::Cpu => Step::Call(Call {
            inputs: Vec::new(),
            outputs: vec![span],
            function: Arc::new(|_, outputs| write_cache_lines(outputs[0])),
        }),
        _ => Step::Zero(span),
    }
}

/// The steps of one flush. The reading kernel writes its result to `sums`, which nothing reads.
pub(super) fn steps(device: &Device, buffer: Span, sums: Span, dirty_bytes: u64) -> Vec<Step> {
    let read = match device.id.api {
        Api::Cpu => vec![Step::Call(Call {
            inputs: vec![buffer],
            outputs: Vec::new(),
            function: Arc::new(|inputs, _| read_cache_lines(inputs[0])),
        })],
        _ => digest::steps(device, sums, &[buffer], if device.kind.is_gpu() { 1 } else { LINE_WORDS }),
    };
    let soil = (dirty_bytes > 0).then(|| write(device, Span { bytes: dirty_bytes.min(buffer.bytes), ..buffer }));
    [write(device, buffer)].into_iter().chain(read).chain(soil).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cache_is_left_clean_unless_the_kernels_own_cached_writes_would_lift_its_figure() {
        let dirty_mib = |moved: u64, written: u64| dirty_bytes(50 << 20, (moved << 20) as f64, written << 20) >> 20;
        assert_eq!([dirty_mib(60, 0), dirty_mib(16, 8), dirty_mib(2048, 1024), dirty_mib(3072, 1024)], [0; 4]);
        assert_eq!([dirty_mib(512, 256), dirty_mib(1024, 512), dirty_mib(384, 128)], [25, 25, 16]);
    }
}
