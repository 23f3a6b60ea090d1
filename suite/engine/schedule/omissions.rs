//! Tells the user of benchmarks and variants that were asked for and have no job.

use itertools::Itertools;

use super::{Devices, Selection};
use crate::{
    benchmark::{Axis, Variant},
    engine::{Level, Listener},
};

pub fn explain_omissions(selection: &Selection, devices: &Devices, listener: &dyn Listener) {
    let named = &selection.axis_values;
    for benchmark in &selection.benchmarks {
        let name = &benchmark.name;
        let is_unmet = |axis: &&Axis| named.has(axis) && named.or_defaults(axis).is_empty();
        let lacks_a_size = |&(_, scale): &_| benchmark.cases(named, Some(scale)).is_ok_and(|cases| cases.is_empty());
        if let Some(axis) = benchmark.axes.iter().find(is_unmet) {
            listener.say(Level::Note, format_args!("{name} is left out, since it takes no such {}", axis.name));
        } else if devices.scaled().iter().any(lacks_a_size) {
            listener
                .say(Level::Note, format_args!("{name} is left out, since that case has no default size: name an n"));
        }
        let has_no_device = |variant: &&Variant| devices.chosen.iter().all(|it| !variant.apis.contains(&it.id.api));
        for variant in selection.variants(benchmark).filter(|it| it.is_expected_to_run).filter(has_no_device) {
            let (variant, apis) = (&variant.name, variant.apis.iter().join(", "));
            listener.say(Level::Note, format_args!("{name} ({variant}) is left out, since it runs only on {apis}"));
        }
    }
}
