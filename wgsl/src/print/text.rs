//! Lays out pieces of C.

use itertools::Itertools;

const LONG_LIST: usize = 100;

pub fn bare(text: &str) -> &str {
    let Some(inside) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) else { return text };
    let mut depths = inside.bytes().scan(0_i32, |depth, byte| {
        *depth += i32::from(byte == b'(') - i32::from(byte == b')');
        Some(*depth)
    });
    if depths.all(|depth| depth >= 0) { inside } else { text }
}

pub fn call(name: &str, operands: &[impl AsRef<str>]) -> String {
    format!("{name}({})", operands.iter().map(|operand| bare(operand.as_ref())).join(", "))
}

pub fn list(items: &[String]) -> String {
    if items.iter().map(String::len).sum::<usize>() <= LONG_LIST {
        return items.join(", ");
    }
    // A table of short numbers would otherwise be a column.
    let per_line = if items.iter().all(|item| item.len() < 16) { 8 } else { 1 };
    items.chunks(per_line).map(|line| format!("\n{}", line.join(", ")).replace('\n', "\n    ")).join(",")
}

/// Puts lines between braces, one level deeper than the head. Empty lines are dropped.
pub fn braces(head: &str, lines: &str) -> String {
    let mut text = format!("{head}{}{{\n", if head.is_empty() { "" } else { " " });
    text.extend(lines.lines().filter(|line| !line.is_empty()).flat_map(|line| ["    ", line, "\n"]));
    text + "}"
}
