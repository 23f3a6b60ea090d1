// Names that mean something else in C, C++, CUDA, HIP or OpenCL C, that are not ASCII, or that a
// translator might make up itself.

struct float4 { int: i32, double: i32, unsigned: i32, x: i32, größe: i32, NAN: i32 }
struct dim3 { global: float4, kernel: array<i32, 2> }
struct Twins { dim3: dim3, other: dim3, Twins: i32 }
alias size_t = i32;

const INT_MAX: i32 = 3;
const M_PI = array(4, 5);
var<private> threadIdx: i32;
var<private> errno = 6;
var<workgroup> local: i32;
@group(1) @binding(0) var<storage, read_write> constant: array<i32>;
@group(1) @binding(1) var<uniform> half: i32;
@group(1) @binding(2) var<storage> 長さ: array<i32>;

fn barrier(void: i32, char: i32) -> i32 { return void - char; }
fn get_local_id(long: size_t) -> size_t { return long + 1; }
fn printf(short: ptr<function, i32>) { *short += 1; }
fn fabs(float: f32) -> f32 { return float + 100; }
fn fminf(signed: i32) -> i32 { return signed * 2; }
fn popcount(uint: u32) -> u32 { return uint + 1; }
fn make_int2() -> i32 { return 9; }
fn Δ(α: i32, β: i32) -> i32 { return α * 10 + β; }
// A declaration hides the built-in function of its name.
fn max(a: i32, b: i32) -> i32 { return a + b; }

@compute @workgroup_size(1) fn main(@builtin(local_invocation_index) blockIdx: u32) {
    var int = n(1);
    let and = n(2);
    let not = n(3);
    printf(&int);
    threadIdx = barrier(not, and);
    local = get_local_id(threadIdx);
    let pipe = dim3(float4(int, and, not, 4, 5, 6), array(7, 8));
    check(vec4(pipe.global.int, pipe.global.unsigned, pipe.global.größe, pipe.global.NAN)) == 2, 3, 5, 6;
    check(vec4(threadIdx, local, pipe.kernel[threadIdx], i32(blockIdx))) == 1, 2, 8, 0;
    let twins = Twins(pipe, dim3(), and);
    check(vec3(twins.dim3.kernel[threadIdx], twins.other.kernel[threadIdx], twins.Twins)) == 8, 0, 2;
    check(vec4(INT_MAX, M_PI[threadIdx], errno, make_int2())) == 3, 5, 6, 9;
    check(vec2(fabs(f32(-and)), abs(f32(-and)))) == 98, 2;
    check(vec3(fminf(not), max(and, not), clamp(not, 0, and))) == 6, 5, 2;
    check(vec2(popcount(u32(not)), countOneBits(u32(not)))) == 4, 2;

    let constant_length = n(10);
    constant[1] = half;
    check(vec4(constant[1], constant_length, i32(arrayLength(&constant)), 長さ[1])) == 11, 10, 2, 13;

    let é = n(1); let è = n(2); let e = n(3); let _e1 = n(4); let e1 = n(5); let e_1 = n(6); let a__b = n(7); let a_b = n(8);
    check(vec4(Δ(é, è), Δ(e, _e1), Δ(e1, e_1), Δ(a__b, a_b))) == 12, 34, 56, 78;
    let linux = n(1); let unix = n(2); let INFINITY = n(3); let warpSize = n(4); let CLK_LOCAL_MEM_FENCE = n(5);
    let read_only = n(6); let _Bool = n(7); let defined = n(8); let cl_khr_fp64 = n(9); let FLT_MAX = n(1);
    let as_int = n(2); let uchar16 = n(3); let vec_step = n(4); let generic = n(5); let typename_ = n(6); let xor = n(7);
    check(vec4(Δ(linux, unix), Δ(INFINITY, warpSize), Δ(CLK_LOCAL_MEM_FENCE, read_only), Δ(_Bool, defined))) == 12, 34, 56, 78;
    check(vec4(Δ(cl_khr_fp64, FLT_MAX), Δ(as_int, uchar16), Δ(vec_step, generic), Δ(typename_, xor))) == 91, 23, 45, 67;
    check(bitcast<i32>(f32(as_int)) / xor) == 153391689;
}
