//! `devices`: what can be measured here, and why the rest cannot.

use std::time::Duration;

use crossflop_backends::{Api, Device, Inventory, Kind};

use super::{Exit, print, print_json, select};
use crate::{isolate, report::plain_table};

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

fn listing(survey: &Inventory) -> String {
    let header = ["device", "name", "kind", "chip", "memory", "driver"].map(Into::into);
    let mut text = plain_table(header.to_vec(), survey.devices.iter().map(line).collect(), header.len());
    if survey.devices.iter().any(|device| device.kind == Kind::Emulated) {
        text += "An emulator runs only when -d names it, or with -d all.\n";
    }
    for device in &survey.devices {
        text.extend(device.notes.iter().map(|note| format!("{}: {note}.\n", device.id)));
    }
    text += "\nAbsent:\n";
    for absence in &survey.absent {
        text += &format!("{:8} {}.\n", absence.api, absence.reason);
        text.extend(absence.remedy.iter().map(|remedy| format!("{:8} {remedy}.\n", "")));
    }
    text
}

pub(super) fn show(json: bool, watchdog: Duration) -> Exit {
    let survey = isolate::survey(&Api::ALL, watchdog);
    let printed = if json { print_json(&survey) } else { print(&listing(&survey)) };
    select::admit_toolchains(survey.absent.iter()).map_or_else(|usage| usage.report(), |()| printed)
}
