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

fn store(at: Place, numbers: Eight) {
    var bits = narrow(numbers);
    var masks = first_numbers(at.count);
    let word = at.first / 2;
    if at.first % 2 == 1 {
        store_bits(word + 4, bits.w >> 16, masks.w >> 16);
        bits = (bits << vec4(16u)) | (vec4(0, bits.xyz) >> vec4(16u));
        masks = (masks << vec4(16u)) | (vec4(0, masks.xyz) >> vec4(16u));
    }
    store_bits(word, bits.x, masks.x);
    store_bits(word + 1, bits.y, masks.y);
    store_bits(word + 2, bits.z, masks.z);
    store_bits(word + 3, bits.w, masks.w);
}
