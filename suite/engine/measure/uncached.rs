//! Makes a plan whose shaders no compiler has seen, so that no cache can shorten their compilation.

use std::hash::{BuildHasher, RandomState};

use crossflop_backends::{Plan, Step};

#[derive(Clone)]
pub(super) struct UncachedPlan {
    pub steps: Vec<Step>,
    /// The shaders' constant that takes any value from 2^31 up, and changes no result.
    pub salt: &'static str,
}

impl UncachedPlan {
    /// The salt is truly random, because drivers keep their caches from one run to the next.
    pub fn plan(&self) -> Plan {
        let (mut steps, value) = (self.steps.clone(), RandomState::new().hash_one(()) as u32 | 1 << 31);
        for step in &mut steps {
            if let Step::Dispatch(dispatch) = step {
                dispatch.shader = dispatch.shader.clone().set(self.salt, value);
            }
        }
        Plan { restore: Vec::new(), steps }
    }
}
