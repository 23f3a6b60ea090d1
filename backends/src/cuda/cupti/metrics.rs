//! The metrics that a profile asks for, and CUPTI's host side, which turns them into a schedule of
//! counters, and the counters' readings back into them.

use std::ffi::{CStr, c_char};

use cudarc::cupti::sys;

use super::bindings::call;
use crate::{Counters, Result};

/// Where a metric's value goes.
#[derive(Clone, Copy)]
enum Destination {
    Field(fn(&mut Counters) -> &mut Option<f64>),
    Busy(&'static str),
}

/// Each metric has the names that it goes by on different chips.
const METRICS: [(Destination, &[&CStr]); 15] = [
    (Destination::Field(|all| &mut all.dram_read_bytes), &[c"dram__bytes_read.sum", c"dram__bytes_op_read.sum"]),
    (Destination::Field(|all| &mut all.dram_write_bytes), &[c"dram__bytes_write.sum", c"dram__bytes_op_write.sum"]),
    (Destination::Field(|all| &mut all.l1_hit_percent), &[c"l1tex__t_sector_hit_rate.pct"]),
    (Destination::Field(|all| &mut all.l2_hit_percent), &[c"lts__t_sector_hit_rate.pct"]),
    (Destination::Field(|all| &mut all.occupancy_percent), &[c"sm__warps_active.avg.pct_of_peak_sustained_active"]),
    (Destination::Busy("DRAM"), &[c"dram__throughput.avg.pct_of_peak_sustained_elapsed"]),
    (Destination::Busy("L2"), &[c"lts__throughput.avg.pct_of_peak_sustained_elapsed"]),
    (Destination::Busy("L1"), &[c"l1tex__throughput.avg.pct_of_peak_sustained_elapsed"]),
    (Destination::Busy("issue"), &[c"sm__issue_active.avg.pct_of_peak_sustained_elapsed"]),
    (Destination::Busy("FMA"), &[c"sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed"]),
    (Destination::Busy("FP64"), &[c"sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_elapsed"]),
    (Destination::Busy("ALU"), &[c"sm__pipe_alu_cycles_active.avg.pct_of_peak_sustained_elapsed"]),
    (Destination::Busy("tensor"), &[c"sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"]),
    (Destination::Busy("load/store"), &[c"sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_elapsed"]),
    (Destination::Busy("special"), &[c"sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_elapsed"]),
];

/// A chip's name, such as GH100, and CUPTI's image of the counters that this card lets be read.
#[derive(Clone, Copy)]
pub(super) struct Chip<'a> {
    pub name: &'a CStr,
    pub availability: &'a [u8],
}

struct Host(*mut sys::CUpti_Profiler_Host_Object);

impl Host {
    /// `names` point to static texts.
    fn new(chip: Chip, names: &[*const c_char]) -> Result<Self> {
        let availability = if chip.availability.is_empty() { std::ptr::null() } else { chip.availability.as_ptr() };
        // SAFETY: the chip's name and image, and the metrics' names, outlive the calls, which only read them.
        unsafe {
            let made = call!(Profiler_Host_Initialize {
                profilerType: sys::CUpti_ProfilerType::CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                pChipName: chip.name.as_ptr(),
                pCounterAvailabilityImage: availability,
            })?;
            let host = Self(made.pHostObject);
            call!(Profiler_Host_ConfigAddMetrics {
                pHostObject: host.0,
                ppMetricNames: names.as_ptr().cast_mut(),
                numMetrics: names.len(),
            })?;
            Ok(host)
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // SAFETY: `new` made the object, and nothing uses it after this.
        _ = unsafe { call!(Profiler_Host_Deinitialize { pHostObject: self.0 }) };
    }
}

/// Those of the metrics that a chip has.
pub(super) struct Metrics {
    host: Host,
    destinations: Vec<Destination>,
    pub names: Vec<*const c_char>,
}

impl Metrics {
    /// Tries each name on an object of its own, since one that has refused a name refuses all others.
    pub fn of(chip: Chip) -> Result<Self> {
        let known =
            |names: &[&CStr]| names.iter().map(|name| name.as_ptr()).find(|&name| Host::new(chip, &[name]).is_ok());
        let (destinations, names): (_, Vec<_>) =
            METRICS.into_iter().filter_map(|(destination, names)| Some((destination, known(names)?))).unzip();
        Ok(Self { host: Host::new(chip, &names)?, destinations, names })
    }

    /// CUPTI's image of which counters are read in which pass.
    pub fn schedule(&self) -> Result<Vec<u8>> {
        // SAFETY: the host object is alive, and the image has the size that CUPTI asks for.
        unsafe {
            let sized = call!(Profiler_Host_GetConfigImageSize { pHostObject: self.host.0 })?;
            let mut image = vec![0; sized.configImageSize];
            call!(Profiler_Host_GetConfigImage {
                pHostObject: self.host.0,
                configImageSize: image.len(),
                pConfigImage: image.as_mut_ptr(),
            })?;
            Ok(image)
        }
    }

    /// One kernel's counters. A value that is not a number, such as the hit rate of an unused cache, is left out.
    pub fn evaluate(&self, readings: &[u8], kernel: usize) -> Result<Counters> {
        let mut values = vec![f64::NAN; self.names.len()];
        // SAFETY: CUPTI only reads the image and the names, and writes one value for each name.
        unsafe {
            call!(Profiler_Host_EvaluateToGpuValues {
                pHostObject: self.host.0,
                pCounterDataImage: readings.as_ptr(),
                counterDataImageSize: readings.len(),
                rangeIndex: kernel,
                ppMetricNames: self.names.as_ptr().cast_mut(),
                numMetrics: self.names.len(),
                pMetricValues: values.as_mut_ptr(),
            })
        }?;
        let mut counters = Counters::default();
        for (destination, value) in self.destinations.iter().zip(values).filter(|(_, value)| value.is_finite()) {
            match destination {
                Destination::Field(field) => *field(&mut counters) = Some(value),
                Destination::Busy(unit) => _ = counters.busy_percent.insert((*unit).into(), value),
            }
        }
        Ok(counters)
    }
}
