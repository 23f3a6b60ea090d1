use super::{cut, imported, listed, of_devices, refused};

pub const FIRST_LOG: &str = "
Platform: Some Platform
  Device: gfx900:xnack-
    Driver version  : 1.5 (HSA1.1,LC) (Linux x64)
    Compute units   : 4
    Clock frequency : 900 MHz

    Global memory bandwidth (GBPS)
      float   : 100.10
      float16 : 200.20

    No half precision support! Skipped

    Integer compute (GIOPS)
      int4  : 30.50

    Integer compute Fast 24bit (GIOPS)
      int4  : 60.25

    Transfer bandwidth (GBPS)
      enqueueWriteBuffer non-blocking : 5.50
      enqueueMapBuffer(for read)      : 90000.50
        memcpy from mapped ptr        : 6.50
      enqueueUnmap(after write)       : inf (zero-copy)

    Kernel launch latency : 7.25 us
";

const FIRST_XML: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<clpeak os="Linux x64"><platform name="Some Platform">
  <device name="gfx900:xnack-" driver_version="1.5 (HSA1.1,LC)" compute_units="4">
    <global_memory_bandwidth unit="gbps"><float>100.1</float><float16>200.2</float16></global_memory_bandwidth>
    <integer_compute unit="gflops"><int4>30.5</int4></integer_compute>
    <integer_compute_fast unit="gflops"><int4>60.25</int4></integer_compute_fast>
    <transfer_bandwidth unit="gbps">
      <enqueuewritebuffer_nonblocking>5.5</enqueuewritebuffer_nonblocking>
      <enqueuemapbuffer>90000.5</enqueuemapbuffer>
      <memcpy_from_mapped_ptr>6.5</memcpy_from_mapped_ptr>
      <enqueueunmap>inf</enqueueunmap>
    </transfer_bandwidth>
    <kernel_launch_latency unit="us">7.25</kernel_launch_latency>
  </device>
</platform></clpeak>"#;

const SECOND_LOG: &str = "\
Backend: ROCm
  Device 0: Card One
    Driver version   : 7.0
    VRAM             : 1024 MB

    Half-precision compute fp16xfp16+fp16 (GFLOPS)
half_precision_compute half2: 12.0 gflops
      half2    : 1500.25  (was 1400.00, +7.2%)

    Double-precision compute (GFLOPS)
      double   : [unsupported] No doubles

    Transfer bandwidth (GBPS) (GBPS)
      h2d_pinned : 20.50
      d2h_pinned : [error] No room

    Kernel launch latency (US)
      roundtrip : 8.50

Backend: CPU
  Device 0: Card One
    Single-precision compute (NEON) (GFLOPS)
      float ST : 10.00
      float MT : 80.00
";

pub const SECOND_XML: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<clpeak format_version="2" clpeak_version="2.0.1" os="Linux x64" mood="good">
  <run backend="ROCm" platform="ROCm" device="Card One" driver="7.0"><prop name="VRAM" value="1024 MB"/>
    <category name="any">
      <test name="half_precision_compute" unit="gflops"><metric name="half2">1500.2500</metric></test>
      <test name="double_precision_compute" unit="gflops"><metric name="double" status="unsupported" reason="No doubles"/></test>
      <test name="transfer_bandwidth" unit="gbps">
        <metric name="h2d_pinned">20.5000</metric><metric name="d2h_pinned" status="error" reason="No room"/>
      </test>
      <test name="kernel_launch_latency" unit="us"><metric name="roundtrip">8.5000</metric></test>
    </category>
  </run>
  <run backend="CPU" platform="CPU" device="Card One" driver=""><category name="any">
    <test name="single_precision_compute_neon" unit="gflops"><metric name="float ST">10</metric><metric name="float MT">80</metric></test>
  </category></run>
</clpeak>"#;

#[test]
fn version_1s_log_and_xml_give_the_same_rows_and_mapping_is_no_bandwidth() {
    let mapping = "`gbps`, which is no bandwidth: mapping need not move any data";
    let mut expected = vec![
        "opencl:0 reduce type=f32 clpeak-float mean | 1.001e11 B/s".to_owned(),
        "opencl:0 reduce type=f32 clpeak-float16 mean | 2.002e11 B/s".into(),
        "opencl:0 fma type=f16 clpeak mean | skipped: No half precision support! Skipped".into(),
        "opencl:0 fma type=i32 clpeak-int4 mean | 3.05e10 OP/s".into(),
        "opencl:0 integer_compute_fast metric=int4 clpeak mean | 6.025e10 OP/s".into(),
        "opencl:0 transfer_bandwidth metric=enqueuewritebuffer_nonblocking clpeak mean | 5.5e9 B/s".into(),
        format!(
            "opencl:0 transfer_bandwidth metric=enqueuemapbuffer clpeak mean | skipped: clpeak printed 90000.5 {mapping}"
        ),
        "opencl:0 transfer_bandwidth metric=memcpy_from_mapped_ptr clpeak mean | 6.5e9 B/s".into(),
        format!("opencl:0 transfer_bandwidth metric=enqueueunmap clpeak mean | skipped: clpeak printed inf {mapping}"),
        "opencl:0 kernel_launch_latency metric=dispatch clpeak mean | 7.25e-6 s".into(),
    ];
    let (log, xml) = (imported(FIRST_LOG), imported(FIRST_XML));
    assert_eq!(listed(&log), expected);
    expected.remove(2);
    assert_eq!(listed(&xml), expected);
    assert_eq!((&log["devices"], &log["host"]), (&xml["devices"], &xml["host"]));
    assert_eq!([of_devices(&log, "arch"), of_devices(&log, "driver")], [["gfx900"], ["1.5 (HSA1.1,LC)"]]);
    assert_eq!(log["results"][9]["latency"], 7.25e-6);
}

#[test]
fn version_2s_log_and_xml_give_the_same_rows_and_a_cpu_is_not_its_gpu() {
    for record in [SECOND_LOG, SECOND_XML].map(imported) {
        assert_eq!(
            listed(&record),
            [
                "hip:0 fma type=f16 clpeak-half2 mean | 1.50025e12 FLOP/s",
                "hip:0 fma type=f64 clpeak-double mean | skipped: No doubles",
                "hip:0 transfer route=upload type=u8 clpeak-h2d_pinned mean | 2.05e10 B/s",
                "hip:0 transfer route=download type=u8 clpeak-d2h_pinned mean | failed: No room",
                "hip:0 launch cost=latency n=1 type=u32 clpeak-roundtrip mean | 8.5e-6 s",
                "cpu:0 single_precision_compute_neon metric=float ST clpeak mean | 1e10 FLOP/s",
                "cpu:0 fma type=f32 clpeak-neon-float-mt mean | 8e10 FLOP/s",
            ]
        );
        assert_eq!(of_devices(&record, "chip"), ["Card One #0", "Card One (CPU) #0"]);
    }
}

#[test]
fn only_the_same_problem_takes_our_name() {
    let cases = [
        ("mfma_fp16 tflops mfma_fp16", "mma type=f16 clpeak-mfma_fp16 mean | 2e12 FLOP/s"),
        ("joint-matrix-int tops joint_matrix_int8", "mma type=i8 clpeak-joint_matrix_int8 mean | 2e12 OP/s"),
        ("wmma_fp8_e4m3 tflops fp8_e4m3", "mma type=fp8 clpeak-fp8_e4m3 mean | 2e12 FLOP/s"),
        ("smfmac_fp16 tflops smfmac_fp16", "smfmac_fp16 metric=smfmac_fp16 clpeak mean | 2e12 FLOP/s"),
        ("wmma_int8_sparse tops int8_sparse", "wmma_int8_sparse metric=int8_sparse clpeak mean | 2e12 OP/s"),
        ("wmma_fp16_f16 tflops fp16_f16acc", "wmma_fp16_f16 metric=fp16_f16acc clpeak mean | 2e12 FLOP/s"),
        ("cublas-fp tflops fp32", "gemm type=f32 clpeak-cublas-fp-fp32 mean | 2e12 FLOP/s"),
        ("cublas-fp tflops fp16", "cublas-fp metric=fp16 clpeak mean | 2e12 FLOP/s"),
        ("cublas-fp tflops fp8_e4m3", "cublas-fp metric=fp8_e4m3 clpeak mean | 2e12 FLOP/s"),
        ("local_memory_bandwidth gbps float", "local_memory_bandwidth metric=float clpeak mean | 2e9 B/s"),
        ("atomics ns contended", "clpeak-atomics metric=contended clpeak mean | 2e-9 s"),
        ("sampling gtexels rgba8", "sampling metric=rgba8 clpeak mean | 2e9 item/s"),
        (
            "power watts idle",
            "power metric=idle clpeak mean | skipped: clpeak printed 2 `watts`, in a unit that this crossflop does not know",
        ),
    ];
    let tests = cases.map(|(test, _)| {
        let words: Vec<_> = test.split(' ').collect();
        format!(r#"<test name="{}" unit="{}"><metric name="{}">2</metric></test>"#, words[0], words[1], words[2])
    });
    let run = format!(r#"<run backend="CUDA" device="Card"><category>{}</category></run>"#, tests.concat());
    let record = imported(&format!(r#"<clpeak format_version="2">{run}</clpeak>"#));
    assert_eq!(listed(&record), cases.map(|(_, row)| format!("cuda:0 {row}")));
}

#[test]
fn twin_cards_are_two_chips_and_one_card_under_two_platforms_is_one() {
    let device = &FIRST_LOG[FIRST_LOG.find("  Device").unwrap()..];
    let record = imported(&[FIRST_LOG, device, FIRST_LOG].concat());
    assert_eq!(of_devices(&record, "id"), ["opencl:0", "opencl:1", "opencl:2"]);
    assert_eq!(of_devices(&record, "chip"), ["gfx900 #0", "gfx900 #1", "gfx900 #0"]);
}

#[test]
fn errors_and_zeros_are_failed_rows() {
    let log = "Platform: P\nDevice: Card\nGlobal memory bandwidth (GBPS)\nfloat : clEnqueue (-5)\nTests skipped\n\
        Single-precision compute (GFLOPS)\nclCreateBuffer (-4)\nTests skipped\n\
        Double-precision compute (GFLOPS)\ndouble16 : 0.00\nDevice: Other\nBuild Log: oops\nline : 3\n";
    assert_eq!(
        listed(&imported(log)),
        [
            "opencl:0 reduce type=f32 clpeak-float mean | failed: clpeak printed `clEnqueue (-5)`",
            "opencl:0 fma type=f32 clpeak mean | failed: clpeak printed `clCreateBuffer (-4)`",
            "opencl:0 fma type=f64 clpeak-double16 mean | failed: clpeak printed 0 `gflops`",
            "opencl:1 program_build clpeak mean | failed: clpeak's kernels did not compile",
        ]
    );
    // Version 1 does not close the element of a test that threw.
    let open = FIRST_XML.replace("<integer_compute ", r#"<double_precision_compute unit="gflops"><integer_compute "#);
    let rows = listed(&imported(&open.replace("</device>", "</double_precision_compute></device>")));
    assert!(rows[2].contains("fma type=f64 clpeak mean | failed") && rows[3].ends_with("3.05e10 OP/s"), "{rows:?}");
}

#[test]
fn cut_damaged_and_newer_files_are_refused() {
    for last in ["900 MHz\n", "(GBPS)\n", "100.10\n", "float16 : 20", "float16 :", "6.50\n", "latency : 7.2"] {
        refused(cut(FIRST_LOG, last), "cut short");
    }
    refused(cut(FIRST_LOG, "Integer comp"), "cut short");
    refused(cut(SECOND_LOG, "d2h_pi"), "cut short");
    refused(cut(SECOND_LOG, "h2d_pinned : 2"), "cut short");
    for last in ["1500.2", "</run>", "<test na"] {
        refused(cut(SECOND_XML, last), "cut short");
    }
    refused(&FIRST_LOG.replace("30.50", "30,50"), "line 15: `30,50` is not a number");
    refused(&SECOND_XML.replace("20.5000", "fast"), "line 8: `fast` is not a number");
    refused(&SECOND_XML.replace("</test>", "</toast>"), "not valid XML");
    refused(&SECOND_XML.replace(r#"format_version="2""#, r#"format_version="3""#), "clpeak's format `3`");
    refused("Backend: CUDA\n  Device 0: Card\n    Tensor cores\n      fp16 : 1.5 TFLOPS\n", "a newer clpeak");
    refused(&FIRST_LOG[FIRST_LOG.find("Global").unwrap()..], "before any `Device:`");
    refused(r#"{"format_version":2,"clpeak_version":"2.0.1","entries":[]}"#, "clpeak's JSON");
    refused("format_version,backend,platform\n", "clpeak's CSV");
}
