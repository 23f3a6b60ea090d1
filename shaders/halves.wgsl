// Reads and rounds f16 and bf16, eight numbers at a time. The shaders of the group `ml` start with this file.
//
// Tensors are bound as vectors of words, so a device needs no f16 of its own, and bf16 takes the same code.

const IS_BF16: bool = false;
// Whether the rows of the inputs are whole vectors. If not, eight numbers may lie across two.
const ALIGNED: bool = true;

alias Eight = mat2x4<f32>;

// Where up to eight consecutive numbers of a row are.
struct Place {
    first: u32,
    count: u32,
    // The vectors that hold the first and the last of them.
    head: u32,
    tail: u32,
}

// A place past the end of the row has no numbers, and its vectors can still be loaded.
fn place(row: u32, column: u32, row_length: u32) -> Place {
    let left = i32(row_length - column);
    let first = row * row_length + select(0, column, left > 0);
    return Place(first, u32(clamp(left, 0, 8)), first / 8, (first + u32(clamp(left - 1, 0, 7))) / 8);
}

// The bits of the first `count` numbers of a vector.
fn first_numbers(count: u32) -> vec4<u32> {
    let numbers = vec4((1u << count) - 1) >> vec4<u32>(0, 2, 4, 6);
    return (numbers & vec4(1u)) * 0xffff + (numbers & vec4(2u)) * 0x7fff8000;
}

// `b` if the bit is 1, and else `a`. With `select`, AMD's compiler runs out of registers for the conditions.
fn either(a: vec4<u32>, b: vec4<u32>, bit: u32) -> vec4<u32> {
    return a ^ ((a ^ b) & vec4(0 - bit));
}

// The numbers of a place, from its two vectors, and then zeroes.
fn joined(head: vec4<u32>, tail: vec4<u32>, at: Place) -> vec4<u32> {
    if ALIGNED {
        return select(vec4(0u), head, at.count > 0);
    }
    // The vectors move down by four numbers, by two and by one, as the bits of `first` say.
    let four = at.first / 4 % 2;
    let two = at.first / 2 % 2;
    let by_four = either(head, vec4(head.zw, tail.xy), four);
    let rest = either(tail, tail.zwzw, four);
    let by_two = either(by_four, vec4(by_four.yzw, rest.x), two);
    let next = vec4(by_two.yzw, either(rest, rest.yyyy, two).x);
    // A product stands in for a shift, since Oclgrind has no funnel shift.
    let odd = at.first & 1;
    let by_one = (by_two >> vec4(16 * odd)) | (next * (odd << 16));
    return by_one & first_numbers(at.count);
}

fn widen_pair(word: u32) -> vec2<f32> {
    if IS_BF16 {
        return bitcast<vec2<f32>>(vec2(word << 16, word & 0xffff0000));
    }
    return unpack2x16float(word);
}

fn widen(words: vec4<u32>) -> Eight {
    return Eight(vec4(widen_pair(words.x), widen_pair(words.y)), vec4(widen_pair(words.z), widen_pair(words.w)));
}

// Rounds to the nearest, and a tie to even. WGSL's own conversion may round either way.
fn narrow_pair(pair: vec2<f32>) -> u32 {
    let dropped = vec2(select(13u, 16u, IS_BF16));
    let bits = bitcast<vec2<u32>>(pair);
    let kept = (bits + (vec2(1u) << (dropped - 1)) - 1 + ((bits >> dropped) & vec2(1u))) >> dropped;
    if IS_BF16 {
        return kept.x | (kept.y << 16);
    }
    return pack2x16float(bitcast<vec2<f32>>(kept << dropped));
}

fn narrow(them: Eight) -> vec4<u32> {
    return vec4(narrow_pair(them[0].xy), narrow_pair(them[0].zw), narrow_pair(them[1].xy), narrow_pair(them[1].zw));
}

// One row of a product: `sums` plus the rows of `b`, each times its lane of `a`.
fn add_products(sums: vec4<f32>, a: vec4<f32>, b: mat4x4<f32>) -> vec4<f32> {
    return fma(a.wwww, b[3], fma(a.zzzz, b[2], fma(a.yyyy, b[1], fma(a.xxxx, b[0], sums))));
}

// sums + a · b, where each vector of a matrix is a row.
fn multiply_add(sums: mat4x4<f32>, a: mat4x4<f32>, b: mat4x4<f32>) -> mat4x4<f32> {
    return mat4x4(
        add_products(sums[0], a[0], b),
        add_products(sums[1], a[1], b),
        add_products(sums[2], a[2], b),
        add_products(sums[3], a[3], b),
    );
}
