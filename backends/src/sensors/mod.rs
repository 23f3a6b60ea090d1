//! What a device's sensors can be asked, whichever API runs its kernels. They are only ever read.

#[cfg(feature = "nvml")]
pub(crate) mod nvml;

/// Why a device's clock is held down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThrottleReason {
    /// The board's emergency signal, which divides the clock whatever the clock reads.
    Hardware,
    Heat,
    Power,
}

/// How fast a device's cores run at one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CoreClock {
    pub hertz: f64,
    /// The highest clock that the device has, or 0 if that is not known.
    pub max_hertz: f64,
    pub throttle: Option<ThrottleReason>,
}

/// The sensors of one device. A reading is `None` where the device or its driver has no such sensor.
pub trait Sensors: Send + Sync {
    fn core_clock(&self) -> Option<CoreClock>;

    fn memory_hertz(&self) -> Option<f64>;

    fn celsius(&self) -> Option<f64>;

    /// The power that the board is held to, on average.
    fn power_limit_watts(&self) -> Option<f64>;

    /// The energy that the board has used since its driver was loaded. It moves in steps, some ten a second.
    fn millijoules(&self) -> Option<u64>;

    /// The memory errors since the driver was loaded: those that were corrected, and the others.
    fn ecc_errors(&self) -> Option<[u64; 2]>;

    /// The processes that compute on the device, by the ids that they have outside any container.
    fn processes(&self) -> Vec<u32>;

    /// The percentage of the last second or less in which any kernel ran.
    fn busy_percent(&self) -> Option<u32>;
}
