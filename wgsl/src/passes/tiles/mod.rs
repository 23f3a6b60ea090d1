//! The passes that feed NVIDIA's matrix units.

use crate::{
    ir::Module,
    options::{Options, Remark},
};

pub fn run(_: &mut Module, _: &Options) -> Vec<Remark> {
    Vec::new()
}
