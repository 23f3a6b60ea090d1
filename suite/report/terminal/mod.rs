//! Plain text for a terminal: the table that ends a run, and the verdicts of a comparison.

mod cell;
mod kernels;
mod layout;
mod notes;
mod profile;
mod run;
mod settings;
mod transfers;
mod verdicts;

pub use layout::plain_table;
pub use run::table;
pub use verdicts::verdicts;
