//! Lowers naga's module to the IR, and refuses what the target has no translation for.
//!
//! Lowering keeps the shader's structure, its vectors and its built-in functions. It is the last step that reads
//! naga's arenas.

mod constants;
mod expressions;
mod functions;
mod globals;
mod naming;
mod statements;
mod types;

pub use functions::lower;
