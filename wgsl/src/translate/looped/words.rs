//! Reads back which variables the writer's own C uses, and how.

use std::collections::HashMap;

/// Each identifier that is not a member's, with its place.
pub fn names_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let placed = words.map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), word));
    placed.filter(move |&(at, _)| !text[..at].ends_with('.') && !text[..at].ends_with("->"))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Use {
    /// Whether the value from before may matter. It does not if the first thing is to assign all of it.
    pub reads: bool,
    pub may_write: bool,
}

/// The writer changes a variable only by a statement that begins with its name, or through its address.
pub(super) fn uses(statements: &str) -> HashMap<&str, Use> {
    let mut all = HashMap::new();
    for statement in statements.split_inclusive(";\n") {
        let replaced = statement.split_once(" = ").map(|(place, _)| place);
        let replaced = replaced.filter(|&place| names_in(statement).skip(1).all(|(_, name)| name != place));
        for (at, name) in names_in(statement) {
            let before = &statement[..at];
            let begins = before.trim_end_matches(' ');
            let begins = begins.is_empty() || begins.ends_with(['\n', ';', '{', '}']) || before.ends_with(") ");
            let first = Use { reads: replaced != Some(name), may_write: false };
            all.entry(name).or_insert(first).may_write |= begins || before.ends_with('&');
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_is_read_unless_all_of_it_is_first_assigned_by_every_invocation() {
        let text = "a = b.c + (f32)d;\ne = e + 1;\nf.x = 0;\nif (active) g = 1;\nif (p) {\n    h = 1;\n    i = a;\n}\n\
                    call(&j, q && k);\n";
        let found = uses(text);
        let having = |test: fn(Use) -> bool| -> String {
            "abcdefghijk".split("").filter(|name| found.get(name).copied().is_some_and(test)).collect()
        };
        assert_eq!(having(|it| it.reads), "bdefghijk");
        assert_eq!(having(|it| it.may_write), "aefghij");
    }
}
