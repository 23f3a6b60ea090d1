//! The page in a browser: its script, its layout, and users' text.

use crossflop::internal::report::export::html;
use serde_json::{Value, json};

use super::{browser::Browser, digest, imported, record, row, with, without_figure};

const OVERFLOW: &str = "document.documentElement.scrollWidth - document.documentElement.clientWidth";

#[test]
fn the_real_page_asks_for_nothing_and_suits_a_phone_the_dark_paper_and_no_script() {
    let real = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/results/report.html")).unwrap();
    let Some(mut browser) = Browser::start() else { return };
    browser.load(&real);
    let sections =
        "summary benchmarks tiers layers tokens portability roofline sweeps transfers energy samples figures sources";
    assert_eq!(browser.run("seen('section:not(#fleet)').map((it) => it.id).join(' ')"), sections);
    let dead =
        "[...document.querySelectorAll('a')].filter((a) => !document.getElementById(a.getAttribute('href').slice(1)))";
    assert_eq!(browser.run(&format!("{dead}.length")), 0);
    assert_eq!(browser.run("/NaN|\\binf\\b|undefined/.test($('main').outerHTML)"), false);

    let mut paper = |media: &str, scheme: &str| {
        let features = json!([{ "name": "prefers-color-scheme", "value": scheme }]);
        browser.call("Emulation.setEmulatedMedia", json!({ "media": media, "features": features }));
        let is_light = "Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)) > 200";
        browser.run(&format!(
            "[{is_light}, seen('#filters').length, seen('#benchmarks details:last-child .card').length > 0]"
        ))
    };
    assert_eq!(paper("screen", "dark"), json!([false, 1, false]));
    assert_eq!(paper("print", "dark"), json!([true, 0, true]));
    assert_eq!(paper("screen", "light"), json!([true, 1, false]));

    browser.open_all();
    for width in [320, 390, 800] {
        browser.resize(width);
        assert_eq!(browser.run(OVERFLOW), 0, "at {width} px");
    }
    assert_eq!(browser.complaints(), [""; 0]);

    let drawn = "[seen('svg.plot').length, seen('#summary .bar').length, seen('#filters').length]";
    browser.load(&real);
    let scripted = browser.run(drawn);
    browser.call("Emulation.setScriptExecutionDisabled", json!({ "value": true }));
    browser.load(&real);
    assert!(scripted[0].as_u64() > Some(4) && scripted[1].as_u64() > Some(9), "{scripted}");
    assert_eq!(browser.run(drawn), json!([scripted[0], scripted[1], 0]));
}

#[test]
fn filters_hide_figures_and_headings_sort_them() {
    let Some(mut browser) = Browser::start() else { return };
    let rows = vec![
        row("triad", "cuda:0", "portable", 900.0),
        row("triad", "cuda:0", "tuned", 20_000.0),
        row("triad", "vulkan:1", "portable", 80.0),
        without_figure(row("dot", "vulkan:1", "portable", 1.0), "failed"),
        row("scan", "cuda:0", "portable", 3000.0),
    ];
    browser.load(&html(&digest([record("h", &[("cuda:0", "Big"), ("vulkan:1", "Small")], rows)])));
    browser.open_all();
    let lines = "seen('#figures tbody tr').map((it) => it.id).join(' ')";
    let mut after = |action: &str| browser.run(&format!("{action}; [{lines}, seen('#benchmarks .row').length]"));
    assert_eq!(after(""), json!(["f0 f1 f2 f3 f4", 5]));
    assert_eq!(after("set('model', '1')"), json!(["f2 f3", 2]));
    assert_eq!(after("set('status', 'failed')"), json!(["f3", 1]));
    assert_eq!(after("$('[type=reset]').click(); set('api', 'cuda')"), json!(["f0 f1 f4", 3]));
    assert_eq!(after("set('tier', 'portable')"), json!(["f0 f4", 2]));
    assert_eq!(after("set('text', 'F32 tri')"), json!(["f0", 1]));
    assert_eq!(browser.texts("#benchmarks summary b, output"), ["1 of 5 figures", "triad"]);

    // A link leads to its line, though a filter hides that.
    assert_eq!(
        browser.run("$('#summary a[href=\"#f2\"]').click(); seen('tr:target').map((it) => it.id)"),
        json!(["f2"])
    );

    let mut sorted =
        |column: u32| browser.run(&format!("$('#figures th:nth-child({column}) button').click(); {lines}"));
    assert_eq!(sorted(4), "f2 f0 f4 f1 f3");
    assert_eq!(sorted(4), "f1 f4 f0 f2 f3");
    assert_eq!(sorted(1), "f3 f4 f1 f0 f2");
    assert_eq!(browser.complaints(), [""; 0]);
}

/// Each text that a record can hold is `name`, and every section has something to show.
fn hostile(name: &str) -> Vec<Value> {
    let device = format!("{name}:0");
    let marked = |benchmark: &str, tier: &str, rate: f64, changes: Value| {
        let energy = json!({ "energy": { "joules": 1.0, "watts": 1.0, "work_per_joule": 1e9 } });
        let marks = json!({ "variant": name, "warnings": [{ "kind": name, "text": name }], "telemetry": energy });
        with(with(row(benchmark, &device, tier, rate), marks), changes)
    };
    let node = |host: String, pace: f64| {
        let sweep =
            [1, 2, 4].map(|n| marked(name, name, pace, json!({ "params": { "n": n, name: name }, "mode": name })));
        let rows = [
            marked("triad", "portable", pace, json!({})),
            marked("triad", name, 2.0, json!({})),
            marked("fma", "portable", 9.0, json!({})),
            marked("transfer", "library", 1.0, json!({ "params": { "route": "peer" }, "peer": name })),
            with(without_figure(marked("dot", "portable", 1.0, json!({})), "wrong"), json!({ "reason": name })),
        ];
        let mut record = record(&host, &[("x:0", name)], sweep.into_iter().chain(rows).collect());
        record["devices"][0] = with(record["devices"][0].take(), json!({ "id": device, "chip": name, "driver": name }));
        with(record, json!({ "started": name, "tool": { "version": name, "commit": name } }))
    };
    let quoted = with(imported(name, 1.0), json!({ "imported": { "tool": name, "file": name, "credit": name } }));
    vec![node(name.into(), 0.5), node("b".into(), 1.0), node("c".into(), 1.0), quoted]
}

#[test]
fn users_text_stays_text_and_breaks_no_layout() {
    let Some(mut browser) = Browser::start() else { return };
    browser.resize(390);
    let markup = r#""'></title></svg></script><script>window.ran = 1</script><img src="x.png"> &amp; é <!--"#;
    let long = "W".repeat(300);
    for (name, shown) in [(markup, markup), (&long, &long), ("a\0\u{202e}b\nc", "a\u{fffd}\u{fffd}b c")] {
        browser.load(&html(&digest(hostile(name))));
        browser.open_all();
        assert_eq!(
            browser.run("[seen('section').length, document.scripts.length, document.images.length, 'ran' in window]"),
            json!([12, 1, 0, false])
        );
        assert_eq!(browser.texts("#summary .label")[0], shown);
        assert_eq!(browser.texts("#fleet tbody th")[0], shown);
        assert_eq!(browser.run(OVERFLOW), 0, "{name}");
        let chosen = "set('tier', [...$('[name=tier]').options].find((it) => !/^(|portable|library|imported)$/.test(it.value)).value)";
        assert_eq!(browser.run(&format!("{chosen}; seen('#figures tbody tr').length")), 4);
        assert_eq!(browser.complaints(), [""; 0]);
    }
}

#[test]
fn a_page_that_errs_or_fetches_is_noticed() {
    let Some(mut browser) = Browser::start() else { return };
    for page in ["<script>missing()</script>", "<img src='absent.png'>", "<svg><circle r='NaN'/></svg>"] {
        browser.load(page);
        assert!(!browser.complaints().is_empty(), "{page}");
    }
}
