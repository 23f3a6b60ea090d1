//! Spoils the variants of the catalog, each in one chosen way.

use std::{
    rc::Rc,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use crossflop::internal::{
    benchmark::{Benchmark, Case, Phase, PlanBuilder, Tensor, Variant},
    record::Value,
};
use crossflop_backends::{
    Api, Binding, Call, Checks, Device, Dispatch, Element, HostFunction, Result, Shader, Span, Step,
};

use crate::fixtures::Mutation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The steps of `MiddleOffByOne` add 0, which shows that planting alone spoils nothing.
    None,
    SkippedLast,
    MiddleOffByOne,
    PastTheEnd,
    BeforeTheStart,
    Zeroed,
    Shifted,
    /// Only the first execution does any work.
    Stale,
    /// The third execution alone is wrong.
    WrongOnce,
    /// Every execution gives the outputs of the first, whatever its inputs.
    Memorised,
    /// A sum leaves out two terms that cancel.
    CancellingTerms,
    /// The answer is right, but each execution takes longer than the last.
    Slowing,
    Panic,
    Crash,
    /// The kernel never returns, and first writes its process's id to the file [`HUNG`].
    Hang,
}

impl Fault {
    pub const ALL: [Self; 15] = [
        Self::None,
        Self::SkippedLast,
        Self::MiddleOffByOne,
        Self::PastTheEnd,
        Self::BeforeTheStart,
        Self::Zeroed,
        Self::Shifted,
        Self::Stale,
        Self::WrongOnce,
        Self::Memorised,
        Self::CancellingTerms,
        Self::Slowing,
        Self::Panic,
        Self::Crash,
        Self::Hang,
    ];
}

pub const HUNG: &str = "hung";

/// Tells a variant that its arrays of n elements have `bytes` bytes.
struct Misled<'a> {
    plan: &'a mut dyn PlanBuilder,
    true_bytes: u64,
    bytes: u64,
}

impl PlanBuilder for Misled<'_> {
    fn device(&self) -> &Device {
        self.plan.device()
    }

    fn checks(&self) -> Checks {
        self.plan.checks()
    }

    fn span(&self, array: &str) -> Result<Span> {
        self.plan
            .span(array)
            .map(|span| if span.bytes == self.true_bytes { Span { bytes: self.bytes, ..span } } else { span })
    }

    fn binding(&self, array: &str) -> Result<Span> {
        self.plan.binding(array)
    }

    fn add(&mut self, array: Tensor) -> Result<()> {
        self.plan.add(array)
    }

    fn untimed(&mut self, phase: Phase, steps: Vec<Step>) {
        self.plan.untimed(phase, steps);
    }

    fn constant(&self, name: &'static str, shipped: u64) -> u64 {
        self.plan.constant(name, shipped)
    }
}

fn on_the_host(span: Span, function: impl Fn(&mut [u8]) + Send + Sync + 'static) -> Step {
    Step::Call(Call {
        inputs: Vec::new(),
        outputs: vec![span],
        function: Arc::new(move |_, outputs| function(outputs[0])),
    })
}

/// A step that adds `amount` to the middle element, or for a narrow type to the first of its word.
fn nudge(output: Span, ty: Element, amount: u8, api: Api) -> Step {
    let size = ty.bytes() as usize;
    let middle = output.bytes as usize / size / 2;
    if api == Api::Cpu {
        return on_the_host(output, move |bytes| {
            let (element, mut value) = (&mut bytes[middle * size..][..size], [0.0]);
            ty.widen(element, &mut value);
            ty.narrow(&[value[0] + f64::from(amount)], element);
        });
    }
    let (word, sum) = match ty {
        Element::F64 => ("f64", "out[at] + T(amount)"),
        Element::F32 | Element::Tf32 => ("f32", "out[at] + T(amount)"),
        Element::F16 => ("u32", "insertBits(out[at], pack2x16float(unpack2x16float(out[at]) + f32(amount)), 0u, 16u)"),
        Element::Bf16 => {
            ("u32", "insertBits(out[at], bitcast<u32>(bitcast<f32>(out[at] << 16) + f32(amount)) >> 16, 0u, 16u)")
        }
        _ => ("u32", "out[at] + amount"),
    };
    let source = format!(
        "alias T = f32; @group(0) @binding(0) var<storage, read_write> out: array<T>;
        @group(0) @binding(1) var<uniform> at: u32; @group(0) @binding(2) var<uniform> amount: u32;
        @compute @workgroup_size(1) fn main() {{ out[at] = {sum}; }}"
    );
    let uniform = |name: &str, value: u32| (name.into(), Binding::Uniform(value.to_ne_bytes().into()));
    let out = ("out".into(), Binding::Storage(Span { bytes: output.bytes.next_multiple_of(4), ..output }));
    Step::Dispatch(Dispatch {
        shader: Shader::new("nudge", source).set("T", word),
        entry: "main".into(),
        workgroups: [1; 3],
        bindings: vec![out, uniform("at", (middle * size / size.max(4)) as u32), uniform("amount", amount.into())],
        checks: Checks::Off,
        loop_iterations: Some(0),
    })
}

/// Makes the calls do nothing after their first time. A copy becomes such a call.
fn only_once(steps: &mut [Step]) {
    for step in steps {
        if let Step::Copy { from, to } = *step {
            let function: HostFunction = Arc::new(|inputs, outputs| outputs[0].copy_from_slice(inputs[0]));
            *step = Step::Call(Call { inputs: vec![from], outputs: vec![to], function });
        }
        let Step::Call(call) = step else { continue };
        let (work, done) = (Arc::clone(&call.function), AtomicBool::new(false));
        call.function = Arc::new(move |inputs, outputs| {
            if !done.swap(true, Ordering::Relaxed) {
                work(inputs, outputs);
            }
        });
    }
}

/// The array that faults are planted in.
fn last_output(benchmark: &Benchmark, case: &Case) -> Result<Tensor> {
    let arrays = benchmark.problem(case, "")?.tensors;
    Ok(arrays.into_iter().rfind(|array| array.is_written()).unwrap())
}

fn mutated(
    mutation: Mutation,
    benchmark: &Benchmark,
    variant: &Variant,
    case: &Case,
    plan: &mut dyn PlanBuilder,
) -> Result<Vec<Step>> {
    let (axis, change) = match mutation {
        Mutation::Fewer(axis) => (axis, -1),
        Mutation::More(axis) => (axis, 1),
        Mutation::Shader { right, wrong, .. } => {
            let mut steps = (variant.steps)(case, plan)?;
            let shaders =
                steps.iter_mut().filter_map(|step| if let Step::Dispatch(it) = step { Some(it) } else { None });
            let mut spoilt = Vec::new();
            for Dispatch { shader, entry, .. } in shaders {
                let found = shader.files.iter_mut().find(|file| file.text.contains(right));
                if let Some(file) = found.filter(|_| !spoilt.contains(entry)) {
                    file.text = file.text.replace(right, wrong).into();
                    spoilt.push(entry.clone());
                }
            }
            assert!(!spoilt.is_empty(), "no shader has `{right}`");
            return Ok(steps);
        }
    };
    let mut params = case.params.clone();
    let Some(Value::Integer(count)) = params.get_mut(axis) else { panic!("{axis} is no count") };
    *count = count.strict_add_signed(change);
    let other = benchmark.case(&params, case.seed)?;
    let [true_bytes, bytes] = [case.n(), other.n()].map(|n| n * case.element().bytes());
    (variant.steps)(&other, &mut Misled { plan, true_bytes, bytes })
}

fn spoilt(
    fault: Fault,
    benchmark: &Benchmark,
    variant: &Variant,
    case: &Case,
    plan: &mut dyn PlanBuilder,
) -> Result<Vec<Step>> {
    let Tensor { name, element: ty, .. } = last_output(benchmark, case)?;
    // A backend copies and clears whole words.
    let (output, unit) = (plan.span(&name)?, ty.bytes().max(4));
    let words = Span { bytes: output.bytes.next_multiple_of(unit), ..output };
    let part = |offset: u64, bytes| output.buffer.span(output.offset + offset, bytes);
    let mut steps = (variant.steps)(case, plan)?;
    match fault {
        Fault::None => steps.push(nudge(output, ty, 0, plan.device().id.api)),
        Fault::MiddleOffByOne => steps.push(nudge(output, ty, 1, plan.device().id.api)),
        Fault::SkippedLast => {
            plan.scratch("kept", Element::U8, unit)?;
            let (last, kept) = (part(words.bytes - unit, unit), plan.span("kept")?);
            steps.insert(0, Step::Copy { from: last, to: kept });
            steps.push(Step::Copy { from: kept, to: last });
        }
        Fault::PastTheEnd => steps.push(Step::Zero(part(words.bytes, unit))),
        Fault::BeforeTheStart => steps.push(Step::Zero(output.buffer.span(output.offset - unit, unit))),
        Fault::Zeroed => steps.push(Step::Zero(part(0, output.bytes / unit * unit))),
        Fault::Shifted => {
            let bytes = output.bytes / unit * unit - unit;
            plan.scratch("kept", Element::U8, bytes)?;
            let kept = plan.span("kept")?;
            steps.extend([
                Step::Copy { from: part(unit, bytes), to: kept },
                Step::Copy { from: kept, to: part(0, bytes) },
            ]);
        }
        Fault::Stale => only_once(&mut steps),
        Fault::WrongOnce => {
            let executions = AtomicU64::new(0);
            steps.push(on_the_host(output, move |bytes| {
                bytes[3] ^= u8::from(executions.fetch_add(1, Ordering::Relaxed) == 2)
            }));
        }
        Fault::Memorised => {
            let first = OnceLock::new();
            steps.push(on_the_host(output, move |bytes| {
                let remembered: &Vec<u8> = first.get_or_init(|| bytes.to_vec());
                bytes.copy_from_slice(remembered);
            }));
        }
        Fault::CancellingTerms => {
            let function: HostFunction = Arc::new(|inputs, outputs| {
                let mut terms: Vec<f32> = bytemuck::cast_slice(inputs[0]).to_vec();
                terms.sort_by(f32::total_cmp);
                bytemuck::cast_slice_mut::<u8, f32>(outputs[0])[0] -= terms[0] + terms[terms.len() - 1];
            });
            steps.push(Step::Call(Call { inputs: vec![plan.span("a")?], outputs: vec![output], function }));
        }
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
    }
    Ok(steps)
}

fn with_fault(fault: Fault, benchmark: &Benchmark, variant: &Variant) -> Variant {
    let (benchmark, sound) = (benchmark.clone(), variant.clone());
    Variant { steps: Rc::new(move |case, plan| spoilt(fault, &benchmark, &sound, case, plan)), ..variant.clone() }
}

fn with_mutation(mutation: Mutation, benchmark: &Benchmark, variant: &Variant) -> Variant {
    let (benchmark, sound) = (benchmark.clone(), variant.clone());
    Variant { steps: Rc::new(move |case, plan| mutated(mutation, &benchmark, &sound, case, plan)), ..variant.clone() }
}

/// The catalog, with other variants in the place of each of one benchmark.
fn replacing(name: &str, others: impl Fn(&Benchmark, &Variant) -> Vec<Variant>) -> Vec<Benchmark> {
    let mut catalog = crossflop::internal::catalog::benchmarks();
    let benchmark = catalog.iter_mut().find(|benchmark| benchmark.name == name).unwrap();
    benchmark.variants = benchmark.variants.iter().flat_map(|variant| others(benchmark, variant)).collect();
    catalog
}

/// The catalog, with the fault in every variant of one benchmark.
pub fn catalog(fault: Fault, name: &str) -> Vec<Benchmark> {
    replacing(name, |benchmark, variant| vec![with_fault(fault, benchmark, variant)])
}

/// The catalog, with a variant such as `wgsl+Zeroed` or `wgsl+mutation0` for each fault and mutation in one benchmark.
pub fn side_by_side(faults: &[Fault], mutations: &[Mutation], name: &str) -> Vec<Benchmark> {
    replacing(name, |benchmark, variant| {
        let faulty = faults.iter().map(|&fault| (format!("{fault:?}"), with_fault(fault, benchmark, variant)));
        let mutations = mutations.iter().enumerate().filter(|(_, mutation)| mutation.is_for(&variant.name));
        let mutated =
            mutations.map(|(at, &mutation)| (format!("mutation{at}"), with_mutation(mutation, benchmark, variant)));
        faulty.chain(mutated).map(|(label, it)| it.named(&format!("{}+{label}", variant.name))).collect()
    })
}
