//! Brings a record of the first release up to date as it is read.
//!
//! That release wrote no kind in a row, no list of benchmarks and no `quick`, and for some benchmarks it counted only
//! the bytes or only the FLOP. This is the one file among the readers of records that knows benchmarks by name. Its
//! table describes that release, so it never grows.

use super::{
    BenchmarkEntry,
    Group::{self, Algorithms, Arithmetic, Bandwidth, Memory, Overhead, Transfers},
    Record, Row, RowKind,
    RowKind::{
        Algorithm, CacheBandwidth, CacheLatency, IntensitySweep, Launch, MatrixPeak, Operation, Stream, Transfer,
        VectorPeak, WorkgroupMemory,
    },
    Sampling, TYPE_AXIS, Work,
};

const BENCHMARKS: [(&str, Group, RowKind, &str); 29] = [
    ("copy", Bandwidth, Stream, "out = a"),
    ("mul", Bandwidth, Stream, "out = 3a"),
    ("add", Bandwidth, Stream, "out = a + b"),
    ("triad", Bandwidth, Stream, "out = a + 3b"),
    ("nstream", Bandwidth, Stream, "out += a + 3b"),
    ("dot", Bandwidth, Stream, "the sum of a[i] * b[i]"),
    ("reduce", Bandwidth, Stream, "the sum of a[i]"),
    ("fma", Arithmetic, VectorPeak, "chains of fused multiply-adds on n pairs of numbers"),
    ("special", Arithmetic, Operation, "n sums of exp, sin or the inverse square root"),
    ("mma", Arithmetic, MatrixPeak, "products of 64x32 by 32x64 on the matrix units, added up in n blocks"),
    ("roofline", Arithmetic, IntensitySweep, "`intensity` FLOP for each byte of n f32 elements, which are read once"),
    ("cache", Memory, CacheBandwidth, "read bandwidth, with a working set of n 32-bit elements"),
    ("latency", Memory, CacheLatency, "a pointer chase, with a working set of n 32-bit elements"),
    ("shared", Memory, WorkgroupMemory, "n invocations read 32-bit words of workgroup memory, `stride` words apart"),
    ("gather", Memory, Operation, "reads of every `stride`th of n 32-bit elements, in order or shuffled"),
    ("atomics", Memory, Operation, "n invocations add to `addresses` 32-bit counters, in storage or workgroup memory"),
    ("launch", Overhead, Launch, "n tiny kernels and one wait, by the host's clock"),
    ("scan", Algorithms, Algorithm, "out[i] = a[0] + ... + a[i]"),
    ("sort", Algorithms, Algorithm, "n random keys, into another array in rising order"),
    ("histogram", Algorithms, Algorithm, "how often each of the 256 values occurs among n bytes"),
    ("transpose", Algorithms, Algorithm, "the transpose of a square matrix of side n"),
    ("gemm", Algorithms, Algorithm, "the product of two square matrices of side n"),
    ("gemv", Algorithms, Algorithm, "a square matrix of side n times a vector"),
    ("softmax", Algorithms, Algorithm, "the softmax of each row of `length` among n elements"),
    ("stencil", Algorithms, Algorithm, "a seven-point stencil over a cube of side n"),
    ("spmv", Algorithms, Algorithm, "a sparse matrix of side n, with uneven compressed rows, times a vector"),
    ("fft", Algorithms, Algorithm, "the Fourier transform of each `length` among n complex points"),
    ("nbody", Algorithms, Algorithm, "the force and energy of each of n charged bodies, from all pairs"),
    ("transfer", Transfers, Transfer, "copies between host and devices"),
];

/// The count that a row lacks for its place on the roofline.
fn missing_work(row: &Row) -> Option<Work> {
    let n = row.size()? as f64;
    Some(match &*row.benchmark {
        "triad" | "dot" => Work::Flops(2.0 * n),
        // A cell takes six additions and two multiplications.
        "stencil" => Work::Flops(8.0 * n.powi(3)),
        // By convention, each point of a transform of length L takes 5 log₂ L.
        "fft" => Work::Flops(5.0 * n * f64::from(row.params.get("length")?.as_integer()?.checked_ilog2()?)),
        // A and B are read, and C is written, in f32 at least.
        "gemm" if row.params.get(TYPE_AXIS)?.as_text()? == "f16" => Work::Bytes(8.0 * n * n),
        "gemm" if row.params.get(TYPE_AXIS)?.as_text()? == "f64" => Work::Bytes(24.0 * n * n),
        "gemm" => Work::Bytes(12.0 * n * n),
        // Four f32 are read for a body, and four are written.
        "nbody" => Work::Bytes(32.0 * n),
        _ => return None,
    })
}

/// Whether the limits are those that `--quick` set. Other flags may have replaced some of them.
fn is_quick(sampling: &Sampling) -> bool {
    let Sampling { min_samples, min_time, max_noise, timeout, .. } = *sampling;
    [min_samples == 3, min_time == 0.0, max_noise == 0.02, timeout == 0.02].into_iter().filter(|&it| it).count() >= 2
}

impl Record {
    /// Fills in what the first release did not write. What the record already says is left alone.
    pub fn upgrade(&mut self) {
        self.quick = self.quick.or(self.sampling.as_ref().map(is_quick));
        for (name, group, kind, summary) in BENCHMARKS {
            if self.benchmark(name).is_some() || self.results.iter().all(|row| row.benchmark != name) {
                continue;
            }
            let size_axes = match name {
                "fma" | "special" | "mma" | "shared" | "atomics" => vec!["iterations".into()],
                "cache" => vec!["reads".into()],
                _ => Vec::new(),
            };
            self.benchmarks.push(BenchmarkEntry {
                name: name.into(),
                group: Some(group),
                summary: summary.into(),
                size_axes,
                warm: matches!(kind, CacheBandwidth | CacheLatency | Launch),
            });
            for row in self.results.iter_mut().filter(|row| row.benchmark == name && row.manifest.is_none()) {
                row.kind.get_or_insert(kind);
                if let Some(work) = missing_work(row).filter(|_| !row.work.is_empty()) {
                    row.work.entry(work.name().into()).or_insert(work.amount());
                }
            }
        }
    }
}
