//! Writes a short table of constants as an expression, which needs no memory.

use crate::ir::Expr;

/// The entry that the index chooses, of at most 32. Two tables that differ by a constant give sums with the same first
/// term.
pub fn lookup(table: &[u32], index: &Expr) -> Expr {
    let rise = |at: usize| table[at].wrapping_sub(table[0]);
    let weights: Vec<_> = (0..table.len().next_power_of_two().ilog2()).map(|bit| (bit, rise(1 << bit))).collect();
    let by_bits =
        |at: usize| weights.iter().fold(0_u32, |sum, &(bit, weight)| sum.wrapping_add(weight * (at as u32 >> bit & 1)));
    let (terms, constant): (Vec<_>, _) = if (0..table.len()).all(|at| by_bits(at) == rise(at)) {
        // Neighbouring bits of the index whose weights double are one field.
        let fields = weights.chunk_by(|low, high| low.1.wrapping_mul(2) == high.1).filter(|field| field[0].1 != 0);
        (fields.map(|field| (index >> field[0].0 & ((1 << field.len()) - 1)) * field[0].1).collect(), table[0])
    } else {
        // Each bit of the entries has a word, with a place for each entry.
        let least = table.iter().copied().min().unwrap_or(0);
        let plane = |bit: u32| table.iter().rev().fold(0, |plane, entry| plane << 1 | (entry - least) >> bit & 1);
        let planes = (0..u32::BITS).map(|bit| (bit, plane(bit))).filter(|&(_, plane)| plane != 0);
        (planes.map(|(bit, plane)| (Expr::from(plane) >> index & 1) << bit).collect(), least)
    };
    terms.into_iter().chain([constant.into()]).reduce(|sum, term| sum + term).expect("there is the constant")
}
