//! Shaders that differ from a sound one by one edit, after which an optimisation would change their results.
//!
//! Each has to give the results of its plain translation, and the explanation has to name a line that is at fault.

use std::sync::LazyLock;

use crossflop_backends::{
    Checks, Shader,
    translate::{CUDA, Optimisation},
};
use itertools::{Itertools, iproduct};
use libtest_mimic::Failed;

use super::subject::{self, Subject, Target};
use crate::case::{Data, Program};

const PRODUCT: &str = include_str!("product.wgsl");
const ROWS: &str = include_str!("rows.wgsl");
/// Six passes, which is more than a pipeline has stages.
const DEPTH: usize = 192;

pub struct NearMiss {
    pub name: &'static str,
    source: String,
    /// The optimisation that has to be refused, at a line that has one of the texts.
    pub refused: Option<Optimisation>,
    texts: Vec<&'static str>,
}

/// The head of the file says how it is written.
pub static ALL: LazyLock<Vec<NearMiss>> =
    LazyLock::new(|| include_str!("near_misses.txt").split("\n\n").skip(1).map(NearMiss::parse).collect());

/// Small integers with no symmetry.
fn element(matrix: usize, at: usize) -> f32 {
    ((at * at * (matrix + 2) + at / 5 + at / 67) % 7) as f32 - 3.0
}

fn program(name: &str, source: &str) -> Program {
    let halves = |matrix| {
        Data::Storage((0..64 * DEPTH).flat_map(|at| half::f16::from_f32(element(matrix, at)).to_le_bytes()).collect())
    };
    let sizes = Data::Value([DEPTH as u32, 1].into_iter().flat_map(u32::to_le_bytes).collect());
    let data = vec![("out", Data::words([0; 4352 + 32 * DEPTH])), ("a", halves(0)), ("b", halves(1)), ("sizes", sizes)];
    Program { shader: Shader::new(name, source), workgroups: [1; 3], data, checks: Checks::Off }
}

pub fn sound_programs() -> [Program; 2] {
    [PRODUCT, ROWS].map(|source| program("sound", source))
}

pub fn sound_product() -> Subject {
    let sum = |(row, column)| (0..DEPTH).map(|k| element(0, row * DEPTH + k) * element(1, k * 64 + column)).sum();
    let mut expected: Vec<_> = iproduct!(0..64, 0..64).map(sum).map(Some).collect();
    expected.resize(4352 + 32 * DEPTH, Some(0.0));
    Subject { program: program("the_sound_product", PRODUCT), expected }
}

/// Otherwise a refusal would show nothing.
pub fn the_sound_shaders_are_optimised() -> Result<(), Failed> {
    use Optimisation::{AsyncCopy, Layout, Pipeline, Registers, Wgmma};
    for (program, wanted) in sound_programs().iter().zip([&[AsyncCopy, Layout, Wgmma, Pipeline][..], &[Registers]]) {
        let all = subject::explanations(program, &CUDA, Target::Hopper)?;
        for optimisation in wanted {
            let its = all.iter().filter(|it| it.optimisation == *optimisation);
            assert!(
                its.map(|it| it.is_applied).dedup().eq([true]),
                "{optimisation} does not apply throughout: {all:#?}"
            );
        }
    }
    Ok(())
}

impl NearMiss {
    fn parse(paragraph: &'static str) -> Self {
        let mut lines = paragraph.lines().peekable();
        let head: Vec<_> = lines.next().unwrap().split(' ').collect();
        let mut source = String::from(if head[1] == "rows" { ROWS } else { PRODUCT });
        while let Some(old) = lines.next_if(|line| line.starts_with("- ")) {
            assert_eq!(source.matches(&old[2..]).count(), 1, "`{old}` in {}", head[0]);
            let new = lines.peeking_take_while(|line| line.starts_with('+')).map(|line| &line[1..]).join("\n   ");
            source = source.replace(&old[2..], new.trim());
        }
        let texts = lines.map(|line| line.strip_prefix("at ").unwrap()).collect();
        Self { name: head[0], source, refused: head.get(2).map(|it| it.parse().unwrap()), texts }
    }

    pub fn program(&self) -> Program {
        program(self.name, &self.source)
    }

    pub fn is_explained(&self) -> Result<(), Failed> {
        let (optimisation, texts, program) = (self.refused.unwrap(), &self.texts, self.program());
        let all = subject::explanations(&program, &CUDA, Target::Hopper)?;
        let line = |message: &str| program.source().lines().nth(message.split(':').nth(1)?.parse::<usize>().ok()? - 1);
        // A loop's copies cannot run ahead if they are not copies, or their tile has other uses.
        let needed = [Optimisation::AsyncCopy, Optimisation::Layout];
        let counts = |it| it == optimisation || optimisation == Optimisation::Pipeline && needed.contains(&it);
        let refusals = all.iter().filter(|it| counts(it.optimisation) && !it.is_applied);
        if refusals.filter_map(|it| line(&it.message)).any(|line| texts.iter().any(|text| line.contains(text))) {
            return Ok(());
        }
        let said = all.iter().map(|it| format!("{} ({}): {}", it.optimisation, it.is_applied, it.message)).join("\n");
        Err(format!("{optimisation} is not refused at a line with one of {texts:?}:\n{said}").into())
    }
}
