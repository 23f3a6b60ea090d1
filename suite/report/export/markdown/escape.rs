//! Turns users' text into Markdown that shows it and does nothing else.

use crate::report::words::is_unprintable;

/// The most characters that are shown. A compiler's whole log would crowd the figures out.
const LONGEST: usize = 300;

/// An invisible word joiner. GitHub finds mentions, links and emoji in the rendered text, where backslashes are gone.
const JOINER: &str = "&#8288;";

/// Whether `c` would start a mention, a reference, a link or an emoji.
fn is_trigger(before: &str, c: char, next: char) -> bool {
    let follows = |word: &str| {
        before.as_bytes().rchunks(word.len()).next().is_some_and(|end| end.eq_ignore_ascii_case(word.as_bytes()))
    };
    match c {
        _ if next == ' ' => false,
        '@' | '#' => true,
        ':' => next == '/' || !before.ends_with(char::is_alphanumeric),
        '.' => follows("www"),
        '-' => follows("gh"),
        _ => false,
    }
}

/// Whether `c` would be taken for markup, in a cell, a heading or at the start of a line.
fn is_markup(before: &str, c: char, next: char) -> bool {
    match c {
        '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' | '#' | '!' => true,
        '_' => !(before.ends_with(char::is_alphanumeric) && next.is_alphanumeric()),
        '-' | '+' | '=' | '/' => before.is_empty(),
        '.' | ')' => next == ' ' && before.bytes().all(|byte| byte.is_ascii_digit()),
        _ => false,
    }
}

/// The result is one line, and a long one is cut short.
pub fn escaped(raw: &str) -> String {
    let words = raw.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars()));
    let mut plain = words.skip(1).map(|c| if is_unprintable(c) { char::REPLACEMENT_CHARACTER } else { c });
    let mut line: String = plain.by_ref().take(LONGEST).collect();
    line.extend(plain.next().map(|_| '…'));

    let mut escaped = String::new();
    for (at, c) in line.char_indices() {
        let (before, next) = (&line[..at], line[at + c.len_utf8()..].chars().next().unwrap_or(' '));
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            _ if is_markup(before, c, next) => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
        if is_trigger(before, c, next) {
            escaped += JOINER;
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    /// What a reader sees. Any markup but that of paragraphs and tables fails the test.
    fn rendered(markdown: &str) -> String {
        let shown = |event| match event {
            Event::Text(text) => text.to_string(),
            Event::Start(Tag::TableCell) => "¦".into(),
            Event::Start(Tag::Paragraph | Tag::Table(_) | Tag::TableHead) | Event::End(_) => String::new(),
            other => panic!("{markdown} has {other:?}"),
        };
        let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
        Parser::new_ext(markdown, options).map(shown).collect()
    }

    #[test]
    fn any_three_pieces_of_markup_read_as_they_were_written() {
        let pieces = "a 1 é < > & &lt; \\ ` * _ [ ] ( ) | ~ $ # ! - + = . : @ / x·y ·x".split(' ');
        let pieces: Vec<_> = pieces.map(|piece| piece.replace('·', " ")).collect();
        let count = pieces.len();
        for number in 0..count.pow(3) {
            let raw: String = [1, count, count * count].map(|place| &*pieces[number / place % count]).concat();
            let (raw, seen) = (raw.trim(), |markdown: String| rendered(&markdown).replace('\u{2060}', ""));
            assert_eq!(seen(escaped(raw)), raw);
            assert_eq!(seen(format!("| {} | b |\n|-|-|", escaped(raw))), format!("¦{raw}¦b"));
        }
    }

    #[test]
    fn what_github_would_link_is_broken_unseen() {
        for raw in ["@octocat", "#12", "GH-12", "http://a.test", "WWW.a.test", "me@a.test", ":smile:"] {
            let seen = rendered(&escaped(raw));
            assert!(!seen.contains(raw) && seen.replace('\u{2060}', "") == raw, "{seen:?}");
        }
    }

    #[test]
    fn ordinary_names_are_left_alone_and_long_logs_are_cut_to_a_line() {
        for name in ["triad/cuda/wgsl/n=2^28,type=f32", "Xeon(R) CPU @ 2.20GHz", "0000:3b:00.0", "sm_90"] {
            assert_eq!(escaped(name), name);
        }
        assert_eq!(escaped("  a\r\n\tb\u{1b}[0m "), "a b\u{fffd}\\[0m");
        assert_eq!(escaped(&"é".repeat(5000)), "é".repeat(300) + "…");
    }
}
