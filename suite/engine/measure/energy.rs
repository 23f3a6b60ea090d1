//! The energy of an execution, from a counter that is slow to read and moves only now and then.

use std::{
    iter,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use crossflop_backends::{Result, Sensors, ThrottleReason};

/// One reading of the energy counter, with the load's seconds and executions so far.
#[derive(Clone, Copy)]
struct Meter {
    seconds: f64,
    executions: f64,
    millijoules: u64,
    /// Whether the power limit was holding the clock down.
    is_limited: bool,
}

/// Calls `load` until the power is steady, and gives the joules of one execution and the watts. `load` returns how many
/// executions it ran. `meter` gives the counter in millijoules, and whether the card is at its limit of `most_watts`.
///
/// A reading takes milliseconds, in which the device must not idle, so another thread takes them.
fn under_load(
    meter: impl Fn() -> Option<(u64, bool)> + Sync,
    most_watts: Option<f64>,
    mut load: impl FnMut() -> Result<u32>,
) -> Result<Option<(f64, f64)>> {
    let (begun, executions) = (Instant::now(), AtomicU32::new(0));
    let read = || {
        thread::sleep(Duration::from_millis(1));
        let (millijoules, is_limited) = meter()?;
        let (seconds, executions) = (begun.elapsed().as_secs_f64(), executions.load(Relaxed).into());
        Some(Meter { seconds, executions, millijoules, is_limited })
    };
    thread::scope(|scope| {
        let reader = scope.spawn(|| steady_state(iter::from_fn(read), most_watts));
        while !reader.is_finished() {
            executions.fetch_add(load()?, Relaxed);
        }
        Ok(reader.join().ok().flatten())
    })
}

/// The joules of one execution under a load, and the watts. `None` without a meter, or if they never settle.
pub(super) fn measure(sensors: &dyn Sensors, load: impl FnMut() -> Result<u32>) -> Result<Option<(f64, f64)>> {
    const LONGEST_REST: Duration = Duration::from_millis(1500);
    let is_limited = || sensors.core_clock().is_some_and(|clock| clock.throttle == Some(ThrottleReason::Power));
    let was_limited = is_limited();
    let measured = under_load(|| Some((sensors.millijoules()?, is_limited())), sensors.power_limit_watts(), load);
    // A card that the load has left at its power limit would slow the next row.
    let ended = Instant::now();
    while !was_limited && is_limited() && ended.elapsed() < LONGEST_REST {
        thread::sleep(Duration::from_millis(20));
    }
    measured
}

/// How fast a quantity grows with the seconds, by least squares, since each reading comes a little late.
fn rate(moves: &[Meter], quantity: impl Fn(&Meter) -> f64) -> f64 {
    let middle = moves.iter().map(|it| it.seconds).sum::<f64>() / moves.len() as f64;
    let moment = |of: &dyn Fn(&Meter) -> f64| {
        moves.iter().map(|it| (it.seconds - middle) * (of(it) - of(&moves[0]))).sum::<f64>()
    };
    moment(&quantity) / moment(&|it| it.seconds)
}

fn watts(moves: &[Meter]) -> f64 {
    rate(moves, |it| it.millijoules as f64) / 1e3
}

/// The figures of the first stretch of the counter's moves in which the power is steady, and within the limit.
///
/// A card's power takes a moment to rise. If it then passes the limit, the card lowers its clock, and the power swings
/// around the limit with a period of about a second. Such a load gets a second to settle, and is measured over a whole
/// one.
fn steady_state(readings: impl Iterator<Item = Meter>, most_watts: Option<f64>) -> Option<(f64, f64)> {
    /// Executions are counted as they end, so a few long ones would be far off.
    const LEAST_EXECUTIONS: f64 = 25.0;
    const MOST_SECONDS: f64 = 3.0;
    /// How far the power of a stretch's two halves may differ.
    const STEADY: f64 = 0.04;
    let (mut moves, mut is_limited) = (Vec::<Meter>::new(), false);
    for now in readings.take_while(|now| now.seconds <= MOST_SECONDS) {
        is_limited |= now.is_limited;
        if moves.last().is_some_and(|last| now.millijoules <= last.millijoules) {
            continue;
        }
        moves.push(now);
        let (settling, least) = if is_limited { (0.95, 0.95) } else { (0.2, 0.55) };
        let is_far_enough =
            |it: &Meter| now.seconds - it.seconds >= least && now.executions - it.executions >= LEAST_EXECUTIONS;
        let start = moves.iter().rposition(is_far_enough).filter(|&at| moves[at].seconds >= settling);
        let Some(stretch) = start.map(|at| &moves[at..]) else { continue };
        let (power, middle) = (watts(stretch), stretch.len() / 2);
        let is_steady = (watts(&stretch[..=middle]) - watts(&stretch[middle..])).abs() <= STEADY * power;
        if is_steady && most_watts.is_none_or(|limit| power <= limit) {
            return Some((power / rate(stretch, |it| it.executions), power));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Batches of 4 executions in so many seconds, and a reading every 7 ms.
    fn metered(batch: f64, counter: impl Fn(f64) -> u64) -> Option<(f64, f64)> {
        let readings = (1..).map(|nth| 0.007 * f64::from(nth)).map(|seconds| Meter {
            seconds,
            executions: 4.0 * (seconds / batch + 1e-9).floor(),
            millijoules: counter(seconds),
            is_limited: false,
        });
        steady_state(readings, Some(700.0))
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

    /// The counter of a card that draws `watts` in each tenth of a second, and moves as each ends.
    fn drawing(watts: impl Fn(u32) -> f64) -> impl Fn(f64) -> u64 {
        move |seconds| (0..(seconds * 10.0) as u32).map(|tenth| 100.0 * watts(tenth)).sum::<f64>() as u64
    }

    #[test]
    fn a_load_that_overshoots_the_limit_or_warms_up_gives_the_power_that_it_settles_at() {
        let overshoot = drawing(|tenth| if tenth < 9 { 793.0 } else { 690.0 });
        let ramp = drawing(|tenth| 200.0 + 50.0 * f64::from(tenth.min(8)));
        for (measured, settled) in [(metered(0.007, overshoot), 690.0), (metered(0.007, ramp), 600.0)] {
            assert!((measured.unwrap().1 / settled - 1.0).abs() < 0.02, "{measured:?}");
        }
    }

    #[test]
    fn there_is_no_figure_unless_the_power_settles_within_the_limit_over_enough_executions() {
        assert_eq!(metered(0.007, drawing(|tenth| 50.0 * 1.05_f64.powi(tenth as i32))), None);
        assert_eq!(metered(0.007, drawing(|_| 793.0)), None);
        assert_eq!(metered(0.007, |_| 5), None);
        assert_eq!(metered(1.0, |seconds| (seconds * 1e5) as u64), None);
    }

    #[test]
    fn the_load_goes_on_while_the_counter_is_read() {
        let executions = AtomicU32::new(0);
        // The counter answers only once the load has moved on, at 8 mJ an execution.
        let counter = || {
            let (asked, begun) = (executions.load(Relaxed), Instant::now());
            while executions.load(Relaxed) == asked {
                assert!(begun.elapsed() < Duration::from_secs(10), "the load waits for the reading");
                thread::yield_now();
            }
            Some((8 * u64::from(executions.load(Relaxed)), false))
        };
        let load = || {
            thread::sleep(Duration::from_millis(1));
            executions.fetch_add(1, Relaxed);
            Ok(1)
        };
        let (joules, _) = under_load(counter, None, load).unwrap().unwrap();
        assert!((joules / 0.008 - 1.0).abs() < 0.1, "{joules}");
    }
}
