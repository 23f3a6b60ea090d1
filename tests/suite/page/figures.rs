//! What the page says of made-up records, whose right figures are worked out here.

use crossflop::internal::report::export::html;
use serde_json::{Value, json};

use super::{browser::Browser, digest, imported, quick, record, row, with, without_figure};

pub fn showing(records: impl IntoIterator<Item = Value>) -> Option<Browser> {
    let mut browser = Browser::start()?;
    browser.load(&html(&digest(records)));
    browser.open_all();
    assert_eq!(browser.complaints(), [""; 0]);
    Some(browser)
}

#[test]
fn portability_is_the_harmonic_mean_and_a_platform_with_no_reference_adds_nothing() {
    let small = |row| with(row, json!({ "params": { "n": 64 } }));
    let rows = vec![
        row("triad", "cuda:0", "portable", 80.0),
        row("triad", "vulkan:0", "portable", 20.0),
        row("triad", "cuda:0", "tuned", 100.0),
        with(row("triad", "cuda:0", "library", 900.0), json!({ "mode": "warm" })),
        row("triad", "metal:1", "portable", 5.0),
        row("dot", "cuda:0", "portable", 50.0),
        row("dot", "cuda:0", "library", 40.0),
        without_figure(row("dot", "vulkan:0", "portable", 1.0), "wrong"),
        with(row("scan", "cuda:0", "portable", 30.0), json!({ "ceiling": { "value": 120e9, "percent": 25.0 } })),
        small(row("scan", "cuda:0", "library", 10.0)),
    ];
    let devices = [("cuda:0", "Big"), ("vulkan:0", "Big"), ("metal:1", "Lone")];
    let Some(mut browser) = showing([record("h", &devices, rows), imported("Lone", 10.0)]) else { return };
    let cells = "seen('#portability tbody tr').map((tr) => [...tr.cells].map((it) => it.innerText.split('\\n')[0].trim()).join('|'))";
    // 2 / (1/0.8 + 1/0.2) = 0.32. With Lone as 100% it would be 0.41.
    let lines =
        ["triad f32|32%|80%|20%|no reference", "dot f32|0%|100%|0%|not run", "scan f32|25%|25%|not run|not run"];
    assert_eq!(browser.run(cells), json!(lines));
    assert_eq!(browser.texts(".cascade .row")[..2], ["triad f32 A B only 2 of 3 32%", "dot f32 A B only 2 of 3 0%"]);
    let ratios = ["80%", "100%", "no portable figure", "no portable figure", "no reference", "no reference"];
    assert_eq!(browser.texts("#tiers td.ratio"), ratios);
    // 2 / (1/0.8 + 1/1) = 0.889.
    assert_eq!(browser.texts(".verdicts b"), ["9 of 10", "1 node to look at", "88% of the best speed"]);
    assert!(
        browser.texts(".verdicts li")[2].ends_with("The lowest is triad f32, at 80%. In 1 more, WGSL has no figure.")
    );
}

#[test]
fn cases_of_bandwidth_do_not_hide_what_wgsl_loses_in_the_others() {
    let pair =
        |(benchmark, rate)| [row(benchmark, "cuda:0", "portable", rate), row(benchmark, "cuda:0", "tuned", 100.0)];
    let rows = [("triad", 100.0), ("dot", 100.0), ("gemm", 25.0)].into_iter().flat_map(pair).collect();
    let page = html(&digest([record("h", &[("cuda:0", "Big")], rows)]));
    assert!(page.contains("50% of the best speed") && page.contains("100% in 2 of bandwidth, and 25% in the other 1."));
}

#[test]
fn the_summary_keeps_apart_what_is_not_like_for_like() {
    let usual = |rate| with(row("triad", "cuda:0", "portable", rate), json!({ "defaults": ["n"] }));
    let on = |model, rows| record("h", &[("cuda:0", model)], rows);
    let cached = with(usual(9000.0), json!({ "params": { "n": 4096 }, "defaults": null }));
    let mut emulator = on("Emulator", vec![usual(1.0)]);
    emulator["devices"][0]["kind"] = "emulated".into();
    let records = [
        on("Big", vec![usual(3000.0), cached.clone(), with(usual(8000.0), json!({ "mode": "batch" }))]),
        quick(on("Big", vec![usual(7000.0)])),
        on("Small", vec![with(usual(500.0), json!({ "warnings": [{ "kind": "throttled", "text": "hot" }] }))]),
        on("Cached", vec![cached]),
        quick(on("Hasty", vec![usual(4000.0)])),
        with(on("Debug", vec![usual(20.0)]), json!({ "tool": { "debug": true } })),
        on("Checked", vec![with(usual(10.0), json!({ "checks": "on" }))]),
        emulator,
        imported("Quoted", 5000.0),
    ];
    let Some(mut browser) = showing(records) else { return };
    let lines = [
        "Big 3000 GB/s triad f32 · n=2^20 · cuda · wgsl IQR 0.2% ✓ ok [1]",
        "Small 500.0 GB/s triad f32 · n=2^20 · cuda · wgsl IQR 0.2% ✓ ok throttled [3]",
        "Not like for like",
        "Cached 9000 GB/s triad f32 · n=4096 · cuda · wgsl IQR 0.2% ✓ ok [4]",
        "Hasty 4000 GB/s triad f32 · n=2^20 · cuda · wgsl quick run IQR 0.2% ✓ ok [5]",
        "Debug 20.00 GB/s triad f32 · n=2^20 · cuda · wgsl debug build IQR 0.2% ✓ ok [6]",
        "Checked 10.00 GB/s triad f32 · n=2^20 · checks=on · cuda · wgsl IQR 0.2% ✓ ok [7]",
        "Emulator 1.000 GB/s triad f32 · n=2^20 · cuda · wgsl emulator IQR 0.2% ✓ ok [8]",
        "By other tools’ methods",
        "Quoted 5000 GB/s triad f32 · n=2^20 · hip BabelStream’s method, best time spread unknown unchecked [9]",
    ];
    assert_eq!(browser.texts("#summary :is(.row, h5)"), lines);
    let widths = browser.run("seen('#summary .bar rect').map((it) => it.getBoundingClientRect().width)");
    assert!((widths[0].as_f64().unwrap() / widths[1].as_f64().unwrap() - 6.0).abs() < 0.1, "{widths}");
    for section in ["summary", "benchmarks", "figures", "sources"] {
        let text = browser.texts(&format!("#{section}")).remove(0);
        assert!(text.contains("A made-up lab") && text.contains("’s method"), "{text}");
    }
}

#[test]
fn algorithms_lie_under_the_measured_roofs() {
    let sized = |benchmark, rate, params| with(row(benchmark, "cuda:0", "portable", rate), json!({ "params": params }));
    let rows = vec![
        row("copy", "cuda:0", "portable", 1000.0),
        row("fma", "cuda:0", "portable", 20_000.0),
        // These two count only what the first release did. 2·60³ FLOP over 12·60² bytes is 10, where the roof is 10 TFLOP/s.
        with(sized("gemm", 4000.0, json!({ "n": 60 })), json!({ "work": { "flops": 432_000 } })),
        // 5·8 FLOP over 16 bytes.
        with(sized("fft", 750.0, json!({ "length": 256 })), json!({ "work": { "bytes": 16 << 20 } })),
        with(
            sized("nbody", 15_000.0, json!({})),
            json!({ "throughput": { "unit": "FLOP/s" }, "work": { "flops": 1e6, "bytes": 1e4 } }),
        ),
        row("scan", "cuda:0", "portable", 900.0),
    ];
    let Some(mut browser) = showing([record("h", &[("cuda:0", "Big")], rows)]) else { return };
    let placed = [
        "fft f32 length=256 2.5 FLOP/B",
        "75%",
        "gemm f32 10 FLOP/B",
        "40%",
        "nbody f32 100 FLOP/B",
        "75%",
        "scan f32 bytes only",
        "90%",
    ];
    assert_eq!(browser.texts("#roofline .row > :is(.label, .amount)"), placed);

    // On logarithmic axes, 2.5 to 10 is 0.602 of the way that 10 to 100 is, and 1875 to 4000 is 0.573 of 4000 to 15000.
    let steps = "(axis) => { const [a, b, c] = seen('#roofline a circle').map((it) => it[axis].baseVal.value); return (b - a) / (c - b); }";
    let steps = browser.run(&format!("['cx', 'cy'].map({steps})"));
    assert!(
        (steps[0].as_f64().unwrap() - 0.602).abs() < 0.005 && (steps[1].as_f64().unwrap() - 0.573).abs() < 0.01,
        "{steps}"
    );
}

#[test]
fn the_matrix_has_each_pair_and_each_cards_own_link() {
    let copy = |device, route, n: u64, rate| {
        with(row("transfer", device, "library", rate), json!({ "params": { "route": route, "n": n, "type": "u8" } }))
    };
    let rows = vec![
        copy("cuda:0", "upload", 1 << 16, 99.0),
        copy("cuda:0", "upload", 1 << 27, 50.0),
        copy("cuda:1", "upload", 1 << 27, 25.0),
        copy("cuda:1", "download", 1 << 27, 26.0),
        copy("cuda:0", "within", 1 << 27, 3000.0),
        with(copy("cuda:0", "peer", 1 << 27, 300.0), json!({ "peer": "cuda:1" })),
        with(copy("cuda:1", "peer", 1 << 27, 200.0), json!({ "peer": "cuda:0" })),
    ];
    let Some(mut browser) = showing([record("h", &[("cuda:0", "Big"), ("cuda:1", "Big")], rows)]) else { return };
    let cells = "seen('.matrix tbody tr').map((tr) => [...tr.cells].map((it) => (it.querySelector('b') ?? it).innerText).join('|'))";
    assert_eq!(browser.run(cells), json!(["host, pinned||50.00|25.00", "cuda:0||3000|300.0", "cuda:1|26.00|200.0|"]));
}

#[test]
fn sweeps_energy_and_samples_show_what_the_rows_hold() {
    let at = |n: u64, rate| with(row("triad", "cuda:0", "portable", rate), json!({ "params": { "n": n } }));
    let metered = json!({
        "telemetry": { "energy": { "joules": 0.5, "watts": 400.0, "work_per_joule": 25e9 } },
        "time": { "median": 0.003, "samples": [0.003, 0.009, 0.003, 0.002, 0.003] },
    });
    let idling = json!({ "telemetry": { "energy": { "joules": 0.5, "watts": 300.0, "work_per_joule": 2e9 } } });
    let rows = vec![
        with(row("dot", "cuda:0", "portable", 1000.0), idling),
        with(at(4096, 400.0), metered),
        at(16, 100.0),
        at(64, 200.0),
        without_figure(at(1024, 1.0), "wrong"),
        at(256, 300.0),
    ];
    let Some(mut browser) = showing([record("h", &[("cuda:0", "Big")], rows)]) else { return };
    // The line stops at the wrong size, and the axis of 256 units runs from 0 to 400.
    let drawn = "[seen('#sweeps circle[cy]:not(.s0)').map((it) => it.cy.baseVal.value), seen('#sweeps polyline').map((it) => it.points.length)]";
    assert_eq!(browser.run(drawn), json!([[222, 158, 94, 30], [3]]));
    assert!(browser.texts("#sweeps li")[0].contains("4 ok wrong at n=1024"));
    // 2 GB/J at 300 W is 600 GB/s.
    let energies = [
        "cuda · wgsl 400 W one reading ✓ ok [1] 25.00 GB/J",
        "cuda · wgsl 300 W one reading at 60% of its speed ✓ ok [1] 2.000 GB/J",
    ];
    assert_eq!(browser.texts("#energy .row"), energies);
    assert_eq!(browser.texts("#samples .ends")[0], "−33.3% median 3.000 ms +200%");
}
