//! Signs that a manifest's figure would flatter: an execution that did no work, or a count of work that is too high.

use std::thread;

use crossflop_backends::Device;

use super::{buffers::Buffer, compare::Changes, instance::Instance};
use crate::{benchmark::Miscount, record::Work};

/// These are the rates of a core at 6 GHz that moves three vectors of 64 bytes, or does 128 FLOP, in each cycle.
const CORE_BYTES: f64 = 6e9 * 192.0;
const CORE_FLOPS: f64 = 6e9 * 128.0;

/// Says why an execution cannot have done any work. Backends agree on doing nothing, so agreement cannot tell.
///
/// `changes` has each buffer that the timed steps can write.
pub fn no_work(instance: &Instance, changes: &[(&Buffer, Changes)]) -> Option<String> {
    let buffers = || instance.buffers.iter();
    let changed = || changes.iter().filter(|(_, it)| *it != Changes::default());
    let results: Vec<_> = changed().filter(|(buffer, _)| !buffer.is_scratch).collect();

    let made_by_setup = buffers().find(|it| it.is_output && it.usage.is_written_in_setup && it.is_expected());
    if let Some(name) = made_by_setup.filter(|_| results.is_empty()).map(|buffer| &buffer.name) {
        return Some(format!("the timed steps changed no output: a setup step, which is not timed, made {name}"));
    }
    // A checking step's verdict covers every buffer that the step reads.
    let has_verdict = buffers().any(|it| it.is_expected() && it.usage.is_written_in_check && !it.usage.is_written);
    if changed().next().is_none() {
        let all_are_expected = buffers().any(|it| it.is_expected()) && !buffers().any(|it| it.is_compared());
        let why = "the timed steps changed no buffer: look at the grid, the bounds and the inputs. \
                   If that is right, give the outputs an `expect`";
        return (!has_verdict && !all_are_expected).then(|| why.into());
    }
    let judged = if results.is_empty() { changed().collect() } else { results };
    let name = &judged.iter().find(|(buffer, _)| !buffer.is_expected())?.0.name;
    let advice = format!("look at the inputs. If that is right, give {name} an `expect`");
    let why = format!("all that the timed steps changed in {name} is NaN: {advice}");
    (!has_verdict && judged.iter().all(|(_, it)| it.to_numbers == 0)).then_some(why)
}

/// A rate that no kernel reaches even from the first caches, if one is known. Being far too high, it is no ceiling.
fn most_per_second(device: &Device, work: Work) -> Option<f64> {
    let cores = thread::available_parallelism().map_or(f64::INFINITY, |cores| cores.get() as f64);
    match (work, device.ceilings) {
        (Work::Bytes(_), _) if !device.kind.is_gpu() => Some(cores * CORE_BYTES),
        (Work::Flops(_), _) if !device.kind.is_gpu() => Some(cores * CORE_FLOPS),
        // A lane loads or stores at most 4 bytes in the cycle that it takes for 2 FLOP.
        (Work::Bytes(_), Some(chip)) => chip.f32.filter(|flops| *flops > 0.0).map(|flops| 2.0 * flops),
        // Sparse matrices double the dense rate. Rust 1.95 miscompiles an `or` of these two options here.
        (Work::Flops(_), Some(chip)) => {
            Some(2.0 * chip.matrix_fp8.unwrap_or(0.0).max(chip.matrix_f16.unwrap_or(0.0))).filter(|flops| *flops > 0.0)
        }
        _ => None,
    }
}

/// Questions `[work]`, given that one execution of so many steps took so many seconds.
pub fn miscount(instance: &Instance, device: &Device, steps: usize, seconds: f64) -> Option<Miscount> {
    let is_too_fast = |work: &&Work| most_per_second(device, **work).is_some_and(|most| work.amount() / seconds > most);
    if let Some(unit) = instance.work.iter().find(is_too_fast).map(|work| work.name()) {
        let text =
            format!("[work] counts more {unit} than this device could do in that time, so there is no throughput");
        return Some(Miscount { text, is_impossible: true });
    }
    // At the most, every step reads and writes every buffer.
    let most = 2.0 * instance.buffers.iter().map(|buffer| buffer.shape.bytes as f64).sum::<f64>() * steps as f64;
    let text = "[work] counts more bytes than the timed steps' buffers hold".into();
    let is_too_many = |work: &Work| matches!(work, Work::Bytes(bytes) if *bytes > most);
    instance.work.iter().any(is_too_many).then_some(Miscount { text, is_impossible: false })
}
