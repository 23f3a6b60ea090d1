//! Random statements. Each block ends by hashing its variables, so that none of its work is dead.

use super::{Generator, SUBGROUP_CALLS, types::Kind};
use crate::numbers::{Bool, I32, U32};

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Place {
    depth: usize,
    can_break: bool,
    can_continue: bool,
    /// Whether the whole workgroup comes here together.
    is_uniform: bool,
    /// What the function returns. The entry point has to reach its end.
    result: Option<Kind>,
}

const DEEPEST: usize = 3;

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("  {line}\n")).collect()
}

impl Generator {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub(super) fn declaration(&mut self, kind: Kind, is_mutable: bool, depth: usize) -> String {
        let value = self.expression(kind, depth);
        let (keyword, name) = if is_mutable { ("var", self.name("local")) } else { ("let", self.name("fixed")) };
        self.declare(&name, kind, is_mutable);
        format!("{keyword} {name} = {value};\n")
    }

    fn assignment(&mut self) -> String {
        let variables: Vec<_> = self.scope.iter().filter(|variable| variable.is_mutable).cloned().collect();
        let variable = self.pick(&variables);
        let mut kind = variable.kind;
        while !kind.parts().is_empty() && self.below(4) > 0 {
            kind = self.pick(&kind.parts()).1;
        }
        let place = format!("{}{}", variable.name, self.path(variable.kind, kind));
        let operator = match kind {
            Kind::Plain(ty) if matches!(ty.scalar, I32 | U32) => self.pick(&["=", "+=", "-=", "*=", "^=", "/="]),
            _ => "=",
        };
        format!("{place} {operator} {};\n", self.expression(kind, 2))
    }

    /// A condition that goes both ways: comparisons of random words alone would seldom be equal.
    fn condition(&mut self) -> String {
        match self.below(2) {
            0 => format!("(hash >> {}u) % 3u == 0u", self.below(24)),
            _ => self.expression(Bool.into(), 2),
        }
    }

    fn branch(&mut self, at: Place) -> String {
        let mut text = format!("if {} {}", self.condition(), self.block(at));
        if self.below(3) == 0 {
            text += &format!(" else if {} {}", self.condition(), self.block(at));
        }
        if self.below(2) == 0 {
            text += &format!(" else {}", self.block(at));
        }
        text + "\n"
    }

    fn switch(&mut self, at: Place) -> String {
        let int = self.pick(&[I32, U32]);
        let selector = self.expression(int.into(), 1);
        let mut labels =
            vec![self.pick(&["case 0", "case 0, 3"]), self.pick(&["default", "case 2, default"]), "case 1"];
        labels.rotate_left(self.below(3));
        let inside = Place { can_break: true, ..at };
        let arms: String = labels.into_iter().map(|label| format!("{label} {}\n", self.block(inside))).collect();
        format!("switch {selector} % 5 {{\n{}}}\n", indented(&arms))
    }

    /// At most four iterations, by a counter that the body cannot change.
    fn repetition(&mut self, at: Place) -> String {
        let (counter, limit) = (self.name("counter"), format!("1u + {} % 4u", self.leaf(U32.into())));
        self.declare(&counter, U32.into(), false);
        let body = self.block(Place { can_break: true, can_continue: true, ..at });
        let text = match self.below(3) {
            0 => format!("for (var {counter} = 0u; {counter} < {limit}; {counter}++) {body}\n"),
            1 => format!("var {counter} = 0u;\nwhile {counter} < {limit} {{ {counter}++; {body} }}\n"),
            _ => {
                let last = indented(&self.assignment());
                format!(
                    "var {counter} = 0u;\nloop {{ {body} continuing {{\n{last}  {counter}++;\n  break if {counter} >= {limit};\n}} }}\n"
                )
            }
        };
        self.scope.pop();
        text
    }

    /// A loop with a barrier in it, which all invocations go round as often.
    fn joint_repetition(&mut self, at: Place) -> String {
        self.barriers_left -= 1;
        let (counter, limit) = (self.name("counter"), format!("1u + u32(given[{}].y) % 3u", self.below(4)));
        self.declare(&counter, U32.into(), false);
        let mut parts = [self.block(at), self.block(at), "workgroupBarrier();".into()];
        parts.rotate_left(self.below(3));
        self.scope.pop();
        format!("for (var {counter} = 0u; {counter} < {limit}; {counter}++) {{\n{}}}\n", indented(&parts.join("\n")))
    }

    fn exit(&mut self, at: Place) -> Option<String> {
        let exit = match self.below(3) {
            0 if at.can_continue => "continue".into(),
            0 | 1 if at.can_break => "break".into(),
            _ => format!("return {}", self.leaf(at.result?)),
        };
        Some(format!("if {} {{ {exit}; }}\n", self.condition()))
    }

    fn call_statement(&mut self) -> Option<String> {
        let kind = self.helpers.get(self.names % super::HELPERS)?.result;
        let (call, name) = (self.call(kind, 1)?, self.name("fixed"));
        self.declare(&name, kind, false);
        Some(format!("let {name} = {call};\n"))
    }

    fn statement(&mut self, at: Place) -> String {
        self.statements_left -= 1;
        let (can_nest, inside) = (at.depth < DEEPEST && self.statements_left > 0, Place { depth: at.depth + 1, ..at });
        if can_nest && at.is_uniform && self.barriers_left > 0 && self.below(2) == 0 {
            return self.joint_repetition(inside);
        }
        let inside = Place { is_uniform: false, ..inside };
        let chosen = match self.below(14) {
            0 | 1 if can_nest => Some(self.branch(inside)),
            2 if can_nest => Some(self.switch(inside)),
            3..=5 if can_nest => Some(self.repetition(inside)),
            6 | 7 => self.exit(at),
            8 | 9 => self.call_statement(),
            choice @ (10 | 11) => {
                let kind = self.kind();
                Some(self.declaration(kind, choice == 10, 3))
            }
            _ => None,
        };
        chosen.unwrap_or_else(|| self.assignment())
    }

    fn notes(&self, first: usize) -> String {
        self.scope[first..]
            .iter()
            .map(|variable| format!("note({});\n", variable.kind.digest(&variable.name)))
            .collect()
    }

    fn block(&mut self, at: Place) -> String {
        let outer = self.scope.len();
        // Marks the way that the invocation took.
        let mut text = format!("note({}u);\n", self.below(1000));
        if self.subgroup_calls_left > 0 && self.below(3) == 0 {
            self.subgroup_calls_left -= 1;
            text += &format!("note(u32({}(given[0].x)));\n", self.pick(&SUBGROUP_CALLS));
        }
        for _ in 0..=self.below(3) {
            if self.statements_left > 0 {
                text += &self.statement(at);
            }
        }
        text += &self.notes(outer);
        self.scope.truncate(outer);
        format!("{{\n{}}}", indented(&text))
    }

    /// Uses up the function's statements. The entry point also hashes the module's variables.
    pub(super) fn body(&mut self, result: Option<Kind>) -> String {
        let first = if result.is_some() { self.scope.len() } else { 0 };
        let mut text = String::new();
        while self.statements_left > 0 {
            text += &self.statement(Place {
                depth: 0,
                can_break: false,
                can_continue: false,
                is_uniform: result.is_none(),
                result,
            });
        }
        indented(&(text + &self.notes(first)))
    }
}
