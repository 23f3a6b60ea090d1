//! The forms in which cases are written. Each makes a shader and its judge from a short description.

pub mod layout;
pub mod script;
pub mod subgroup;
pub mod table;
