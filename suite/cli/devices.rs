//! `devices`: what can be measured here, and why the rest cannot.

use std::time::Duration;

use super::console::{fail, print, print_json};
use crate::{
    engine::{self, Device, DeviceKind as Kind, Exit, Inventory},
    report::plain_table,
};

fn line(device: &Device) -> Vec<String> {
    let kind = match device.kind {
        Kind::Discrete => "GPU",
        Kind::Integrated => "integrated GPU",
        Kind::Emulated => "emulator",
        Kind::Cpu => "CPU",
    };
    let memory = device.memory_bytes.map(|bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)));
    vec![
        device.id.to_string(),
        device.name.clone(),
        kind.into(),
        device.chip.clone(),
        memory.unwrap_or_default(),
        device.driver.clone(),
    ]
}

fn listing(inventory: &Inventory) -> String {
    let header = ["device", "name", "kind", "chip", "memory", "driver"].map(Into::into);
    let mut text = plain_table(header.to_vec(), inventory.devices.iter().map(line).collect(), header.len());
    if inventory.devices.iter().any(|device| device.kind == Kind::Emulated) {
        text += "An emulator runs only when -d names it, or with -d all.\n";
    }
    for device in &inventory.devices {
        text.extend(device.notes.iter().map(|note| format!("{}: {note}.\n", device.id)));
    }
    text += "\nAbsent:\n";
    for absence in &inventory.absent {
        text += &format!("{:8} {}.\n", absence.api, absence.reason);
        text.extend(absence.remedy.iter().map(|remedy| format!("{:8} {remedy}.\n", "")));
    }
    text
}

pub(super) fn show(json: bool, watchdog: Option<Duration>) -> Exit {
    let inventory = engine::all_devices(watchdog);
    let printed = if json { print_json(&inventory) } else { print(&listing(&inventory)) };
    engine::admit_toolchains(inventory.absent.iter()).map_or_else(fail, |()| printed)
}
