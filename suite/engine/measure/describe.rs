//! Describes what the backends and the benchmarks know in the record's own types, which depend on neither.

use crossflop_backends as backends;

use crate::{
    benchmark::Benchmark,
    record::{
        Activity, BenchmarkEntry, Ceilings, Checks, Component, Counters, DeviceEntry, DeviceKind, Link, Resources,
        Software, Topology,
    },
};

impl From<&Benchmark> for BenchmarkEntry {
    fn from(benchmark: &Benchmark) -> Self {
        Self {
            name: benchmark.name.clone(),
            group: benchmark.group,
            summary: benchmark.summary.into(),
            size_axes: benchmark.axes.iter().filter(|axis| axis.is_amount).map(|axis| axis.name.clone()).collect(),
            warm: benchmark.is_warm,
        }
    }
}

impl From<&backends::Device> for DeviceEntry {
    fn from(device: &backends::Device) -> Self {
        Self {
            id: device.id.to_string(),
            name: device.name.clone(),
            model: device.model.clone(),
            chip: device.chip.clone(),
            kind: Some(device.kind.into()),
            arch: device.arch.clone(),
            driver: Some(device.driver.clone()),
            compiler: device.compiler.clone(),
            memory_bytes: device.memory_bytes,
            cache_bytes: device.cache_bytes,
            ceilings: device.ceilings.map(Into::into),
            topology: Some(device.topology.clone().into()).filter(|topology| *topology != Topology::default()),
            ..Self::default()
        }
    }
}

/// The libraries that this process has loaded so far, and the compilers of one API's kernels.
pub fn software_in_use(api: backends::Api) -> Software {
    let described = |all: Vec<backends::Component>| all.into_iter().map(Into::into).collect();
    Software { libraries: described(backends::loaded_libraries()), built_by: described(backends::used_compilers(api)) }
}

macro_rules! same_variants {
    ($from:ty => $to:ty: $($variant:ident),*) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                match value { $(<$from>::$variant => Self::$variant),* }
            }
        }
    };
}

same_variants!(backends::Kind => DeviceKind: Discrete, Integrated, Emulated, Cpu);
same_variants!(backends::Checks => Checks: Off, On);

/// Converts between two structs that have the same fields. Those after the `;` are options of other types.
macro_rules! same_fields {
    ($from:ty => $to:ty: $($field:ident),* $(; $($nested:ident),*)?) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                Self { $($field: value.$field,)* $($($nested: value.$nested.map(Into::into),)*)? }
            }
        }
    };
}

same_fields!(backends::Ceilings => Ceilings:
    bandwidth, link, f32, f64, f16, i32, special, matrix_f16, matrix_tf32, matrix_fp8, matrix_f64, matrix_i8);
same_fields!(backends::Link => Link: speed, width, narrowed_to);
same_fields!(backends::Topology => Topology: numa_node, peer_access; link);
same_fields!(backends::Component => Component: name, version, path);
same_fields!(backends::Resources => Resources: grid, block, registers, shared_bytes, local_bytes);
same_fields!(backends::Counters => Counters:
    dram_read_bytes, dram_write_bytes, l1_hit_percent, l2_hit_percent, occupancy_percent, busy_percent);
same_fields!(backends::Activity => Activity: name, seconds; resources, counters);
