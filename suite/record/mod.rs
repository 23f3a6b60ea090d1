//! The result of a run, as plain data, and the file that holds it.
//!
//! These types are the file's format. `docs/record.schema.json` is made from them, so their doc comments are written
//! for the people who read records.

mod accuracy;
mod benchmark;
mod device;
mod findings;
mod highlights;
mod lenient;
mod merge;
mod origin;
mod params;
mod profile;
mod read;
mod released;
mod route;
mod row;
mod run;
mod save;
mod size;
mod status;
mod telemetry;
mod time;
mod variant;
mod work;

pub use accuracy::Accuracy;
pub use benchmark::{BenchmarkEntry, Group, RowKind};
pub use device::{Ceilings, Component, DeviceEntry, DeviceKind, Link, Software, Topology};
pub use findings::Finding;
pub use highlights::{Goal, Goals, Headline, Reference};
pub use origin::{Host, Imported, Source, Statistic, Tool};
pub use params::{CHECKS_AXIS, Params, SIZE_AXIS, Seed, TYPE_AXIS, Value};
pub use profile::{Activity, Counters, Profile, Resources};
pub use read::{REPORT_ENDINGS, files, is_record, read, read_each, would_read};
pub use route::{Place, Route};
pub use row::Row;
pub use run::Record;
pub use save::{Destination, Text};
pub use size::binary_size;
pub use status::{Concern, Status, Warning};
pub use telemetry::{EccErrors, Energy, Telemetry};
pub use time::{Clock, Interval, Mode, Sampling, Time, Timer};
pub use variant::{Checks, Tier, Tuning, revision};
pub use work::{Ceiling, Measure, Quantity, Throughput, Unit, Work};
