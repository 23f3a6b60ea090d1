//! The facts of a GPU that HIP does not report, and that follow from its architecture's name.

use crate::{
    Limits,
    compile::matrices::{IN_SUBGROUPS_OF_32, IN_SUBGROUPS_OF_64, Product},
};

/// The architecture without its features: `gfx942` for `gfx942:sramecc+:xnack-`.
pub(super) fn bare(target: &str) -> &str {
    target.split(':').next().unwrap_or_default()
}

/// Whether a name is written as AMD's are: a generation in decimal, and two hexadecimal digits.
pub(super) fn is_amd(arch: &str) -> bool {
    let parts = arch.strip_prefix("gfx").and_then(|digits| digits.split_at_checked(digits.len().checked_sub(2)?));
    parts.is_some_and(|(generation, chip)| {
        generation.starts_with(|it| ('1'..='9').contains(&it))
            && generation.parse().is_ok_and(|it: u8| it >= 6)
            && chip.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
    })
}

/// The size of the last cache. HIP tells only of the L2, and behind that many chips have an Infinity Cache.
/// The size here is the whole die's, of which a cheaper card has less. A chip that is not known gets `None`, since its
/// L2 would make default sizes too small.
pub(super) fn last_cache_bytes(arch: &str, l2_bytes: u64) -> Option<u64> {
    let infinity_mib: u64 = match arch {
        "gfx940" | "gfx941" | "gfx942" | "gfx950" => 256,
        "gfx1030" => 128,
        "gfx1031" | "gfx1100" => 96,
        "gfx1101" | "gfx1201" => 64,
        "gfx1032" | "gfx1102" | "gfx1151" | "gfx1200" => 32,
        "gfx1034" => 16,
        "gfx1033" | "gfx1035" | "gfx1036" | "gfx1103" | "gfx1150" | "gfx1152" | "gfx1153" => 0,
        _ if !is_amd(arch) || ["gfx8", "gfx90", "gfx101"].iter().any(|family| arch.starts_with(family)) => 0,
        _ => return None,
    };
    Some(l2_bytes.max(infinity_mib << 20)).filter(|&bytes| bytes > 0)
}

/// The limits of any device of the architecture, but for its memory.
pub(super) fn limits(arch: &str) -> Limits {
    let workgroup_bytes = if arch == "gfx950" { 160 << 10 } else { 64 << 10 };
    Limits { workgroup_bytes, ..Limits::usual(u64::MAX) }
}

/// The products of cooperative matrices that the translator offers: with MFMA on CDNA, and WMMA on RDNA3 and RDNA4.
pub(super) fn products(arch: &str) -> &'static [Product] {
    match arch {
        "gfx908" | "gfx90a" | "gfx940" | "gfx941" | "gfx942" | "gfx950" => IN_SUBGROUPS_OF_64,
        _ if is_amd(arch) && ["gfx110", "gfx115", "gfx120"].iter().any(|family| arch.starts_with(family)) => {
            IN_SUBGROUPS_OF_32
        }
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_cache_is_the_infinity_cache_where_there_is_one_and_is_never_guessed() {
        let mib = |arch, l2: u64| last_cache_bytes(bare(arch), l2 << 20).map(|bytes| bytes >> 20);
        assert_eq!([mib("gfx942:sramecc+:xnack-", 4), mib("gfx1100", 6), mib("gfx90a", 8)], [256, 96, 8].map(Some));
        assert_eq!([mib("gfx1300", 8), mib("gfx906", 0)], [None; 2]);
    }

    #[test]
    fn only_chips_with_mfma_or_wmma_of_16_cubed_have_products() {
        let subgroup_size = |arch| products(arch).first().and_then(|it| it.subgroup_size);
        assert_eq!(["gfx908", "gfx942", "gfx1100", "gfx1201"].map(subgroup_size), [64, 64, 32, 32].map(Some));
        assert_eq!(["gfx906", "gfx90c", "gfx1030", "gfx1250", "gfx11_on_sm_90"].map(subgroup_size), [None; 5]);
    }

    #[test]
    fn only_a_name_of_amds_form_is_an_architecture() {
        assert!(["gfx803", "gfx90a", "gfx1201"].into_iter().all(is_amd));
        assert!(
            !["sm_90", "gfx", "gfx94", "gfx90A", "gfx+942", "gfx110", "gfx942 -O0", "gfx9é"].into_iter().any(is_amd)
        );
    }
}
