// Stores f16 or bf16 into an output whose rows are whole vectors. It follows halves.wgsl.

@group(0) @binding(0) var<storage, read_write> out: array<vec4<u32>>;

fn store(at: Place, numbers: Eight) {
    if at.count > 0 {
        out[at.head] = narrow(numbers);
    }
}
