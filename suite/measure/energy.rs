//! The energy of an execution, from a counter that is slow to read and moves only now and then.

use std::{
    iter,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use crossflop_backends::Result;

/// The load's seconds and executions so far, and the energy counter.
#[derive(Clone, Copy, Debug)]
struct Meter {
    seconds: f64,
    executions: f64,
    millijoules: u64,
}

/// The joules of one execution, and the watts, while `load` is called over and over. It returns its executions.
///
/// A reading takes milliseconds, in which the device must not idle, so another thread takes them.
pub(super) fn under_load(
    millijoules: impl Fn() -> Option<u64> + Sync,
    mut load: impl FnMut() -> Result<u32>,
) -> Result<Option<(f64, f64)>> {
    let (begun, executions) = (Instant::now(), AtomicU32::new(0));
    let read = || {
        thread::sleep(Duration::from_millis(1));
        let millijoules = millijoules()?;
        Some(Meter { seconds: begun.elapsed().as_secs_f64(), executions: executions.load(Relaxed).into(), millijoules })
    };
    thread::scope(|scope| {
        let reader = scope.spawn(|| between_moves(iter::from_fn(read)));
        while !reader.is_finished() {
            executions.fetch_add(load()?, Relaxed);
        }
        Ok(reader.join().ok().flatten())
    })
}

/// A load that reaches the card's power limit lowers its clock for a while, which would slow the next row.
pub(super) fn rest_while(is_limited: impl Fn() -> bool) {
    const LONGEST: Duration = Duration::from_millis(1500);
    let begun = Instant::now();
    while is_limited() && begun.elapsed() < LONGEST {
        thread::sleep(Duration::from_millis(20));
    }
}

/// Both ends are taken just as the counter has moved. Its first move is passed over, since that covers time from
/// before the load.
fn between_moves(readings: impl Iterator<Item = Meter>) -> Option<(f64, f64)> {
    const LEAST_SECONDS: f64 = 0.5;
    /// Executions are counted as they end, so a few long ones would be far off.
    const LEAST_EXECUTIONS: f64 = 25.0;
    const MOST_SECONDS: f64 = 3.0;
    let mut moves: Vec<Meter> = Vec::new();
    for now in readings.take_while(|now| now.seconds <= MOST_SECONDS) {
        if moves.last().is_none_or(|last| now.millijoules > last.millijoules) {
            moves.push(now);
            if let [_, first, _, ..] = moves[..]
                && now.seconds - first.seconds >= LEAST_SECONDS
                && now.executions - first.executions >= LEAST_EXECUTIONS
            {
                let joules = (now.millijoules - first.millijoules) as f64 / 1e3;
                return Some((joules / (now.executions - first.executions), joules / (now.seconds - first.seconds)));
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Batches of 4 executions in so many seconds, and a reading every 7 ms.
    fn metered(batch: f64, counter: impl Fn(f64) -> u64) -> Option<(f64, f64)> {
        between_moves((1..).map(|nth| 0.007 * f64::from(nth)).map(|seconds| Meter {
            seconds,
            executions: 4.0 * (seconds / batch + 1e-9).floor(),
            millijoules: counter(seconds),
        }))
    }

    #[test]
    fn a_counter_that_moves_ten_times_a_second_gives_the_loads_power_whatever_its_phase() {
        for phase in [0.0, 0.013, 0.05, 0.099] {
            // 70 W while idle, and 500 W from the start of the load.
            let counter = |seconds: f64| {
                let read_at = ((seconds + phase) * 10.0).floor() / 10.0 - phase;
                (1e6 + 1e3 * read_at * if read_at < 0.0 { 70.0 } else { 500.0 }) as u64
            };
            let (joules, watts) = metered(0.007, counter).unwrap();
            assert!((watts / 500.0 - 1.0).abs() < 0.025 && (joules / 0.875 - 1.0).abs() < 0.025, "{joules} {watts}");
        }
    }

    #[test]
    fn a_counter_that_stands_still_or_too_few_executions_give_no_figure() {
        assert_eq!(metered(0.007, |_| 5), None);
        assert_eq!(metered(1.0, |seconds| (seconds * 1e5) as u64), None);
    }

    #[test]
    fn the_load_goes_on_while_the_counter_is_read() {
        let executions = AtomicU32::new(0);
        // It answers only once the load has moved on, at 8 mJ an execution.
        let counter = || {
            let (asked, begun) = (executions.load(Relaxed), Instant::now());
            while executions.load(Relaxed) == asked {
                assert!(begun.elapsed() < Duration::from_secs(10), "the load waits for the reading");
                thread::yield_now();
            }
            Some(8 * u64::from(executions.load(Relaxed)))
        };
        let load = || {
            thread::sleep(Duration::from_millis(1));
            executions.fetch_add(1, Relaxed);
            Ok(1)
        };
        let (joules, _) = under_load(counter, load).unwrap().unwrap();
        assert!((joules / 0.008 - 1.0).abs() < 0.1, "{joules}");
    }
}
