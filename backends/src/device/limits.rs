//! A device's limits, and the skipping of work that is past them.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use crate::{Error, Kernel, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// The largest allocation.
    pub buffer_bytes: u64,
    /// The largest span that a kernel can be given.
    pub binding_bytes: u64,
    pub workgroups: [u32; 3],
    /// The most invocations in a workgroup.
    pub workgroup_size: u32,
    /// The most invocations along each dimension of a workgroup.
    pub workgroup_shape: [u32; 3],
    pub workgroup_bytes: u32,
}

pub(crate) fn within<T: PartialOrd + Display>(wanted: T, limit: T, what: &str) -> Result<()> {
    if wanted > limit {
        return Err(Error::Unsupported(format!("needs {wanted} {what}; the limit is {limit}")));
    }
    Ok(())
}

impl Limits {
    /// What a shader for any GPU may expect, with buffers of up to `bytes`. The grid is CUDA's.
    pub(crate) const fn usual(bytes: u64) -> Self {
        Self {
            buffer_bytes: bytes,
            binding_bytes: bytes,
            workgroups: [i32::MAX.cast_unsigned(), 65_535, 65_535],
            workgroup_size: 1024,
            workgroup_shape: [1024; 3],
            workgroup_bytes: 64 << 10,
        }
    }

    pub(crate) fn admit_grid(&self, workgroups: [u32; 3], size: [u32; 3]) -> Result<()> {
        within(size.into_iter().fold(1, u32::saturating_mul), self.workgroup_size, "invocations in a workgroup")?;
        let shapes = [(size, self.workgroup_shape, "invocations"), (workgroups, self.workgroups, "workgroups")];
        for (wanted, limit, what) in shapes {
            if wanted.iter().zip(&limit).any(|(it, most)| it > most) {
                return Err(Error::Unsupported(format!("needs {wanted:?} {what}; the limit is {limit:?}")));
            }
        }
        Ok(())
    }

    pub(crate) fn admit(&self, kernel: Kernel, workgroups: [u32; 3]) -> Result<()> {
        within(kernel.workgroup_bytes(), self.workgroup_bytes, "bytes of workgroup memory")?;
        self.admit_grid(workgroups, kernel.entry.workgroup_size)
    }
}
