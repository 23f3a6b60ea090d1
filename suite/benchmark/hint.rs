//! What a wrong number suggests about the kernel that gave it.

/// A few words in brackets, or none. `typical` is the magnitude of the right numbers around this one.
pub fn hint(found: f64, expected: f64, typical: f64) -> &'static str {
    if found.is_nan() || found == 0.0 {
        " (never written?)"
    } else if found.fract() == 0.0 && expected.fract() == 0.0 {
        ""
    } else if (found - expected).abs() < expected.abs().max(typical) / 8.0 {
        " (lower precision, or terms left out?)"
    } else {
        " (miscomputed, or left as it was in recycled memory?)"
    }
}

#[test]
fn a_number_near_zero_is_judged_by_its_neighbours_and_a_count_is_not_taken_for_rounding() {
    assert!(hint(0.02, 0.001, 1.0).contains("precision") && hint(0.02, 0.001, 0.0).contains("recycled"));
    assert_eq!([hint(1000.0, 1001.0, 0.0), hint(f64::NAN, 1.0, 0.0)], ["", " (never written?)"]);
}
