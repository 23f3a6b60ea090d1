//! A hash of an execution's outputs. Outputs with the same digest as some that passed the full check need no further
//! check.

use std::hash::{DefaultHasher, Hash, Hasher};

use crossflop_backends::{
    Api, Argument, Binding, Checks, Device, Dispatch, Error, Language, Launch, Place, Result, Run, SPAN_ALIGNMENT,
    STAGING_BYTES, Shader, Slot, Source, Span, Step,
};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::heartbeat::Watched;

/// The invocations of a workgroup, and the words that it reads, as both kernels have them.
const THREADS: u32 = 256;
const WORKGROUP_WORDS: u64 = 64 * THREADS as u64;
pub(super) const SUMS_BYTES: u64 = 4 * THREADS as u64;

/// One dispatch reads at most this much, so that its grid has one dimension under every API.
const MOST_BYTES: u64 = 1 << 30;
/// The host fetches and hashes this much in about the time that a kernel takes to start.
const FEW_BYTES: u64 = 256 << 10;

/// A backend moves whole words. A tensor of a narrow type may share its last word with the guard.
pub(super) fn in_words(span: Span) -> Span {
    Span { bytes: span.bytes.next_multiple_of(4), ..span }
}

pub(super) fn parts(span: Span, most: u64) -> impl Iterator<Item = Span> {
    let starts = (0..span.bytes).step_by(most as usize);
    starts.map(move |done| span.buffer.span(span.offset + done, most.min(span.bytes - done)))
}

/// One dispatch or launch, which reads every `stride`th word. Under CUDA that is every word.
pub(super) fn step(api: Api, [sums, words]: [Span; 2], stride: u32, salt: u32) -> Step {
    let count = (words.bytes / 4).div_ceil(stride.into());
    let (grid, count) = ([count.div_ceil(WORKGROUP_WORDS).max(1) as u32, 1, 1], count as u32);
    if api == Api::Cuda {
        return Step::Launch(Launch {
            source: Source::new("digest.ptx", include_str!("digest.ptx")),
            language: Language::Ptx,
            entry: "digest".into(),
            grid,
            block: [THREADS, 1, 1],
            shared_bytes: 0,
            arguments: [[sums, words].map(Argument::Pointer), [count, salt].map(Argument::value)].concat(),
            is_user_code: false,
        });
    }
    let uniforms = [("count", count), ("stride", stride), ("salt", salt)];
    let uniforms = uniforms.map(|(name, value)| (name, Binding::Uniform(value.to_ne_bytes().into())));
    let bindings = [("sums", Binding::Storage(sums)), ("words", Binding::Storage(words))].into_iter().chain(uniforms);
    Step::Dispatch(Dispatch {
        shader: Shader::new("digest.wgsl", include_str!("digest.wgsl")),
        entry: "main".into(),
        workgroups: grid,
        bindings: bindings.map(|(name, binding)| (name.into(), binding)).collect(),
        checks: Checks::Off,
        loop_iterations: Some(WORKGROUP_WORDS / u64::from(THREADS)),
    })
}

/// The steps that read the spans, and add their hashes to `sums`.
pub(super) fn steps(device: &Device, sums: Span, spans: &[Span], stride: u32) -> Vec<Step> {
    let most = device.limits.binding_bytes.min(MOST_BYTES) / SPAN_ALIGNMENT * SPAN_ALIGNMENT;
    let parts = spans.iter().flat_map(|&span| parts(span, most)).zip(0_u32..);
    parts.map(|(part, nth)| step(device.id.api, [sums, part], stride, nth.wrapping_mul(0x2545_F491))).collect()
}

/// The same hash as the kernels', written with no branch so that it is vectorised.
#[inline(always)]
fn sum_of_hashes(words: &[u32]) -> u32 {
    let mut sum = 0_u32;
    for (index, word) in words.iter().enumerate() {
        let mixed = word.wrapping_add((index as u32).wrapping_mul(0x9E37_79B9)).wrapping_mul(0x85EB_CA6B);
        let mixed = (mixed ^ (mixed >> 15)).wrapping_mul(0xC2B2_AE35);
        sum = sum.wrapping_add(mixed ^ (mixed >> 16));
    }
    sum
}

fn hash_on_the_host(bytes: &[u8], hasher: &mut DefaultHasher) {
    let level = Level::new();
    let parts = bytemuck::cast_slice::<u8, u32>(bytes).par_chunks(FEW_BYTES as usize / 4);
    parts.map(|part| dispatch!(level, _ => sum_of_hashes(part))).collect::<Vec<_>>().hash(hasher);
}

/// Takes the digest of a case's outputs: on the device where they are large and lie in a GPU's own memory, and else on the host.
#[derive(Default)]
pub(super) struct Digester {
    /// Where its steps are loaded, if it has any.
    slot: Option<Slot>,
    /// What the host hashes: the sums of the device, if it takes any, and the other outputs.
    spans: Vec<Span>,
}

impl Digester {
    /// `checks` are untimed steps that have to run before the outputs are looked at. The outputs are whole words.
    pub fn load(
        on: &mut Watched,
        slot: Slot,
        device: &Device,
        sums: Span,
        checks: Vec<Step>,
        outputs: Vec<Span>,
    ) -> Result<Self> {
        let is_remote =
            |span: &Span| device.kind.is_gpu() && span.buffer.place() == Place::Device && span.bytes > FEW_BYTES;
        let (remote, on_the_host): (Vec<_>, Vec<_>) = outputs.iter().copied().partition(is_remote);
        if !remote.is_empty() {
            let all = [checks.clone(), vec![Step::Zero(sums)], steps(device, sums, &remote, 1)].concat();
            match on.load(slot, all) {
                Ok(()) => return Ok(Self { slot: Some(slot), spans: [vec![sums], on_the_host].concat() }),
                // With no compiler the host does the hashing, so that the vendor's library can still be measured.
                Err(Error::Unsupported(_)) => {}
                Err(error) => return Err(error),
            }
        }
        let used = (!checks.is_empty()).then_some(slot);
        on.load(slot, checks).map(|()| Self { slot: used, spans: outputs })
    }

    pub fn take(&self, backend: &mut Watched) -> Result<u64> {
        if let Some(slot) = self.slot {
            backend.call().run(Run { slot, ..Run::once() })?;
        }
        let mut hasher = DefaultHasher::new();
        for part in self.spans.iter().flat_map(|&span| parts(span, STAGING_BYTES)) {
            hash_on_the_host(backend.call().fetch(part)?, &mut hasher);
        }
        Ok(hasher.finish())
    }
}

#[cfg(test)]
mod tests {
    use crossflop_backends::{Kind, discover};

    use super::*;

    /// Each device is taken for a GPU, so that it runs the kernel, and binds little, so that it does so in parts.
    #[test]
    fn every_word_and_its_place_count_on_the_host_and_on_every_device() {
        const WORDS: u64 = 100_003;
        let devices = discover(&[Api::Cpu, Api::Vulkan, Api::OpenCl]).devices;
        for (device, kind) in devices.iter().flat_map(|it| [(it, Kind::Cpu), (it, Kind::Discrete)]) {
            let mut backend = Watched::open(device, std::rc::Rc::new(|| {})).unwrap();
            let mut device = Device { kind, ..device.clone() };
            device.limits.binding_bytes = 300_000;
            let [sums, words] =
                [SUMS_BYTES, 4 * WORDS].map(|bytes| backend.call().alloc(bytes).unwrap().span(0, bytes));
            backend.call().fill(words, [0; 8]).unwrap();
            let digester = Digester::load(&mut backend, Slot::Check, &device, sums, Vec::new(), vec![words]).unwrap();
            let mut with_a_bit_at = |word: u64, bit: u32| {
                backend.call().write(words.buffer, 4 * word, &bit.to_ne_bytes()).unwrap();
                let digest = digester.take(&mut backend).unwrap();
                backend.call().write(words.buffer, 4 * word, &[0; 4]).map(|()| digest).unwrap()
            };
            let clean = with_a_bit_at(0, 0);
            let places = [0, 1, 256, 16_383, 16_384, 65_536, 74_751, 74_752, WORDS - 1];
            let changed = places.into_iter().flat_map(|word| [1, 1 << 31].map(|bit| with_a_bit_at(word, bit)));
            let distinct: std::collections::HashSet<_> = changed.chain([clean]).collect();
            assert_eq!((distinct.len(), with_a_bit_at(7, 0)), (2 * places.len() + 1, clean), "{}", device.id);
        }
    }
}
