//! Pools many records into what the page and the Markdown summary show. A row costs a few dozen bytes here, whatever
//! its size in the file.

mod builder;
mod case;
mod contents;
mod figure;
mod fleet;
mod pool;
mod slow;

pub use builder::DigestBuilder;
pub use contents::{Card, Digest, Source, Suspect};
pub use figure::{Figure, Note, Tally};
pub use slow::LEAST_CARDS;
