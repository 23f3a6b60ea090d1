//! What the CPU's kernels share.

use fearless_simd::SimdFloatElement;

/// The Rust type of a float kernel's elements: `f32` or `f64`.
pub trait Element: SimdFloatElement + bytemuck::Pod + Send + Sync {
    fn from_f64(value: f64) -> Self;
}

impl Element for f32 {
    fn from_f64(value: f64) -> Self {
        value as Self
    }
}

impl Element for f64 {
    fn from_f64(value: f64) -> Self {
        value
    }
}

/// Splits `len` elements evenly among the threads, and gives the length of one share, as a multiple of `step`.
pub fn share(len: usize, step: usize) -> usize {
    len.div_ceil(rayon::current_num_threads()).next_multiple_of(step)
}

/// Whether a processor whose vectors have this many bytes has 32 vector registers, rather than 16.
pub const fn has_32_registers(vector_bytes: usize) -> bool {
    vector_bytes == 64 || cfg!(target_arch = "aarch64")
}
