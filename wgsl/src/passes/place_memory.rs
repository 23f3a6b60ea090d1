//! Decides whether a GPU's kernel declares its workgroup memory, or is given it by its launch.
//!
//! A kernel for NVIDIA can declare 48 KiB. Under CUDA a launch can give it all that the card has, in one block, and
//! that also has the alignment that `wgmma` needs. A kernel has all of its variables in the one way or the other.

use std::{cmp::Reverse, mem::take};

use crate::{
    ir::{Kernel, Statement},
    options::DECLARED_BYTES,
};

pub fn run(kernel: &mut Kernel, has_dynamic_memory: bool) {
    if has_dynamic_memory && (kernel.workgroup_bytes() > DECLARED_BYTES || !kernel.scratch.is_empty()) {
        kernel.scratch = kernel.workgroup_variables();
        kernel.scratch.sort_by_key(|variable| Reverse(variable.whole_alignment()));
        kernel.shared.clear();
    } else {
        kernel.shared.extend(take(&mut kernel.scratch).into_iter().map(|variable| Statement::Declare(variable, None)));
    }
}
