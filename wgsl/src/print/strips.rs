//! Spells strips as the vectors of GNU C.
//!
//! What those have no operator for is a loop over the lanes, which compilers turn into one instruction where there is
//! one. No function takes or gives a vector, since the convention for that depends on the compiler's flags.

use naga::{BinaryOperator as B, MathFunction, Scalar, ScalarKind, back::binary_operation_str};

use super::{operands::Operands, text::call, types};
use crate::ir::{Expr, Op, StripOp, Type};

pub fn access(scope: &impl Operands, op: &StripOp, expression: &Expr) -> String {
    let x = &expression.operands;
    let pointee = |ty: &Type| {
        format!("{}{}", if matches!(ty, Type::Strip(..)) { "unaligned_" } else { "" }, types::name(scope.unit(), ty))
    };
    match op {
        StripOp::Load { strides, offset } => {
            let term = |(index, stride)| format!(" + (u64){} * {stride}u", scope.expression(index));
            let terms: String = x[1..].iter().zip(strides).map(term).collect();
            let offset = if *offset == 0 { String::new() } else { format!(" + {offset}u") };
            format!("(*(const {}*)((const char*){}{terms}{offset}))", pointee(&expression.ty), scope.address(&x[0]))
        }
        StripOp::Store => format!("*({}*){} = {}", pointee(&x[1].ty), scope.address(&x[0]), scope.bare(&x[1])),
        StripOp::Fetch { .. } | StripOp::PutBack { .. } => unreachable!("`carry` has given each variable a place"),
    }
}

fn lane_by_lane(scope: &impl Operands, expression: &Expr, lanes: u32, operands: &[String]) -> String {
    let ty = types::name(scope.unit(), &expression.ty);
    let lane = scope.operation(expression, operands.iter().map(|it| format!("{it}[lane]")).collect());
    // GCC 12 gives wrong results from tests and selects that are unrolled, and clang vectorises no others.
    let hint = scope.unit().define("LANE_LOOP".into(), |name| {
        format!("#ifdef __clang__\n#define {name}\n#else\n#define {name} _Pragma(\"GCC unroll 1\")\n#endif\n")
    });
    format!(
        "__extension__({{ {ty} whole; {hint} for (int lane = 0; lane < {lanes}; lane++) \
         whole[lane] = {lane}; whole; }})"
    )
}

/// The name of a macro. A product and a sum would not do, since a compiler is free to leave those apart.
fn fused_multiply_add(scope: &impl Operands, expression: &Expr, lanes: u32) -> String {
    let scalar = expression.scalar();
    scope.unit().define(format!("fma_{}", types::name(scope.unit(), &expression.ty)), |name| {
        let (feature, end) = match lanes * u32::from(scalar.width) {
            16 => ("__FMA__", "(a, b, c)"),
            32 => ("__FMA__", "256(a, b, c)"),
            // These ask for every lane, and for the current mode of rounding.
            _ => ("__AVX512F__", "512_mask(a, b, c, -1, 4)"),
        };
        let kind = if scalar == Scalar::F32 { "ps" } else { "pd" };
        let plain = lane_by_lane(scope, expression, lanes, &["(a)", "(b)", "(c)"].map(String::from));
        let is_whole = lanes * u32::from(scalar.width) >= 16;
        let x86 = format!(
            "#if defined {feature} && !defined __clang__ && !defined __NVCOMPILER\n\
             #define {name}(a, b, c) __builtin_ia32_vfmadd{kind}{end}\n\
             #else\n#define {name}(a, b, c) {plain}\n#endif\n"
        );
        if is_whole { x86 } else { format!("#define {name}(a, b, c) {plain}\n") }
    })
}

/// An operation whose result is a strip. Its operands are names.
pub fn operation(scope: &impl Operands, expression: &Expr) -> String {
    let Type::Strip(lanes, scalar) = expression.ty else { unreachable!("the result is a strip") };
    let x: Vec<_> = expression.operands.iter().map(|operand| scope.expression(operand)).collect();
    let (from, is_float) = (expression.operands[0].scalar(), scalar.kind == ScalarKind::Float);
    let is_word = matches!(scalar, Scalar::U32 | Scalar::U64);
    let infix = |op, right: &str| format!("({} {} {right})", x[0], binary_operation_str(op));
    match expression.op {
        Op::Compose => scope.operation(expression, x),
        Op::Binary(op @ (B::Add | B::Subtract | B::Multiply)) if is_float || is_word => infix(op, &x[1]),
        Op::Binary(op @ B::Divide) if is_float => infix(op, &x[1]),
        Op::Binary(op @ (B::And | B::InclusiveOr | B::ExclusiveOr)) => infix(op, &x[1]),
        Op::Binary(op @ (B::ShiftLeft | B::ShiftRight)) if scalar == Scalar::U32 => {
            infix(op, &format!("({} & 31u)", x[1]))
        }
        Op::Math(MathFunction::Fma) => call(&fused_multiply_add(scope, expression, lanes), &x),
        Op::Bitcast if from.width == scalar.width => {
            format!("(({}){})", types::name(scope.unit(), &expression.ty), x[0])
        }
        _ => lane_by_lane(scope, expression, lanes, &x),
    }
}
