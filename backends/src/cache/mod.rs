//! The cache of compiled kernels on disk, for every compiler.
//!
//! An entry is the file `kernels/API/ARCH/RECIPE/COMPILER`, the last two being digests. The recipe holds nothing of the
//! machine, so the folder can be copied. A machine with a compiler takes only that compiler's entries, and one with
//! none takes anyone's.

mod entry;
mod includes;
mod recipe;

pub(crate) use recipe::Recipe;
pub use recipe::{Built, uncached};
