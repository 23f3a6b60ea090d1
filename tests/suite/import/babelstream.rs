//! The arrays here have 10⁸ bytes, unless a test says otherwise.

use serde_json::json;

use super::{cut, imported, imported_with, listed, of_devices, refused, rows};

pub const TEXT: &str = "\
Job 7 on a node
Devices:
0: Another Card
BabelStream
Version: 4.0
Implementation: HIP
Running kernels 20 times
Precision: double
Array size: 100.0 MB (=0.1 GB)
Total size: 300.0 MB (=0.3 GB)
Using HIP device Card One
Driver: 123
Function    MBytes/sec  Min (sec)   Max         Average
Copy        200000.000  0.00100     0.00130     0.00110
Mul         100000.000  0.00200     0.00230     0.00210
Add         100000.100  0.00300     0.00330     0.00310
Triad       75000.000   0.00400     0.00430     0.00410
Dot         40000.000   0.00500     0.00530     0.00510
";

pub const CSV: &str = "\
CUDA Driver: 12000
CUDA Device 1: \"Card, Two\" 8 SMs(8,0) Memory: 1 MHz
Memory Allocation: DEFAULT
function,num_times,n_elements,sizeof,max_MB_per_sec,min_runtime,max_runtime,avg_runtime
Copy,20,25000000,4,2e+06,0.0001,0.00013,0.00011
Mul,20,25000000,4,1e+06,0.0002,0.00023,0.00021
Add,20,25000000,4,1e+06,0.0003,0.00033,0.00031
Triad,20,25000000,4,750000,0.0004,0.00043,0.00041
Dot,20,25000000,4,400000,0.0005,0.00053,0.00051
";

const HEADER: &str = "Function    MBytes/sec  Min (sec)   Max         Average";
const FAILURE: &str = "Validation failed on b[]. Average error 0.25\n";

fn banner(lines: &str) -> String {
    format!("BabelStream\nVersion: 5.0\nImplementation: OpenMP\n{lines}\n")
}

#[test]
fn text_gives_our_benchmarks_with_the_printed_figures() {
    let record = imported(&format!("{TEXT}Running cleanup 3 times\nAdd your feedback\n"));
    assert_eq!(
        listed(&record),
        [
            "hip:0 copy n=12500000 type=f64 babelstream best | 2e11 B/s",
            "hip:0 mul n=12500000 type=f64 babelstream best | 1e11 B/s",
            "hip:0 add n=12500000 type=f64 babelstream best | 1.000001e11 B/s",
            "hip:0 triad n=12500000 type=f64 babelstream best | 7.5e10 B/s",
            "hip:0 dot n=12500000 type=f64 babelstream best | 4e10 B/s",
        ]
    );
    let figures = json!({ "array_size": 1e8, "num_times": 20.0, "min_runtime": 0.004, "max_runtime": 0.0043, "avg_runtime": 0.0041 });
    assert_eq!(record["results"][3]["source"], json!({ "statistic": "best", "figures": figures }));
    assert!(rows(&record).all(|row| row.get("time").is_none()), "it prints no median");
    assert_eq!(record["imported"], json!({ "tool": "BabelStream", "version": "4.0", "file": "job.out" }));
    assert_eq!([of_devices(&record, "model"), of_devices(&record, "driver")], [["Card One"], ["123"]]);
}

#[test]
fn csv_gives_the_same_rows_after_a_spreadsheet_has_saved_it() {
    let record = imported(CSV);
    assert_eq!(listed(&record)[3], "cuda:0 triad n=25000000 type=f32 babelstream best | 7.5e11 B/s");
    assert_eq!(of_devices(&record, "name"), ["Card, Two"]);

    let (head, table) = CSV.split_at(CSV.find("function").unwrap());
    let padded: String = head.lines().map(|line| format!("\"{}\";;;\n", line.replace('"', "\"\""))).collect();
    assert_eq!(imported(&(padded + &table.replace(',', ";").replace('.', ","))), record);
    assert_eq!(imported(&format!("{head}{}", table.to_uppercase().replace(',', "\t"))), record);
    assert_eq!(of_devices(&imported(table), "id"), ["unknown:0"]);
}

#[test]
fn a_row_states_its_kind_and_its_work_where_the_file_gives_an_exact_size() {
    let record = imported(CSV);
    let triad = rows(&record).find(|row| row["benchmark"] == "triad").unwrap();
    let (n, bytes_each) =
        (triad["params"]["n"].as_f64().unwrap(), if triad["params"]["type"] == "f32" { 4.0 } else { 8.0 });
    assert_eq!(triad["kind"], "stream");
    assert_eq!(triad["work"], json!({ "bytes": 3.0 * n * bytes_each, "flops": 2.0 * n }));
}

#[test]
fn every_unit_becomes_bytes() {
    for (unit, size, bandwidth, expected) in [
        ("MiBytes/sec", "256.0 MiB (=0.2 GiB)", "1024.000", "n=67108864 type=f32 babelstream best | 1.073741824e9"),
        ("GiB/s", "1.0 GiB", "4.000", "n=268435456 type=f32 babelstream best | 4.294967296e9"),
        ("GB/s", "0.3 GB", "1.100", "type=f32 babelstream best | 1.1e9"),
        ("MB/s", "268.4 MB", "1073.742", "n=67108864 type=f32 babelstream best | 1.073742e9"),
    ] {
        let table = format!("Function {unit} Min (sec) Max Average\nNstream {bandwidth} 1.00000 1.00000 1.00000");
        let record = imported(&banner(&format!("Precision: float\nArray size: {size}\n{table}")));
        assert_eq!(listed(&record), [format!("openmp:0 nstream {expected} B/s")]);
    }
    // 0.0124 TB/s is printed 3% low.
    let coarse =
        "Number of elements: 775000000\nPrecision: float\nFunction TB/s Min (sec) Max Average\nNstream 0.012 1 1 1";
    assert_eq!(imported(&banner(coarse))["results"][0]["throughput"]["value"], 1.2e10);
    refused(&CSV.replace("max_MB", "max_furlongs"), "line 4: `max_furlongs_per_sec` is no unit");
}

#[test]
fn a_bandwidth_that_fills_its_column_is_parted_from_the_time() {
    let record = imported(&banner(&format!("{HEADER}\nTriad       12345678.1250.00050     0.00070     0.00060")));
    assert_eq!(record["results"][0]["throughput"]["value"], 12_345_678.125e6);
    assert_eq!(record["results"][0]["source"]["figures"]["min_runtime"], 0.0005);
}

#[test]
fn kernels_that_ran_back_to_back_are_a_batch_and_a_mean() {
    let text = "Running triad 10 times\nNumber of elements: 12500000\nPrecision: double";
    let text = banner(&format!("{text}\n{HEADER}\n------\nRuntime (seconds): 0.50000\nBandwidth (GB/s):  6.000"));
    let csv = "phase,n_elements,sizeof,max_mbytes_per_sec,runtime\nInit,12500000,8,300,1\nRead,12500000,8,150,2\n\
        function,num_times,n_elements,sizeof,max_mbytes_per_sec,min_runtime,max_runtime,avg_runtime\n\
        function,num_times,n_elements,sizeof,gbytes_per_sec,runtime\nTriad,10,12500000,8,6,0.5\n";
    let isolated = "Running Running Triad 10 times in  Isolated order\nNumber of elements: 12500000\nPrecision: double";
    let isolated = banner(&format!("{isolated}\n{HEADER}\nTriad 6000.000 0.05000 0.05000 0.05000"));
    for text in [&text, csv, &isolated] {
        let (record, outcome) = imported_with(text, "");
        assert!(listed(&record)[0].ends_with(":0 triad n=12500000 type=f64 babelstream batch | 6e9 B/s"), "{record}");
        assert_eq!((rows(&record).count(), &record["results"][0]["source"]["statistic"]), (1, &json!("mean")));
        assert_eq!(outcome.stderr.contains("Init and Read are left out"), text == csv);
    }
}

#[test]
fn a_run_that_failed_its_validation_is_wrong_and_no_other_is() {
    let statuses = |text: String| {
        let record = imported(&text);
        assert!(rows(&record).all(|row| row["status"] == "unchecked" || row.get("source").is_none()));
        rows(&record).map(|row| &row["status"].as_str().unwrap()[..1]).collect::<String>()
    };
    let failed = TEXT.replace("Function", &format!("{FAILURE}Function"));
    assert_eq!(statuses(format!("{TEXT}{failed}{TEXT}")), "uuuuuwwwwwuuuuu");
    let failed_csv = CSV.replace("function", "FAILED validation of a[3]: 1 (is) != 2 (should)\nfunction");
    assert_eq!(statuses(failed.replace(' ', "\u{a0}")), "wwwww");
    assert_eq!(statuses(failed.replace("failed on", "FAILED  on")), "wwwww");
    assert_eq!(statuses(format!("{CSV}{failed_csv}{CSV}")), "uuuuuwwwwwuuuuu");
    // Where stderr was put before, between or after, the failure may be any run's.
    for run in [TEXT, CSV] {
        for [before, between, after] in [[FAILURE, "", ""], ["", FAILURE, ""], ["", "", FAILURE]] {
            assert_eq!(statuses(format!("{before}{run}{between}{run}{after}")), "w".repeat(10));
        }
    }
    assert_eq!(statuses(format!("{}{FAILURE}{TEXT}", cut(TEXT, "123\n"))), "wuuuuu");

    let (record, outcome) = imported_with(&failed, "");
    assert!(
        listed(&record)[0].ends_with("wrong: BabelStream's own check: Validation failed on b[]. Average error 0.25")
    );
    assert!(outcome.stderr.contains("failed its own validation") && outcome.stdout.contains("Card One: 5 wrong"));
}

#[test]
fn several_runs_keep_their_devices_and_repeats_apart() {
    let managed = TEXT.replace("Driver: 123", "Driver: 123\nMemory: MANAGED");
    let sycl = TEXT.replace("Implementation: HIP", "Implementation: SYCL 2020").replace("Using HIP", "Using SYCL");
    let record = imported(&[TEXT, &TEXT.replace("One", "Two"), TEXT, &managed, &sycl].concat());
    let firsts: Vec<_> = rows(&record).step_by(5).map(|row| format!("{} {}", row["device"], row["variant"])).collect();
    assert_eq!(
        firsts.join(", ").replace('"', ""),
        "hip:0 babelstream, hip:1 babelstream, hip:0 babelstream#2, hip:0 babelstream-managed, sycl:0 babelstream-sycl-2020"
    );
    let twins = imported(&[CSV, &CSV.replace("Device 1", "Device 2")].concat());
    assert_eq!(of_devices(&twins, "chip"), ["Card, Two #0", "Card, Two #1"]);
}

#[test]
fn a_cut_or_damaged_table_is_refused() {
    for last in ["Version: 4.0\n", "Average\n", "0.00110\n", "0.00410\n", "Dot  ", "0.00530     0.00"] {
        refused(cut(TEXT, last), "cut short");
    }
    for last in ["avg_runtime\n", "0.00021\n", "Dot,20,25", "0.00053,0.000"] {
        refused(cut(CSV, last), "cut short");
    }
    refused(&format!("{}{TEXT}", cut(TEXT, "123\n")), "the run at line 5 ends before its copy");
    refused(&TEXT.replace("75000.000", "75.000"), "line 17 is damaged or cut short: its bandwidth is not");
    refused(&CSV.replace("max_MB", "max_MiB"), "its bandwidth is not");
    refused(&TEXT.replace("75000.000", "75,000.000"), "line 17: `75,000.000` is not a number");
    refused(&TEXT.replace("Dot ", "Scan"), "is no kernel");
    refused(&CSV.replace("n_elements", "count"), "line 5: it has no `n_elements`");
    refused(&CSV.replace("Dot", "Scan"), "is no kernel");
    refused(&TEXT.replace("double", "half"), "`half` is no precision");
}

#[test]
fn an_infinite_bandwidth_is_no_figure() {
    let record = imported(&TEXT.replace("200000.000  0.00100", "inf 0.00000"));
    assert!(listed(&record)[0].ends_with("failed: BabelStream printed a bandwidth of inf"));
}
