//! Sizes in memory, as messages and reports spell them.

/// A size that is not round also shows its bytes, so that two which differ never look alike.
pub fn binary_size(bytes: u64) -> String {
    let units = [("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1_u64 << 10)];
    match units.into_iter().find(|&(_, factor)| bytes >= factor) {
        _ if bytes == u64::MAX => "over 2^64 bytes".into(),
        Some((unit, factor)) if bytes.is_multiple_of(factor) => format!("{} {unit}", bytes / factor),
        Some((unit, factor)) => format!("{:.1} {unit} ({bytes} bytes)", bytes as f64 / factor as f64),
        None if bytes == 1 => "1 byte".into(),
        None => format!("{bytes} bytes"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_just_over_a_limit_does_not_read_as_the_limit() {
        assert_eq!([128 << 20, (128 << 20) + 16].map(super::binary_size), ["128 MiB", "128.0 MiB (134217744 bytes)"]);
    }
}
