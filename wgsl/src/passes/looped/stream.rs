//! Streaming stores: sends a kernel's output past a processor's caches.
//!
//! A plain store first reads its line from memory, which a GPU does not. That is a waste where a kernel only writes a
//! buffer, and fills it line by line: an array of 16-byte vectors, with consecutive invocations at consecutive
//! elements. Nothing in the kernel reads the buffer, so the weaker ordering of such stores cannot show before the
//! fence at the kernel's end.
//!
//! Whether the buffer is too large to stay in a cache is decided at run time. Stores in called functions stay plain.

use crate::{
    analysis::{Uniformity, Variation, loads_from},
    ir::{Module, Op, Statement, Type, Variable, rewrite},
};

const VECTOR_BYTES: u32 = 16;

fn holds_vectors(buffer: &Variable) -> bool {
    let Type::Array(element, None) = &buffer.ty else { return false };
    matches!(**element, Type::Vector(..)) && element.size() == VECTOR_BYTES
}

pub fn run(Module { functions, kernels }: &mut Module) {
    for kernel in kernels {
        let bodies = || functions.values().map(|function| &function.body).chain([&kernel.body]);
        let is_output =
            |it: &Variable| holds_vectors(it) && !it.is_volatile && !bodies().any(|body| loads_from(body, it));
        let outputs: Vec<_> = kernel.arguments.iter().map(|it| it.variable.clone()).filter(is_output).collect();
        let uniformity = Uniformity::new(&kernel.body);
        rewrite::statements(&mut kernel.body, &mut |statement, _| {
            if let Statement::Store { place, value } = statement
                && let (Op::Index, [array, index]) = (&place.op, &place.operands[..])
                && let Op::Variable(buffer) = &array.op
                && let Some(length) = buffer.length.as_ref().filter(|_| outputs.contains(buffer))
                && uniformity.of(index) == Variation::Consecutive
            {
                *statement = Statement::effect(Op::StreamingStore, [place.clone(), value.clone(), length.into()]);
            }
        });
    }
}
