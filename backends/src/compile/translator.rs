//! Translates a dispatch to C for one device, unless the device could not run it.

use naga::valid::Capabilities;

use super::matrices::{self, Product};
use crate::{
    Dispatch, Limits, Result,
    translate::{self, Dialect, Signature},
};

pub(crate) struct Translator {
    pub dialect: &'static Dialect,
    pub limits: Limits,
    /// The products of cooperative matrices that the device has.
    pub products: &'static [Product],
    /// What a shader may ask for and the device lacks, each with its name.
    pub lacking: Vec<(Capabilities, &'static str)>,
}

impl Translator {
    pub fn new(dialect: &'static Dialect, limits: Limits) -> Self {
        Self { dialect, limits, products: &[], lacking: Vec::new() }
    }

    /// The kernel's source, and how to launch it.
    pub fn translate(&self, dispatch: &Dispatch) -> Result<(String, Signature)> {
        let program = dispatch.program()?;
        self.limits.admit(program.kernel(), dispatch.workgroups)?;
        program.admit_features(self.lacking.iter().copied())?;
        matrices::admit(&program, self.products)?;
        translate::for_dispatch(&program, self.dialect, dispatch)
    }
}
