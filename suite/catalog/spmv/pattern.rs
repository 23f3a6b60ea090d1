//! Where the matrix of `spmv` has its entries, as functions of an index.
//!
//! Rows' lengths have a heavy tail, as a graph's degrees do: most are short, some are empty, and one
//! in each period is a hub. Columns are as a mesh's: runs of three neighbours, strewn over a band
//! around the diagonal. They rise along a row, and none repeats.

use std::ops::Range;

use crate::benchmark::scramble;

/// The lengths repeat after this prime number of rows, so that a small table gives any row's offset. The columns do
/// not repeat.
const PERIOD: u64 = 4099;
/// The entries in the first row of each period.
const HUB: u64 = 5000;
/// The neighbouring columns in a run.
const RUN: u64 = 3;
/// Each run lies somewhere in a stretch of this many columns, if the matrix is that wide.
const STRETCH: u64 = 96;

const LENGTHS_SEED: u64 = 0x5EED_0001;
const COLUMNS_SEED: u64 = 0x5EED_0002;

pub struct Pattern {
    n: u64,
    /// The offset of each row of the first period, followed by the period's number of entries.
    offsets: Vec<u64>,
}

/// A row's length. The lengths follow Pareto's distribution of index 2, which needs only arithmetic that every
/// machine rounds alike.
fn length(row: u64) -> u64 {
    let chance = ((scramble(LENGTHS_SEED, row) >> 48) + 1) as f64 / 65_536.0;
    if row == 0 { HUB } else { (14.0 / chance.sqrt() - 13.25) as u64 }
}

impl Pattern {
    pub fn new(n: u64) -> Self {
        let mut offsets = vec![0];
        (0..PERIOD).for_each(|row| offsets.push(offsets[row as usize] + length(row).min(n)));
        Self { n, offsets }
    }

    /// The number of entries in the rows before this one.
    pub fn offset(&self, row: u64) -> u64 {
        row / PERIOD * self.offsets[PERIOD as usize] + self.offsets[(row % PERIOD) as usize]
    }

    pub fn entries(&self) -> u64 {
        self.offset(self.n)
    }

    fn row_of(&self, entry: u64) -> u64 {
        let period = self.offsets[PERIOD as usize];
        entry / period * PERIOD + self.offsets.partition_point(|&offset| offset <= entry % period) as u64 - 1
    }

    /// Each of a row's entries, with its column.
    pub fn row(&self, row: u64) -> impl Iterator<Item = (u64, u64)> + use<> {
        let Range { start, end } = self.offset(row)..self.offset(row + 1);
        let runs = (end - start).div_ceil(RUN);
        let stretch = if runs * STRETCH <= self.n { STRETCH } else { (self.n / runs).max(RUN) };
        let left = row.saturating_sub(runs * stretch / 2).min(self.n.saturating_sub(runs * stretch));
        (start..end).map(move |entry| {
            let (run, within) = ((entry - start) / RUN, (entry - start) % RUN);
            let shift = ((scramble(COLUMNS_SEED, entry - within) >> 32) * (stretch - RUN + 1)) >> 32;
            (entry, left + run * stretch + shift + within)
        })
    }

    /// Writes the columns of the entries from `first` on.
    pub fn columns(&self, first: u64, into: &mut [u32]) {
        for row in self.row_of(first)..=self.row_of(first + into.len() as u64 - 1) {
            for (entry, column) in self.row(row) {
                if let Some(slot) = entry.checked_sub(first).and_then(|at| into.get_mut(at as usize)) {
                    *slot = column as u32;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_rise_within_the_matrix_at_any_side_and_can_be_made_in_any_parts() {
        for n in (1..40).chain([97, 4999, 5000, 5001, 170_003]) {
            let pattern = Pattern::new(n);
            let rows: Vec<Vec<_>> = (0..n).map(|row| pattern.row(row).map(|(_, at)| at as u32).collect()).collect();
            let is_sound = |row: &Vec<u32>| row.iter().chain([&(n as u32)]).is_sorted_by(|left, right| left < right);
            assert!(pattern.entries() > 0 && rows.iter().all(is_sound), "n = {n}");

            let mut in_parts = vec![u32::MAX; pattern.entries() as usize];
            in_parts.chunks_mut(999).zip((0..).step_by(999)).for_each(|(part, first)| pattern.columns(first, part));
            assert!(in_parts == rows.concat(), "n = {n}");
        }
    }

    #[test]
    fn rows_are_uneven_and_every_column_is_read() {
        let (n, mut is_read) = (1 << 16, vec![false; 1 << 16]);
        let pattern = Pattern::new(n);
        let mut lengths: Vec<_> = (0..n).map(|row| pattern.row(row).count()).collect();
        lengths.sort_unstable();
        let percentiles = [1, 50, 99].map(|percent| lengths[lengths.len() * percent / 100]);
        assert!(matches!(percentiles, [0, 5..=7, 100..=160]), "{percentiles:?}");
        assert!((14..17).contains(&(pattern.entries() / n)), "{}", pattern.entries());

        // The work count includes all of x, so nearly all of it has to be read.
        (0..n).flat_map(|row| pattern.row(row)).for_each(|(_, column)| is_read[column as usize] = true);
        assert!(is_read.iter().filter(|&&is_read| !is_read).count() < is_read.len() / 500);
    }
}
