//! `fma` on the CPU.
//!
//! Where the speed comes from: a pair is one chain of dependent FMAs, so a core keeps as many
//! vectors of pairs going as its registers hold. It takes eight to fill two pipes. With 16 registers
//! that leaves none for e, which each FMA then reads from the cache.

use std::{array, hint::black_box, ops::Neg, sync::Arc};

use crossflop_backends::HostFunction;
use fearless_simd::{Level, dispatch, prelude::*};
use rayon::prelude::*;

use crate::catalog::host::has_32_registers;

/// A task's pairs: a multiple of those that any core keeps going at once.
const TASK: usize = 4 * 12 * 16;
const WIDEST: usize = 12 * 16;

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

/// Left to itself, the compiler would give the factor a register, and spill a chain.
#[inline(always)]
fn factor<V: Copy, const VECTORS: usize>(vector: &V) -> V {
    // SAFETY: a reference is valid for reads.
    if VECTORS == 8 { unsafe { std::ptr::read_volatile(vector) } } else { *vector }
}

#[inline(always)]
fn turn<S: Simd, T: Turned, const VECTORS: usize>(
    simd: S,
    (e, iterations): (T, u64),
    [x_out, y_out]: [&mut [T]; 2],
    [x, y]: [&[T]; 2],
) {
    let lanes = T::Vector::<S>::LEN;
    // Were `e` known, the compiler could turn each FMA into something cheaper.
    let e = black_box(e);
    let (e, minus_e) = (T::Vector::<S>::splat(simd, e), T::Vector::<S>::splat(simd, -e));
    for first in (0..x.len()).step_by(VECTORS * lanes) {
        let part = first..x.len().min(first + VECTORS * lanes);
        let [mut x, mut y] = [x, y].map(|from| {
            let mut padded = [T::default(); WIDEST];
            padded[..part.len()].copy_from_slice(&from[part.clone()]);
            padded
        });
        let load = |from: &[T]| {
            array::from_fn::<_, VECTORS, _>(|k| T::Vector::<S>::from_slice(simd, &from[k * lanes..][..lanes]))
        };
        let (mut xs, mut ys) = (load(&x), load(&y));
        for _ in 0..iterations {
            for k in 0..VECTORS {
                xs[k] = T::multiply_add::<S>(ys[k], factor::<_, VECTORS>(&e), xs[k]);
            }
            for k in 0..VECTORS {
                ys[k] = T::multiply_add::<S>(xs[k], factor::<_, VECTORS>(&minus_e), ys[k]);
            }
        }
        for k in 0..VECTORS {
            xs[k].store_slice(&mut x[k * lanes..][..lanes]);
            ys[k].store_slice(&mut y[k * lanes..][..lanes]);
        }
        x_out[part.clone()].copy_from_slice(&x[..part.len()]);
        y_out[part.clone()].copy_from_slice(&y[..part.len()]);
    }
}

#[inline(always)]
fn task<S: Simd, T: Turned>(simd: S, turns: (T, u64), outputs: [&mut [T]; 2], inputs: [&[T]; 2]) {
    if has_32_registers(T::Vector::<S>::LEN * size_of::<T>()) {
        turn::<S, T, 12>(simd, turns, outputs, inputs);
    } else {
        turn::<S, T, 8>(simd, turns, outputs, inputs);
    }
}

pub(super) fn kernel<T: Turned>(e: T, iterations: u64) -> HostFunction {
    let level = Level::new();
    Arc::new(move |inputs, outputs| {
        let ([x, y], [x_out, y_out]) = (inputs, outputs) else { return };
        let [x, y] = [x, y].map(|bytes| bytemuck::cast_slice::<u8, T>(bytes).par_chunks(TASK));
        let [x_out, y_out] = [x_out, y_out].map(|bytes| bytemuck::cast_slice_mut::<u8, T>(bytes).par_chunks_mut(TASK));
        (x_out, y_out, x, y).into_par_iter().for_each(
            |(x_out, y_out, x, y)| dispatch!(level, simd => task(simd, (e, iterations), [x_out, y_out], [x, y])),
        );
    })
}
