//! A shader that states its own expected values, for what an expression alone cannot show.
//!
//! A line `check(value) == 1, 2, 3;` becomes a store of the value's lanes as `i32`, and only the
//! host sees the numbers. A check that is never reached fails. `n(5)` is a 5 that no compiler can fold.

use std::fmt::Write;

use crate::{
    case::{Case, Data, Program, words},
    numbers::{I32, Number},
};

const DECLARATIONS: &str = "
@group(0) @binding(0) var<storage> unknown_zero: i32;
@group(0) @binding(1) var<storage, read_write> checked: array<i32>;
fn n(value: i32) -> i32 { return value + unknown_zero; }
";

fn literal(text: &str) -> i128 {
    let number = match text {
        "true" => Ok(1),
        "false" => Ok(0),
        _ => text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16)),
    };
    I32.wrap(number.unwrap_or_else(|_| panic!("`{text}` is not a literal")))
}

/// `data` is what the script binds itself, outside the first two bindings of group 0.
pub fn script(name: &str, text: &str, mut data: Vec<(&'static str, Data)>) -> Case {
    let (mut source, mut expected) = (String::new(), Vec::new());
    for (number, line) in (1..).zip(text.lines()) {
        let Some(check) = line.trim().strip_prefix("check(") else {
            writeln!(source, "{line}").unwrap();
            continue;
        };
        let (value, literals) = check.strip_suffix(';').and_then(|check| check.rsplit_once(") == ")).unwrap();
        let literals: Vec<_> = literals.split(", ").map(literal).collect();
        write!(source, "{{ let seen = {}({value});", I32.vector(literals.len())).unwrap();
        for (lane, &want) in literals.iter().enumerate() {
            let access = if literals.len() == 1 { String::new() } else { format!("[{lane}]") };
            write!(source, " checked[{}] = seen{access};", expected.len()).unwrap();
            expected.push((value.to_owned(), format!("line {number}, lane {lane}"), want));
        }
        source += " }\n";
    }
    data.extend([("unknown_zero", Data::words([0])), ("checked", Data::Poisoned(4 * expected.len()))]);
    Case::new(Program::new(name, &(source + DECLARATIONS), data), move |outputs, verdict| {
        for ((value, place, want), found) in expected.iter().zip(words(&outputs["checked"])) {
            verdict.compare(value, format_args!("{place}"), (*want).into(), Number::Int(found.into()));
        }
    })
}
