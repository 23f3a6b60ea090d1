//! Spoils the variants of the catalog, each in one chosen way.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering},
};

use crossflop::internal::catalog::{Benchmark, Case, Role, Site, Value};
use crossflop_backends::{Api, Binding, Call, Checks, Device, Dispatch, Float, Result, Shader, Span, Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The steps of `MiddleOffByOne`, adding 0: shows that planting alone spoils nothing.
    None,
    SkippedLast,
    MiddleOffByOne,
    DroppedIteration,
    PastTheEnd,
    BeforeTheStart,
    Zeroed,
    Shifted,
    /// Only the first execution does any work.
    Stale,
    /// The answer is right, but each execution takes longer than the last.
    Slowing,
    Panic,
    Crash,
    /// It first writes its process's id to the file [`HUNG`].
    Hang,
}

impl Fault {
    pub const ALL: [Self; 13] = [
        Self::None,
        Self::SkippedLast,
        Self::MiddleOffByOne,
        Self::DroppedIteration,
        Self::PastTheEnd,
        Self::BeforeTheStart,
        Self::Zeroed,
        Self::Shifted,
        Self::Stale,
        Self::Slowing,
        Self::Panic,
        Self::Crash,
        Self::Hang,
    ];
}

pub const HUNG: &str = "hung";

/// The iterations of `fma` that the tests ask for.
pub const ITERATIONS: u64 = 64;

/// Tells a variant that its arrays of n elements have `bytes` bytes.
struct Misled<'a> {
    site: &'a mut dyn Site,
    true_bytes: u64,
    bytes: u64,
}

impl Site for Misled<'_> {
    fn device(&self) -> &Device {
        self.site.device()
    }

    fn checks(&self) -> Checks {
        self.site.checks()
    }

    fn span(&self, array: &str) -> Result<Span> {
        self.site
            .span(array)
            .map(|span| if span.bytes == self.true_bytes { Span { bytes: self.bytes, ..span } } else { span })
    }

    fn binding(&self, array: &str) -> Result<Span> {
        self.site.binding(array)
    }

    fn scratch(&mut self, array: &'static str, len: u64) -> Result<()> {
        self.site.scratch(array, len)
    }
}

fn on_the_host(span: Span, function: impl Fn(&mut [u8]) + Send + Sync + 'static) -> Step {
    Step::Call(Call {
        inputs: Vec::new(),
        outputs: vec![span],
        function: Arc::new(move |_, outputs| function(outputs[0])),
    })
}

/// A step that adds `amount` to the middle element.
fn nudge(output: Span, float: Float, amount: u8, api: Api) -> Step {
    let middle = (output.bytes / float.bytes() / 2) as usize;
    if api == Api::Cpu {
        return on_the_host(output, move |bytes| match float {
            Float::F32 => bytemuck::cast_slice_mut::<_, f32>(bytes)[middle] += f32::from(amount),
            Float::F64 => bytemuck::cast_slice_mut::<_, f64>(bytes)[middle] += f64::from(amount),
        });
    }
    let source = format!(
        "alias T = f32; @group(0) @binding(0) var<storage, read_write> out: array<T>;
        @compute @workgroup_size(1) fn main() {{ out[{middle}] += {amount}; }}"
    );
    Step::Dispatch(Dispatch {
        shader: Shader::new("nudge", source).set("T", float.name()),
        entry: "main".into(),
        workgroups: [1; 3],
        bindings: vec![("out".into(), Binding::Storage(output))],
        checks: Checks::Off,
        loop_iterations: Some(0),
    })
}

/// Makes the first shader pass over one step of its loop, in one invocation.
fn drop_from_shader(benchmark: &str, steps: &mut [Step]) {
    let (right, wrong) = match benchmark {
        "gemm" => ("k < DEPTH;", "k < DEPTH - u32(t == 0 && done == DEPTH && group.x + group.y == 0);"),
        _ => ("var i = group.x * TILE + t;", "var i = group.x * TILE + t + u32(t + group.x == 0) * groups.x * TILE;"),
    };
    let Step::Dispatch(Dispatch { shader, .. }) = &mut steps[0] else { panic!("not a shader") };
    let file = &mut shader.files[0];
    assert!(file.text.contains(right), "{} no longer has `{right}`", file.path);
    file.text = file.text.replace(right, wrong).into();
}

fn only_once(steps: &mut [Step]) {
    let Step::Call(call) = &mut steps[0] else { panic!("not a call") };
    let (work, done) = (Arc::clone(&call.function), AtomicBool::new(false));
    call.function = Arc::new(move |inputs, outputs| {
        if !done.swap(true, Ordering::Relaxed) {
            work(inputs, outputs);
        }
    });
}

fn spoilt(fault: Fault, benchmark: &Benchmark, variant: usize, case: &Case, site: &mut dyn Site) -> Result<Vec<Step>> {
    let (plan, size) = (&benchmark.variants[variant].steps, case.float.bytes());
    let posed = |n, iterations| {
        let params =
            [("n", Value::Integer(n)), ("type", case.float.name().into()), ("iterations", Value::Integer(iterations))];
        let params = params.into_iter().filter(|(name, _)| benchmark.axes.iter().any(|axis| axis.name == *name));
        benchmark.problem(&params.map(|(name, value)| (name.into(), value)).collect())
    };
    let arrays = posed(case.n, ITERATIONS)?.1.arrays();
    let output = arrays.iter().rfind(|array| !matches!(array.role, Role::Input(_))).unwrap();
    let (is_vector, output) = (output.len == case.n, site.span(output.name)?);
    let element = |offset| output.buffer.span(offset, size);
    let mut resized =
        |n: u64| plan(&posed(n, ITERATIONS)?.0, &mut Misled { site, true_bytes: case.n * size, bytes: n * size });

    match (fault, benchmark.name) {
        (Fault::SkippedLast, "gemm") => {
            site.scratch("kept", 1)?;
            let (last, kept) = (element(output.offset + output.bytes - size), site.span("kept")?);
            return Ok([
                vec![Step::Copy { from: last, to: kept }],
                plan(case, site)?,
                vec![Step::Copy { from: kept, to: last }],
            ]
            .concat());
        }
        (Fault::SkippedLast, _) => return resized(case.n - 1),
        (Fault::PastTheEnd, _) if is_vector => return resized(case.n + 1),
        (Fault::DroppedIteration, "fma") => return plan(&posed(case.n, ITERATIONS - 1)?.0, site),
        _ => {}
    }
    let mut steps = plan(case, site)?;
    match fault {
        Fault::None => steps.push(nudge(output, case.float, 0, site.device().id.api)),
        Fault::MiddleOffByOne => steps.push(nudge(output, case.float, 1, site.device().id.api)),
        Fault::DroppedIteration => drop_from_shader(benchmark.name, &mut steps),
        Fault::PastTheEnd => steps.push(Step::Zero(element(output.offset + output.bytes))),
        Fault::BeforeTheStart => steps.push(Step::Zero(element(output.offset - size))),
        Fault::Zeroed => steps.push(Step::Zero(output)),
        Fault::Shifted => steps.push(on_the_host(output, move |bytes| bytes.rotate_left(size as usize))),
        Fault::Stale => only_once(&mut steps),
        Fault::Slowing => steps.push(on_the_host(output, |_| {
            static EXECUTIONS: AtomicU64 = AtomicU64::new(0);
            std::thread::sleep(std::time::Duration::from_millis(EXECUTIONS.fetch_add(1, Ordering::Relaxed)));
        })),
        Fault::Panic => steps.push(on_the_host(output, |_| panic!("planted"))),
        Fault::Crash => steps.push(on_the_host(output, |_| std::process::abort())),
        Fault::Hang => steps.push(on_the_host(output, |_| {
            std::fs::write(HUNG, std::process::id().to_string()).unwrap();
            std::thread::sleep(std::time::Duration::from_secs(600));
        })),
        Fault::SkippedLast => unreachable!("planted above"),
    }
    Ok(steps)
}

/// The catalog, with the fault in every variant of one benchmark.
pub fn catalog(fault: Fault, name: &str) -> Vec<Benchmark> {
    let mut catalog = crossflop::internal::catalog::benchmarks();
    let benchmark = catalog.iter_mut().find(|benchmark| benchmark.name == name).unwrap();
    let sound = benchmark.clone();
    for (at, variant) in benchmark.variants.iter_mut().enumerate() {
        let sound = sound.clone();
        variant.steps = std::rc::Rc::new(move |case, site| spoilt(fault, &sound, at, case, site));
    }
    catalog
}
