//! Keeps a C++ compiler from deleting a loop that never ends.
//!
//! C++ lets a compiler assume that a loop with no effect ends, and draw conclusions that remove bounds checks. So each
//! loop begins with an operation that counts as an effect and does nothing. A loop that plainly ends gets one too.

use crate::ir::{Block, Op, Statement, rewrite};

pub fn run(body: &mut Block) {
    rewrite::statements(body, &mut |statement, _| {
        if let Statement::Loop { body, .. } = statement {
            body.insert(0, Statement::effect(Op::KeepLoop, []));
        }
    });
}
