//! What `--allow` takes.

use std::str::FromStr;

use wildmatch::WildMatch;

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
