//! Text for people, made from records alone.

pub mod digest;
mod figures;
mod findings;
pub mod junit;
pub mod markdown;
mod notes;
mod profile;
mod sweep;
mod table;
mod transfers;
mod tuning;

pub use figures::binary_size;
pub use findings::findings;
pub use table::{plain_table, status_word, table};
