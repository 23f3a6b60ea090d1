//! Subgroup operations, from two primitives: which invocations are active, and another invocation's value.
//!
//! On a target with barriers and no subgroups, each invocation puts its value in its slot of workgroup memory. Masking
//! has made those barriers safe. On a target with phases, the operands are in memory already.

use naga::{
    BinaryOperator as B, CollectiveOperation as Collective, MathFunction as M, Scalar, SubgroupOperation as Combine,
};

use super::{math::math, scalars, text::call, types, unit::Unit};
use crate::ir::{EMULATED_SUBGROUP_SIZE as SIZE, SubgroupOp, Type};

const LOCAL_INDEX: &str =
    "get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2))";

pub fn size(unit: &Unit) -> String {
    unit.dialect.subgroups.map_or_else(|| format!("{SIZE}u"), |native| native.size.into())
}

pub fn lane(unit: &Unit) -> String {
    let body =
        || unit.dialect.subgroups.map_or_else(|| format!("return ({LOCAL_INDEX}) % {SIZE}u;"), |it| it.lane.into());
    unit.function("u32 subgroup_lane(void)", body) + "()"
}

fn mask_type(unit: &Unit) -> String {
    unit.scalar(unit.dialect.lane_mask())
}

/// The name of a function that gives the invocations that are here together, on a target that has subgroups.
pub fn active_lanes(unit: &Unit) -> String {
    let body = || unit.dialect.subgroups.map_or("", |native| native.active).into();
    unit.function(&format!("{} subgroup_active(void)", mask_type(unit)), body)
}

/// The name of a function that waits for some invocations and orders their memory, on a target that has subgroups.
pub fn wait(unit: &Unit) -> String {
    let body = || unit.dialect.subgroups.map_or("", |native| native.barrier).into();
    unit.function(&format!("void subgroup_wait({} active)", mask_type(unit)), body)
}

/// The parameters for the operands that masking adds.
fn emulation_parameters(unit: &Unit) -> String {
    format!("bool active, {}{}* slots", unit.dialect.workgroup_pointer, types::name(unit, &Type::SubgroupSlot))
}

pub fn any_active(unit: &Unit) -> String {
    let barrier = unit.dialect.workgroup_barrier;
    unit.function(&format!("bool any_active({})", emulation_parameters(unit)), || {
        format!(
            "{barrier}\nif ({LOCAL_INDEX} == 0) slots->is_active = 0u;\n{barrier}\n\
             if (active) atomic_or(&slots->is_active, 1u);\n{barrier}\n\
             return slots->is_active != 0u;"
        )
    })
}

/// A statement that declares `present`, the mask of the active invocations, and lets each read the others' `a`.
fn prologue(unit: &Unit, scalar: Scalar) -> String {
    if unit.dialect.subgroups.is_some() {
        return format!("const {} present = {}();", mask_type(unit), active_lanes(unit));
    }
    let (barrier, parameters) = (unit.dialect.workgroup_barrier, emulation_parameters(unit));
    let publish = unit.function(&format!("u32 subgroup_publish(u64 bits, {parameters})"), || {
        format!(
            "const u32 index = {LOCAL_INDEX}, first = index - {};\n\
             const u32 end = min(first + {SIZE}u, (u32)(get_local_size(0) * get_local_size(1) * get_local_size(2)));\n\
             {barrier}\nslots[index].bits = bits;\nslots[index].is_active = active;\n{barrier}\n\
             u32 present = 0u;\n\
             for (u32 at = first; at < end; at++) present |= slots[at].is_active << (at - first);\n\
             return present;",
            lane(unit),
        )
    });
    format!("const u32 present = {publish}({}, active, slots);", scalars::bits_of(unit, scalar, "a"))
}

/// After the [`prologue`]: the `a` of the invocation whose lane is `from`.
fn fetch(unit: &Unit, scalar: Scalar, from: &str) -> String {
    if unit.dialect.subgroups.is_none() {
        let bits = format!("slots[({LOCAL_INDEX}) / {SIZE}u * {SIZE}u + ({from}) % {SIZE}u].bits");
        return scalars::with_bits(unit, scalar, &scalars::convert(unit, Scalar::U64, scalars::word(scalar), &bits));
    }
    let name = shuffle_word(unit);
    let shuffle = |bits: &str| call(&name, &["present", bits, from]);
    let bits = scalars::bits_of(unit, scalar, "a");
    if scalar.width < 8 {
        return scalars::with_bits(unit, scalar, &shuffle(&bits));
    }
    let (high, low) = (shuffle(&format!("(u32)({bits} >> 32)")), shuffle(&format!("(u32){bits}")));
    scalars::with_bits(unit, scalar, &format!("((u64){high} << 32 | {low})"))
}

fn lowest_lane(unit: &Unit, mask: &str) -> String {
    math(unit, M::CountTrailingZeros, unit.dialect.lane_mask(), &[mask])
}

/// After the [`prologue`]: a loop over the active invocations, in which `from` is one's lane and `other` its `a`.
fn for_each_present(unit: &Unit, scalar: Scalar, statement: &str) -> String {
    let (mask, ty, from) = (mask_type(unit), unit.scalar(scalar), lowest_lane(unit, "rest"));
    format!(
        "for ({mask} rest = present; rest != 0; rest &= rest - 1) {{\n    \
             const u32 from = {from};\n    const {ty} other = {};\n    {statement}\n}}",
        fetch(unit, scalar, "from")
    )
}

/// After the [`prologue`] on a `bool`: the mask of the active invocations where it is true, if the target can vote.
fn votes(unit: &Unit) -> Option<String> {
    let (native, mask) = (unit.dialect.subgroups?, mask_type(unit));
    let head = format!("{mask} subgroup_votes({mask} active, bool a)");
    Some(unit.function(&head, || native.ballot.into()) + "(present, a)")
}

fn combine(unit: &Unit, op: Combine, scalar: Scalar, a: &str, b: &str) -> String {
    if scalar == Scalar::F16 && !(unit.dialect.has_ptx && matches!(op, Combine::Add | Combine::Mul)) {
        let [a, b] = [a, b].map(|operand| scalars::convert(unit, scalar, Scalar::F32, operand));
        return scalars::convert(unit, Scalar::F32, scalar, &combine(unit, op, Scalar::F32, &a, &b));
    }
    let operator = match op {
        Combine::Min => return math(unit, M::Min, scalar, &[a, b]),
        Combine::Max => return math(unit, M::Max, scalar, &[a, b]),
        Combine::Add => B::Add,
        Combine::Mul => B::Multiply,
        Combine::All | Combine::And => B::And,
        Combine::Any | Combine::Or => B::InclusiveOr,
        Combine::Xor => B::ExclusiveOr,
    };
    scalars::binary(unit, operator, scalar, a, b)
}

/// The value with which a combination starts. The operations that have none here are never scans, and may meet an
/// operand twice, so they can start with any operand.
fn identity(unit: &Unit, op: Combine, scalar: Scalar) -> Option<String> {
    match op {
        Combine::Add | Combine::Xor | Combine::Or | Combine::Any => Some(types::number(unit, 0, scalar)),
        Combine::Mul => Some(types::number(unit, 1, scalar)),
        _ => None,
    }
}

/// Statements that return the result in log2 of the subgroup's size in steps, if all of the subgroup is present.
fn by_doubling(unit: &Unit, op: Combine, collective: Collective, scalar: Scalar, identity: &str) -> String {
    let (size, ty, mask) = (size(unit), unit.scalar(scalar), mask_type(unit));
    let (from, condition) =
        if collective == Collective::Reduce { ("lane ^ step", "") } else { ("lane - step", "if (lane >= step) ") };
    let end = match collective {
        Collective::ExclusiveScan => {
            format!("a = {};\n    return lane == 0u ? {identity} : a;", fetch(unit, scalar, "lane - 1u"))
        }
        _ => "return a;".into(),
    };
    format!(
        "if (present == ~({mask})0 >> (8u * sizeof({mask}) - {size})) {{\n    \
             for (u32 step = 1u; step < {size}; step *= 2u) {{\n        \
                 const {ty} other = {};\n        {condition}a = {};\n    }}\n    \
             {end}\n}}\n",
        fetch(unit, scalar, from),
        combine(unit, op, scalar, "other", "a"),
    )
}

/// After the [`prologue`]: the body of a reduction or a scan.
fn combination(unit: &Unit, op: Combine, collective: Collective, scalar: Scalar) -> String {
    if let Some(votes) = matches!(op, Combine::All | Combine::Any).then(|| votes(unit)).flatten() {
        return format!("return {votes} {};", if op == Combine::All { "== present" } else { "!= 0" });
    }
    let condition = match collective {
        Collective::Reduce => "",
        Collective::InclusiveScan => "if (from <= lane) ",
        Collective::ExclusiveScan => "if (from < lane) ",
    };
    let start = identity(unit, op, scalar).unwrap_or("a".into());
    let quickly = unit.dialect.subgroups.map(|_| by_doubling(unit, op, collective, scalar, &start)).unwrap_or_default();
    let step = format!("{condition}total = {};", combine(unit, op, scalar, "total", "other"));
    let (slowly, ty) = (for_each_present(unit, scalar, &step), unit.scalar(scalar));
    format!("const u32 lane = {};\n{quickly}{ty} total = {start};\n{slowly}\nreturn total;", lane(unit))
}

fn function_name(unit: &Unit, op: SubgroupOp, scalar: Scalar) -> String {
    let name = match op {
        SubgroupOp::Combine(op, collective) => format!("{collective:?}_{op:?}"),
        _ => format!("{op:?}"),
    };
    format!("subgroup_{}_{}", name.to_lowercase(), unit.scalar(scalar))
}

pub fn operation(unit: &Unit, op: SubgroupOp, scalar: Scalar) -> String {
    let body = || match op {
        SubgroupOp::Combine(op, collective) => combination(unit, op, collective, scalar),
        SubgroupOp::First => format!("return {};", fetch(unit, scalar, &lowest_lane(unit, "present"))),
        SubgroupOp::Shuffle => format!("return {};", fetch(unit, scalar, "from")),
        SubgroupOp::Ballot => votes(unit).map(|votes| format!("return {votes};")).unwrap_or_else(|| {
            let each = for_each_present(unit, scalar, "votes |= (u32)other << from;");
            format!("u32 votes = 0u;\n{each}\nreturn votes;")
        }),
    };
    let mut parameters = vec![format!("{} a", unit.scalar(scalar))];
    parameters.extend((op == SubgroupOp::Shuffle).then(|| "u32 from".into()));
    parameters.extend(unit.dialect.subgroups.is_none().then(|| emulation_parameters(unit)));
    let result = if op == SubgroupOp::Ballot { mask_type(unit) } else { unit.scalar(scalar) };
    let head = format!("{result} {}({})", function_name(unit, op, scalar), parameters.join(", "));
    unit.function(&head, || format!("{}\n{}", prologue(unit, scalar), body()))
}

/// The name of a function that replaces one subgroup's operands in memory by the operation's results.
pub fn in_memory(unit: &Unit, op: SubgroupOp, scalar: Scalar) -> String {
    let (ty, name) = (unit.scalar(scalar), function_name(unit, op, scalar));
    unit.function(&format!("void {name}({ty}* a, const u32* is_present, u32 count)"), || {
        let (start, next, collective) = match op {
            SubgroupOp::Combine(op, collective) => {
                (identity(unit, op, scalar), combine(unit, op, scalar, "total", "other"), collective)
            }
            _ => (None, "total".into(), Collective::Reduce),
        };
        let first_present = "0;\nfor (u32 lane = count; lane-- > 0u;) if (is_present[lane]) total = a[lane]";
        let start = start.as_deref().unwrap_or(first_present);
        let each = "for (u32 lane = 0u; lane < count; lane++)";
        let (before, after, end) = match collective {
            Collective::Reduce => ("", "", format!("\n{each} a[lane] = total;")),
            Collective::InclusiveScan => ("", "\n    a[lane] = total;", String::new()),
            Collective::ExclusiveScan => ("\n    a[lane] = total;", "", String::new()),
        };
        format!(
            "{ty} total = {start};\n{each} {{\n    const {ty} other = a[lane];{before}\n    \
             if (is_present[lane]) total = {next};{after}\n}}{end}"
        )
    })
}

/// The function that gives a lane's word to each lane of a mask, on a target with subgroups of its own.
pub fn shuffle_word(unit: &Unit) -> String {
    let head = format!("u32 subgroup_fetch({} active, u32 a, u32 from)", mask_type(unit));
    unit.function(&head, || unit.dialect.subgroups.map_or("", |native| native.shuffle).into())
}
