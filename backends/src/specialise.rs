//! The only rewriting that WGSL text undergoes: new right-hand sides for top-level declarations.
//!
//! Lines keep their numbers, so an error still points into the file.

use std::ops::Range;

/// The source with each comment blanked out, byte for byte.
fn without_comments(source: &str) -> Vec<u8> {
    let mut code = source.as_bytes().to_vec();
    let (mut at, mut depth, mut in_line) = (0, 0_u32, false);
    while at < code.len() {
        let width = match &code[at..] {
            [b'\n', ..] => {
                in_line = false;
                at += 1;
                continue;
            }
            _ if in_line => 1,
            [b'/', b'*', ..] => {
                depth += 1;
                2
            }
            [b'*', b'/', ..] if depth > 0 => {
                depth -= 1;
                2
            }
            _ if depth > 0 => 1,
            [b'/', b'/', ..] => {
                in_line = true;
                2
            }
            _ => {
                at += 1;
                continue;
            }
        };
        code[at..at + width].fill(b' ');
        at += width;
    }
    code
}

/// Where the right-hand side of the top-level `alias` or `const` called `name` stands.
fn right_hand_side(source: &str, name: &str) -> Option<Range<usize>> {
    let code = without_comments(source);
    let (mut start, mut depth) = (0, 0_i32);
    for (at, byte) in code.iter().enumerate() {
        match byte {
            b'{' => depth += 1,
            b'}' => (depth, start) = (depth - 1, at + 1),
            b';' if depth == 0 => {
                let declaration = &code[start..at];
                if let Some(equals) = declaration.iter().position(|&byte| byte == b'=') {
                    let head = declaration[..equals].split(|byte| byte.is_ascii_whitespace() || *byte == b':');
                    let words: Vec<_> = head.filter(|word| !word.is_empty()).take(2).collect();
                    if matches!(words[..], [b"alias" | b"const", declared] if declared == name.as_bytes()) {
                        return Some(start + equals + 1..at);
                    }
                }
                start = at + 1;
            }
            _ => {}
        }
    }
    None
}

/// `None` if the source has no top-level `alias` or `const` of that name.
pub(crate) fn replace(source: &str, name: &str, value: &str) -> Option<String> {
    let old = right_hand_side(source, name)?;
    let lines = "\n".repeat(source[old.clone()].matches('\n').count());
    let text = format!("{} {value}{lines}{}", &source[..old.start], &source[old.end..]);
    let needs_f64 = value.contains("f64") && !text.starts_with(ENABLE_F64);
    Some(if needs_f64 { format!("{ENABLE_F64}{text}") } else { text })
}

const ENABLE_F64: &str = "enable wgpu_f64; ";

#[cfg(test)]
mod tests {
    use super::replace;

    #[test]
    fn only_the_top_level_declaration_changes() {
        let source =
            "// const N = 1;\n/* é /* const N = 2; */ */ fn f() { const N = 3; }\nconst NN = 4;\nconst N: u32 =\n5;";
        let expected = source.replace("=\n5;", "= 8\n;");
        assert_eq!(replace(source, "N", "8"), Some(expected));
        assert_eq!(replace(source, "M", "8"), None);
    }

    #[test]
    fn f64_is_enabled_once_and_on_the_first_line() {
        let once = replace("alias T = f32;\r\nalias V = vec4<f32>;", "T", "f64").unwrap();
        let twice = replace(&once, "V", "vec2<f64>").unwrap();
        assert_eq!(twice, "enable wgpu_f64; alias T = f64;\r\nalias V = vec2<f64>;");
    }
}
