//! The result of a run, as plain data, and the file that holds it.
//!
//! These types are the file's format. `docs/record.schema.json` is made from them, so their doc comments are written
//! for the people who read records.

mod benchmark;
mod device;
mod findings;
mod highlights;
mod lenient;
mod params;
mod read;
mod released;
mod row;
mod run;
mod save;
mod status;
mod telemetry;
mod time;
mod work;

pub use benchmark::{BenchmarkEntry, BenchmarkId, Checks, Group, RowKind, Tier, Tuning, revision};
pub use device::{Ceilings, Component, DeviceEntry, DeviceKind, Link, Software, Topology};
pub use findings::Finding;
pub use highlights::{Against, Goal, Goals, Headline, Highlights, Pass, Reference, Shapes, SizeGoal, Term};
pub use params::{CHECKS_AXIS, Params, Place, Route, SIZE_AXIS, Seed, TYPE_AXIS, Value};
pub use read::{REPORT_ENDINGS, files, is_record, read, read_each, would_read};
pub use row::Row;
pub use run::{Host, Imported, Record, Tool};
pub use save::Destination;
pub use status::{Accuracy, Concern, Status, Warning};
pub use telemetry::{Activity, Counters, EccErrors, Energy, Profile, Resources, Telemetry};
pub use time::{Clock, Interval, Mode, Sampling, Source, Statistic, Time, Timer};
pub use work::{Ceiling, Measure, Quantity, Throughput, Unit, Work, binary_size};
