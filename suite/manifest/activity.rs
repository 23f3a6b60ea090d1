//! Whether an execution of a manifest's kernel did any work. Backends agree on doing nothing, so agreement cannot tell.

use super::{compare::Changes, posed::Posed};

/// Why the execution gets no figure, if it does not. `changes` has each buffer that the timed steps can write.
pub(super) fn lack(posed: &Posed, changes: &[(usize, Changes)]) -> Option<String> {
    let (buffers, roles) = (&posed.buffers, &posed.roles);
    let changed = || changes.iter().filter(|(_, it)| *it != Changes::default());
    let results: Vec<_> = changed().filter(|(at, _)| !buffers[*at].is_scratch).collect();

    let is_made_by_setup = |at: &&usize| roles[**at].is_set_up && buffers[**at].is_expected();
    if let Some(&at) = posed.outputs.iter().find(is_made_by_setup).filter(|_| results.is_empty()) {
        return Some(format!(
            "the timed steps changed no output: a setup step, which is not timed, made {}",
            buffers[at].name
        ));
    }
    // A checking step's verdict speaks for all that it reads.
    let has_verdict =
        buffers.iter().zip(roles).any(|(it, role)| it.is_expected() && role.is_written_in_check && !role.is_written);
    if changed().next().is_none() {
        let is_expected = has_verdict || buffers.iter().any(|it| it.is_expected()) && posed.compared.is_empty();
        let why = "the timed steps changed no buffer: look at the grid, the bounds and the inputs. If that is right, give the outputs an `expect`";
        return (!is_expected).then(|| why.into());
    }
    let judged = if results.is_empty() { changed().collect() } else { results };
    let (at, _) = judged.iter().find(|(at, _)| !buffers[*at].is_expected())?;
    let name = &buffers[*at].name;
    let is_all_nan = !has_verdict && judged.iter().all(|(_, it)| it.to_numbers == 0);
    is_all_nan.then(|| format!("all that the timed steps changed in {name} is NaN: look at the inputs. If that is right, give {name} an `expect`"))
}
