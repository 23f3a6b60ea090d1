// An index out of range may read anything of its variable, or zero, and may write anywhere in it or
// nowhere. So all that is read holds 7, and other variables show the harm. So do the buffers' guards.

struct Tail { head: i32, words: array<i32> }

@group(1) @binding(0) var<storage, read_write> bare: array<i32>;
@group(1) @binding(1) var<storage, read_write> tail: Tail;
@group(1) @binding(2) var<storage, read_write> fixed: array<vec2i, 2>;
@group(1) @binding(3) var<uniform> rows: array<vec4i, 2>;
var<workgroup> below: array<i32, 4>;
var<workgroup> tile: array<i32, 4>;
var<workgroup> counters: array<atomic<i32>, 2>;
var<workgroup> above: array<i32, 4>;
var<private> mine: array<i32, 4>;
var<private> neighbour: array<i32, 4>;
const SEVENS = array(7, 7, 7);

var<private> strays: i32;
fn read(value: i32) { strays += i32(value != 7 && value != 0); }

@compute @workgroup_size(1) fn main() {
    let seven = n(7);
    var local = array(seven, seven, seven);
    var beside = array(n(1), n(1), n(1));
    var v = vec3(seven);
    var m = mat2x2(vec2f(v.xy), vec2f(v.xy));
    let value = local;
    let indices = array(4, 5, 8, 64, -1, -4, 0x10000000, 0x40000001, 2147483647, -2147483648);
    for (var k = 0; k < n(10); k++) {
        let i = indices[k];
        let u = u32(i);
        read(bare[i]); read(bare[u]); read(tail.words[i]); read(fixed[i][u]); read(rows[i][i]);
        read(tile[i]); read(mine[u]); read(local[i]); read(v[i]); read(i32(m[i][u]));
        read(value[i]); read(SEVENS[u]); read((v + 0)[u]); read(i32(transpose(m)[i].y));
        read(atomicMax(&counters[i], 7));
        bare[i] = 7; tail.words[u] = 7; fixed[u][i] = 7; fixed[i] = vec2(7);
        tile[u] = 7; mine[i] = 7; local[u] = 7; v[i] = 7; m[u][i] = 7;
    }
    read(bare[100]);
    bare[4] = 7;
    check(strays) == 0;
    var harm = 0;
    for (var k = 0; k < n(4); k++) { harm |= below[k] | above[k] | neighbour[k] | (beside[k % 3] - 1); }
    check(harm) == 0;
}
