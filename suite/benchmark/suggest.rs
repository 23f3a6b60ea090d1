//! Suggestions for a name that is not known.

use itertools::Itertools;

pub fn is_like(name: &str, other: &str) -> bool {
    likeness(name, other) > 0.75
}

fn likeness(name: &str, other: &str) -> f64 {
    strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase())
}

/// A message for a name that is none of `known`. It offers those that are nearest, or else all of them.
pub fn unknown(what: &str, name: impl ToString, known: impl IntoIterator<Item = impl ToString>) -> String {
    let name = &name.to_string();
    let all = known.into_iter().map(|it| it.to_string()).unique().collect_vec();
    let mut near: Vec<_> = all.iter().map(String::as_str).filter(|other| is_like(name, other)).collect();
    near.sort_by(|a, b| likeness(name, b).total_cmp(&likeness(name, a)));
    let offer = match (near.is_empty(), all.is_empty()) {
        (false, _) => format!(". Did you mean {}?", near.join(" or ")),
        (true, false) => format!(". Choose from: {}", all.join(", ")),
        (true, true) => String::new(),
    };
    format!("there is no {what} `{}`{offer}", name.escape_debug())
}
