//! A GPU's sensors, through NVML, whichever API runs its kernels. They are only ever read.
//!
//! A reading is `None` where the card or its driver does not have that sensor.

use std::sync::LazyLock;

use nvml_wrapper::{
    Nvml,
    bitmasks::device::ThrottleReasons as Reasons,
    enum_wrappers::device::{Clock, EccCounter, MemoryError, TemperatureSensor},
};

use crate::Link;

static NVML: LazyLock<Option<Nvml>> = LazyLock::new(|| Nvml::init().ok());

/// What is holding a GPU's clock down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Brake {
    /// The board's emergency brake. It divides the clock, whatever the clock reads.
    Hardware,
    Heat,
    Power,
}

/// How fast a GPU's cores run at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pace {
    pub hertz: f64,
    pub top_hertz: f64,
    pub brake: Option<Brake>,
}

pub struct Sensors {
    device: nvml_wrapper::Device<'static>,
    top_hertz: f64,
}

fn hertz(megahertz: u32) -> f64 {
    f64::from(megahertz) * 1e6
}

impl Sensors {
    /// `None` unless NVML is installed and knows the card.
    pub fn of(pci_address: &str) -> Option<Self> {
        let device = NVML.as_ref()?.device_by_pci_bus_id(pci_address).ok()?;
        Some(Self { top_hertz: device.max_clock_info(Clock::SM).map_or(0.0, hertz), device })
    }

    /// 0 if it is not known.
    pub(crate) fn top_hertz(&self) -> f64 {
        self.top_hertz
    }

    /// The best that the card and its slot can do.
    pub(crate) fn link(&self) -> Option<Link> {
        let (generation, width) = (self.device.max_pcie_link_gen().ok()?, self.device.max_pcie_link_width().ok()?);
        Link::of_generation(generation, width, self.device.current_pcie_link_width().ok())
    }

    pub fn pace(&self) -> Option<Pace> {
        let reasons = self.device.current_throttle_reasons().unwrap_or(Reasons::empty());
        let brakes = [
            (Reasons::HW_SLOWDOWN | Reasons::HW_THERMAL_SLOWDOWN | Reasons::HW_POWER_BRAKE_SLOWDOWN, Brake::Hardware),
            (Reasons::SW_THERMAL_SLOWDOWN, Brake::Heat),
            (Reasons::SW_POWER_CAP, Brake::Power),
        ];
        Some(Pace {
            hertz: hertz(self.device.clock_info(Clock::SM).ok()?),
            top_hertz: self.top_hertz,
            brake: brakes.into_iter().find(|(signs, _)| reasons.intersects(*signs)).map(|(_, brake)| brake),
        })
    }

    pub fn memory_hertz(&self) -> Option<f64> {
        self.device.clock_info(Clock::Memory).ok().map(hertz)
    }

    pub fn celsius(&self) -> Option<f64> {
        self.device.temperature(TemperatureSensor::Gpu).ok().map(f64::from)
    }

    /// The power that the board is held to, on average.
    pub fn most_watts(&self) -> Option<f64> {
        self.device.enforced_power_limit().ok().map(|milliwatts| f64::from(milliwatts) / 1e3)
    }

    /// What the board has used since its driver was loaded. It moves in steps, some ten a second.
    pub fn millijoules(&self) -> Option<u64> {
        self.device.total_energy_consumption().ok()
    }

    /// The memory errors since the driver was loaded: those that were corrected, and the others.
    pub fn ecc_errors(&self) -> Option<[u64; 2]> {
        let count = |kind| self.device.total_ecc_errors(kind, EccCounter::Volatile).ok();
        Some([count(MemoryError::Corrected)?, count(MemoryError::Uncorrected)?])
    }

    /// The processes that compute on the GPU, by the ids that they have outside any container.
    pub fn processes(&self) -> Vec<u32> {
        self.device.running_compute_processes().unwrap_or_default().iter().map(|process| process.pid).collect()
    }

    /// The percentage of the last second or less in which any kernel ran.
    pub fn busy_percent(&self) -> Option<u32> {
        self.device.utilization_rates().ok().map(|rates| rates.gpu)
    }
}
