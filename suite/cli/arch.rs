//! `arch`: the architecture of each GPU, for build scripts.

use std::time::Duration;

use crossflop_backends::{Api, Cause};

use super::{Exit, Usage, print, select::Wanted, targets::compiling, tell};
use crate::{catalog::extend_once, isolate};

/// The others reach their GPUs through these two.
const VENDORS: [Api; 2] = [Api::Cuda, Api::Hip];

pub(super) fn show(named: &[String], watchdog: Duration) -> Result<Exit, Usage> {
    let mut apis = Vec::new();
    for wanted in Wanted::from_arguments(named)? {
        match wanted {
            Wanted::Real | Wanted::All => extend_once(&mut apis, VENDORS),
            Wanted::Api(api) => extend_once(&mut apis, [compiling(api)?]),
            Wanted::One(id) => return Err(Usage(format!("-d: `arch` takes an API, such as {}", id.api))),
        }
    }
    apis.sort();
    let (mut text, mut chips, mut exit) = (String::new(), Vec::new(), Exit::Fine);
    for listing in isolate::architectures(&apis, watchdog) {
        match listing {
            Ok(found) => {
                for (chip, arch) in found {
                    if chip.is_empty() || !chips.contains(&chip) {
                        text += &format!("{arch}\n");
                        chips.push(chip);
                    }
                }
            }
            Err(absence) if absence.cause == Cause::Missing => {}
            Err(absence) => {
                tell(format_args!("error: {}: {absence}", absence.api));
                exit = exit.min(if absence.cause == Cause::Misconfigured { Exit::Usage } else { Exit::Fault });
            }
        }
    }
    Ok(exit.min(print(&text)))
}
