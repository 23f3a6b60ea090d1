//! `init`: a first manifest for a shader, guessed from its bindings and improved by trying it.

mod guess;
mod template;
mod trials;

pub use trials::write_starter;
