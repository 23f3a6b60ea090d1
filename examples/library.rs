use crossflop::Bench;

const MANIFEST: &str = r#"
    shader = "saxpy.wgsl"
    axes = { n = ["2^16", "2^20"], WG = [64, 256] }
    buffers.params = { value = { a = 2.0, n = "n" } }
    buffers.x = { len = "n", init = "random" }
    buffers.y = { len = "n", init = "random", tolerance = 1e-6 }
    dispatch = [{ workgroups = ["ceil_div(n, WG)"] }]
    work = { bytes = "12 * n" }
"#;

fn main() -> std::process::ExitCode {
    let saxpy = Bench::from_text("saxpy", MANIFEST).source("saxpy.wgsl", include_str!("saxpy/saxpy.wgsl"));
    crossflop::bench([saxpy.expect("y", |case| {
        let (x, y) = (case.input::<f32>("x")?, case.input::<f32>("y")?);
        Ok(x.iter().zip(y).map(|(x, y)| 2.0 * x + y).collect())
    })])
}
