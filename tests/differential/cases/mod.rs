//! Every case. Expected values follow the WGSL specification, and never come from a backend.

mod atomics;
mod builtins;
mod conversions;
mod floats;
mod geometry;
mod integers;
mod layouts;
mod packing;
mod scripts;
mod strips;
mod subgroups;

use crate::case::Case;

pub fn all() -> Vec<Case> {
    let families = [
        integers::cases,
        floats::cases,
        geometry::cases,
        conversions::cases,
        packing::cases,
        layouts::cases,
        scripts::cases,
        builtins::cases,
        atomics::cases,
        subgroups::cases,
        strips::cases,
    ];
    families.into_iter().flat_map(|family| family()).collect()
}
