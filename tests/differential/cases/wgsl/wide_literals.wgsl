// Literals and constants of the types that are not 32 bits wide.

const HALVES: array<f16, 3> = array(0.1h, 65504h, -0.00006103515625h);
const LEAST: i64 = -9223372036854775807 - 1;
var<private> tenth: f64 = 0.1lf;
var<private> shorts: vec2<i16> = vec2(i16(-32768), i16(7));

fn words(bits: u64) -> vec2u { return vec2(u32(bits), u32(bits >> 32)); }

@compute @workgroup_size(1) fn main() {
    let one = n(1);
    check(words(u64(LEAST + i64(one)))) == 1, 0x80000000;
    check(words(0xfedcba9876543210lu * u64(one))) == 0x76543210, 0xfedcba98;
    check(words(1lu << u32(n(40)))) == 0, 0x100;
    check(words(u64(-1li << u32(n(33))))) == 0, 0xfffffffe;
    check(words(bitcast<u64>(tenth * f64(one)))) == 0x9999999a, 0x3fb99999;
    check(words(bitcast<u64>(1.7976931348623157e308lf * f64(one)))) == 0xffffffff, 0x7fefffff;
    check(bitcast<i32>(vec2(HALVES[n(0)], HALVES[one]))) == 0x7bff2e66;
    check(bitcast<i32>(vec2(HALVES[n(2)], 1.5h * f16(one)))) == 0x3e008400;
    check(shorts - i16(one)) == 32767, 6;
    check(u16(65535) + u16(one)) == 0;
    check(vec4(i32(array<f16, 2>()[one]), i32(vec3<u64>()[one]), i32(vec2<i16>()[one]), i32(mat2x2<f64>()[one].y))) == 0, 0, 0, 0;
}
