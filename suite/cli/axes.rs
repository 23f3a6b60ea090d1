//! Reads `-a AXIS=VALUES`.

use std::collections::BTreeMap;

use crossflop_backends::Checks;

use super::{
    Usage,
    values::{MOST_VALUES, numbers},
};
use crate::catalog::{Axis, Benchmark, Domain, Value};

/// The axis that every portable variant has, whatever its benchmark.
pub(super) fn checks() -> Axis {
    Axis { name: "checks", domain: Domain::String { choices: vec!["off", "on"] }, defaults: vec!["off".into()] }
}

/// The values that the user named, in their order and each once.
#[derive(Debug, PartialEq)]
pub(super) struct Chosen {
    pub values: BTreeMap<&'static str, Vec<Value>>,
    pub checks: Vec<Checks>,
}

/// `alike` are the axes of one name, of which a value has to suit at least one.
fn values(alike: &[&Axis], text: &str) -> Result<Vec<Value>, Usage> {
    let Axis { name, domain, .. } = alike[0];
    let integers = |usual_step| numbers(text, usual_step).map(|all| all.into_iter().map(Value::Integer).collect());
    let values: Result<Vec<_>, _> = match domain {
        Domain::Integer { .. } => integers(None),
        Domain::PowerOfTwo { .. } => integers(Some("x2")),
        Domain::Float { .. } => numbers(text, None).map(|all| all.into_iter().map(Value::Number).collect()),
        Domain::String { .. } | Domain::Type { .. } => {
            let mut choices = Vec::new();
            extend_once(&mut choices, alike.iter().flat_map(|axis| axis.domain.choices()).copied());
            let found =
                choices.iter().find(|choice| choice.eq_ignore_ascii_case(text)).map(|&choice| vec![choice.into()]);
            return found.ok_or_else(|| Usage::unknown(name, text, choices));
        }
    };
    let admit = |value| match alike.iter().any(|axis| axis.admits(&value)) {
        true => Ok(value),
        false => Err(Usage(format!("{name} takes {domain}, and not {value}"))),
    };
    values.map_err(Usage)?.into_iter().map(admit).collect()
}

pub(super) fn extend_once<T: PartialEq>(list: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

fn read(chosen: &mut BTreeMap<&'static str, Vec<Value>>, axes: &[&Axis], argument: &str) -> Result<(), Usage> {
    let (name, list) = argument.split_once('=').ok_or_else(|| Usage("write AXIS=VALUES, such as n=2^24".into()))?;
    let alike: Vec<_> = axes.iter().copied().filter(|axis| axis.name.eq_ignore_ascii_case(name.trim())).collect();
    let Some(axis) = alike.first() else {
        let mut names = Vec::new();
        extend_once(&mut names, axes.iter().map(|axis| axis.name));
        return Err(Usage::unknown("axis", name, names));
    };
    let known = chosen.entry(axis.name).or_default();
    for text in list.split(',').map(str::trim) {
        // Else n=1,000,003 would be read as three sizes.
        if text.len() == 3 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(Usage("a comma separates values: write a number without any".into()));
        }
        extend_once(known, values(&alike, text)?);
        if known.len() > MOST_VALUES {
            return Err(Usage(format!("an axis takes at most {MOST_VALUES} values")));
        }
    }
    Ok(())
}

pub(super) fn parse(benchmarks: &[&Benchmark], arguments: &[String]) -> Result<Chosen, Usage> {
    let checks = checks();
    let axes: Vec<_> = benchmarks.iter().flat_map(|benchmark| &benchmark.axes).chain([&checks]).collect();
    let mut values = BTreeMap::new();
    for argument in arguments {
        read(&mut values, &axes, argument)
            .map_err(|cause| Usage(format!("-a {}: {cause}", argument.escape_debug())))?;
    }
    let setting = |value: &Value| if *value == "on".into() { Checks::On } else { Checks::Off };
    let checks = values.remove(checks.name).unwrap_or(checks.defaults).iter().map(setting).collect();
    Ok(Chosen { values, checks })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(arguments: &[&str]) -> Result<Vec<Value>, String> {
        let catalog = crate::catalog::benchmarks();
        let arguments: Vec<_> = arguments.iter().map(ToString::to_string).collect();
        let chosen = parse(&catalog.iter().collect::<Vec<_>>(), &arguments).map_err(|usage| usage.to_string())?;
        Ok(chosen.values["n"].clone())
    }

    #[test]
    fn lists_ranges_and_repeats_give_each_value_once() {
        let expected = |values: &[u64]| Ok(values.iter().copied().map(Value::Integer).collect());
        assert_eq!(sizes(&["n=2^16..2^21:x4"]), expected(&[65_536, 262_144, 1_048_576]));
        assert_eq!(sizes(&["N = 10..30:+10, 10^3", "n=20,7"]), expected(&[10, 20, 30, 1000, 7]));
        assert_eq!(sizes(&["n=2^62..18446744073709551615:x2"]), expected(&[1 << 62, 1 << 63]));
    }

    #[test]
    fn each_kind_of_axis_takes_lists_and_ranges_of_its_own_values() {
        let axis = |name, domain| Axis { name, domain, defaults: Vec::new() };
        let mut benchmark = crate::catalog::benchmarks().remove(0);
        benchmark.axes = vec![
            axis("tile", Domain::PowerOfTwo { least: 8, most: 256 }),
            axis("fill", Domain::Float { least: 0.0, most: 1.0 }),
            axis("order", Domain::String { choices: vec!["rows", "columns"] }),
        ];
        let read = |argument: &str| match parse(&[&benchmark], &[argument.into()]) {
            Ok(chosen) => serde_json::to_string(&chosen.values).unwrap(),
            Err(usage) => usage.to_string(),
        };
        assert_eq!(read("tile=16..64,2^8"), r#"{"tile":[16,32,64,256]}"#);
        assert_eq!(read("fill=0..0.5:+0.25,1"), r#"{"fill":[0.0,0.25,0.5,1.0]}"#);
        assert_eq!(read("order=Columns,rows"), r#"{"order":["columns","rows"]}"#);
        assert!(read("tile=24").ends_with("takes powers of two from 8 to 256, and not 24"));
        assert!(read("fill=1.5").ends_with("takes numbers from 0 to 1, and not 1.5"));
        assert!(read("order=row").ends_with("Did you mean rows?"));
    }

    #[test]
    fn a_bad_value_is_refused_with_its_cause() {
        for (argument, cause) in [
            ("n", "write AXIS=VALUES"),
            ("n=", "not a whole number"),
            ("n=0", "from 1, and not 0"),
            ("n=0..8:x2", "does not go up"),
            ("n=-4", "not a whole number"),
            ("n=1.5", "not a whole number"),
            ("n=1,000,003", "a comma separates values"),
            ("n=2^64", "64 bits"),
            ("n=99999999999999999999", "64 bits"),
            ("n=1..8", "needs a step"),
            ("n=1..8:é", "needs a step"),
            ("n=8..1:x2", "does not go up"),
            ("n=1..8:x1", "does not go up"),
            ("n=1..8:+0", "does not go up"),
            ("n=1..2^60:+1", "at most 1000 values"),
            ("iterations=2^25", "from 1 to 2^24, and not 2^25"),
            ("type=f16", "f32, f64"),
            ("checks=yes", "off, on"),
        ] {
            let message = sizes(&[argument]).unwrap_err();
            assert!(message.contains(argument) && message.contains(cause), "{message}");
        }
    }
}
