//! The choices that a seed makes.

use crossflop::internal::benchmark::scramble;

pub struct Random {
    seed: u64,
    drawn: u64,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        Self { seed: scramble(1, seed), drawn: 0 }
    }

    pub fn below(&mut self, end: u32) -> u32 {
        self.drawn += 1;
        (scramble(self.seed, self.drawn) % u64::from(end)) as u32
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    /// Integers from `-most` to `most`.
    pub fn integers(&mut self, count: u32, most: u32) -> Vec<f32> {
        (0..count).map(|_| self.below(2 * most + 1) as f32 - most as f32).collect()
    }

    /// A size of so many tiles. If it is ragged, the last is cut short at a multiple of `unit`.
    pub fn size(&mut self, tiles: u32, tile: u32, is_ragged: bool, unit: u32) -> u32 {
        (tiles * tile).saturating_sub(if is_ragged { self.below(tile / unit) * unit } else { 0 })
    }
}
