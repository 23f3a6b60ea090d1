//! The sensors of an NVIDIA card, through NVML.

use std::sync::LazyLock;

use nvml_wrapper::{
    bitmasks::device::ThrottleReasons as Reasons,
    enum_wrappers::device::{Clock, EccCounter, MemoryError, TemperatureSensor},
};

use super::{CoreClock, Sensors, ThrottleReason};
use crate::Link;

pub(crate) struct Nvml {
    device: nvml_wrapper::Device<'static>,
    /// The highest clock of the cores, or 0 if that is not known.
    pub max_hertz: f64,
}

fn hertz(megahertz: u32) -> f64 {
    f64::from(megahertz) * 1e6
}

impl Nvml {
    pub fn open(pci_address: &str) -> Option<Self> {
        static LIBRARY: LazyLock<Option<nvml_wrapper::Nvml>> = LazyLock::new(|| nvml_wrapper::Nvml::init().ok());
        let device = LIBRARY.as_ref()?.device_by_pci_bus_id(pci_address).ok()?;
        Some(Self { max_hertz: device.max_clock_info(Clock::SM).map_or(0.0, hertz), device })
    }

    /// The best link that the card and its slot can make together.
    pub fn link(&self) -> Option<Link> {
        let (generation, width) = (self.device.max_pcie_link_gen().ok()?, self.device.max_pcie_link_width().ok()?);
        Link::of_generation(generation, width, self.device.current_pcie_link_width().ok())
    }
}

impl Sensors for Nvml {
    fn core_clock(&self) -> Option<CoreClock> {
        use ThrottleReason::{Hardware, Heat, Power};
        let active = self.device.current_throttle_reasons().unwrap_or(Reasons::empty());
        let reasons = [
            (Reasons::HW_SLOWDOWN | Reasons::HW_THERMAL_SLOWDOWN | Reasons::HW_POWER_BRAKE_SLOWDOWN, Hardware),
            (Reasons::SW_THERMAL_SLOWDOWN, Heat),
            (Reasons::SW_POWER_CAP, Power),
        ];
        Some(CoreClock {
            hertz: hertz(self.device.clock_info(Clock::SM).ok()?),
            max_hertz: self.max_hertz,
            throttle: reasons.into_iter().find(|(flags, _)| active.intersects(*flags)).map(|(_, reason)| reason),
        })
    }

    fn memory_hertz(&self) -> Option<f64> {
        self.device.clock_info(Clock::Memory).ok().map(hertz)
    }

    fn celsius(&self) -> Option<f64> {
        self.device.temperature(TemperatureSensor::Gpu).ok().map(f64::from)
    }

    fn power_limit_watts(&self) -> Option<f64> {
        self.device.enforced_power_limit().ok().map(|milliwatts| f64::from(milliwatts) / 1e3)
    }

    fn millijoules(&self) -> Option<u64> {
        self.device.total_energy_consumption().ok()
    }

    fn ecc_errors(&self) -> Option<[u64; 2]> {
        let count = |kind| self.device.total_ecc_errors(kind, EccCounter::Volatile).ok();
        Some([count(MemoryError::Corrected)?, count(MemoryError::Uncorrected)?])
    }

    fn processes(&self) -> Vec<u32> {
        self.device.running_compute_processes().unwrap_or_default().iter().map(|process| process.pid).collect()
    }

    fn busy_percent(&self) -> Option<u32> {
        self.device.utilization_rates().ok().map(|rates| rates.gpu)
    }
}
