//! The inputs and outputs of each benchmark that a function can be a variant of.
//!
//! The others measure one way of doing something, such as a chain of multiply-adds, and a function could take a short cut.
//! So could one of `nbody`, whose bodies share a few hundred positions.

use super::common::Benchmark;

pub fn add(benchmark: &mut Benchmark) {
    benchmark.signature = match &*benchmark.name {
        "copy" | "mul" => "a[n] -> out[n]",
        "add" | "triad" | "nstream" => "a[n], b[n] -> out[n]",
        "dot" => "a[n], b[n] -> sum[1]",
        "reduce" => "a[n] -> sum[1]",
        "scan" => "a[n] -> out[n], in u32",
        "sort" => "keys[n] -> out[n], in u32",
        "histogram" => "a[n] in u8 -> bins[256] in u32",
        "transpose" => "a[n,n] -> out[n,n]",
        "gemm" => "a[n,n], b[n,n] -> c[n,n], which is f32 for f16",
        "gemv" => "a[n,n], x[n] -> y[n]",
        "softmax" => "a[n/length,length] -> out[n/length,length], or both [n] if the last row is short",
        "stencil" => "a[n,n,n] -> out[n,n,n]",
        "spmv" => "offsets[n+1], columns[entries] in u32, values[entries], x[n] -> y[n]",
        "fft" => "a[n/length,length,2] -> out[n/length,length,2], or complex without the 2",
        "linear" => {
            "x[m,k], w[n,k] -> y[m,n]\n\
             fp8: x[m,k], w[n,k], x_scale[1], w_scale[1] in f32 -> y[m,n] in bf16\n\
             int4: x[m,k], w[n,k/2] in u8, scales[n,k/128] -> y[m,n], in f16"
        }
        "attention" => "q, k, v -> out, all [batch,heads,n,width]",
        "decode" => "q[batch,heads,width], k, v, both [batch,kv_heads,n,width] -> out[batch,heads,width]",
        "rmsnorm" => "x[n,length], gain[length] -> out[n,length]",
        _ => return,
    };
    benchmark.takes_functions = true;
}
