//! How a device is attached: its PCI Express link, its NUMA node, and its peers.

use std::{fs, path::Path};

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

/// How a device is attached. Each part is given only where it is known.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Topology {
    pub link: Option<Link>,
    /// The NUMA node that the device is attached to.
    pub numa_node: Option<u32>,
    /// The ids of the devices whose memory it can reach without the host's.
    pub peer_access: Option<Vec<String>>,
}

/// A PCI Express link at its best. An idle one slows down.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// The transfers a second on each lane.
    pub speed: f64,
    /// The number of lanes.
    pub width: u32,
    /// The lanes that were up when the run began, if those were fewer.
    pub narrowed_to: Option<u32>,
}

/// For each generation of PCI Express, this has the speed and the share of the bits that line coding leaves.
const GENERATIONS: [(f64, f64); 6] =
    [(2.5e9, 0.8), (5e9, 0.8), (8e9, 128.0 / 130.0), (16e9, 128.0 / 130.0), (32e9, 128.0 / 130.0), (64e9, 1.0)];

impl Link {
    fn new(speed: f64, width: u32, now: Option<u32>) -> Option<Self> {
        let narrowed_to = now.filter(|now| (1..width).contains(now));
        (1..=32).contains(&width).then_some(Self { speed, width, narrowed_to })
    }

    pub(crate) fn of_generation(generation: u32, width: u32, now: Option<u32>) -> Option<Self> {
        Self::new(GENERATIONS.get(generation.checked_sub(1)? as usize)?.0, width, now)
    }

    /// The bytes a second each way, before the packets' headers.
    pub(super) fn bandwidth(self) -> Option<f64> {
        let (speed, share) = GENERATIONS.into_iter().find(|(speed, _)| *speed == self.speed)?;
        Some(speed * share * f64::from(self.width) / 8.0)
    }
}

/// The first word of one of a device's files.
fn reading<T: std::str::FromStr>(folder: &Path, file: &str) -> Option<T> {
    fs::read_to_string(folder.join(file)).ok()?.split_whitespace().next()?.parse().ok()
}

/// A card in a slower or narrower slot still lists its own limits, so the bridges above it count too.
fn link_in_sysfs(device: &Path, bridges: usize) -> Option<Link> {
    let limits =
        |folder: &Path| Some((reading::<f64>(folder, "max_link_speed")?, reading::<u32>(folder, "max_link_width")?));
    let path = || device.ancestors().take(bridges.saturating_add(1));
    let (speed, width) = path().map_while(limits).reduce(|a, b| (a.0.min(b.0), a.1.min(b.1)))?;
    Link::new(speed * 1e9, width, path().map_while(|folder| reading(folder, "current_link_width")).min())
}

impl Topology {
    pub(super) fn complete_from_sysfs(&mut self, pci_address: &str) {
        if let Ok(folder) = Path::new("/sys/bus/pci/devices").join(pci_address).canonicalize() {
            // A virtual machine's bridges are made up.
            #[cfg(target_arch = "x86_64")]
            let is_virtual = raw_cpuid::CpuId::new().get_feature_info().is_some_and(|it| it.has_hypervisor());
            #[cfg(not(target_arch = "x86_64"))]
            let is_virtual = false;
            let bridges = if is_virtual { 0 } else { usize::MAX };
            self.link = self.link.or_else(|| link_in_sysfs(&folder, bridges));
            self.numa_node = reading(&folder, "numa_node");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_links_ceiling_is_what_the_specification_gives_for_its_generation() {
        let megabytes =
            |generation, width| Some((Link::of_generation(generation, width, None)?.bandwidth()? / 1e6) as u64);
        assert_eq!([megabytes(2, 1), megabytes(3, 16), megabytes(5, 16)], [Some(500), Some(15_753), Some(63_015)]);
        assert_eq!([megabytes(0, 16), megabytes(9, 16), megabytes(4, 0)], [None; 3]);
    }

    #[test]
    fn a_cards_link_is_no_better_than_its_slot() {
        let root = tempfile::tempdir().unwrap();
        let (slot, card) = (root.path().join("slot"), root.path().join("slot/card"));
        fs::create_dir_all(&card).unwrap();
        let write = |folder: &Path, texts: [&str; 3]| {
            let files = ["max_link_speed", "max_link_width", "current_link_width"];
            files.into_iter().zip(texts).for_each(|(file, text)| fs::write(folder.join(file), text).unwrap());
        };
        write(&slot, ["8.0 GT/s PCIe\n", "8\n", "4\n"]);
        write(&card, ["32.0 GT/s PCIe\n", "16\n", "4\n"]);
        assert_eq!(link_in_sysfs(&card, usize::MAX), Some(Link { speed: 8e9, width: 8, narrowed_to: Some(4) }));
        assert_eq!(link_in_sysfs(&card, 0), Some(Link { speed: 32e9, width: 16, narrowed_to: Some(4) }));
        write(&card, ["Unknown\n", "255\n", "0\n"]);
        assert_eq!(link_in_sysfs(&card, usize::MAX), None);
    }
}
