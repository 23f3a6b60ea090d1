//! Lists devices and architectures. An API whose driver crashes or hangs is absent, and the others are still found.

use std::{rc::Rc, thread, time::Duration};

use crossflop_backends::{Absence, Api, Error, Inventory};
use serde::de::DeserializeOwned;

use super::{connection::Connection, protocol::Request};

fn ask<T: DeserializeOwned>(api: Api, request: &Request, watchdog: Option<Duration>) -> Result<T, Absence> {
    let answer = Connection::start(watchdog, Rc::default()).and_then(|mut worker| worker.ask(request));
    let why = match answer {
        Ok(Ok::<_, Error>(listing)) => return listing,
        Ok(Err(panic)) => format!("the driver's bindings {panic}"),
        Err(error) => error.to_string(),
    };
    Err(Absence::broken(api, format!("while listing its devices, {why}"), Some("Reinstall or update its driver")))
}

/// Children are asked side by side. In one process the drivers are loaded one after another.
fn ask_each<T: DeserializeOwned + Send>(
    apis: &[Api],
    request: fn(Api) -> Request,
    watchdog: Option<Duration>,
) -> Vec<Result<T, Absence>> {
    if watchdog.is_none() {
        return apis.iter().map(|&api| ask(api, &request(api), None)).collect();
    }
    thread::scope(|scope| {
        let threads: Vec<_> = apis.iter().map(|&api| scope.spawn(move || ask(api, &request(api), watchdog))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}

/// The devices of these APIs, and why any API has none.
pub fn inventory(apis: &[Api], watchdog: Option<Duration>) -> Inventory {
    ask_each(apis, Request::List, watchdog).into_iter().collect()
}

/// For each API, the chip and the architecture of each of its GPUs.
pub fn architectures(apis: &[Api], watchdog: Option<Duration>) -> Vec<Result<Vec<(String, String)>, Absence>> {
    ask_each(apis, Request::ListArchitectures, watchdog)
}
