//! Gives WGSL's names spellings that no C dialect has a use for.
//!
//! Each ends in one underscore. No keyword, built-in or macro of a target does, and neither does a
//! name that the writer makes up, so no list of reserved words is needed.

use std::collections::HashMap;

#[derive(Default)]
pub(super) struct Names<'a> {
    /// Each name, with the twins that have been tried for it.
    taken: HashMap<String, u32>,
    /// The module's names, if these are a function's.
    outer: Option<&'a Names<'a>>,
}

impl<'a> Names<'a> {
    pub fn within(outer: &'a Names<'a>) -> Self {
        Self { taken: HashMap::new(), outer: Some(outer) }
    }

    fn has(&self, name: &str) -> bool {
        self.taken.contains_key(name) || self.outer.is_some_and(|outer| outer.has(name))
    }

    pub fn fresh(&mut self, label: Option<&str>) -> String {
        let ascii = label.unwrap_or_default().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let stem = ascii.trim_matches('_');
        let stem = if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { stem.into() } else { format!("v{stem}") };
        let first = format!("{stem}_");
        let (mut name, mut twins) = (first.clone(), self.taken.get(&first).copied().unwrap_or(0));
        while self.has(&name) {
            twins += 1;
            name = format!("{stem}_{twins}_");
        }
        self.taken.insert(name.clone(), 0);
        self.taken.insert(first, twins);
        name
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_that_look_alike_in_ascii_stay_apart() {
        let mut names = super::Names::default();
        let spelt = ["int", "int_", "int_1", "é", "è2"].map(|name| names.fresh(Some(name)));
        assert_eq!(spelt, ["int_", "int_1_", "int_1_1_", "v_", "v2_"]);
        assert_eq!(super::Names::within(&names).fresh(Some("int")), "int_2_");
    }
}
