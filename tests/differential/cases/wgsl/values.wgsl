// Constructors, literals, constants, swizzles, indexing, and composite values that are passed around.

struct Item { flag: bool, at: vec3i, flags: vec2<bool>, weights: array<f32, 2> }
struct Crate { items: array<Item, 2>, turn: mat2x3f }

const PRIMES = array(2, 3, 5, 7, 11);
const GRID: array<array<vec2u, 2>, 3> = array(array(vec2(1, 2), vec2(3, 4)), array(vec2(5, 6), vec2(7, 8)), array(vec2u(), vec2(9)));
const AXIS = vec4i(10, 20, 30, 40);
const TURN: mat2x3f = mat2x3f(1, 2, 3, 4, 5, 6);
const ITEM: Item = Item(true, vec3(1, 2, 3), vec2(false, true), array(4, 5));
const CRATES = array(Crate(), Crate(array(Item(), ITEM), TURN));
const CORNERS = array(vec3i(), vec3(1), vec3(vec2(2, 3), 4));
const TURNS = array(mat2x3f(), TURN);
const LEAST: i32 = -2147483648;

fn reversed(given: array<i32, 3>) -> array<i32, 3> {
    var copy = given;
    copy[0] = given[2];
    copy[2] = given[0];
    return copy;
}

fn heavier(item: Item) -> Item {
    return Item(!item.flag, item.at * 2, !item.flags, array(item.weights[0] + 1, item.weights[1] + 1));
}

@compute @workgroup_size(1) fn main() {
    let one = n(1);
    let two = n(2);
    let v = vec4(one, two, n(3), n(4));
    check(vec3(two)) == 2, 2, 2;
    check(vec4(v.zw, v.xy)) == 3, 4, 1, 2;
    check(vec4(9, v.yz, 8)) == 9, 2, 3, 8;
    check(vec4(v.abg, 7)) == 4, 3, 2, 7;
    check(vec4(7, vec3(v.ww, one))) == 7, 4, 4, 1;
    check(v.wzyx.yxw.zy) == 1, 4;
    check(v.xy.yyxy) == 2, 2, 1, 2;
    check(vec3(v[two], v[3], (v * 2)[u32(one)])) == 3, 4, 4;
    check((v > vec4(2)).wxz) == true, false, true;
    check((v > vec4(2))[two]) == true;

    check(vec3(PRIMES[two], PRIMES[n(4)], AXIS[one])) == 5, 11, 20;
    check(vec4(GRID[one][n(0)], GRID[two][one])) == 5, 6, 9, 9;
    check(GRID[one][one][one]) == 8;
    check(vec4(TURN[one], TURN[n(0)][two])) == 4, 5, 6, 3;
    check(vec3(ITEM.at[two], i32(ITEM.weights[one]), i32(ITEM.flags[one]))) == 3, 5, true;

    check(vec4(CRATES[one].items[one].at, CRATES[n(0)].items[one].at.y)) == 1, 2, 3, 0;
    check(vec4(CORNERS[two], CORNERS[one][two])) == 2, 3, 4, 1;
    check(vec4(TURNS[one][one], CRATES[one].turn[n(0)][one])) == 4, 5, 6, 2;

    let row = array(one, two, n(3));
    let back = reversed(row);
    check(vec4(back[0], back[one], back[two], row[0])) == 3, 2, 1, 1;
    check(reversed(back)[two]) == 3;
    let item = heavier(ITEM);
    check(vec4(item.at, i32(item.flag))) == 2, 4, 6, false;
    check(vec4(vec2f(item.flags), item.weights[0], item.weights[one])) == true, false, 5, 6;

    let f = vec4f(v);
    let by_columns = mat3x2(f.xy, f.zw, f.wx);
    let by_scalars = mat2x2(f.w, f.z, f.y, f.x);
    check(vec4(by_columns[two], by_scalars[one])) == 4, 1, 2, 1;
    check(vec2(by_columns[one][one], mat3x2f(by_columns)[0].y)) == 4, 2;

    check(vec4(i32(), i32(u32()), i32(f32()), i32(bool()))) == 0, 0, 0, 0;
    check(vec4(vec3i()[one], array<i32, 3>()[two], i32(mat3x3f()[one][two]), Crate().items[one].at[two])) == 0, 0, 0, 0;

    // Variables that never change, which a compiler may swap for their initial values.
    var turn = TURN;
    var primes = PRIMES;
    var empty: Crate;
    check(vec4(turn[one][two], f32(primes[two]), empty.items[one].weights[one], empty.turn[one].y)) == 6, 5, 0, 0;

    var box: Crate;
    box.items[one] = item;
    box.items[one].at[two] = 7;
    box.items[0].flags[one] = true;
    box.turn[one] = f.xyz;
    box.turn[one][n(0)] = 9;
    box.turn[0].y = 8;
    var other = box;
    other.items[1].at.x = 0;
    check(vec4(box.items[1].at, other.items[one].at.x)) == 2, 4, 7, 0;
    check(vec4(vec2f(other.items[0].flags), other.turn[0].xy)) == false, true, 0, 8;
    check(other.turn[1]) == 9, 2, 3;

    // Literals that C would read as another type, or round.
    check(vec3(LEAST + one, LEAST / two, one - -1)) == -2147483647, -1073741824, 2;
    check(vec2(4294967295u / u32(two), 0x80000000u >> u32(one))) == 0x7fffffff, 0x40000000;
    check(bitcast<vec4i>(vec4(0.1, 0x1.fffffep127, 0x1p-126, -16777215.0) * f.x)) == 0x3dcccccd, 0x7f7fffff, 0x00800000, 0xcb7fffff;
    check(f.x * 0.1 == 0.1) == true;

    var c = n(100);
    c += 5; c -= two; c *= 3; c /= two; c %= 100; c <<= 2; c >>= 1; c |= 0x101; c &= 0x1fe; c ^= 0xf; c++; c--; c--;
    check(c) == 354;
    var w = v;
    w *= 2; w[two] += 100; w.x--; w <<= vec4(0, 1, 0, 2);
    check(w) == 1, 8, 106, 32;

    let shadowed = one;
    {
        let shadowed = shadowed + 10;
        {
            var shadowed = shadowed + 100;
            check(shadowed) == 111;
        }
        check(shadowed) == 11;
    }
    check(shadowed) == 1;
}
