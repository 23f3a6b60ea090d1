//! Near misses that nobody thought of: a sound shader with a random edit or two.
//!
//! Most edits make a shader that is invalid, or that races or leaves its arrays. The emulator tells those by their
//! plain translation, and they are dropped. The optimised translation of any other has to give the same results.

use crossflop_backends::{Checks, Shader, translate::CUDA};
use itertools::Itertools;
use libtest_mimic::Failed;

use super::{
    emulator,
    judge::Runner,
    near_misses,
    programs::{self, Random},
    subject::{self, Setting, Subject, Target},
};
use crate::case::Program;

/// Words and operators that can stand for each other.
const KIN: [&[&str]; 11] = [
    &["t", "subgroup", "near", "k", "i", "j", "r", "c", "d", "row", "column", "first", "own", "down", "across"],
    &["s0", "s1", "s2", "s3", "s00", "s01", "s10", "o00", "o01"],
    &["a_tile", "b_tile", "key_tile", "v_tile", "weights"],
    &["scores", "partial"],
    &["x", "y", "z", "w"],
    &["high", "extra", "weight", "added", "total", "greatest"],
    &["max", "min"],
    &["coopLoad", "coopLoadT"],
    &["coopStore", "coopStoreT"],
    &["/", "%"],
    &["<", "<="],
];

fn other_word(random: &mut Random, word: &str) -> Option<String> {
    if let Some(number) = word.strip_suffix('u').and_then(|digits| digits.parse::<u32>().ok()) {
        let step = random.pick(&[1, 2, 4, 8, 16, 32]);
        let other = random.pick(&[2 * number, number / 2, number + step, number.saturating_sub(step)]);
        return Some(format!("{}u", other.max(1)));
    }
    let kin = KIN.iter().find(|kin| kin.contains(&word))?;
    let other = random.pick(kin);
    if kin != &KIN[0] || random.one_in(3) {
        return Some(other.into());
    }
    let number = random.pick(&[1, 2, 3, 4, 8, 16, 32, 64]);
    Some(match random.below(3) {
        0 => format!("({word} {} {number}u)", random.pick(&["^", "%", "/", "+", "|", "&"])),
        1 => format!("min({word}, {number}u)"),
        _ => format!("({word} {} {other} % 2u * {number}u)", random.pick(&["+", "^"])),
    })
}

/// Changes a word, or deletes, repeats, moves or guards a line. The declarations of variables stay.
fn edited(random: &mut Random, source: &str) -> String {
    let mut lines: Vec<_> = source.lines().map(String::from).collect();
    let places: Vec<_> =
        lines.iter().positions(|line| line.starts_with(' ') && !line.trim().starts_with("//")).collect();
    let (at, to) = (random.pick(&places), random.pick(&places));
    let line = lines[at].clone();
    // Most edits of these make a loop that never ends.
    if line.contains("near +=") && !line.contains("for (") || line.contains("near = near") {
        return source.into();
    }
    let is_head = line.contains("for (");
    match random.below(12) {
        0 => lines[at].clear(),
        1 => lines.insert(to, line),
        2 => {
            lines[at].clear();
            lines.insert(to, line);
        }
        3 => {
            lines[at] =
                format!("if {} {{ {line} }}", random.pick(&["near > 0u", "near == 0u", "t % 2u == 0u", "t < 64u"]))
        }
        _ => {
            let class = |letter: char| (letter.is_alphanumeric() || letter == '_', "+-=<!/%".contains(letter));
            let runs = line.chars().chunk_by(|&letter| class(letter));
            let mut words: Vec<String> = runs.into_iter().map(|(_, run)| run.collect()).collect();
            let others: Vec<_> =
                (0..words.len()).filter_map(|at| Some((at, other_word(random, &words[at])?))).collect();
            let others: Vec<_> =
                others.into_iter().filter(|(at, _)| !is_head || !KIN[0].contains(&&*words[*at])).collect();
            if !others.is_empty() {
                let (at, other) = random.pick(&others);
                words[at] = other;
            }
            lines[at] = words.concat();
        }
    }
    lines.join("\n")
}

/// The mutant with the results of its plain translation, if it is sound, new, and still optimised.
fn sound(original: &Program, random: &mut Random, name: &str) -> Option<Subject> {
    let edits = if random.one_in(3) { 2 } else { 1 };
    let source = (0..edits).fold(original.source().into(), |text: String, _| edited(random, &text));
    let program = Program { shader: Shader::new(name, source), ..original.clone() };
    // In dynamic memory, the emulator cannot see an access leave one array for the next.
    let launch =
        subject::launch(&program, &CUDA, Setting::plain(Target::Hopper)).ok().filter(|it| it.shared_bytes == 0)?;
    let is_new = !program.source().split_whitespace().eq(original.source().split_whitespace());
    // If the optimisations fail to translate it, judging it will say so.
    let explanations = subject::explanations(&program, &CUDA, Target::Hopper);
    if !is_new || explanations.is_ok_and(|all| all.iter().all(|it| !it.is_applied)) {
        return None;
    }
    let run = |launch| emulator::run(launch, Target::Hopper, &program.data).ok();
    let out = run(&launch)?;
    // With checks off, memory that was never written is undefined. It is NaN here, and zero with checks on.
    let checked =
        subject::launch(&Program { checks: Checks::On, ..program.clone() }, &CUDA, Setting::plain(Target::Hopper))
            .ok()?;
    if program.checks == Checks::Off && run(&checked)? != out {
        return None;
    }
    let out: Vec<f32> = bytemuck::pod_collect_to_vec(&out);
    // A large sum may be rounded, and so depend on its order.
    let is_exact = out.iter().all(|it| it.abs() < 65536.0);
    is_exact.then(|| Subject { program, expected: out.into_iter().map(Some).collect() })
}

pub fn agrees(seed: u64) -> Result<(), Failed> {
    const ORIGINALS: usize = 20;
    const TRIES: usize = 8;
    let random = &mut Random::new(!seed);
    let mutant = (0..ORIGINALS).find_map(|_| {
        let original = match seed % 8 {
            0 => programs::subject(random.below(1000).into()).program,
            1..=3 => near_misses::ALL[random.below(near_misses::ALL.len() as u32) as usize].program(),
            other => near_misses::sound_programs()[other as usize % 2].clone(),
        };
        let original = Program { checks: if random.one_in(4) { Checks::On } else { original.checks }, ..original };
        (0..TRIES).find_map(|_| sound(&original, random, &format!("mutant_{seed}")))
    });
    let settings = [Setting::full(random.pick(&[Target::Hopper, Target::Hopper, Target::Ampere]))];
    Runner::Emulator.judge(vec![Runner::Emulator.job(mutant.ok_or("no edit left a shader sound")?, settings)?])
}
