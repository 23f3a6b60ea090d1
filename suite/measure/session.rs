//! An open device, kept from one job to the next.

use std::time::Instant;

use crossflop_backends::{Backend, Device, Error, Result, Run, Span, Timing};

use super::{arrays, sampling::Wakefulness};
use crate::{
    catalog::{Array, Scale},
    report::binary_size,
};

/// So many flushes in one submission keep a GPU busy, however short the plan after them is.
const WAKING_FLUSHES: usize = 64;

pub(super) struct Session {
    pub device: Device,
    pub backend: Box<dyn Backend>,
    flush_bytes: u64,
    flush: Option<Span>,
    wakefulness: Wakefulness,
}

impl Session {
    pub fn open(device: &Device, scale: Scale) -> Result<Self> {
        Ok(Self {
            backend: crossflop_backends::open(device)?,
            device: device.clone(),
            flush_bytes: scale.flush_bytes,
            flush: None,
            wakefulness: Wakefulness::default(),
        })
    }

    /// Refuses arrays that the device cannot hold, before anything is allocated.
    pub fn admit(&self, arrays: &[Array], element_bytes: u64) -> Result<()> {
        let within = |needed: u64, limit: Option<u64>, what: &str| match limit {
            Some(limit) if needed > limit => {
                let (needed, limit) = (binary_size(needed), binary_size(limit));
                Err(Error::Unsupported(format!("needs {needed} {what} {limit}")))
            }
            _ => Ok(()),
        };
        let limits = self.device.limits;
        let mut total = if self.flush.is_none() { self.flush_bytes } else { 0 };
        for array in arrays {
            let bytes = array.len.saturating_mul(element_bytes);
            within(arrays::bound_bytes(bytes), Some(limits.binding_bytes), "in one array; the limit is")?;
            within(arrays::guarded_bytes(bytes), Some(limits.buffer_bytes), "in one buffer; the limit is")?;
            total = total.saturating_add(arrays::guarded_bytes(bytes).saturating_mul(arrays::copies(array)));
        }
        within(total, self.device.memory_bytes, "in all; the device has")?;
        within(total, self.backend.free_memory(), "in all; what is free is")
    }

    /// The memory that is written to empty the caches.
    fn flush(&mut self) -> Result<Span> {
        match self.flush {
            Some(span) => Ok(span),
            None => Ok(*self.flush.insert(self.backend.alloc(self.flush_bytes)?.span(0, self.flush_bytes))),
        }
    }

    /// One cold execution of the loaded plan.
    pub fn execute(&mut self) -> Result<Timing> {
        let flush = [self.flush()?];
        let timing = self.backend.run(Run { flush: &flush })?;
        self.wakefulness.worked(timing.device.unwrap_or_default().min(timing.host));
        Ok(timing)
    }

    /// Keeps a GPU busy until its clocks are up, if it has idled for long enough to lower them.
    pub fn wake(&mut self) -> Result<()> {
        if self.device.kind.is_gpu() && self.wakefulness.may_doze(Instant::now()) {
            let (flush, begun) = ([self.flush()?; WAKING_FLUSHES], Instant::now());
            while begun.elapsed() < Wakefulness::RAMP {
                self.backend.run(Run { flush: &flush })?;
            }
            self.wakefulness.woken(Instant::now());
        }
        Ok(())
    }
}
