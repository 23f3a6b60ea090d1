//! What a wrong number suggests about the kernel that gave it.

/// The numbers around a wrong one. One number alone may be near zero, or nearly right by chance.
#[derive(Clone, Copy, Default)]
pub struct Neighbours {
    /// The usual magnitude of their right values.
    pub typical: f64,
    pub largest_error: f64,
}

/// A few words in brackets, or none.
pub fn hint(found: f64, expected: f64, Neighbours { typical, largest_error }: Neighbours) -> &'static str {
    let is_slight = |error: f64| error < expected.abs().max(typical) / 8.0;
    if found.is_nan() || found == 0.0 {
        " (never written?)"
    } else if found.fract() == 0.0 && expected.fract() == 0.0 {
        ""
    } else if is_slight((found - expected).abs()) && is_slight(largest_error) {
        " (lower precision, or terms left out?)"
    } else {
        " (miscomputed, or left as it was in recycled memory?)"
    }
}

#[test]
fn a_number_is_judged_with_its_neighbours_and_a_count_is_not_taken_for_rounding() {
    let (alone, among) = (Neighbours::default(), |largest_error| Neighbours { typical: 1.0, largest_error });
    assert!(hint(0.02, 0.001, among(0.02)).contains("precision") && hint(0.02, 0.001, alone).contains("recycled"));
    assert!(hint(1.5, 1.501, among(2.0)).contains("recycled"));
    assert_eq!([hint(1000.0, 1001.0, alone), hint(f64::NAN, 1.0, alone)], ["", " (never written?)"]);
}
