//! How large default cases are on a device. Only static facts decide it, so a machine runs the same cases every time,
//! under every API of a chip.

use crossflop_backends::{Device, Element, Kind};
use serde::{Deserialize, Serialize};

const MIB: u64 = 1 << 20;
const SMALLEST: u64 = 32 * MIB;
const LARGEST: u64 = 1024 * MIB;
/// The size for a chip of which no API tells the cache or the memory.
const MIDDLE: u64 = 256 * MIB;
/// Memory is to hold this many tensors: up to four for a case, one for the flush, and the rest for other users.
const TENSORS_IN_MEMORY: u64 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scale {
    /// The size of one tensor of a bandwidth benchmark. It is a power of two, well above the last cache.
    pub tensor_bytes: u64,
    /// The size that such a tensor has without `--quick`.
    pub full_tensor_bytes: u64,
    /// How much is written and read between samples to empty the caches.
    pub flush_bytes: u64,
    pub kind: Kind,
    /// The last-level cache, if any API of the chip tells it.
    pub cache_bytes: Option<u64>,
    pub is_quick: bool,
}

impl Scale {
    pub const OF_A_LARGE_GPU: Self = Self {
        tensor_bytes: LARGEST,
        full_tensor_bytes: LARGEST,
        flush_bytes: MIDDLE,
        kind: Kind::Discrete,
        cache_bytes: None,
        is_quick: false,
    };

    /// The scale of a device. `all` includes the same chip under the other APIs.
    pub fn of(device: &Device, all: &[Device]) -> Self {
        let views = || all.iter().filter(|other| other.chip == device.chip).chain([device]);
        let cache = views().filter_map(|view| view.cache_bytes).max();
        let memory = views().filter_map(|view| view.memory_bytes).max();
        let integrated = views().any(|view| view.kind == Kind::Integrated);
        let kind = if integrated { Kind::Integrated } else { device.kind };

        let wanted = match (kind, cache, memory) {
            (Kind::Discrete, _, Some(_)) => LARGEST,
            (Kind::Cpu | Kind::Emulated, Some(cache), _) => (4 * cache).next_power_of_two().clamp(SMALLEST, LARGEST),
            _ => MIDDLE,
        };
        // An emulator's small limit shrinks its own cases, and not those of `cpu:0`.
        let limited = views().filter(|view| view.kind.is_gpu() || view.id == device.id);
        let room =
            limited.map(|view| view.limits.binding_bytes).chain(memory.map(|bytes| bytes / TENSORS_IN_MEMORY)).min();
        let tensor_bytes = wanted.min(1 << room.unwrap_or(wanted).max(MIB).ilog2());

        let flush = match cache {
            Some(cache) if !kind.is_gpu() => 2 * cache,
            _ => MIDDLE.max(2 * cache.unwrap_or(0)),
        };
        let flush_bytes = flush.min(device.limits.buffer_bytes) / 4 * 4;
        Self { tensor_bytes, full_tensor_bytes: tensor_bytes, flush_bytes, kind, cache_bytes: cache, is_quick: false }
    }

    /// The scales of all devices that are like this one but for their memory, their cache and what they can bind.
    pub fn ladder(device: &Device) -> Vec<Self> {
        let powers = |last: u64| (MIB.ilog2()..=last.ilog2()).map(|power| Some(1 << power)).chain([None]);
        let facts = powers(LARGEST).flat_map(|tensor| powers(LARGEST).map(move |cache| (tensor, cache)));
        let like = facts.map(|(tensor, cache_bytes)| Device {
            memory_bytes: tensor.map(|bytes| bytes * TENSORS_IN_MEMORY),
            cache_bytes,
            ..device.clone()
        });
        like.map(|device| Self::of(&device, &[])).collect()
    }

    /// The scale for `--quick`: tensors of twice the last cache, rounded up, where that is less. A large GPU gets
    /// enough that a kernel's start and end, some 10 µs, stay under a twentieth of its time.
    #[must_use]
    pub fn quick(self) -> Self {
        let least = self.by_kind(LARGEST / 2, MIDDLE / 2, SMALLEST);
        Self { is_quick: true, ..self.at_most(least) }
    }

    /// Chooses a size by the kind of device. An emulator counts as a CPU.
    pub fn by_kind(self, discrete: u64, integrated: u64, cpu: u64) -> u64 {
        match self.kind {
            Kind::Discrete => discrete,
            Kind::Integrated => integrated,
            Kind::Cpu | Kind::Emulated => cpu,
        }
    }

    fn at_most(self, least: u64) -> Self {
        let wanted = self.cache_bytes.map_or(MIDDLE / 2, |cache| (2 * cache).next_power_of_two());
        Self { tensor_bytes: self.tensor_bytes.min(wanted.max(least)), ..self }
    }

    /// The scale for a kernel that streams through two tensors or more, which lasts long enough with smaller ones in a
    /// quick run.
    pub fn for_streaming(self) -> Self {
        if self.is_quick { self.at_most(MIDDLE) } else { self }
    }

    /// The elements in one tensor of a bandwidth benchmark.
    pub fn elements(self, element: Element) -> u64 {
        self.tensor_bytes / element.bytes()
    }

    /// The size of all the tensors together, for an algorithm whose check is costly. It is a power of two, and still
    /// well above a real chip's last cache.
    pub fn footprint_bytes(self) -> u64 {
        let enough = (4 * self.cache_bytes.unwrap_or(0)).next_power_of_two().max(LARGEST / 2);
        self.tensor_bytes.min(if self.kind == Kind::Emulated { 8 * MIB } else { enough })
    }

    /// The side of a matrix of f32 that about fills one tensor, in whole tiles.
    pub fn square_side(self) -> u64 {
        let bytes = if self.kind == Kind::Emulated { self.footprint_bytes() } else { self.tensor_bytes };
        (bytes / Element::F32.bytes()).isqrt() / 128 * 128
    }
}

#[cfg(test)]
mod tests {
    use crossflop_backends::{Api, discover};

    use super::*;
    use crate::benchmark::Case;

    fn view(id: &str, kind: Kind, memory: Option<u64>, cache: Option<u64>, binding: u64) -> Device {
        let mut device = discover(&[Api::Cpu]).devices.remove(0);
        device.limits.binding_bytes = binding;
        Device { id: id.parse().unwrap(), kind, memory_bytes: memory, cache_bytes: cache, ..device }
    }

    fn tensors_in_mib(views: &[Device]) -> Vec<u64> {
        views.iter().map(|device| Scale::of(device, views).tensor_bytes / MIB).collect()
    }

    #[test]
    fn every_api_of_a_gpu_gets_the_same_size() {
        let cuda = |memory| view("cuda:0", Kind::Discrete, Some(memory), Some(50 * MIB), memory);
        let dx12 = |binding| view("dx12:0", Kind::Discrete, None, None, binding);
        assert_eq!(tensors_in_mib(&[cuda(81_000 * MIB), dx12(2048 * MIB - 4)]), [1024, 1024]);
        assert_eq!(tensors_in_mib(&[cuda(4096 * MIB), dx12(2048 * MIB - 4)]), [512, 512]);
        assert_eq!(tensors_in_mib(&[cuda(81_000 * MIB), dx12(256 * MIB - 4)]), [128, 128]);
    }

    /// With these, each kind of kernel stayed within a tenth of its full figure on an H100.
    #[test]
    fn a_quick_run_on_a_large_gpu_keeps_its_kernels_long_enough() {
        let card = view("cuda:0", Kind::Discrete, Some(81_000 * MIB), Some(50 * MIB), u64::MAX);
        let quick = Scale::of(&card, &[]).quick();
        let size = |name: &str, element: &str| {
            let benchmark = crate::catalog::benchmarks().into_iter().find(|it| it.name == name).unwrap();
            let case = Case { params: [("type".into(), element.into())].into(), seed: Default::default() };
            benchmark.axes[0].device_defaults.unwrap()(quick, &case)[0]
        };
        let cases = [
            ("triad", "f32"),
            ("reduce", "f32"),
            ("histogram", "u8"),
            ("gemm", "f16"),
            ("gemm", "f32"),
            ("mma", "f16"),
        ];
        assert_eq!(cases.map(|(name, element)| size(name, element)), [1 << 26, 1 << 27, 1 << 30, 4096, 2048, 8192]);
    }

    #[test]
    fn a_cpu_tensor_is_four_times_its_cache_whatever_an_emulator_can_bind() {
        let (memory, cache) = (Some(64_000 * MIB), Some(105 * MIB));
        let views = [
            view("cpu:0", Kind::Cpu, memory, cache, u64::MAX),
            view("vulkan:0", Kind::Emulated, memory, cache, 128 * MIB),
        ];
        assert_eq!(tensors_in_mib(&views), [512, 128]);
        assert_eq!(Scale::of(&views[0], &views).flush_bytes, 210 * MIB);
    }
}
