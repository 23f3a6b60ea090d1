//! Turns a job into a row: set up, check, warm up, sample, and check again.

mod arrays;
mod clock;
mod job;
mod runner;
mod sampling;
mod session;
mod trial;

pub use job::Job;
pub use runner::Runner;
pub use sampling::Effort;
pub use trial::Trial;
