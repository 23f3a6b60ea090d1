//! Reads the hardware's counters through CUPTI's Range Profiler, with a range for each kernel.
//!
//! The counters do not fit in one pass. The backend replays the plan itself, so that each pass starts from
//! flushed caches and restored inputs: CUPTI's own replay would leave the caches warm.

use std::ffi::{CStr, CString};

use cudarc::{cupti::sys, driver::sys::CUcontext};

use super::{
    bindings::{call, library},
    metrics::{Chip, Metrics},
};
use crate::{
    Counters, Error, Result,
    cuda::driver::raw_context,
    streams::{Context, Pass},
};

/// No chip that CUPTI 13.0 knows needs more than 50 passes.
const MOST_PASSES: usize = 200;

/// The name of the device's chip, and the image of its available counters.
fn identify(device: usize, context: CUcontext) -> Result<(CString, Vec<u8>)> {
    // SAFETY: the context is alive, and the image is null or has the size that CUPTI asks for. The
    // chip's name is CUPTI's own text, and is copied at once.
    unsafe {
        call!(Profiler_Initialize {})?;
        let named = call!(Device_GetChipName { deviceIndex: device })?;
        let name = CStr::from_ptr(named.pChipName).into();
        let available = |image, bytes| {
            call!(Profiler_GetCounterAvailability {
                ctx: context,
                counterAvailabilityImageSize: bytes,
                pCounterAvailabilityImage: image,
            })
        };
        let mut image = vec![0; available(std::ptr::null_mut(), 0)?.counterAvailabilityImageSize];
        available(image.as_mut_ptr(), image.len())?;
        Ok((name, image))
    }
}

/// CUPTI keeps pointers to both images until the object is disabled.
struct Profiler {
    object: *mut sys::CUpti_RangeProfiler_Object,
    schedule: Vec<u8>,
    readings: Vec<u8>,
}

impl Profiler {
    fn new(context: CUcontext, metrics: &Metrics, ranges: usize) -> Result<Self> {
        let schedule = metrics.schedule()?;
        // SAFETY: the context and the names are alive. Each image is passed with its length, and is
        // neither moved nor resized until `drop` has disabled the object.
        unsafe {
            let enabled = call!(RangeProfiler_Enable { ctx: context })?;
            let mut this = Self { object: enabled.pRangeProfilerObject, schedule, readings: Vec::new() };
            let sized = call!(RangeProfiler_GetCounterDataSize {
                pRangeProfilerObject: this.object,
                pMetricNames: metrics.names.as_ptr().cast_mut(),
                numMetrics: metrics.names.len(),
                maxNumOfRanges: ranges,
                maxNumRangeTreeNodes: ranges as u32,
            })?;
            this.readings = vec![0; sized.counterDataSize];
            call!(RangeProfiler_CounterDataImage_Initialize {
                pRangeProfilerObject: this.object,
                counterDataSize: this.readings.len(),
                pCounterData: this.readings.as_mut_ptr(),
            })?;
            call!(RangeProfiler_SetConfig {
                pRangeProfilerObject: this.object,
                configSize: this.schedule.len(),
                pConfig: this.schedule.as_ptr(),
                counterDataImageSize: this.readings.len(),
                pCounterDataImage: this.readings.as_mut_ptr(),
                range: sys::CUpti_ProfilerRange::CUPTI_AutoRange,
                replayMode: sys::CUpti_ProfilerReplayMode::CUPTI_UserReplay,
                maxRangesPerPass: ranges,
                numNestingLevels: 1,
                minNestingLevel: 1,
                targetNestingLevel: 1,
            })?;
            Ok(this)
        }
    }

    /// Counts during `execute`, and says whether that was the last pass.
    fn pass(&mut self, execute: Pass) -> Result<bool> {
        // SAFETY: the object is enabled.
        unsafe {
            call!(RangeProfiler_Start { pRangeProfilerObject: self.object })?;
            let executed = execute();
            let stopped = call!(RangeProfiler_Stop { pRangeProfilerObject: self.object });
            Ok(executed.and(stopped)?.isAllPassSubmitted != 0)
        }
    }

    /// Fills `readings`, and gives the number of ranges that there were.
    fn decode(&mut self) -> Result<usize> {
        // SAFETY: the object is enabled, and the image is the one that it was given.
        unsafe {
            let decoded = call!(RangeProfiler_DecodeData { pRangeProfilerObject: self.object })?;
            let kept = call!(RangeProfiler_GetCounterDataInfo {
                pCounterDataImage: self.readings.as_ptr(),
                counterDataImageSize: self.readings.len(),
            })?;
            Ok(kept.numTotalRanges + decoded.numOfRangeDropped)
        }
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        // SAFETY: `new` enabled the object, and nothing uses it after this.
        _ = unsafe { call!(RangeProfiler_Disable { pRangeProfilerObject: self.object }) };
    }
}

/// The counters of each of the `kernels` that `execute` launches. `prepare` comes before each pass.
pub(crate) fn read_counters(on: Context, kernels: usize, prepare: Pass, execute: Pass) -> Result<Vec<Counters>> {
    let (device, context) = (on.device as usize, raw_context(on));
    // SAFETY: the symbol is only looked for.
    if unsafe { library()?.find::<*const ()>("cuptiRangeProfilerEnable") }.is_err() {
        return Err(Error::Unsupported("this CUPTI has no Range Profiler: install CUDA 12.6 or later".into()));
    }
    let (name, availability) = identify(device, context)?;
    let metrics = Metrics::of(Chip { name: &name, availability: &availability })?;
    let mut profiler = Profiler::new(context, &metrics, kernels)?;
    for _ in 0..MOST_PASSES {
        prepare()?;
        if profiler.pass(execute)? {
            let ranges = profiler.decode()?;
            if ranges != kernels {
                return Err(Error::Unsupported(format!("CUPTI counted {ranges} kernels, and traced {kernels}")));
            }
            return (0..kernels).map(|at| metrics.evaluate(&profiler.readings, at)).collect();
        }
    }
    Err(Error::Unsupported(format!("CUPTI wanted more than {MOST_PASSES} passes")))
}
