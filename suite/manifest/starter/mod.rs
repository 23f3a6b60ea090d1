//! `init`: a first manifest for a shader, guessed from its bindings and mended by trying it.

mod template;
mod trials;
mod values;

pub use trials::write_starter;
