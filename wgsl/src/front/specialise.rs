//! The only rewriting that WGSL text undergoes: new right-hand sides for top-level declarations,
//! and `enable` directives taken out, to be put in front.
//!
//! Lines keep their numbers, so an error still points into the file.

use std::ops::Range;

pub(super) fn without_comments(source: &str) -> Vec<u8> {
    let mut code = source.as_bytes().to_vec();
    let (mut at, mut depth) = (0, 0_u32);
    while at < code.len() {
        // So many of the next bytes are in a comment. The end of a line never counts as one.
        let width;
        (width, depth) = match &code[at..] {
            [b'\n' | b'\r', ..] => (0, depth),
            [b'/', b'*', ..] => (2, depth + 1),
            [b'*', b'/', ..] if depth > 0 => (2, depth - 1),
            _ if depth > 0 => (1, depth),
            rest @ [b'/', b'/', ..] => (rest.iter().take_while(|byte| !b"\n\r".contains(byte)).count(), 0),
            _ => (0, 0),
        };
        code[at..at + width].fill(b' ');
        at += width.max(1);
    }
    code
}

/// Where a name follows this keyword, for what naga keeps no place of.
pub(super) fn find_declaration(source: &str, keyword: &str, name: &str) -> Option<naga::Span> {
    let code = without_comments(source);
    let is_it = |&at: &usize| {
        let goes_on = source[at + name.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_');
        code[at] != b' ' && !goes_on && code[..at].trim_ascii_end().ends_with(keyword.as_bytes())
    };
    let at = source.match_indices(name).map(|(at, _)| at).find(is_it)?;
    Some(naga::Span::new(at as u32, (at + name.len()) as u32))
}

/// What stands at the top level and ends in a semicolon.
struct Declaration {
    keyword: String,
    /// The words between the keyword and any `=`. The first is the name.
    words: Vec<String>,
    whole: Range<usize>,
    right_hand_side: Option<Range<usize>>,
}

/// Finds the top-level declarations. `@id(3)` is the only attribute of a declaration that can be set.
fn declarations(source: &str) -> Vec<Declaration> {
    let code = without_comments(source);
    let (mut found, mut start, mut depth) = (Vec::new(), 0, 0_i32);
    for (at, byte) in code.iter().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' => (depth, start) = (depth - 1, at + 1),
            b';' if depth == 0 => {
                let equals = code[start..at].iter().position(|&byte| byte == b'=').map(|offset| start + offset);
                let head = String::from_utf8_lossy(&code[start..equals.unwrap_or(at)]);
                let words =
                    head.split(|c: char| c.is_whitespace() || ":,)".contains(c)).filter(|word| !word.is_empty());
                let mut words = words.skip_while(|word| !["alias", "const", "override", "enable"].contains(word));
                if let Some(keyword) = words.next() {
                    found.push(Declaration {
                        keyword: keyword.to_owned(),
                        words: words.map(str::to_owned).collect(),
                        whole: start..at + 1,
                        right_hand_side: equals.map(|equals| equals + 1..at),
                    });
                }
                start = at + 1;
            }
            _ => {}
        }
    }
    found
}

pub(super) fn settable(source: &str) -> impl Iterator<Item = String> + use<> {
    let named = declarations(source).into_iter().filter(|declaration| declaration.keyword != "enable");
    named.filter_map(|declaration| declaration.words.into_iter().next())
}

/// A number takes the type of the literal that it replaces: `8` for `4u` is `8u`, and for `0.5` is `8.0`.
fn like(old: &str, value: &str) -> String {
    let is_decimal = |text: &str| text.parse::<f64>().is_ok() && text.contains(|c: char| c.is_ascii_digit());
    let (digits, suffix) = old.split_at(old.trim_end_matches(['u', 'i', 'l', 'f', 'h']).len());
    let is_hex_integer = digits.starts_with("0x") && suffix.ends_with(['u', 'i']);
    match suffix {
        _ if !is_decimal(value) => value.to_owned(),
        _ if is_hex_integer => format!("{value}{}", suffix.trim_start_matches('f')),
        "" if is_decimal(digits) && digits.contains(['.', 'e']) && !value.contains(['.', 'e']) => format!("{value}.0"),
        _ if is_decimal(digits) => format!("{value}{suffix}"),
        _ => value.to_owned(),
    }
}

pub(super) fn replace(source: &str, name: &str, value: &str) -> Option<String> {
    let is_it = |it: &Declaration| it.keyword != "override" && it.words.first().is_some_and(|first| first == name);
    let old = declarations(source).into_iter().find(is_it)?.right_hand_side?;
    let lines = "\n".repeat(source[old.clone()].matches('\n').count());
    let value = like(source[old.clone()].trim(), value);
    Some(format!("{} {value}{lines}{}", &source[..old.start], &source[old.end..]))
}

pub(super) fn extensions_for(value: &str) -> impl Iterator<Item = &'static str> {
    let is_half = |word: &str| word.ends_with('h') && (word.starts_with("vec") || word.starts_with("mat"));
    value.split(|c: char| !c.is_alphanumeric()).filter_map(move |word| match word {
        "f64" => Some("wgpu_f64"),
        "i16" | "u16" => Some("wgpu_int16"),
        _ => (word == "f16" || is_half(word)).then_some("f16"),
    })
}

/// Blanks out each `enable` whose extensions are all `known`, and returns those.
pub(super) fn take_extensions(source: &mut String, known: impl Fn(&str) -> bool) -> Vec<String> {
    let mut taken = Vec::new();
    for Declaration { keyword, words, whole, .. } in declarations(source) {
        if keyword == "enable" && !words.is_empty() && words.iter().all(|word| known(word)) {
            let blank: String =
                source[whole.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
            source.replace_range(whole, &blank);
            taken.extend(words);
        }
    }
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_top_level_declaration_changes() {
        let source =
            "// const N = 1;\n/* é /* const N = 2; */ */ fn f() { const N = 3; }\nconst NN = 4;\nconst N: u32 =\n5;";
        let expected = source.replace("=\n5;", "= 8\n;");
        assert_eq!(replace(source, "N", "8"), Some(expected));
        assert_eq!(replace(source, "M", "8"), None);
    }

    #[test]
    fn a_new_number_keeps_the_type_of_the_old() {
        let olds = ["4u", "4", "0.5", "1e3f", "0xff", "0xffu", "2lu", "WG / 2", "half"];
        assert_eq!(olds.map(|old| like(old, "8")), ["8u", "8", "8.0", "8f", "8", "8u", "8lu", "8", "8"]);
        assert_eq!(like("4u", "WG"), "WG");
    }

    #[test]
    fn aliases_constants_and_overrides_can_be_set() {
        let source = "enable f16; @id(3)override A: u32; alias B=f32;\r\nvar<private> c = 1; const D:u32 = 2; const_assert D > 1;";
        assert_eq!(settable(source).collect::<Vec<_>>(), ["A", "B", "D"]);
    }
}
