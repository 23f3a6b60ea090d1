//! Keeps the user's home folder and name out of what people publish.

use std::{borrow::Cow, env, path::MAIN_SEPARATOR, sync::LazyLock};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

static HOME: LazyLock<Option<String>> = LazyLock::new(|| {
    let home = env::home_dir().filter(|home| home.file_name().is_some())?;
    Some(home.to_string_lossy().trim_end_matches(std::path::is_separator).to_owned())
});

/// Puts `~` in place of `home` wherever that begins a path, and is no part of a longer name.
fn abbreviated(home: &str, text: &str) -> String {
    let (mut replaced, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(home) {
        let before = text[..at].rsplit([' ', '=', ':', ',']).next().unwrap_or_default();
        let goes_on = text[at + home.len()..].starts_with(|c: char| c.is_alphanumeric() || "-_".contains(c));
        if !goes_on && !before.contains(MAIN_SEPARATOR) {
            replaced.extend([&text[done..at], "~"]);
            done = at + home.len();
        }
    }
    replaced + &text[done..]
}

fn without(home: &str, text: &str) -> String {
    let text = abbreviated(home, text);
    // A cluster's scratch folders are named after their users too. Many other folders are called root.
    match home.rfind(MAIN_SEPARATOR).map(|at| &home[at..]).filter(|name| name[1..] != *"root") {
        Some(name) => text.replace(&format!("{name}{MAIN_SEPARATOR}"), &format!("{MAIN_SEPARATOR}~{MAIN_SEPARATOR}")),
        None => text,
    }
}

/// Puts `~` in place of the home folder and of the user's name in any path.
pub fn public(text: &str) -> Cow<'_, str> {
    HOME.as_ref().filter(|_| text.contains(MAIN_SEPARATOR)).map_or(text.into(), |home| without(home, text).into())
}

fn rewrite(value: &mut Value) {
    match value {
        Value::String(text) => *text = public(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(rewrite),
        Value::Object(fields) => fields.values_mut().for_each(rewrite),
        _ => {}
    }
}

/// Does what [`public`] does to every text in a part of a record.
pub fn public_copy<T: Serialize + DeserializeOwned>(part: T) -> T {
    let rewritten = serde_json::to_value(&part).and_then(|mut value| {
        rewrite(&mut value);
        serde_json::from_value(value)
    });
    rewritten.unwrap_or(part)
}

#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn the_home_folder_and_its_name_go_wherever_they_stand_in_a_path() {
        let public = |text| super::without("/home/ann", text);
        assert_eq!(public("cc -I/home/ann/x: cannot make /home/ann: no"), "cc -I~/x: cannot make ~: no");
        assert_eq!(public("/scratch/ann/lib.so /mnt/home/ann/a"), "/scratch/~/lib.so /mnt/home/~/a");
        assert_eq!(public("/home/anna/lib.so ann"), "/home/anna/lib.so ann");
    }
}
