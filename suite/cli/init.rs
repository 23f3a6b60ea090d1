//! `init`: a first manifest, beside its shader. It touches no device.

use std::{fs::File, io::Write, path::Path};

use super::{Exit, Usage, axes::Chosen, jobs, subject::Subject, tell};
use crate::custom::{Bundle, Custom, Hooks, read_source, starter};

pub(super) fn write(shader: &Path) -> Result<Exit, Usage> {
    let (text, path) = (starter(&read_source(shader)?)?, shader.with_extension("toml"));
    let created = File::create_new(&path).map_err(|error| match path.exists() {
        true => Usage(format!("{} exists: move it away first", path.display())),
        false => Usage(format!("cannot write {}: {error}", path.display())),
    });
    if let Err(error) = created?.write_all(text.as_bytes()) {
        std::fs::remove_file(&path).ok();
        return Err(Usage(format!("cannot write {}: {error}", path.display())));
    }
    tell(format_args!(
        "Wrote {}. Its sizes and values are guesses: read it, and then give it to `crossflop run`.",
        path.display()
    ));

    // A guess can be one that the shader forbids, as with a `const_assert` on an override.
    let custom = std::rc::Rc::new(Custom::load(Bundle::new(&path.to_string_lossy(), &text), Hooks::default())?);
    custom.survey(&jobs::cases(&Subject::from(custom.clone()), &Chosen::new(), None)?)?;
    Ok(Exit::Fine)
}
