//! Subgroup operations between phases. A subgroup is 32 neighbouring invocations.
//!
//! Each invocation leaves its operand in an array of the state. For a reduction or a scan, a loop
//! over the subgroups then turns the operands into the results.

use naga::{CollectiveOperation as Collective, Expression, Handle, Scalar, SubgroupOperation as Op};

use crate::translate::{
    subgroups::EMULATED_SIZE,
    unit::Unit,
    writer::{Spelling, Writer},
};

impl Unit<'_> {
    /// A function that replaces the operands of one subgroup. With no operation, all get the first's.
    fn fold(&self, op: Option<Op>, collective: Collective, scalar: Scalar) -> String {
        let (ty, stored) = (self.scalar(scalar), self.stored(scalar));
        let name = op.map_or("first".into(), |op| format!("{collective:?}_{op:?}").to_lowercase());
        let parameters = format!("{stored}* a, const u32* is_present, u32 count");
        self.helper("void", format!("subgroup_{name}_{ty}"), &parameters, || {
            let each = "for (u32 lane = 0u; lane < count; lane++)";
            let start = match op {
                Some(Op::Add | Op::Xor | Op::Or | Op::Any) => format!("{};", self.number(0, scalar)),
                Some(Op::Mul) => format!("{};", self.number(1, scalar)),
                // To the other operations, which are never scans, it makes no odds to meet a value twice.
                _ => "0;\nfor (u32 lane = count; lane-- > 0u;) if (is_present[lane]) total = a[lane];".into(),
            };
            let next = op.map_or("total".into(), |op| self.combine(op, scalar, "total", "other"));
            let (before, after, end) = match collective {
                Collective::Reduce => ("", "", format!("\n{each} a[lane] = total;")),
                Collective::InclusiveScan => ("", "\n    a[lane] = total;", String::new()),
                Collective::ExclusiveScan => ("\n    a[lane] = total;", "", String::new()),
            };
            format!(
                "{ty} total = {start}\n{each} {{\n    const {ty} other = a[lane];{before}\n    \
                 if (is_present[lane]) total = {next};{after}\n}}{end}"
            )
        })
    }
}

impl Writer<'_> {
    /// A new array in the state, with room for whole subgroups.
    fn slots(&mut self, scalar: Scalar) -> String {
        let (name, count) = (format!("slots{}", self.serial()), self.subgroups().saturating_mul(EMULATED_SIZE));
        self.phases.members.push(format!("{} {name}[{count}];", self.unit.stored(scalar)));
        format!("state->{name}")
    }

    fn subgroups(&self) -> u32 {
        self.phases.invocations.div_ceil(EMULATED_SIZE)
    }

    fn publish(&mut self, scalar: Scalar, lanes: &[String]) -> Vec<String> {
        let mut publish = |lane: &String| {
            let slots = self.slots(scalar);
            self.act(&format!("{slots}[own] = {lane};"));
            slots
        };
        lanes.iter().map(&mut publish).collect()
    }

    fn collect(&mut self, scalar: Scalar, arrays: &[String], from: &str) -> Vec<String> {
        arrays.iter().map(|slots| self.temporary(scalar, &format!("{slots}[{from}]"))).collect()
    }

    pub fn fold_between_phases(
        &mut self,
        op: Option<Op>,
        collective: Collective,
        scalar: Scalar,
        lanes: &[String],
    ) -> Vec<String> {
        let (arrays, present) = (self.publish(scalar, lanes), self.slots(Scalar::U32));
        self.line(&format!("{present}[own] = {};", if self.is_lockstep { "active" } else { "true" }));
        self.end_phase();
        let (fold, first) = (self.unit.fold(op, collective, scalar), format!("{EMULATED_SIZE}u * own"));
        let count = match self.phases.invocations {
            all if all.is_multiple_of(EMULATED_SIZE) => format!("{EMULATED_SIZE}u"),
            all => format!("min({all}u - {first}, {EMULATED_SIZE}u)"),
        };
        for slots in &arrays {
            self.line(&format!("{fold}({slots} + {first}, {present} + {first}, {count});"));
        }
        self.end_loop_of(self.subgroups());
        self.collect(scalar, &arrays, "own")
    }

    pub fn fold_on_lanes(
        &mut self,
        result: Handle<Expression>,
        op: Option<Op>,
        collective: Collective,
        argument: Handle<Expression>,
    ) {
        let lanes = self.fold_between_phases(op, collective, self.scalar(argument), &self.lanes(argument));
        self.spelt.insert(result, Spelling::Lanes(lanes));
        self.settled.insert(result);
    }

    pub fn shuffle_between_phases(&mut self, result: Handle<Expression>, argument: Handle<Expression>, from: &str) {
        let (scalar, lanes) = (self.scalar(argument), self.lanes(argument));
        let arrays = self.publish(scalar, &lanes);
        self.end_phase();
        let lanes =
            self.collect(scalar, &arrays, &format!("own - own % {EMULATED_SIZE}u + ({from}) % {EMULATED_SIZE}u"));
        self.spelt.insert(result, Spelling::Lanes(lanes));
        self.settled.insert(result);
    }
}
