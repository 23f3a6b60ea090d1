//! Arithmetic for which NVIDIA's GPUs have an instruction that neither CUDA C without its headers
//! nor OpenCL C would give.

use naga::{Expression, Handle, MathFunction as M, Scalar, TypeInner, VectorSize, proc::TypeResolution};

use super::{
    operators::call,
    unit::Unit,
    writer::{Spelling, Writer},
};

/// Without `.rn`, a product and a sum may be fused, as WGSL allows.
fn rounding(instruction: &str) -> &'static str {
    if instruction == "fma" { ".rn" } else { "" }
}

impl Unit<'_> {
    /// One of PTX's instructions on f16.
    pub fn ptx_half(&self, name: &str, operands: &[&str]) -> String {
        self.on_scalars(name, Scalar::F16, operands, || {
            let (registers, inputs) = match operands.len() {
                1 => ("%1", r#""h"(a)"#),
                2 => ("%1, %2", r#""h"(a), "h"(b)"#),
                _ => ("%1, %2, %3", r#""h"(a), "h"(b), "h"(c)"#),
            };
            format!(r#"f16 d; asm("{name}{}.f16 %0, {registers};" : "=h"(d) : {inputs}); return d;"#, rounding(name))
        })
    }

    /// The same on two lanes at once. `lanes` has two of each operand, and the result is a `pair`.
    fn ptx_halves(&self, name: &str, pair: &str, lanes: &[&str]) -> String {
        let (half, operands) = (self.scalar(Scalar::F16), &["a", "b", "c"][..lanes.len() / 2]);
        let each = |spell: &dyn Fn(usize, &str) -> String, between| {
            operands.iter().enumerate().map(|(at, operand)| spell(at, operand)).collect::<Vec<_>>().join(between)
        };
        let body = || {
            let packing = each(&|at, it| format!("mov.b32 {it}, {{%{}, %{}}};", 2 * at + 2, 2 * at + 3), " ");
            let (registers, inputs) = (operands.join(", "), each(&|_, it| format!(r#""h"({it}0), "h"({it}1)"#), ", "));
            format!(
                r#"{pair} d;
asm("{{ .reg .b32 {registers}; {packing} {name}{}.f16x2 a, {registers}; mov.b32 {{%0, %1}}, a; }}"
    : "=h"(d.x), "=h"(d.y) : {inputs});
return d;"#,
                rounding(name)
            )
        };
        let parameters = each(&|_, it| format!("{half} {it}0, {half} {it}1"), ", ");
        call(&self.helper(pair, format!("{name}_{pair}"), &parameters, body), lanes)
    }

    /// The halves of a word. Were they shifted out, the assembler would not see that joining them gives the word.
    pub fn ptx_unpack(&self, word: &str) -> [String; 2] {
        [("low", "%0, other"), ("high", "other, %0")].map(|(name, halves)| {
            let (half, whole) = (self.scalar(Scalar::U16), self.scalar(Scalar::U32));
            let body = || {
                format!(
                    r#"{half} d; asm("{{ .reg .b16 other; mov.b32 {{{halves}}}, %1; }}" : "=h"(d) : "r"(a)); return d;"#
                )
            };
            call(&self.helper(&half, format!("{name}_half"), &format!("{whole} a"), body), &[word])
        })
    }

    /// A function of f32 on the special function units, as NVIDIA's Vulkan driver has it.
    ///
    /// | | the CUDA C Programming Guide's error | WGSL's bound |
    /// |---|---|---|
    /// | `sin`, `cos` | 2^-21.19 within ±π | 2^-11 within ±π |
    /// | `exp` | 2 + 1.173·abs(x) ULP | 3 + 2·abs(x) ULP |
    /// | `exp2` | 2 ULP | 3 + 2·abs(x) ULP |
    /// | `inverseSqrt` | 2 ULP | 2 ULP |
    ///
    /// WGSL lets subnormal operands and results be flushed, which saves scaling them.
    pub fn ptx_special(&self, function: M, x: &str) -> Option<String> {
        let name = match function {
            M::Exp => return self.ptx_special(M::Exp2, &format!("({x} * {:?}f)", std::f32::consts::LOG2_E)),
            M::Exp2 => "ex2",
            M::Sin => "sin",
            M::Cos => "cos",
            M::InverseSqrt => "rsqrt",
            _ => return None,
        };
        let body = || format!(r#"f32 b; asm("{name}.approx.ftz.f32 %0, %1;" : "=f"(b) : "f"(a)); return b;"#);
        Some(self.on_scalars(name, Scalar::F32, &[x], body))
    }
}

impl Writer<'_> {
    /// Whether the result has several lanes of f16, and the target takes them in pairs.
    pub fn is_paired(&self, result: Handle<Expression>) -> bool {
        let has_halves = matches!(
            self.inner(result),
            TypeInner::Vector { scalar: Scalar::F16, .. } | TypeInner::Matrix { scalar: Scalar::F16, .. }
        );
        has_halves && self.unit.dialect.has_ptx
    }

    /// One of PTX's instructions on f16, two lanes at a time. A scalar operand is the same in every lane.
    pub fn pairwise(&mut self, result: Handle<Expression>, name: &str, operands: &[Handle<Expression>]) -> Spelling {
        let (unit, count) = (self.unit, self.shape(result).1);
        let pair = TypeResolution::Value(TypeInner::Vector { size: VectorSize::Bi, scalar: Scalar::F16 });
        let operands: Vec<_> = operands.iter().map(|&operand| self.settled_lanes(operand)).collect();
        let of_each = |lanes: &[usize]| -> Vec<_> {
            operands.iter().flat_map(|operand| lanes.iter().map(|k| &*operand[k % operand.len()])).collect()
        };
        let mut lanes = Vec::new();
        for k in (0..count - 1).step_by(2) {
            let held = format!("t{}", self.serial());
            self.declare(&pair, &held, &unit.ptx_halves(name, &unit.type_name(&pair), &of_each(&[k, k + 1])));
            lanes.extend([format!("{held}.x"), format!("{held}.y")]);
        }
        lanes.extend((count % 2 == 1).then(|| unit.ptx_half(name, &of_each(&[count - 1]))));
        Spelling::Lanes(lanes)
    }
}
