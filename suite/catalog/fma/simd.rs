//! `fma` on the CPU.
//!
//! Where the speed comes from: a pair is one chain of dependent FMAs, so a core keeps as many
//! vectors of pairs going as its registers hold. It takes eight to fill two pipes, and 16 registers
//! hold only seven. So there the vectors take shifts: one that comes in from memory waits for none
//! of the FMAs in flight, and the core runs it ahead in their gaps.

use std::{array, hint::black_box, mem, ops::Neg, sync::Arc};

use crossflop_backends::HostFunction;
use fearless_simd::{Level, dispatch, prelude::*};
use rayon::prelude::*;

use crate::catalog::host::has_32_registers;

/// The fewest pairs in a task.
const TASK: usize = 768;
const WIDEST: usize = 12 * 16;
/// The turns between one change of shift and the next. 2 to 4 are best on a Zen 3.
const SHIFT: usize = 2;

/// An element whose vectors have a multiply-add.
pub(super) trait Turned: bytemuck::Pod + Default + Neg<Output = Self> + Send + Sync {
    type Vector<S: Simd>: SimdBase<S, Element = Self>;

    fn multiply_add<S: Simd>(a: Self::Vector<S>, b: Self::Vector<S>, c: Self::Vector<S>) -> Self::Vector<S>;
}

macro_rules! turned {
    ($element:ty, $vector:ident, |$a:ident, $b:ident, $c:ident| $result:expr) => {
        impl Turned for $element {
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn multiply_add<S: Simd>($a: S::$vector, $b: S::$vector, $c: S::$vector) -> S::$vector {
                $result
            }
        }
    };
}

turned!(f32, f32s, |a, b, c| a.mul_add(b, c));
turned!(f64, f64s, |a, b, c| a.mul_add(b, c));
turned!(i32, i32s, |a, b, c| a * b + c);

/// Each is a vector of x and one of y.
type Pairs<V, const VECTORS: usize> = [[V; 2]; VECTORS];

#[inline(always)]
fn turn<S: Simd, T: Turned, const VECTORS: usize>(
    pairs: &mut Pairs<T::Vector<S>, VECTORS>,
    [e, minus_e]: [T::Vector<S>; 2],
    turns: u64,
) {
    for _ in 0..turns {
        for [x, y] in &mut *pairs {
            *x = T::multiply_add::<S>(*y, e, *x);
        }
        for [x, y] in &mut *pairs {
            *y = T::multiply_add::<S>(*x, minus_e, *y);
        }
    }
}

/// In a round, each vector in turn gives its registers to the other team's. Two rounds put all back in
/// their places, and give each `7 * SHIFT` turns.
#[inline(always)]
fn turn_in_shifts<S: Simd, T: Turned>(teams: &mut [Pairs<T::Vector<S>, 7>; 2], factors: [T::Vector<S>; 2], turns: u64) {
    let (mut working, spell) = (teams[0], 7 * SHIFT as u64);
    // Hidden from the compiler, which would otherwise choose for itself what to keep in memory.
    let [mut leaving, mut coming] = black_box(teams.each_mut());
    for _ in 0..turns / spell * 2 {
        macro_rules! shifts {
            ($($k:literal)*) => {$(
                turn::<S, T, 7>(&mut working, factors, SHIFT as u64);
                leaving[$k] = working[$k];
                working[$k] = coming[$k];
            )*};
        }
        shifts!(0 1 2 3 4 5 6);
        mem::swap(&mut leaving, &mut coming);
    }
    teams[0] = working;
    for team in teams {
        turn::<S, T, 7>(team, factors, turns % spell);
    }
}

/// The vectors of pairs that are turned together.
#[inline(always)]
fn batch<S: Simd, T: Turned>(_: S) -> usize {
    if has_32_registers(T::Vector::<S>::LEN * size_of::<T>()) { 12 } else { 14 }
}

#[inline(always)]
fn task<S: Simd, T: Turned>(simd: S, (e, turns): (T, u64), [x_out, y_out]: [&mut [T]; 2], [x, y]: [&[T]; 2]) {
    let (lanes, vectors) = (T::Vector::<S>::LEN, batch::<S, T>(simd));
    // Were `e` known, the compiler could turn each FMA into something cheaper.
    let e = black_box(e);
    let factors = [T::Vector::<S>::splat(simd, e), T::Vector::<S>::splat(simd, -e)];
    for first in (0..x.len()).step_by(vectors * lanes) {
        let part = first..x.len().min(first + vectors * lanes);
        let mut padded = [[T::default(); WIDEST]; 2];
        padded[0][..part.len()].copy_from_slice(&x[part.clone()]);
        padded[1][..part.len()].copy_from_slice(&y[part.clone()]);
        let load = |k: usize| padded.each_ref().map(|all| T::Vector::<S>::from_slice(simd, &all[k * lanes..][..lanes]));
        let store = |[x, y]: &mut [[T; WIDEST]; 2], pairs: &[[T::Vector<S>; 2]]| {
            for (k, pair) in pairs.iter().enumerate() {
                pair[0].store_slice(&mut x[k * lanes..][..lanes]);
                pair[1].store_slice(&mut y[k * lanes..][..lanes]);
            }
        };
        if vectors == 12 {
            let mut pairs = array::from_fn(load);
            turn::<S, T, 12>(&mut pairs, factors, turns);
            store(&mut padded, &pairs);
        } else {
            let mut teams = [0, 7].map(|first| array::from_fn(|k| load(first + k)));
            turn_in_shifts::<S, T>(&mut teams, factors, turns);
            store(&mut padded, teams.as_flattened());
        }
        x_out[part.clone()].copy_from_slice(&padded[0][..part.len()]);
        y_out[part.clone()].copy_from_slice(&padded[1][..part.len()]);
    }
}

#[inline(always)]
fn task_size<S: Simd, T: Turned>(simd: S) -> usize {
    TASK.next_multiple_of(batch::<S, T>(simd) * T::Vector::<S>::LEN)
}

pub(super) fn kernel<T: Turned>(e: T, iterations: u64) -> HostFunction {
    let level = Level::new();
    let size = dispatch!(level, simd => task_size::<_, T>(simd));
    Arc::new(move |inputs, outputs| {
        let ([x, y], [x_out, y_out]) = (inputs, outputs) else { return };
        let [x, y] = [x, y].map(|bytes| bytemuck::cast_slice::<u8, T>(bytes).par_chunks(size));
        let [x_out, y_out] = [x_out, y_out].map(|bytes| bytemuck::cast_slice_mut::<u8, T>(bytes).par_chunks_mut(size));
        (x_out, y_out, x, y).into_par_iter().for_each(
            |(x_out, y_out, x, y)| dispatch!(level, simd => task(simd, (e, iterations), [x_out, y_out], [x, y])),
        );
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Integers are exact, and change with each turn, so one too many or too few shows.
    #[test]
    fn each_pair_gets_each_turn_once_whatever_the_shifts() {
        for (n, turns) in [1, 113, 1601].into_iter().flat_map(|n| [1, 13, 14, 15, 28, 45].map(|turns| (n, turns))) {
            let (x, y): (Vec<i32>, Vec<i32>) = (0..n).map(|i| (i + 1, 7 * i + 2)).unzip();
            let (mut x_out, mut y_out) = (vec![0; x.len()], vec![0; x.len()]);
            dispatch!(Level::new(), simd => task(simd, (3, turns), [&mut x_out, &mut y_out], [&x, &y]));
            let turned = |(x, y): (i32, i32), _| {
                let x = x.wrapping_add(y.wrapping_mul(3));
                (x, y.wrapping_sub(x.wrapping_mul(3)))
            };
            let expected = x.into_iter().zip(y).map(|pair| (0..turns).fold(pair, turned));
            assert!(expected.eq(x_out.into_iter().zip(y_out)), "n = {n}, {turns} turns");
        }
    }
}
