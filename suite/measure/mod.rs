//! Turns a job into a row: set up, check, warm up, sample, and check again.

mod activity;
mod alternation;
mod arrays;
mod cataloged;
mod clock;
mod crowding;
mod digest;
mod energy;
mod flush;
mod guards;
mod job;
mod novel;
mod order;
mod outcome;
mod own;
mod plausibility;
mod profile;
mod pulse;
mod rehearsal;
mod rig;
mod runner;
mod series;
mod session;
mod statistics;
mod stopping;
#[cfg(test)]
mod streams;
mod telemetry;
mod trial;
mod warming;

pub use alternation::{Round, alternate};
pub use job::{Constants, Effort, Job, Own};
pub use order::Order;
pub use outcome::unmeasured;
pub use pulse::Pulse;
pub use runner::Runner;
pub use session::Assignment;
pub use statistics::Sorted;
pub use stopping::{Criteria, MOST_SAMPLES, Rule};
pub use trial::Trial;
