//! Keeps drivers out of the process that owns the record. Each API is listed, and each device is
//! measured, by a child: this same program, started again, under a watchdog.

mod ahead;
mod child;
mod numa;
mod process;
mod protocol;
mod supervisor;

use std::time::Duration;

pub use child::serve_if_child;
use crossflop_backends::{Absence, Api, Error, Listing, Survey, catch_panic};
use process::Process;
pub use process::kill_children;
use protocol::{Reply, Request};
pub use supervisor::{Facts, Supervisor};

/// Lists these APIs side by side. Also gives those whose driver crashed or hung, which are absent.
pub fn survey(apis: &[Api], patience: Duration) -> (Survey, Vec<Absence>) {
    let list = |api| {
        let mut process = Process::start(patience)?;
        let Reply::Listed(listing) = process.ask(&Request::List(api))? else { return Err(process.confused().into()) };
        listing.map_err(|panic| Error::Lost(format!("the driver's bindings {panic}")))
    };
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = apis.iter().map(|&api| scope.spawn(move || list(api))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    gathered(apis, outcomes)
}

/// Likewise, but in this process, where only a panic is survived.
pub fn survey_here(apis: &[Api]) -> (Survey, Vec<Absence>) {
    gathered(apis, apis.iter().map(|&api| catch_panic(|| crossflop_backends::list(api))).collect())
}

fn gathered(apis: &[Api], outcomes: Vec<Result<Listing, Error>>) -> (Survey, Vec<Absence>) {
    let mut broken = Vec::new();
    let listings = apis.iter().zip(outcomes).map(|(&api, outcome)| {
        outcome.unwrap_or_else(|fate: Error| {
            let absence = Absence::broken(
                api,
                format!("while listing its devices, {fate}"),
                Some("Reinstall or update its driver"),
            );
            broken.push(absence.clone());
            Err(absence)
        })
    });
    (listings.collect(), broken)
}
