//! Loop distribution: shares a loop's accumulators out among groups that fit the registers.
//!
//! Each group goes through all passes before the next begins, so an accumulator has to be with any other that it
//! reads. Beyond that, groups are joined in pairs, each with the one that shares most of its work. For a product of
//! matrices that gives blocks that are near to square, which need the fewest loads.

use std::collections::BTreeSet;

use super::{
    graph::{Id, Kind},
    pass::{Pass, State},
};

struct Group {
    accumulators: Vec<State>,
    /// The loads and the varying nodes that the group needs, with its own accumulators.
    work: BTreeSet<Id>,
}

impl Group {
    fn absorb(&mut self, other: Self) {
        self.accumulators.extend(other.accumulators);
        self.work.extend(other.work);
    }

    fn reads(&self, other: &Self) -> bool {
        other.accumulators.iter().any(|it| self.work.contains(&it.start))
    }
}

/// The smallest groups of which none reads another's accumulators.
fn independent(pass: &Pass) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for &state in &pass.accumulators {
        let mut work = pass.needed_by([state.start, state.end]);
        work.retain(|&it| pass.graph[it].is_varying || matches!(pass.graph[it].kind, Kind::Load { .. }));
        let mut group = Group { accumulators: vec![state], work };
        let tied: Vec<_> = groups.extract_if(.., |other| other.reads(&group) || group.reads(other)).collect();
        tied.into_iter().for_each(|other| group.absorb(other));
        groups.push(group);
    }
    groups
}

/// The work that two groups would both do. `None` if they are better apart, since the registers cannot hold both.
fn saving(pass: &Pass, a: &Group, b: &Group, most: usize) -> Option<usize> {
    let shared: Vec<_> = a.work.intersection(&b.work).collect();
    let arithmetic = shared.iter().filter(|&&&it| matches!(pass.graph[it].kind, Kind::Operation(_))).count();
    let size = a.accumulators.len() + b.accumulators.len();
    (size <= most || arithmetic >= size).then_some(shared.len())
}

/// The registers have room for `most` accumulators.
pub fn distribute(pass: &Pass, most: usize) -> Vec<Vec<State>> {
    let mut groups = independent(pass);
    loop {
        let (count, mut joined) = (groups.len(), Vec::new());
        while !groups.is_empty() {
            let mut group = groups.remove(0);
            let savings = groups.iter().enumerate().filter_map(|(at, it)| Some((at, saving(pass, &group, it, most)?)));
            if let Some((best, _)) = savings.rev().max_by_key(|&(_, saving)| saving) {
                group.absorb(groups.remove(best));
            }
            joined.push(group);
        }
        if joined.len() == count {
            return joined.into_iter().map(|group| group.accumulators).collect();
        }
        groups = joined;
    }
}
