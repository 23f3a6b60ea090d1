//! Profiles a case whose timing is over, in passes of its own, and checks what those leave.

use crossflop_backends::{Activity, Error, Result};

use super::{
    loaded_case::LoadedCase,
    session::{SampleKind, Session},
};
use crate::{benchmark::Stop, record::Profile};

const TRACES: usize = 7;

/// Traces several executions, and gives the one whose steps took the median time.
fn trace(kind: SampleKind, session: &mut Session) -> Result<Vec<Activity>> {
    let mut traces = (0..TRACES).map(|_| session.trace(kind)).collect::<Result<Vec<_>>>()?;
    let seconds = |steps: &[Activity]| steps.iter().map(|step| step.seconds).sum::<f64>();
    traces.sort_by(|a, b| seconds(a).total_cmp(&seconds(b)));
    Ok(traces.swap_remove(TRACES / 2))
}

pub(super) fn take(kind: SampleKind, case: &mut LoadedCase) -> Result<Profile, Stop> {
    let mut steps = case.checked(1, |session| trace(kind, session))?;
    let kernels: Vec<_> = steps.iter_mut().filter(|step| step.resources.is_some()).collect();
    let counted = match kernels.len() {
        0 => Err(Error::Unsupported("only kernels have them".into()).into()),
        count => case.checked(1, |session| session.count(kind, count)),
    };
    let no_counters = match counted {
        Ok(counters) => {
            kernels.into_iter().zip(counters).for_each(|(kernel, counters)| kernel.counters = Some(counters));
            None
        }
        Err(Stop::Device(Error::Unsupported(why))) => Some(why),
        Err(stop) => return Err(stop),
    };
    Ok(Profile { steps: steps.into_iter().map(Into::into).collect(), no_counters })
}
