//! Gives names spellings that are unique, and that no C dialect has a use for.
//!
//! A shader's own names end in one underscore. No keyword, built-in or macro of a target does, and neither does a name
//! that the translator makes up, so no list of reserved words is needed.

use std::collections::HashMap;

use crate::ir::Name;

/// The names in one scope of C.
#[derive(Default)]
pub struct Names {
    /// Each name, with the number of variants of it that have been tried.
    taken: HashMap<String, u32>,
}

impl Names {
    pub fn has(&self, name: &str) -> bool {
        self.taken.contains_key(name)
    }

    /// A spelling that this scope does not have yet, and that `is_reserved` allows.
    pub fn fresh(&mut self, name: &Name, is_reserved: impl Fn(&str) -> bool) -> String {
        let (label, mark) = match name {
            Name::Source(label) => (label, "_"),
            Name::Generated(label) => (label, ""),
        };
        let ascii = label.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let stem = ascii.trim_matches('_');
        let stem = if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { stem.into() } else { format!("v{stem}") };
        let first = format!("{stem}{mark}");
        let (mut spelling, mut tried) = (first.clone(), self.taken.get(&first).copied().unwrap_or(0));
        while self.has(&spelling) || is_reserved(&spelling) {
            tried += 1;
            spelling = format!("{first}{tried}{mark}");
        }
        self.taken.insert(spelling.clone(), 0);
        self.taken.insert(first, tried);
        spelling
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_look_alike_in_ascii_stay_apart() {
        let mut names = Names::default();
        let spelt = ["int", "int_", "int_1", "é", "è2"].map(|name| names.fresh(&Name::Source(name.into()), |_| false));
        assert_eq!(spelt, ["int_", "int_1_", "int_1_1_", "v_", "v2_"]);
        assert_eq!(Names::default().fresh(&Name::Source("int".into()), |name| names.has(name)), "int_2_");
        assert_eq!([(); 2].map(|()| names.fresh(&Name::Generated("t".into()), |_| false)), ["t", "t1"]);
    }
}
