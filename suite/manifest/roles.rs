//! What a variant's steps do to each buffer, which decides what is restored and what is compared.

use crossflop_backends::Usage;

use super::{
    Buffer,
    script::Phase,
    wiring::{Access, Wired},
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Role {
    pub is_set_up: bool,
    /// By a timed step.
    pub is_written: bool,
    pub is_written_in_check: bool,
    /// A timed step may read what the buffer held before the execution.
    pub is_read_first: bool,
    /// A native kernel has its address, and could write to it unseen.
    pub is_exposed: bool,
}

impl Role {
    pub fn is_restored(self) -> bool {
        self.is_written || self.is_written_in_check
    }
}

/// A native kernel is taken to use a buffer as the shaders do, and in every way if none uses it.
fn presumed(buffer: &Buffer, all: &[&Wired]) -> Access {
    let ports = all.iter().filter(|step| step.line.phase == Phase::Timed).flat_map(|step| &step.ports);
    let bound = ports.filter(|port| port.buffers.iter().any(|name| *name.get_ref() == buffer.name));
    let uses: Vec<_> = bound.filter_map(|port| Some((port.variable.as_ref()?.usage, port.access?))).collect();
    let may_write = uses.is_empty() || uses.iter().any(|(usage, _)| *usage == Usage::Storage { writable: true });
    Access {
        reads: uses.is_empty() || uses.iter().any(|(_, it)| it.reads),
        writes: may_write && !buffer.is_value,
        replaces: false,
    }
}

/// `steps` are the variant's, and `all` are every variant's.
pub(super) fn role(buffer: &Buffer, steps: &[Wired], all: &[&Wired]) -> Role {
    let (mut role, mut is_replaced) = (Role::default(), false);
    for (phase, port) in steps.iter().flat_map(|step| step.ports.iter().map(|port| (step.line.phase, port))) {
        if port.buffers.iter().all(|name| *name.get_ref() != buffer.name) {
            continue;
        }
        let access = port.access.unwrap_or_else(|| presumed(buffer, all));
        match phase {
            Phase::Setup => role.is_set_up |= access.writes || port.access.is_none(),
            Phase::Check => role.is_written_in_check |= access.writes,
            Phase::Timed => {
                role.is_read_first |= access.reads && !is_replaced;
                role.is_written |= access.writes;
                role.is_exposed |= port.access.is_none();
                is_replaced |= access.replaces && port.buffers.len() == 1;
            }
        }
    }
    role
}
