//! Works out which devices are one physical chip, and gives them one model name and one set of ceilings.
//!
//! A backend leaves `chip` as the PCI address, or empty if its API gives none. It need not set `model`.

use crate::{Api, Device, Kind, Link};

pub(crate) fn pci_address(domain: u32, bus: u32, device: u32, function: u32) -> String {
    format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}")
}

/// The name without what a driver adds to it: Mesa ends one with `(RADV NAVI31)`.
fn model(name: &str) -> &str {
    let bare = name.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    bare.map_or(name, |(model, _)| model).trim()
}

/// The lowest rank's name for a chip wins. OpenCL comes last, since AMD's gives only the architecture, `gfx1100`.
fn rank(api: Api) -> u8 {
    match api {
        Api::Cuda | Api::Hip => 0,
        Api::Vulkan | Api::Metal | Api::Dx12 => 1,
        _ => 2,
    }
}

fn complete_topology(device: &mut Device) {
    if device.pci_address().is_some() {
        device.topology.complete_from_sysfs(&device.chip);
    }
    // Beside a processor other than x86-64, a GPU may list a PCI link, and move its data over NVLink.
    let carries_the_data = cfg!(target_arch = "x86_64") && device.kind == Kind::Discrete;
    if let Some(bandwidth) = device.topology.link.filter(|_| carries_the_data).and_then(Link::bandwidth) {
        device.ceilings.get_or_insert_default().link = Some(bandwidth);
    }
}

pub(crate) fn unify_chips(devices: &mut [Device], host: &Device) {
    for device in devices.iter_mut() {
        if device.kind.is_gpu() {
            device.model = model(&device.name).to_owned();
        } else {
            device.model.clone_from(&host.model);
            device.chip.clone_from(&host.chip);
            device.cache_bytes = host.cache_bytes;
            device.memory_bytes = device.memory_bytes.or(host.memory_bytes);
        }
    }

    // Without an address, the nth device of a model is taken for the nth under another API.
    let ordinal = |(at, Device { id, model, .. }): (usize, &Device)| {
        (model.clone(), devices[..at].iter().filter(|other| other.id.api == id.api && other.model == *model).count())
    };
    let ordinals: Vec<_> = devices.iter().enumerate().map(ordinal).collect();
    for (at, ordinal @ (model, nth)) in ordinals.iter().enumerate() {
        if devices[at].chip.is_empty() {
            let twin = devices.iter().zip(&ordinals).find(|&(other, its)| !other.chip.is_empty() && its == ordinal);
            devices[at].chip = twin.map_or_else(|| format!("{model} #{nth}"), |(twin, _)| twin.chip.clone());
        }
    }

    for at in 0..devices.len() {
        let views = devices.iter().filter(|other| other.chip == devices[at].chip);
        if let Some(best) = views.min_by_key(|view| rank(view.id.api)) {
            (devices[at].model, devices[at].ceilings, devices[at].topology.link) =
                (best.model.clone(), best.ceilings, best.topology.link);
        }
        complete_topology(&mut devices[at]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "0000:03:00.0";

    fn gpu(id: &str, name: &str, chip: &str) -> Device {
        Device { id: id.parse().unwrap(), name: name.into(), chip: chip.into(), kind: Kind::Discrete, ..Device::host() }
    }

    /// The model and the chip that each device ends up with.
    fn unified<const N: usize>(mut devices: [Device; N]) -> [[String; 2]; N] {
        unify_chips(&mut devices, &Device { model: "Host CPU".into(), ..Device::host() });
        devices.map(|device| [device.model, device.chip])
    }

    #[test]
    fn one_card_has_one_model_whatever_each_api_calls_it() {
        let views = [gpu("vulkan:0", "AMD Radeon RX 7900 XTX (RADV NAVI31)", FIRST), gpu("opencl:0", "gfx1100", FIRST)];
        assert_eq!(unified(views), [["AMD Radeon RX 7900 XTX", FIRST]; 2]);
    }

    #[test]
    fn twin_cards_stay_apart_without_addresses() {
        let seen = unified(["dx12:0", "dx12:1", "opencl:0", "opencl:1"].map(|id| gpu(id, "Card", "")));
        assert_ne!(seen[0], seen[1]);
        assert_eq!(seen[..2], seen[2..]);
    }

    #[test]
    fn a_chips_ceilings_hold_under_its_other_apis_and_for_no_other_chip() {
        let known = Some(crate::Ceilings { bandwidth: Some(1e12), ..Default::default() });
        let in_cuda = Device { ceilings: known, ..gpu("cuda:0", "Card", FIRST) };
        let mut devices = [gpu("vulkan:0", "Card", FIRST), gpu("vulkan:1", "Card", "0000:04:00.0"), in_cuda];
        unify_chips(&mut devices, &Device::host());
        assert_eq!(devices.map(|device| device.ceilings), [known, None, known]);
    }

    #[test]
    fn an_emulator_is_the_host_cpu() {
        let emulator = Device { kind: Kind::Emulated, ..gpu("vulkan:0", "llvmpipe (LLVM 15.0.6, 256 bits)", "") };
        assert_eq!(unified([emulator]), [["Host CPU", "cpu"]]);
    }
}
