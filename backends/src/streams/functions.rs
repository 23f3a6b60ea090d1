//! Times a caller's function, on whichever streams it launches its work.
//!
//! The clock is on the default stream, where array libraries and plain launches put their work. Every other stream is
//! made to wait for the clock to start, and the clock for every stream, so no work can lie outside it. A function that
//! keeps to the default stream is timed exactly as a plan is.

use std::time::{Duration, Instant};

use super::{
    backend::StreamBackend,
    driver::{Retained, Route},
    hold::PATIENCE,
    stream::Stream,
};
use crate::{Backend, Functions, Holding, Place, Result, Results, Run, SharedMemory, Span, Timing, toolchain::Owned};

/// A wait for all streams takes an H100 1.25 µs. One that takes longer than this has waited for work.
const MOST_JOINING: Duration = Duration::from_micros(5);

/// The events of one call, in the order in which they happen.
struct Events {
    start: Owned,
    /// The end of the work on the default stream.
    end: Owned,
    /// The ends of a wait for all streams, and of a second such wait, which shows what the first one costs by itself.
    joined: [Owned; 2],
    /// The results have been copied.
    copied: Owned,
}

impl Events {
    fn new(stream: &Stream) -> Result<Self> {
        let event = || stream.event();
        Ok(Self { start: event()?, end: event()?, joined: [event()?, event()?], copied: event()? })
    }

    /// The time until the last work on any stream had ended.
    fn elapsed(&self, stream: &Stream) -> Result<Option<Duration>> {
        let [joined, again] = &self.joined;
        let (own, all) = (stream.elapsed(&self.start, &self.end)?, stream.elapsed(&self.start, again)?);
        let cost = stream.elapsed(joined, again)?.map(|cost| 2 * cost.min(MOST_JOINING));
        Ok(own.zip(all).zip(cost).map(|((own, all), cost)| own.max(all.saturating_sub(cost))))
    }
}

impl StreamBackend {
    fn copy_results(&self, stream: &Stream, results: &[(SharedMemory, Span)]) -> Result<()> {
        results.iter().try_for_each(|(from, to)| {
            let to = self.memory.address(to.with_bytes(from.bytes()))?;
            // SAFETY: both ends have so many bytes on this device, and each caller waits before it lets go of them.
            unsafe { stream.copy(Route::Within { from: from.start(), to }, from.bytes() as usize) }
        })
    }

    /// Times the call by the host's clock, with a wait for the whole device.
    fn call_and_wait(&mut self, function: &mut dyn FnMut() -> Results) -> Result<Timing> {
        let (stream, begun) = (&self.memory.stream, Instant::now());
        let results = function();
        stream.enter().and_then(|()| stream.wait_for_the_device())?;
        let host = begun.elapsed();
        self.copy_results(stream, &results).and(stream.wait()).map(|()| Timing { host, ..Timing::default() })
    }
}

impl Functions for StreamBackend {
    fn share(&mut self, span: Span) -> Result<SharedMemory> {
        let (start, &Stream { driver, context, .. }) = (self.memory.address(span)?, &self.memory.stream);
        let retained = Retained::new(driver, context.device)?;
        // SAFETY: the span is inside its buffer, whose memory the keeper gets when it is freed. The context outlives that.
        Ok(unsafe { SharedMemory::new(start, span.bytes, (self.memory.buffers.device.keeper(span.buffer), retained)) })
    }

    fn collect(&mut self, from: &SharedMemory, to: Span) -> Result<()> {
        let stream = self.memory.enter(Place::Device)?;
        stream.wait_for_the_device()?;
        self.copy_results(stream, &[(from.clone(), to)]).and(stream.wait())
    }

    fn call(&mut self, how: Run, function: &mut dyn FnMut() -> Results) -> Result<(Timing, Holding)> {
        self.memory.enter(Place::Device)?.wait_for_the_device()?;
        self.run(Run::preparation(how.flushes))?;
        let Some(all) = self.libraries.all_streams else {
            return self.call_and_wait(function).map(|timing| (timing, Holding::Unavailable));
        };
        let stream = &self.memory.stream.default_stream()?;
        let (events, begun, mut results) = (Events::new(stream)?, Instant::now(), Vec::new());
        let mut enqueue = || {
            stream.record(&events.start)?;
            (all.wait_for)(stream, &events.start)?;
            results = function();
            stream.enter()?;
            stream.record(&events.end)?;
            events.joined.iter().try_for_each(|event| (all.join)(stream).and_then(|()| stream.record(event)))?;
            self.copy_results(stream, &results)?;
            // What a thread launches from now on comes too late for the copy.
            stream.record(&events.copied).and_then(|()| (all.wait_for)(stream, &events.copied))
        };
        let hold = self.hold.as_ref().filter(|_| how.hold);
        let enqueued = hold.map(|hold| hold.during(stream, &mut enqueue)).unwrap_or_else(enqueue);
        let calling = begun.elapsed();
        stream.wait_for_the_device().and(enqueued)?;
        let (host, device) = (begun.elapsed(), events.elapsed(stream)?);
        let (holding, calling) = match hold {
            None => (Holding::NotWanted, Duration::ZERO),
            Some(_) if calling < PATIENCE.mul_f64(0.95) => (Holding::Held, calling),
            Some(_) => (Holding::Expired, calling.min(PATIENCE)),
        };
        Ok((Timing { host, device, calling, ..Timing::default() }, holding))
    }
}
