//! Finds the files that native code includes, with no compiler. The search errs toward too many, since it knows
//! neither comments nor conditions.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use crate::Source;

pub(super) const UNKNOWN: &str = "A source that includes a file by way of a macro cannot be built ahead";

/// hiprtc has this header built in, so it changes only with the compiler.
const BUILT_IN: &str = "hip/hip_runtime.h";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Includes {
    None,
    /// Each file is named. Those that are not near the source are taken for the toolkit's.
    Named,
    /// Some file is named by a macro.
    Unknown,
}

/// What each directive names, or `None` for one that takes a macro.
fn names(text: &str) -> Vec<Option<String>> {
    let spliced = text.replace("\\\r\n", "").replace("\\\n", "");
    let operands =
        spliced.split('#').skip(1).filter_map(|rest| rest.trim_start_matches([' ', '\t']).strip_prefix("include"));
    let name =
        |operand: &str| Some(operand.trim_start().strip_prefix(['"', '<'])?.split(['"', '>']).next()?.to_owned());
    operands.map(name).collect()
}

/// Gives `take` the name and the contents of each file that is beside the source, or beside the file that includes it.
pub(super) fn follow(source: &Source, take: &mut dyn FnMut(&[u8])) -> Includes {
    let first = Path::new(&*source.path);
    let (mut includes, mut seen) = (Includes::None, HashSet::new());
    let mut unread: Vec<(PathBuf, String)> = vec![(first.into(), source.text.to_string())];
    while let Some((includer, text)) = unread.pop() {
        for name in names(&text) {
            let Some(name) = name else { return Includes::Unknown };
            if name != BUILT_IN {
                includes = Includes::Named;
            }
            for file in [&*includer, first].map(|near| near.with_file_name("").join(&name)) {
                let is_new = file.is_file() && file.canonicalize().is_ok_and(|real| seen.insert(real));
                if let Some(Ok(contents)) = is_new.then(|| fs::read(&file)) {
                    includes = Includes::Named;
                    take(name.as_bytes());
                    take(&contents);
                    unread.push((file, String::from_utf8_lossy(&contents).into()));
                }
            }
        }
    }
    includes
}
