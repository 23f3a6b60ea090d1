//! What a comparison holds its rows to.

use std::str::FromStr;

use wildmatch::WildMatch;

use super::Expected;

/// The chance of a false alarm in all the rows of one chip, if the model of noise held exactly.
pub(super) const FALSE_ALARMS: f64 = 0.005;

#[derive(Clone, Debug)]
pub struct Rules {
    /// How much longer a row may take, as a fraction of the baseline's time.
    pub threshold: f64,
    /// Whether a row that is too noisy to tell fails.
    pub is_strict: bool,
    /// The rows that may be slower or missing.
    pub allowed: Vec<Pattern>,
    /// The cards that the new records have to have.
    pub expected: Vec<Expected>,
}

impl Default for Rules {
    fn default() -> Self {
        Self { threshold: 0.05, is_strict: false, allowed: Vec::new(), expected: Vec::new() }
    }
}

/// A row's name or its leading parts, in any letter case, where `*` stands for any text and `?` for a character.
#[derive(Clone, Debug)]
pub struct Pattern(WildMatch);

impl FromStr for Pattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().trim_end_matches('/') {
            "" => Err("give a row's name, or its first parts, as in gemm/cuda"),
            text => Ok(Self(WildMatch::new_case_insensitive(text))),
        }
    }
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        name.match_indices('/').map(|(end, _)| &name[..end]).chain([name]).any(|leading| self.0.matches(leading))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_takes_whole_parts_of_a_name() {
        let takes = |text: &str| text.parse::<Pattern>().unwrap().matches("gemm/cuda/ptx-wgmma/n=4096,type=f16");
        assert!(["gemm", "GEMM/cuda/", "*/cuda", "gem?/*/ptx*", "*type=f16", "*"].into_iter().all(takes));
        assert!(!["gem", "cuda", "gemm/cuda/ptx", "gemm/vulkan", "*type=f1"].into_iter().any(takes));
    }
}
