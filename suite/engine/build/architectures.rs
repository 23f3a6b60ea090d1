//! The architecture of each GPU, for build scripts.

use std::time::Duration;

use crossflop_backends::{Api, Cause};
use itertools::Itertools;

use super::targets::compiling;
use crate::engine::{
    Exit, Level, Listener, UsageError, process,
    schedule::{DeviceFilter, device_filters},
};

/// The architectures of the GPUs under these APIs, one for each chip, and the exit status.
pub fn architectures(
    apis: &[String],
    watchdog: Option<Duration>,
    listener: &dyn Listener,
) -> Result<(Vec<String>, Exit), UsageError> {
    let apis = device_filters(apis)?.into_iter().map(|filter| match filter {
        // The other APIs reach their GPUs through these two.
        DeviceFilter::Real | DeviceFilter::All => Ok(vec![Api::Cuda, Api::Hip]),
        DeviceFilter::Api(api) => Ok(vec![compiling(api)?]),
        DeviceFilter::One(id) => Err(UsageError(format!("-d: `arch` takes an API, such as {}", id.api))),
    });
    let apis = apis.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().sorted().dedup().collect_vec();
    let (mut archs, mut chips, mut exit) = (Vec::new(), Vec::new(), Exit::Fine);
    for listing in process::architectures(&apis, process::watchdog(watchdog)) {
        if let Some(absence) = listing.as_ref().err().filter(|absence| absence.cause != Cause::Missing) {
            listener.say(Level::Error, format_args!("{}: {absence}", absence.api));
            exit = exit.min(if absence.cause == Cause::Misconfigured { Exit::Usage } else { Exit::Fault });
        }
        for (chip, arch) in listing.unwrap_or_default() {
            if chip.is_empty() || !chips.contains(&chip) {
                archs.push(arch);
                chips.push(chip);
            }
        }
    }
    Ok((archs, exit))
}
