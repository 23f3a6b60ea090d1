//! Gives WGSL's names spellings that no C dialect has a use for.
//!
//! Each ends in one underscore. No keyword, built-in or macro of a target does, and neither does a
//! name that the writer makes up, so no list of reserved words is needed.

use std::collections::HashSet;

#[derive(Clone, Default)]
pub(super) struct Names(HashSet<String>);

impl Names {
    pub fn fresh(&mut self, label: Option<&str>) -> String {
        let ascii = label.unwrap_or_default().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let stem = ascii.trim_matches('_');
        let stem = if stem.starts_with(|c: char| c.is_ascii_alphabetic()) { stem.into() } else { format!("v{stem}") };
        let mut name = format!("{stem}_");
        let mut twin = 0;
        while !self.0.insert(name.clone()) {
            twin += 1;
            name = format!("{stem}_{twin}_");
        }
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
    }
}
