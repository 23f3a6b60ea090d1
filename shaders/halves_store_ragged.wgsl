// Stores f16 or bf16 into an output whose rows have any length. It takes the place of halves_store.wgsl.
//
// Two invocations may each have half of a word, so each changes only its own bits, by atomics.

@group(0) @binding(0) var<storage, read_write> out: array<atomic<u32>>;

fn store_bits(word: u32, bits: u32, mask: u32) {
    if mask == 0xffffffff {
        atomicStore(&out[word], bits);
    } else if mask != 0 {
        atomicAnd(&out[word], ~mask);
        atomicOr(&out[word], bits & mask);
    }
}

// The first four words of these, after a move up by one number if `odd` is 1.
fn moved_up(words: vec4<u32>, odd: u32) -> vec4<u32> {
    return (words << vec4(16 * odd)) | ((vec4(0, words.xyz) >> vec4(16u)) * odd);
}

fn store(at: Place, numbers: Eight) {
    let word = at.first / 2;
    let odd = at.first % 2;
    let words = narrow(numbers);
    let wanted = first_numbers(at.count);
    let bits = moved_up(words, odd);
    let masks = moved_up(wanted, odd);
    store_bits(word, bits.x, masks.x);
    store_bits(word + 1, bits.y, masks.y);
    store_bits(word + 2, bits.z, masks.z);
    store_bits(word + 3, bits.w, masks.w);
    store_bits(word + 4, words.w >> 16, (wanted.w >> 16) * odd);
}
