//! Reads the hardware's counters through CUPTI's Range Profiler, with a range for each kernel.
//!
//! The counters do not fit in one pass. The backend replays the plan itself, so that each pass starts from
//! flushed caches and restored inputs: CUPTI's own replay would leave the caches warm.

use std::{
    collections::BTreeMap,
    ffi::{CStr, CString, c_char},
};

use cudarc::cupti::sys;

use super::{
    cupti::{check, library},
    driver::raw_context,
};
use crate::{
    Counters, Error, Result,
    streams::{Context, Pass},
};

/// No chip that CUPTI 13.0 knows needs more than 50 passes.
const MOST_PASSES: usize = 200;

/// Calls a function that takes one struct, with the fields that are not named set to zero, and gives the struct back.
/// `Group_Name { .. }` calls `cuptiGroupName` with a `CUpti_Group_Name_Params`. The caller's `unsafe` block answers for
/// the pointers among the fields.
macro_rules! call {
    ($params:ident { $($field:ident: $value:expr),* $(,)? }) => {
        pastey::paste! {{
            type Params = sys::[<CUpti_ $params _Params>];
            let mut params = std::mem::MaybeUninit::<Params>::zeroed();
            let at = params.as_mut_ptr();
            (&raw mut (*at).structSize).write(sys::[<$params _Params_STRUCT_SIZE>] as usize);
            $((&raw mut (*at).$field).write($value);)*
            // cudarc's binding would look for a library of its own, so it only vouches for the type.
            let _: unsafe fn(*mut Params) -> sys::CUptiResult = sys::[<cupti $params:camel>];
            let name = stringify!([<cupti $params:camel>]);
            library()
                .and_then(|it| it.find::<unsafe extern "C" fn(*mut Params) -> sys::CUptiResult>(name))
                .and_then(|function| check(function(at), &format!("run {name}")))
                .map(|()| params.assume_init())
        }}
    };
}

/// Each metric has a label, and the names that it goes by on different chips. Those after the first five tell how busy
/// a unit is.
const METRICS: [(&str, &[&CStr]); 15] = [
    ("read", &[c"dram__bytes_read.sum", c"dram__bytes_op_read.sum"]),
    ("written", &[c"dram__bytes_write.sum", c"dram__bytes_op_write.sum"]),
    ("L1 hits", &[c"l1tex__t_sector_hit_rate.pct"]),
    ("L2 hits", &[c"lts__t_sector_hit_rate.pct"]),
    ("occupancy", &[c"sm__warps_active.avg.pct_of_peak_sustained_active"]),
    ("DRAM", &[c"dram__throughput.avg.pct_of_peak_sustained_elapsed"]),
    ("L2", &[c"lts__throughput.avg.pct_of_peak_sustained_elapsed"]),
    ("L1", &[c"l1tex__throughput.avg.pct_of_peak_sustained_elapsed"]),
    ("issue", &[c"sm__issue_active.avg.pct_of_peak_sustained_elapsed"]),
    ("FMA", &[c"sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_elapsed"]),
    ("FP64", &[c"sm__pipe_fp64_cycles_active.avg.pct_of_peak_sustained_elapsed"]),
    ("ALU", &[c"sm__pipe_alu_cycles_active.avg.pct_of_peak_sustained_elapsed"]),
    ("tensor", &[c"sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"]),
    ("load/store", &[c"sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_elapsed"]),
    ("special", &[c"sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_elapsed"]),
];

/// A chip's name, such as GH100, and CUPTI's image of the counters that this card lets be read.
struct Chip {
    name: CString,
    availability: Vec<u8>,
}

fn identify(on: Context) -> Result<Chip> {
    // SAFETY: the context is alive, and the image is null or has the size that CUPTI asks for. The
    // chip's name is CUPTI's own text, and is copied at once.
    unsafe {
        call!(Profiler_Initialize {})?;
        let named = call!(Device_GetChipName { deviceIndex: on.device as usize })?;
        let name = CStr::from_ptr(named.pChipName).into();
        let available = |image, bytes| {
            call!(Profiler_GetCounterAvailability {
                ctx: raw_context(on),
                counterAvailabilityImageSize: bytes,
                pCounterAvailabilityImage: image,
            })
        };
        let mut image = vec![0; available(std::ptr::null_mut(), 0)?.counterAvailabilityImageSize];
        available(image.as_mut_ptr(), image.len())?;
        Ok(Chip { name, availability: image })
    }
}

struct Metrics {
    host: *mut sys::CUpti_Profiler_Host_Object,
    labels: Vec<&'static str>,
    names: Vec<*const c_char>,
}

impl Metrics {
    fn new(chip: &Chip, metrics: &[(&'static str, &'static CStr)]) -> Result<Self> {
        let (labels, names) = metrics.iter().map(|&(label, name)| (label, name.as_ptr())).unzip();
        let availability = if chip.availability.is_empty() { std::ptr::null() } else { chip.availability.as_ptr() };
        // SAFETY: the chip's name and image, and the metrics' names, outlive the calls, which only read them.
        unsafe {
            let made = call!(Profiler_Host_Initialize {
                profilerType: sys::CUpti_ProfilerType::CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                pChipName: chip.name.as_ptr(),
                pCounterAvailabilityImage: availability,
            })?;
            let this = Self { host: made.pHostObject, labels, names };
            call!(Profiler_Host_ConfigAddMetrics {
                pHostObject: this.host,
                ppMetricNames: this.names.as_ptr().cast_mut(),
                numMetrics: this.names.len(),
            })?;
            Ok(this)
        }
    }

    /// All that the chip has. Each name is tried on a new object, since one that has refused a name refuses all others.
    fn of(chip: &Chip) -> Result<Self> {
        let known = METRICS.into_iter().filter_map(|(label, names)| {
            names.iter().map(|&name| (label, name)).find(|&metric| Self::new(chip, &[metric]).is_ok())
        });
        Self::new(chip, &known.collect::<Vec<_>>())
    }

    /// CUPTI's image of which counters are read in which pass.
    fn schedule(&self) -> Result<Vec<u8>> {
        // SAFETY: the host object is alive, and the image has the size that CUPTI asks for.
        unsafe {
            let sized = call!(Profiler_Host_GetConfigImageSize { pHostObject: self.host })?;
            let mut image = vec![0; sized.configImageSize];
            call!(Profiler_Host_GetConfigImage {
                pHostObject: self.host,
                configImageSize: image.len(),
                pConfigImage: image.as_mut_ptr(),
            })?;
            Ok(image)
        }
    }

    /// One kernel's counters. A value that is not a number, such as the hit rate of an unused cache, is left out.
    fn evaluate(&self, readings: &[u8], kernel: usize) -> Result<Counters> {
        let mut values = vec![f64::NAN; self.names.len()];
        // SAFETY: CUPTI only reads the image and the names, and writes one value for each name.
        unsafe {
            call!(Profiler_Host_EvaluateToGpuValues {
                pHostObject: self.host,
                pCounterDataImage: readings.as_ptr(),
                counterDataImageSize: readings.len(),
                rangeIndex: kernel,
                ppMetricNames: self.names.as_ptr().cast_mut(),
                numMetrics: self.names.len(),
                pMetricValues: values.as_mut_ptr(),
            })
        }?;
        let values = self.labels.iter().map(ToString::to_string).zip(values);
        let mut values: BTreeMap<_, _> = values.filter(|(_, value)| value.is_finite()).collect();
        Ok(Counters {
            dram_read_bytes: values.remove("read"),
            dram_write_bytes: values.remove("written"),
            l1_hit_percent: values.remove("L1 hits"),
            l2_hit_percent: values.remove("L2 hits"),
            occupancy_percent: values.remove("occupancy"),
            busy_percent: values,
        })
    }
}

impl Drop for Metrics {
    fn drop(&mut self) {
        // SAFETY: `new` made the object, and nothing uses it after this.
        _ = unsafe { call!(Profiler_Host_Deinitialize { pHostObject: self.host }) };
    }
}

/// CUPTI keeps pointers to both images until the object is disabled.
struct Profiler {
    object: *mut sys::CUpti_RangeProfiler_Object,
    schedule: Vec<u8>,
    readings: Vec<u8>,
}

impl Profiler {
    fn new(on: Context, metrics: &Metrics, ranges: usize) -> Result<Self> {
        let schedule = metrics.schedule()?;
        // SAFETY: the context and the names are alive. Each image is passed with its length, and is
        // neither moved nor resized until `drop` has disabled the object.
        unsafe {
            let enabled = call!(RangeProfiler_Enable { ctx: raw_context(on) })?;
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

    /// Counts during passes of `execute` until `readings` is filled, and gives the number of ranges that there were.
    fn count(&mut self, prepare: Pass, execute: Pass) -> Result<usize> {
        for _ in 0..MOST_PASSES {
            prepare()?;
            // SAFETY: the object is enabled, and the image is the one that it was given.
            unsafe {
                call!(RangeProfiler_Start { pRangeProfilerObject: self.object })?;
                let executed = execute();
                let stopped = call!(RangeProfiler_Stop { pRangeProfilerObject: self.object });
                if executed.and(stopped)?.isAllPassSubmitted != 0 {
                    let decoded = call!(RangeProfiler_DecodeData { pRangeProfilerObject: self.object })?;
                    let kept = call!(RangeProfiler_GetCounterDataInfo {
                        pCounterDataImage: self.readings.as_ptr(),
                        counterDataImageSize: self.readings.len(),
                    })?;
                    return Ok(kept.numTotalRanges + decoded.numOfRangeDropped);
                }
            }
        }
        Err(Error::Unsupported(format!("CUPTI wanted more than {MOST_PASSES} passes")))
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        // SAFETY: `new` enabled the object, and nothing uses it after this.
        _ = unsafe { call!(RangeProfiler_Disable { pRangeProfilerObject: self.object }) };
    }
}

/// The counters of each of the `kernels` that `execute` launches. `prepare` comes before each pass.
pub(super) fn read(on: Context, kernels: usize, prepare: Pass, execute: Pass) -> Result<Vec<Counters>> {
    // SAFETY: the symbol is only looked for.
    if unsafe { library()?.find::<*const ()>("cuptiRangeProfilerEnable") }.is_err() {
        return Err(Error::Unsupported("this CUPTI has no Range Profiler: install CUDA 12.6 or later".into()));
    }
    let metrics = Metrics::of(&identify(on)?)?;
    let mut profiler = Profiler::new(on, &metrics, kernels)?;
    let ranges = profiler.count(prepare, execute)?;
    if ranges != kernels {
        return Err(Error::Unsupported(format!("CUPTI counted {ranges} kernels, and traced {kernels}")));
    }
    (0..kernels).map(|at| metrics.evaluate(&profiler.readings, at)).collect()
}
