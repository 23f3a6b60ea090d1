//! Facts about the host's processor and memory.

use std::fs;

use sysinfo::{CpuRefreshKind, MemoryRefreshKind, RefreshKind, System};

use crate::{Api, Device, DeviceId, Kind, Limits};

/// The total and the available bytes, within the control group's limit if there is one.
fn memory() -> Option<(u64, u64)> {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    let (total, available) = (system.total_memory(), system.available_memory());
    // A group's own `free_memory` counts the file cache as taken, which it is not.
    let group = system.cgroup_limits().map(|group| (group.total_memory, group.total_memory.saturating_sub(group.rss)));
    let (limit, room) = group.unwrap_or((total, available));
    (total > 0).then_some((total.min(limit), available.min(room)))
}

pub fn available_memory() -> Option<u64> {
    memory().map(|(_, available)| available)
}

/// All instances of the last cache level together, as Linux lists them: one per socket or chiplet.
fn last_cache_in_sysfs() -> Option<u64> {
    let mut caches = std::collections::BTreeMap::new();
    let cpus = fs::read_dir("/sys/devices/system/cpu").ok()?.flatten();
    for cache in cpus.filter_map(|cpu| fs::read_dir(cpu.path().join("cache")).ok()).flatten().flatten() {
        let read = |file: &str| fs::read_to_string(cache.path().join(file)).ok();
        let level = read("level").and_then(|text| text.trim().parse::<u8>().ok());
        let kib = read("size").and_then(|text| text.trim().strip_suffix('K')?.parse::<u64>().ok());
        if let (Some(level), Some(kib), Some(sharers)) = (level, kib, read("shared_cpu_list")) {
            caches.insert((level, sharers), kib * 1024);
        }
    }
    let (last, _) = caches.keys().next_back()?;
    Some(caches.iter().filter(|((level, _), _)| level == last).map(|(_, bytes)| bytes).sum())
}

#[cfg(target_arch = "x86_64")]
fn last_cache_in_cpuid() -> Option<u64> {
    let last = raw_cpuid::CpuId::new().get_cache_parameters()?.max_by_key(raw_cpuid::CacheParameter::level)?;
    let bytes = last.associativity() * last.physical_line_partitions() * last.coherency_line_size() * last.sets();
    Some((bytes * rayon::current_num_threads().div_ceil(last.max_cores_for_cache())) as u64)
}

impl Device {
    /// The host's processor, without its C compiler, which takes a process to find.
    pub(crate) fn host() -> Self {
        let system = System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
        let brand = system.cpus().first().map(|cpu| cpu.brand().trim()).filter(|brand| !brand.is_empty());
        let name = brand.map_or_else(|| format!("{} CPU", std::env::consts::ARCH), str::to_owned);
        let cache_bytes = last_cache_in_sysfs();
        #[cfg(target_arch = "x86_64")]
        let cache_bytes = cache_bytes.or_else(last_cache_in_cpuid);
        Self {
            chip: "cpu".into(),
            driver: format!("{} threads", rayon::current_num_threads()),
            memory_bytes: memory().map(|(total, _)| total),
            cache_bytes,
            ..Self::new(DeviceId { api: Api::Cpu, index: 0 }, name, Kind::Cpu, Limits::usual(isize::MAX as u64))
        }
    }
}
