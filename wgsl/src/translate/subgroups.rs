//! Subgroup operations, from two primitives: which invocations are active, and another's value.
//!
//! A target with no subgroups gets ones of 32. There each invocation puts its value in its slot in
//! workgroup memory, between barriers that [`super::lockstep`] makes safe.

use naga::{
    BinaryOperator as B, CollectiveOperation as Collective, Direction, Expression, GatherMode, Handle,
    MathFunction as M, Scalar, ScalarKind, SubgroupOperation as Op,
};

use super::{
    lockstep::HIDDEN_ARGUMENTS,
    operators::{call, word},
    unit::Unit,
    writer::{Spelling, Writer},
};

pub(super) const EMULATED_SIZE: u32 = 32;

const LOCAL_INDEX: &str =
    "get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2))";

impl Unit<'_> {
    pub fn subgroup_size(&self) -> String {
        self.dialect.subgroups.map_or_else(|| format!("{EMULATED_SIZE}u"), |native| native.size.into())
    }

    /// The type with a bit for each invocation of a subgroup.
    pub fn mask(&self) -> Scalar {
        self.dialect.subgroups.map_or(Scalar::U32, |native| native.lanes)
    }

    pub fn subgroup_lane(&self) -> String {
        if self.dialect.loops.is_some() {
            return format!("(own % {EMULATED_SIZE}u)");
        }
        let emulated = || format!("return ({LOCAL_INDEX}) % {EMULATED_SIZE}u;");
        let body = || self.dialect.subgroups.map_or_else(emulated, |native| native.lane.into());
        self.helper("u32", "subgroup_lane".into(), "void", body) + "()"
    }

    /// The type of an invocation's slot, qualified.
    pub fn slot(&self) -> String {
        let text =
            |name: &str| format!("typedef struct {{ {} bits; u32 is_active; }} {name};\n", self.scalar(Scalar::U64));
        format!("{}{}", self.dialect.workgroup_pointer, self.define("slot".into(), text))
    }

    pub fn hidden_parameters(&self) -> String {
        format!("bool active, {}* slots", self.slot())
    }

    /// The name of a function that says whether any invocation of the workgroup is active.
    pub fn anyone(&self) -> String {
        let barrier = self.dialect.workgroup_barrier;
        self.helper("bool", "anyone".into(), &self.hidden_parameters(), || {
            format!(
                "{barrier}\nif ({LOCAL_INDEX} == 0) slots->is_active = 0u;\n{barrier}\n\
                 if (active) atomic_or(&slots->is_active, 1u);\n{barrier}\n\
                 return slots->is_active != 0u;"
            )
        })
    }

    /// A statement that declares `present`, the active invocations, and lets each read the others' `a`.
    fn meeting(&self, scalar: Scalar) -> String {
        if self.dialect.subgroups.is_some() {
            return format!("const {} present = {};", self.scalar(self.mask()), self.subgroup_active());
        }
        let (barrier, parameters) = (self.dialect.workgroup_barrier, self.hidden_parameters());
        let publish = self.helper("u32", "subgroup_publish".into(), &format!("u64 bits, {parameters}"), || {
            format!(
                "const u32 own = {LOCAL_INDEX}, first = own - {};\n\
                 const u32 end = min(first + {EMULATED_SIZE}u, (u32)(get_local_size(0) * get_local_size(1) * get_local_size(2)));\n\
                 {barrier}\nslots[own].bits = bits;\nslots[own].is_active = active;\n{barrier}\n\
                 u32 present = 0u;\n\
                 for (u32 at = first; at < end; at++) present |= slots[at].is_active << (at - first);\n\
                 return present;",
                self.subgroup_lane(),
            )
        });
        format!("const u32 present = {publish}({}, {HIDDEN_ARGUMENTS});", self.bits_of(scalar, "a"))
    }

    /// After a [`Self::meeting`]: the `a` of the invocation `from`.
    fn fetch(&self, scalar: Scalar, from: &str) -> String {
        let Some(native) = self.dialect.subgroups else {
            let slot =
                format!("slots[({LOCAL_INDEX}) / {EMULATED_SIZE}u * {EMULATED_SIZE}u + ({from}) % {EMULATED_SIZE}u]");
            return self.with_bits(scalar, &self.convert(Scalar::U64, word(scalar), &format!("{slot}.bits")));
        };
        let parameters = format!("{} active, u32 a, u32 from", self.scalar(self.mask()));
        let name = self.helper("u32", "subgroup_fetch".into(), &parameters, || native.shuffle.into());
        let (shuffle, bits) = (|bits: &str| call(&name, &["present", bits, from]), self.bits_of(scalar, "a"));
        self.with_bits(
            scalar,
            &match scalar.width {
                8 => format!(
                    "((u64){} << 32 | {})",
                    shuffle(&format!("(u32)({bits} >> 32)")),
                    shuffle(&format!("(u32){bits}"))
                ),
                _ => shuffle(&bits),
            },
        )
    }

    /// Statements that call `each` for the active invocations in order, with `from` and its `other`.
    fn survey(&self, scalar: Scalar, each: &str) -> String {
        let (mask, ty) = (self.scalar(self.mask()), self.scalar(scalar));
        let from = self.integer_math(M::CountTrailingZeros, self.mask(), &["rest"]);
        format!(
            "for ({mask} rest = present; rest != 0; rest &= rest - 1) {{\n    \
                 const u32 from = {from};\n    const {ty} other = {};\n    {each}\n}}",
            self.fetch(scalar, "from")
        )
    }

    /// Defines a function of `a` and any `more` parameters, whose body follows a meeting.
    fn operation(
        &self,
        result: Scalar,
        name: &str,
        scalar: Scalar,
        more: &str,
        body: impl FnOnce() -> String,
    ) -> String {
        let ty = self.scalar(scalar);
        let hidden =
            if self.dialect.subgroups.is_some() { String::new() } else { format!(", {}", self.hidden_parameters()) };
        self.helper(&self.scalar(result), format!("subgroup_{name}_{ty}"), &format!("{ty} a{more}{hidden}"), || {
            format!("{}\n{}", self.meeting(scalar), body())
        })
    }

    /// After a [`Self::meeting`] on a `bool`: the active invocations where it is true.
    fn votes(&self) -> Option<String> {
        let (native, mask) = (self.dialect.subgroups?, self.scalar(self.mask()));
        let parameters = format!("{mask} active, bool a");
        Some(self.helper(&mask, "subgroup_votes".into(), &parameters, || native.ballot.into()) + "(present, a)")
    }

    /// A call that gives the invocations that are here together, on a target that has subgroups.
    pub fn subgroup_active(&self) -> String {
        let body = || self.dialect.subgroups.map_or("", |native| native.active).into();
        self.helper(&self.scalar(self.mask()), "subgroup_active".into(), "void", body) + "()"
    }

    /// Likewise, a statement that waits for these invocations, and orders their memory.
    pub fn subgroup_wait(&self, invocations: &str) -> String {
        let parameters = format!("{} active", self.scalar(self.mask()));
        let body = || self.dialect.subgroups.map_or("", |native| native.barrier).into();
        call(&self.helper("void", "subgroup_wait".into(), &parameters, body), &[invocations]) + ";"
    }

    pub fn combine(&self, op: Op, scalar: Scalar, a: &str, b: &str) -> String {
        let operator = match op {
            Op::Min | Op::Max => {
                let math = if scalar.kind == ScalarKind::Float { Self::float_math } else { Self::integer_math };
                return math(self, if op == Op::Min { M::Min } else { M::Max }, scalar, &[a, b]);
            }
            Op::Add => B::Add,
            Op::Mul => B::Multiply,
            Op::All | Op::And => B::And,
            Op::Any | Op::Or => B::InclusiveOr,
            Op::Xor => B::ExclusiveOr,
        };
        self.binary(operator, scalar, a, b)
    }

    /// When the whole subgroup is there, log2 of its size in steps do.
    fn by_doubling(&self, op: Op, collective: Collective, scalar: Scalar, identity: &str) -> String {
        let (size, ty, mask) = (self.subgroup_size(), self.scalar(scalar), self.scalar(self.mask()));
        let (from, condition) =
            if collective == Collective::Reduce { ("lane ^ step", "") } else { ("lane - step", "if (lane >= step) ") };
        let end = match collective {
            Collective::ExclusiveScan => {
                format!("a = {};\n    return lane == 0u ? {identity} : a;", self.fetch(scalar, "lane - 1u"))
            }
            _ => "return a;".into(),
        };
        format!(
            "if (present == ~({mask})0 >> (8u * sizeof({mask}) - {size})) {{\n    \
                 for (u32 step = 1u; step < {size}; step *= 2u) {{\n        \
                     const {ty} other = {};\n        {condition}a = {};\n    }}\n    \
                 {end}\n}}\n",
            self.fetch(scalar, from),
            self.combine(op, scalar, "other", "a"),
        )
    }

    fn collective(&self, op: Op, collective: Collective, scalar: Scalar) -> String {
        let (prefix, condition) = match collective {
            Collective::Reduce => ("", ""),
            Collective::InclusiveScan => ("inclusive_", "if (from <= lane) "),
            Collective::ExclusiveScan => ("exclusive_", "if (from < lane) "),
        };
        self.operation(scalar, &format!("{prefix}{op:?}").to_lowercase(), scalar, "", || {
            if let Some(votes) = matches!(op, Op::All | Op::Any).then(|| self.votes()).flatten() {
                return format!("return {votes} {};", if op == Op::All { "== present" } else { "!= 0" });
            }
            // To the other operations, which are never scans, it makes no odds to meet a value twice.
            let identity = match op {
                Op::Add | Op::Xor => self.number(0, scalar),
                Op::Mul => self.number(1, scalar),
                _ => "a".into(),
            };
            let quickly = self.dialect.subgroups.map(|_| self.by_doubling(op, collective, scalar, &identity));
            let each = format!("{condition}total = {};", self.combine(op, scalar, "total", "other"));
            format!(
                "const u32 lane = {};\n{}{} total = {identity};\n{}\nreturn total;",
                self.subgroup_lane(),
                quickly.unwrap_or_default(),
                self.scalar(scalar),
                self.survey(scalar, &each),
            )
        })
    }
}

impl Writer<'_> {
    /// Every invocation makes the call, in lockstep too.
    fn meet(&mut self, result: Scalar, name: &str, arguments: &[&str]) -> String {
        let hidden = self.unit.dialect.subgroups.is_none().then_some(HIDDEN_ARGUMENTS);
        let arguments: Vec<_> = arguments.iter().copied().chain(hidden).collect();
        self.unguarded(|this| this.temporary(result, &call(name, &arguments)))
    }

    fn meet_on_lanes(&mut self, result: Handle<Expression>, name: &str, argument: Handle<Expression>, more: &[&str]) {
        let (scalar, lanes) = (self.scalar(argument), self.settled_lanes(argument));
        let lanes = lanes.iter().map(|lane| self.meet(scalar, name, &[&[lane.as_str()], more].concat())).collect();
        self.spelt.insert(result, Spelling::Lanes(lanes));
        self.settled.insert(result);
    }

    pub fn collective(
        &mut self,
        result: Handle<Expression>,
        op: Op,
        collective: Collective,
        argument: Handle<Expression>,
    ) {
        if self.can_split() {
            return self.fold_on_lanes(result, Some(op), collective, argument);
        }
        self.meet_on_lanes(result, &self.unit.collective(op, collective, self.scalar(argument)), argument, &[]);
    }

    pub fn gather(&mut self, result: Handle<Expression>, mode: GatherMode, argument: Handle<Expression>) {
        let (unit, scalar) = (self.unit, self.scalar(argument));
        let (lane, can_split) = (|| unit.subgroup_lane(), self.can_split());
        let mut index = |at| unit.convert(self.scalar(at), Scalar::U32, &self.settled_lanes(at).concat());
        let from = match mode {
            GatherMode::BroadcastFirst if can_split => {
                return self.fold_on_lanes(result, None, Collective::Reduce, argument);
            }
            GatherMode::BroadcastFirst => {
                let name = unit.operation(scalar, "first", scalar, "", || {
                    let first = unit.integer_math(M::CountTrailingZeros, unit.mask(), &["present"]);
                    format!("return {};", unit.fetch(scalar, &first))
                });
                return self.meet_on_lanes(result, &name, argument, &[]);
            }
            GatherMode::Broadcast(at) | GatherMode::Shuffle(at) => index(at),
            GatherMode::ShuffleDown(by) => format!("{} + {}", lane(), index(by)),
            GatherMode::ShuffleUp(by) => format!("{} - {}", lane(), index(by)),
            GatherMode::ShuffleXor(by) => format!("{} ^ {}", lane(), index(by)),
            GatherMode::QuadBroadcast(at) => format!("({} & ~3u) | {}", lane(), index(at)),
            GatherMode::QuadSwap(Direction::X) => format!("{} ^ 1u", lane()),
            GatherMode::QuadSwap(Direction::Y) => format!("{} ^ 2u", lane()),
            GatherMode::QuadSwap(Direction::Diagonal) => format!("{} ^ 3u", lane()),
        };
        if can_split {
            return self.shuffle_between_phases(result, argument, &from);
        }
        let name = unit
            .operation(scalar, "shuffle", scalar, ", u32 from", || format!("return {};", unit.fetch(scalar, "from")));
        self.meet_on_lanes(result, &name, argument, &[&from]);
    }

    pub fn ballot(&mut self, result: Handle<Expression>, predicate: Option<Handle<Expression>>) {
        let (unit, mask) = (self.unit, self.unit.mask());
        let name = || {
            unit.operation(mask, "ballot", Scalar::BOOL, "", || match unit.votes() {
                Some(votes) => format!("return {votes};"),
                None => {
                    format!(
                        "u32 votes = 0u;\n{}\nreturn votes;",
                        unit.survey(Scalar::BOOL, "votes |= (u32)other << from;")
                    )
                }
            })
        };
        let predicate = predicate.map_or("true".into(), |predicate| self.settled_lanes(predicate).concat());
        let votes = if self.can_split() {
            let vote = format!("(u32){predicate} << {}", unit.subgroup_lane());
            self.fold_between_phases(Some(Op::Or), Collective::Reduce, mask, &[vote]).concat()
        } else {
            self.meet(mask, &name(), &[&predicate])
        };
        let high = if mask == Scalar::U64 { format!("((u32)({votes} >> 32))") } else { "0u".into() };
        let lanes = vec![unit.convert(mask, Scalar::U32, &votes), high, "0u".into(), "0u".into()];
        self.spelt.insert(result, Spelling::Lanes(lanes));
        self.settled.insert(result);
    }
}
