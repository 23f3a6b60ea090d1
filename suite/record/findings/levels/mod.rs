//! Finds the levels of memory in a curve of cost against working set.
//!
//! A level is a plateau: a stretch over which the size at least doubles and the cost hardly moves.
//! What lies between plateaus is a step, however gradual, and its foot belongs to the level below.

use std::ops::Range;

use crate::statistics::Sorted;

#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub bytes: u64,
    /// The seconds for a byte, or for a hop.
    pub cost: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Name {
    #[strum(to_string = "L{0}")]
    Numbered(usize),
    /// A cache with no number, since the sweep may have missed one before it, or taken two for one.
    Cache,
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Level {
    pub name: Name,
    /// The largest working set that it serves. Memory has none.
    pub bytes: Option<u64>,
    pub cost: f64,
}

const FEWEST_POINTS: usize = 5;
/// The costs of a plateau are within this factor of each other.
const FLAT: f64 = 1.25;
/// Plateaus that are nearer than this are one level.
const STEP: f64 = 1.4;
/// A plateau whose sizes span less than this factor may be a stretch of a slope.
const WIDE: u64 = 4;
/// A level serves no set that costs more than this many times its own, however slow the next level is.
const SERVED: f64 = 2.0;
/// The costs of a cache that holds the whole set are within this factor of each other, on a quiet device.
const EVEN: f64 = 1.01;
/// A set that costs this many times as much as those even ones does not fit in the cache.
const SHOULDER: f64 = 1.1;
/// The least and the most that a first cache holds.
const FIRST_CACHE: [u64; 2] = [16 << 10, 512 << 10];
/// A CPU's first cache holds at most this. A larger plateau is its first two, whose bandwidths can be alike.
const FIRST_CPU_CACHE: u64 = 128 << 10;
/// A cache is at least this many times the one before. A smaller one is the far part of that.
const LEAST_GROWTH: u64 = 3;
/// A CPU's cache that seems to be more than this many times the one before may be two of like speed.
const MOST_CPU_GROWTH: u64 = 64;
/// Between plateaus whose sizes are further apart than this factor, a level could hide.
const WIDEST_STEP: u64 = 16;
/// Where no API tells the last cache, a working set of this size is taken to be past it.
const PAST_ANY_CACHE: u64 = 256 << 20;

/// What an API tells of the chip.
#[derive(Clone, Copy, Debug)]
pub(super) struct Known {
    pub last_cache: Option<u64>,
    pub is_cpu: bool,
    /// Whether the costs are of loads that overlap, as in a bandwidth.
    pub is_bandwidth: bool,
}

struct Plateau {
    points: Range<usize>,
    cost: f64,
}

/// The median cost. Among an even number it is the greater of the middle two, so that it is a cost that was measured.
fn median(points: &[Point]) -> f64 {
    Sorted::new(points.iter().map(|point| point.cost)).map_or(0.0, |costs| costs[costs.len() / 2])
}

/// Takes out lone spikes, and leaves a rising curve as it is.
fn smoothed(points: &[Point]) -> Vec<Point> {
    let mut smooth = points.to_vec();
    for (point, around) in smooth[1..].iter_mut().zip(points.windows(3)) {
        point.cost = median(around);
    }
    // Whatever disturbs a row slows it, and the smallest set is never truly the slower.
    smooth[0].cost = smooth[0].cost.min(smooth[1].cost);
    smooth
}

/// The widest plateau `within` the points, and then those on either side of it.
fn plateaus(points: &[Point], within: Range<usize>) -> Vec<Plateau> {
    let flat_from = |first: usize| {
        let (mut least, mut most) = (f64::INFINITY, 0.0_f64);
        let flat = points[first..within.end].iter().take_while(|point| {
            (least, most) = (least.min(point.cost), most.max(point.cost));
            most <= least * FLAT
        });
        first..first + flat.count()
    };
    let width = |run: &Range<usize>| points[run.end - 1].bytes as f64 / points[run.start].bytes as f64;
    let widest = within.clone().map(flat_from).max_by(|a, b| width(a).total_cmp(&width(b)));
    let Some(run) = widest.filter(|run| width(run) >= 2.0) else { return Vec::new() };
    let mut all = plateaus(points, within.start..run.start);
    all.push(Plateau { points: run.clone(), cost: median(&points[run.clone()]) });
    all.extend(plateaus(points, run.end..within.end));
    all
}

/// Joins plateaus until each is a step slower than the one before. The longer of two gives their cost.
fn joined(points: &[Point], plateaus: Vec<Plateau>) -> Vec<Plateau> {
    let mut levels: Vec<Plateau> = Vec::new();
    for mut next in plateaus {
        // A short plateau with no step between it and a neighbour is on the slope between two levels.
        if let [.., before, last] = &levels[..] {
            let (first, end) = (points[last.points.start], points[last.points.end - 1]);
            let has_steps = first.cost >= points[before.points.end - 1].cost * STEP
                && points[next.points.start].cost >= end.cost * STEP;
            if end.bytes / WIDE < first.bytes && !has_steps {
                levels.pop();
            }
        }
        while let Some(last) = levels.pop_if(|last| next.cost < last.cost * STEP) {
            let cost = if last.points.len() > next.points.len() { last.cost } else { next.cost };
            next = Plateau { points: last.points.start..next.points.end, cost };
        }
        levels.push(next);
    }
    levels
}

/// The size and cost of a plateau's start, if that is even and the rest is not.
///
/// Where loads overlap, misses hide behind hits, so a set of twice a cache's size can be nearly as fast as one
/// that fits. Only the start is the cache's own.
fn even_start(plateau: &[Point]) -> Option<(u64, f64)> {
    let is_even = |point: &&Point| (1.0 / EVEN..=EVEN).contains(&(point.cost / plateau[0].cost));
    let (even, rest) = plateau.split_at(plateau.iter().take_while(is_even).count());
    let (bytes, cost) = (even[even.len() - 1].bytes, median(even));
    (even.len() >= 3 && bytes / 4 >= even[0].bytes && rest.iter().all(|point| point.cost > cost * SHOULDER))
        .then_some((bytes, cost))
}

/// Names the levels that `points` show. The points are in order of size.
pub(super) fn find(points: &[Point], Known { last_cache, is_cpu, is_bandwidth }: Known) -> Vec<Level> {
    if points.len() < FEWEST_POINTS {
        return Vec::new();
    }
    let (points, all) = (smoothed(points), points.len());
    let mut found = plateaus(&points, 0..all);
    // One point will do for memory if it is known to be far past the caches.
    let is_far = last_cache.is_some_and(|cache| points[all - 1].bytes / 4 >= cache);
    if is_far && found.last().is_none_or(|last| last.points.end < all) {
        found.push(Plateau { points: all - 1..all, cost: points[all - 1].cost });
    }
    let found = joined(&points, found);

    // `reach` is the largest set on the foot of the last level's step.
    let (mut levels, mut reach) = (Vec::<Level>::new(), 0);
    for (at, plateau) in found.iter().enumerate() {
        let (least, most) = (points[plateau.points.start].bytes, points[plateau.points.end - 1].bytes);
        let beyond = found.get(at + 1).map_or(points[all - 1].cost, |next| next.cost);
        let is_left = beyond >= plateau.cost * STEP;
        let is_memory = match last_cache {
            Some(cache) => least > cache || most / 2 >= cache,
            None => !is_left && points[all - 1].bytes >= PAST_ANY_CACHE,
        };
        if is_memory {
            // A curve with no step was bound by something else, if it began within a cache.
            let is_credible = at > 0 || least > FIRST_CACHE[1];
            levels.extend(is_credible.then_some(Level { name: Name::Memory, bytes: None, cost: plateau.cost }));
            break;
        }
        // A cache has a size only if the sweep leaves it.
        if !is_left {
            break;
        }
        let edge = (plateau.cost * beyond).sqrt().min(plateau.cost * SERVED);
        let step = points[plateau.points.end..].iter().take_while(|point| point.cost < edge);
        let foot = step.last().map_or(most, |point| point.bytes);
        let start = even_start(&points[plateau.points.clone()]).filter(|_| is_bandwidth && !is_cpu);
        let (bytes, cost) = start.unwrap_or((foot, plateau.cost));
        if levels.last().and_then(|last| last.bytes).is_some_and(|before| bytes / LEAST_GROWTH < before) {
            continue;
        }
        let follows = |before| least / WIDEST_STEP <= reach && !(is_cpu && bytes / MOST_CPU_GROWTH > before);
        let largest_first = if is_cpu { FIRST_CPU_CACHE } else { FIRST_CACHE[1] };
        let name = match levels.last() {
            None if least <= FIRST_CACHE[0] && bytes <= largest_first => Name::Numbered(1),
            Some(&Level { name: Name::Numbered(number), bytes: Some(before), .. }) if follows(before) => {
                Name::Numbered(number + 1)
            }
            _ => Name::Cache,
        };
        levels.push(Level { name, bytes: Some(bytes), cost });
        reach = foot;
    }
    levels
}

#[cfg(test)]
mod tests;
