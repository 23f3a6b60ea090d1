//! Keeps drivers out of the process that owns the record. Each API is listed, and each device is
//! measured, by a child: this same program, started again, under a watchdog.

mod ahead;
mod child;
mod numa;
mod process;
mod protocol;
mod stderr;
mod supervisor;
mod workshop;

use std::time::Duration;

pub use child::serve_if_child;
use crossflop_backends::{Absence, Api, Error, Inventory, catch_panic};
use process::Process;
pub use process::kill_children;
use protocol::{Reply, Request};
pub use supervisor::{Facts, Supervisor};
pub use workshop::{build, target};

fn broken(api: Api, fate: &Error) -> Absence {
    Absence::broken(api, format!("while listing its devices, {fate}"), Some("Reinstall or update its driver"))
}

/// Asks a child about each API, side by side. One whose driver crashes or hangs is absent.
fn ask_each<T: Send>(
    apis: &[Api],
    patience: Duration,
    request: fn(Api) -> Request,
    read: impl Fn(Reply) -> Option<Result<Result<T, Absence>, Error>> + Sync,
) -> Vec<Result<T, Absence>> {
    let ask = |api| {
        let mut process = Process::start(patience)?;
        let answer = read(process.ask(&request(api))?).ok_or_else(|| process.confused())?;
        answer.map_err(|panic| Error::Lost(format!("the driver's bindings {panic}")))
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            apis.iter().map(|&api| scope.spawn(move || ask(api).map_err(|fate| broken(api, &fate))?)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

pub fn survey(apis: &[Api], patience: Duration) -> Inventory {
    let read = |reply| if let Reply::Listed(listing) = reply { Some(listing) } else { None };
    ask_each(apis, patience, Request::List, read).into_iter().collect()
}

/// Likewise, but in this process, where only a panic is survived.
pub fn survey_here(apis: &[Api]) -> Inventory {
    apis.iter()
        .map(|&api| catch_panic(|| crossflop_backends::list(api)).map_err(|panic| broken(api, &panic))?)
        .collect()
}

/// For each API, the chip and the architecture of each of its GPUs.
pub fn architectures(apis: &[Api], patience: Duration) -> Vec<Result<Vec<(String, String)>, Absence>> {
    let read = |reply| if let Reply::Architectures(listing) = reply { Some(listing) } else { None };
    ask_each(apis, patience, Request::ListArchitectures, read)
}
