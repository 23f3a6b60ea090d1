//! What a comparison holds its rows to: a threshold, the rows that `--allow` names, and the cards that `--expect` does.

use std::str::FromStr;

use anyhow::{Context, Error, Result, bail, ensure};
use wildmatch::WildMatch;

/// The chance of a false alarm in all the rows of one chip, if the model of noise held exactly.
pub(super) const FALSE_ALARMS: f64 = 0.005;

/// Reads a percentage within a range, and gives it as a fraction.
pub fn fraction(text: &str, least: f64, most: f64) -> Result<f64> {
    let percent = text.trim().trim_end_matches('%').parse().ok().filter(|percent| (least..=most).contains(percent));
    Ok(f64::abs(percent.with_context(|| format!("give a percentage, from {least} to {most}"))?) / 100.0)
}

// The doc comments on flags are the text of `--help`. The threshold is kept as a fraction of the baseline's time.
#[derive(Clone, Debug, clap::Args)]
pub struct Rules {
    /// How much longer a row may take
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = |text: &str| fraction(text, 0.0, 1e6))]
    pub threshold: f64,
    /// Also fail on a row that is too noisy to tell
    #[arg(long)]
    pub strict: bool,
    /// Accept slower and missing rows whose names begin so, as in gemm/cuda or '*/vulkan'
    #[arg(long, value_name = "PATTERN")]
    pub allow: Vec<Pattern>,
    /// The cards that the new records have to have.
    #[arg(skip)]
    pub expected: Vec<Expected>,
    /// Whether the rows are of two models, and have been through [`make_alike`](super::make_alike).
    #[arg(skip)]
    pub across_models: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self { threshold: 0.05, strict: false, allow: Vec::new(), expected: Vec::new(), across_models: false }
    }
}

/// A row's name or its leading parts, in any letter case, where `*` stands for any text and `?` for a character.
#[derive(Clone, Debug)]
pub struct Pattern(WildMatch);

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim().trim_end_matches('/');
        ensure!(!text.is_empty(), "give a row's name, or its first parts, as in gemm/cuda");
        Ok(Self(WildMatch::new_case_insensitive(text)))
    }
}

impl Pattern {
    pub fn matches(&self, name: &str) -> bool {
        name.match_indices('/').map(|(end, _)| &name[..end]).chain([name]).any(|leading| self.0.matches(leading))
    }
}

const MOST_HOSTS: usize = 100_000;

/// The hosts and GPUs that a fleet should have, written as Slurm lists its nodes: `gpu[01-08,12],big1=4`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expected {
    pub hosts: Vec<String>,
    /// The number of GPUs on each host.
    pub gpus: usize,
}

/// Expands ranges such as `01-08,12`. Each number is as wide as the first of its range.
fn numbers(ranges: &str) -> Result<Vec<String>> {
    let mut all = Vec::new();
    for range in ranges.split(',').map(str::trim) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let ends = first.parse::<u32>().ok().zip(last.parse::<u32>().ok()).filter(|(from, to)| from <= to);
        let (from, to) = ends.with_context(|| format!("`{range}` is no range of numbers, such as 01-08"))?;
        ensure!(all.len() + ((to - from) as usize) < MOST_HOSTS, "that is more than {MOST_HOSTS} hosts");
        all.extend((from..=to).map(|number| format!("{number:00$}", first.len().min(64))));
    }
    Ok(all)
}

/// Expands a list. `begun` has the starts of the names that the present item stands for.
fn hosts(mut list: &str) -> Result<Vec<String>> {
    let (mut all, mut begun) = (Vec::new(), vec![String::new()]);
    loop {
        let (text, rest) = list.split_at(list.find(['[', ']', ',', ' ', '\t', '\r', '\n']).unwrap_or(list.len()));
        begun.iter_mut().for_each(|name| *name += text);
        list = rest.get(1..).unwrap_or_default();
        match rest.chars().next() {
            Some('[') => {
                let (ranges, rest) = list.split_once(']').context("a `[` has no `]`")?;
                let numbers = numbers(ranges)?;
                ensure!(all.len() + begun.len() * numbers.len() <= MOST_HOSTS, "that is more than {MOST_HOSTS} hosts");
                begun = begun.iter().flat_map(|name| numbers.iter().map(move |it| format!("{name}{it}"))).collect();
                list = rest;
            }
            Some(']') => bail!("a `]` has no `[`"),
            end => {
                all.extend(std::mem::replace(&mut begun, vec![String::new()]).into_iter().filter(|it| !it.is_empty()));
                if end.is_none() {
                    return Ok(all);
                }
            }
        }
    }
}

impl FromStr for Expected {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts = text.rsplit_once('=').and_then(|(list, gpus)| Some((list, gpus.trim().parse().ok()?)));
        let (list, gpus) =
            parts.filter(|&(_, gpus)| gpus > 0).context("give the hosts and the GPUs of each, as in gpu[01-08]=4")?;
        let hosts = hosts(list)?;
        ensure!(!hosts.is_empty(), "it names no host");
        Ok(Self { hosts, gpus })
    }
}

/// A host may call itself by its full name where a scheduler has the short one, or the other way round.
pub(super) fn is_host(named: &str, recorded: &str) -> bool {
    let is_short_for =
        |short: &str, full: &str| full.split('.').next().is_some_and(|it| it.eq_ignore_ascii_case(short));
    named.eq_ignore_ascii_case(recorded) || is_short_for(named, recorded) || is_short_for(recorded, named)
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

    fn listed(text: &str) -> Result<String> {
        text.parse().map(|it: Expected| format!("{} × {}", it.hosts.join(" "), it.gpus))
    }

    #[test]
    fn a_list_is_expanded_as_slurm_expands_it() {
        assert_eq!(listed("gpu[08-10,3],big1=4").unwrap(), "gpu08 gpu09 gpu10 gpu3 big1 × 4");
        assert_eq!(listed("r[1-2]n[9-10].lab=1").unwrap(), "r1n9.lab r1n10.lab r2n9.lab r2n10.lab × 1");
        assert_eq!(listed("a\r\nb\r\n\r\n= 2").unwrap(), "a b × 2");
    }

    #[test]
    fn a_mistake_or_a_list_past_the_limit_is_refused() {
        for text in ["a", "a=0", "=1", "a[1=1", "a]=1", "a[2-1]=1", "a[x]=1", "a[0-4000000000]=1", "[0-999][0-999]=1"] {
            assert!(listed(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_short_name_stands_for_a_full_one_and_not_for_a_longer_one() {
        assert!(is_host("gpu1", "GPU1.lab.example") && is_host("gpu1.lab", "gpu1"));
        assert!(!is_host("gpu1", "gpu10") && !is_host("gpu1.east", "gpu1.west"));
    }
}
