//! Spells the operations on tiles, in inline PTX.

use itertools::Itertools;
use naga::{CooperativeRole, Scalar};

use super::{operands::Operands, subgroups, text::call, types, unit::Unit};
use crate::ir::{CHUNK_BYTES, Expr, Factor, SHARE, SIDE, TileOp, Type};

const SUMS: usize = SHARE as usize;

fn instruction(text: &str) -> String {
    format!(r#"asm volatile("{text};" : : : "memory")"#)
}

/// The address, as PTX takes it, of an offset into a tile.
fn address(scope: &impl Operands, tile: &Expr, offset: &Expr) -> String {
    format!("((u32){}({}) + {})", scope.unit().dialect.workgroup_address, scope.address(tile), scope.expression(offset))
}

/// Only whole chunks can go past the L1 cache. The L2 fetches the rest of each line, which a neighbour or the next pass
/// needs.
fn start_copy(unit: &Unit, bytes: u32) -> String {
    let (cache, pointer) = (if bytes == CHUNK_BYTES { "cg" } else { "ca" }, unit.dialect.storage_pointer);
    unit.function(&format!("void start_copy_{bytes}(u32 to, {pointer}const void* from, bool is_wanted)"), || {
        format!(
            r#"asm volatile("cp.async.{cache}.shared.global.L2::128B [%0], [%1], {bytes}, %2;"
    : : "r"(to), "l"(from), "r"(is_wanted ? {bytes}u : 0u) : "memory");"#
        )
    })
}

fn load_squares(unit: &Unit, matrix: &Type, is_transposed: bool) -> String {
    let (ty, [suffix, modifier]) =
        (types::name(unit, matrix), if is_transposed { ["_transposed", ".trans"] } else { [""; 2] });
    unit.function(&format!("{ty} load_squares_{ty}{suffix}(u32 row)"), || {
        format!(
            r#"{ty} m;
asm volatile("ldmatrix.sync.aligned.m8n8.x4{modifier}.shared.b16 {{%0, %1, %2, %3}}, [%4];"
    : "=r"(m.at[0]), "=r"(m.at[1]), "=r"(m.at[2]), "=r"(m.at[3]) : "r"(row) : "memory");
return m;"#
        )
    })
}

fn with_element(unit: &Unit, matrix: &Type, scalar: Scalar) -> String {
    let (ty, element) = (types::name(unit, matrix), unit.scalar(scalar));
    unit.function(&format!("{ty} with_element_{ty}({ty} m, u32 nth, {element} a)"), || {
        let in_pair = "m.at[nth / 2] = (m.at[nth / 2] & 0xffff0000u >> nth % 2 * 16) | (u32)a << nth % 2 * 16;";
        format!("{}\nreturn m;", if scalar == Scalar::F32 { "m.at[nth] = a;" } else { in_pair })
    })
}

fn sums_operands(matrix: &str) -> String {
    (0..SUMS).map(|at| format!(r#""+f"({matrix}->at[{at}])"#)).join(", ")
}

/// Calls that keep the compiler from moving any use of these places across them.
fn pins(scope: &impl Operands, places: &[Expr]) -> String {
    let ty = types::name(scope.unit(), &Type::Cooperative(CooperativeRole::C));
    let pin = scope.unit().function(&format!("void pin({ty}* c)"), || {
        format!(r#"asm volatile("" : {} : : "memory");"#, sums_operands("c"))
    });
    places.iter().map(|place| call(&pin, &[scope.address(place)])).join("; ")
}

/// In units of 16 bytes, a descriptor has the start, the way to the next panel and that to the next eight rows.
/// Its top two bits are 1, 2 or 3 for panels of 128, 64 or 32 bytes.
fn descriptor(scope: &impl Operands, Factor { swizzle, is_across }: Factor, tile: &Expr, offset: &Expr) -> String {
    let (unit, wide) = (scope.unit(), scope.unit().scalar(Scalar::U64));
    let function = unit.function(&format!("{wide} descriptor(u32 tile, u32 offset, u32 low, u32 high)"), || {
        format!("return ({wide})high << 32 | (((tile & 0x3ffff) >> 4 | low) + (offset >> 4));")
    });
    let low = if is_across { swizzle.panel_bytes() / 16 } else { 1 } << 16;
    let high = (swizzle.period() / 16) | (8 - swizzle.panel_width().ilog2()) << 30;
    let start = format!("(u32){}({})", unit.dialect.workgroup_address, scope.address(tile));
    call(&function, &[start, scope.expression(offset), format!("{low:#x}u"), format!("{high:#x}u")])
}

fn product(unit: &Unit, a: Option<Factor>, b: Factor, matrices: usize) -> String {
    let [in_registers, sums] =
        [CooperativeRole::A, CooperativeRole::C].map(|role| types::name(unit, &Type::Cooperative(role)));
    let (wide, columns, next) = (unit.scalar(Scalar::U64), matrices * SIDE as usize, matrices * SUMS);
    let order = |factor: Factor| if factor.is_across { "across" } else { "along" };
    let name = format!("wgmma_n{columns}_{}_{}", a.map_or("registers", order), order(b));
    let parameters = (0..matrices).map(|at| format!("{sums}* c{at}")).join(", ");
    let a_type = if a.is_some() { &wide } else { &in_registers };
    unit.function(&format!("void {name}({a_type} a, {wide} b, {parameters})"), || {
        let numbered = |range: std::ops::Range<usize>| range.map(|at| format!("%{at}")).join(", ");
        let registers = (0..4).map(|at| format!(r#""r"(a.at[{at}])"#)).join(", ");
        let name = format!("wgmma.mma_async.sync.aligned.m64n{columns}k16.f32.f16.f16");
        let (a_text, a_inputs, a_order) = match a {
            Some(a) => (format!("%{}", next + 1), r#""l"(a)"#.into(), format!("{}, ", u8::from(a.is_across))),
            None => (format!("{{{}}}", numbered(next + 1..next + 5)), registers, String::new()),
        };
        format!(
            r#"asm volatile("{name} {{{}}}, {a_text}, %{next}, 1, 1, 1, {a_order}{};"
    : {}
    : "l"(b), {a_inputs});"#,
            numbered(0..next),
            u8::from(b.is_across),
            (0..matrices).map(|at| sums_operands(&format!("c{at}"))).join(",\n      "),
        )
    })
}

pub fn operation(scope: &impl Operands, op: &TileOp, expression: &Expr) -> String {
    let (unit, x) = (scope.unit(), &expression.operands[..]);
    match *op {
        TileOp::StartCopy(bytes) => call(
            &start_copy(unit, bytes),
            &[address(scope, &x[0], &x[1]), scope.address(&x[2]), scope.expression(&x[3])],
        ),
        TileOp::Store => {
            let (space, ty) = (unit.dialect.workgroup_pointer, types::name(unit, &x[2].ty));
            format!(
                "*({space}{ty}*)(({space}char*){} + {}) = {}",
                scope.address(&x[0]),
                scope.expression(&x[1]),
                scope.bare(&x[2])
            )
        }
        TileOp::CommitCopies => instruction("cp.async.commit_group"),
        TileOp::AwaitCopies(pending) => instruction(&format!("cp.async.wait_group {pending}")),
        TileOp::Publish => instruction("fence.proxy.async.shared::cta"),
        TileOp::Address => format!("((u32)({}){})", unit.scalar(Scalar::U64), scope.address(&x[0])),
        TileOp::Hidden => unit.call_on("hidden", Scalar::U32, &[&scope.expression(&x[0])], || {
            r#"asm volatile("" : "+r"(a)); return a;"#.into()
        }),
        TileOp::LoadSquares { is_transposed } => {
            call(&load_squares(unit, &expression.ty, is_transposed), &[address(scope, &x[0], &x[1])])
        }
        TileOp::Element(nth) if expression.scalar() == Scalar::F32 => format!("{}.at[{nth}]", scope.expression(&x[0])),
        TileOp::Element(nth) => {
            format!("(({})({}.at[{}] >> {}))", unit.scalar(Scalar::F16), scope.expression(&x[0]), nth / 2, nth % 2 * 16)
        }
        TileOp::WithElement(nth) => call(
            &with_element(unit, &expression.ty, x[1].scalar()),
            &[scope.expression(&x[0]), format!("{nth}u"), scope.expression(&x[1])],
        ),
        TileOp::Shuffle => {
            call(&subgroups::shuffle_word(unit), &["~0u".into(), scope.expression(&x[0]), scope.expression(&x[1])])
        }
        TileOp::BeginProducts => format!("{};\n{}", pins(scope, x), instruction("wgmma.fence.sync.aligned")),
        TileOp::Product { a, b } => {
            let (first, rest) = x.split_at(if a.is_some() { 2 } else { 1 });
            let a_text = a.map_or_else(|| scope.expression(&first[0]), |a| descriptor(scope, a, &first[0], &first[1]));
            let sums = rest[2..].iter().map(|place| scope.address(place));
            call(
                &product(unit, a, b, rest.len() - 2),
                &[a_text, descriptor(scope, b, &rest[0], &rest[1])].into_iter().chain(sums).collect_vec(),
            )
        }
        TileOp::CommitProducts => instruction("wgmma.commit_group.sync.aligned"),
        TileOp::AwaitProducts(pending) => {
            format!("{};\n{}", instruction(&format!("wgmma.wait_group.sync.aligned {pending}")), pins(scope, x))
        }
        TileOp::Copy(_) | TileOp::Load(_) => unreachable!("the passes leave no {op:?}"),
    }
}
