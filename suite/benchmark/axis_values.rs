//! The values that a user names for axes, as in `-a AXIS=VALUES`.

use std::collections::BTreeMap;

use crossflop_backends::{Checks, Error};
use itertools::Itertools;

use super::{
    Axis, Domain,
    ranges::{MOST_VALUES, integers, reals},
    unknown,
};
use crate::record::{Params, Value};

/// For each axis that the user named, its values in their order and each once.
#[derive(Clone, Debug, Default)]
pub struct AxisValues(pub BTreeMap<String, Vec<Value>>);

impl AxisValues {
    /// Reads arguments of the form `AXIS=VALUES`. `checks` counts as an axis too.
    pub fn parse<'a>(axes: impl Iterator<Item = &'a Axis>, arguments: &[String]) -> Result<Self, Error> {
        let (checks, mut named) = (Axis::checks(), Self::default());
        let mut axes: Vec<&Axis> = axes.collect();
        axes.push(&checks);
        for argument in arguments {
            let refusal = |cause| Error::Invalid(format!("-a {}: {cause}", argument.escape_debug()));
            named.read(&axes, argument).map_err(refusal)?;
        }
        Ok(named)
    }

    fn read(&mut self, axes: &[&Axis], argument: &str) -> Result<(), String> {
        let (name, list) = argument.split_once('=').ok_or("write AXIS=VALUES, such as n=2^24")?;
        // A shader may have both `n` and `N`.
        let exact = axes.iter().find(|axis| axis.name == name.trim());
        let found = exact.or_else(|| axes.iter().find(|axis| axis.name.eq_ignore_ascii_case(name.trim())));
        let name = &found.ok_or_else(|| unknown("axis", name, axes.iter().map(|axis| &axis.name)))?.name;
        let alike: Vec<_> = axes.iter().copied().filter(|axis| axis.name == *name).collect();
        Axis::read(&alike, list, self.0.entry(name.clone()).or_default())
    }

    pub fn get(&self, axis: &str) -> Option<&Vec<Value>> {
        self.0.get(axis)
    }

    pub fn has(&self, axis: &Axis) -> bool {
        self.0.contains_key(&axis.name)
    }

    /// The named values that the axis admits, or its defaults if none were named.
    pub fn or_defaults(&self, axis: &Axis) -> Vec<Value> {
        self.get(&axis.name).unwrap_or(&axis.defaults).iter().filter(|value| axis.admits(value)).cloned().collect()
    }

    /// Whether each of the params has one of the named values, where any were named.
    pub fn allow(&self, params: &Params) -> bool {
        params.iter().all(|(axis, value)| self.get(axis).is_none_or(|values| values.contains(value)))
    }
}

pub fn checks_of(values: &[Value]) -> Vec<Checks> {
    values.iter().map(|value| if *value == "on".into() { Checks::On } else { Checks::Off }).collect()
}

/// Reads numbers if the text starts as one does, and else a `bool` or a piece of WGSL, such as a type.
fn any_values(text: &str) -> Result<Vec<Value>, String> {
    let is_code =
        text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_alphanumeric() || "_<>(), .+-".contains(c));
    let is_real = text.replace("..", "").contains(['.', '-', 'e']);
    match text.parse() {
        Ok(flag) => Ok(vec![Value::Flag(flag)]),
        _ if is_code => Ok(vec![text.into()]),
        _ if is_real => reals(text),
        _ => integers(text, None),
    }
}

/// Reads one item of a list, which may be a range.
fn values(alike: &[&Axis], text: &str) -> Result<Vec<Value>, String> {
    let widest = alike.iter().find(|axis| matches!(axis.domain, Domain::Any));
    let Axis { name, domain, .. } = widest.unwrap_or(&alike[0]);
    let values = match domain {
        Domain::Any => any_values(text)?,
        Domain::Flag => {
            let flag = text.to_lowercase().parse().map_err(|_| unknown(name, text, ["false", "true"]))?;
            vec![Value::Flag(flag)]
        }
        Domain::Integer { .. } => integers(text, None)?,
        Domain::PowerOfTwo { .. } => integers(text, Some("x2"))?,
        Domain::String { .. } | Domain::Type { .. } => {
            let choices = || alike.iter().flat_map(|axis| axis.domain.choices()).copied();
            let found = choices().find(|choice| choice.eq_ignore_ascii_case(text));
            vec![found.ok_or_else(|| unknown(name, text, choices()))?.into()]
        }
    };
    match values.iter().find(|value| !alike.iter().any(|axis| axis.admits(value))) {
        Some(value) => Err(format!("{name} takes {domain}, and not {value}")),
        None => Ok(values),
    }
}

impl Axis {
    /// Adds a list's values to `known`. Each has to suit at least one of `alike`, the axes of one name.
    pub fn read(alike: &[&Self], list: &str, known: &mut Vec<Value>) -> Result<(), String> {
        // The comma in `array<f32, 4>` separates nothing.
        let mut depth = 0;
        let is_separator = |c: char| {
            depth += i32::from("<(".contains(c)) - i32::from(">)".contains(c));
            c == ',' && depth <= 0
        };
        for text in list.split(is_separator).map(str::trim) {
            // Without this, n=1,000,003 would be read as three sizes.
            if text.len() == 3 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()) {
                return Err("a comma separates values: write a number without any".into());
            }
            let values = values(alike, text)?.into_iter().unique_by(Value::plain);
            known.extend(values.filter(|it| !known.contains(it)).collect_vec());
            if known.len() > MOST_VALUES {
                return Err(format!("an axis takes at most {MOST_VALUES} values"));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values as JSON, or else the refusal.
    fn read(arguments: &[&str]) -> String {
        let mut axes = vec![Axis::new("any", Domain::Any, []), Axis::powers_of_two("tile", [8, 256], &[])];
        axes.extend(crate::catalog::benchmarks().into_iter().flat_map(|benchmark| benchmark.axes));
        match AxisValues::parse(axes.iter(), &arguments.iter().map(ToString::to_string).collect_vec()) {
            Ok(chosen) => serde_json::to_string(&chosen.0).unwrap(),
            Err(usage) => usage.to_string(),
        }
    }

    #[test]
    fn each_kind_of_axis_takes_lists_and_ranges_and_has_each_value_once() {
        assert_eq!(read(&["n=2^16..2^21:x4"]), r#"{"n":[65536,262144,1048576]}"#);
        assert_eq!(read(&["N = 10..30:+10, 10^3", "n=20,7"]), r#"{"n":[10,20,30,1000,7]}"#);
        assert_eq!(read(&["n=2^62..18446744073709551615:x2"]), format!(r#"{{"n":[{},{}]}}"#, 1_u64 << 62, 1_u64 << 63));
        assert_eq!(read(&["order=Random,linear"]), r#"{"order":["random","linear"]}"#);
        assert_eq!(read(&["tile=16..64,2^8"]), r#"{"tile":[16,32,64,256]}"#);
        assert_eq!(read(&["any=0..0.5:+0.25,1.0"]), r#"{"any":[0.0,0.25,0.5,1.0]}"#);
        assert_eq!(read(&["any=2^4..2^5:x2,-1,0.5"]), r#"{"any":[16,32,-1.0,0.5]}"#);
        assert_eq!(read(&["any=true,array<f32, 4>"]), r#"{"any":[true,"array<f32, 4>"]}"#);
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
            ("type=complex", "f32, f64"),
            ("checks=yes", "off, on"),
            ("order=linaer", "Did you mean linear?"),
            ("tile=24", "takes powers of two from 8 to 256, and not 24"),
            ("any=f32; fn", "is not a"),
            ("any=2^64", "64 bits"),
        ] {
            let message = read(&[argument]);
            assert!(message.contains(argument) && message.contains(cause), "{message}");
        }
    }
}
