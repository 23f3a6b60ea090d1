//! The loop whose passes copy tiles, wait, and use them.

use super::{Extent, random::Random};

pub struct Passes<'a> {
    /// A pass has `near`, which goes from 0 towards the end in such steps.
    pub end: &'a Extent,
    pub step: u32,
    pub copies: &'a str,
    pub work: &'a str,
    /// Statements that move running offsets on, at any place after the copies.
    pub advances: &'a str,
}

impl Passes<'_> {
    pub fn text(&self, random: &mut Random) -> String {
        let &Self { end: &Extent { name: end, value }, step, copies, work, advances } = self;
        let (early, late) = if random.one_in(2) { (advances, "") } else { ("", advances) };
        let body = match random.one_in(3) {
            true => format!("workgroupBarrier();\n{copies}\n{early}\nworkgroupBarrier();\n{work}\n{late}"),
            false => format!("{copies}\n{early}\nworkgroupBarrier();\n{work}\nworkgroupBarrier();\n{late}"),
        };
        let (count, start) = (format!("({end} + {step}u - 1u) / {step}u"), "var near = 0u;");
        match random.below(9) {
            0 | 1 => format!(
                "let slices = {count};\nfor (var slice = 0u; slice < slices; slice++) {{
                    let near = slice * {step}u;\n{body}\n}}"
            ),
            2 => format!("{start}\nwhile near < {end} {{\n{body}\nnear += {step}u;\n}}"),
            3 => format!("{start}\nloop {{\nif near >= {end} {{ break; }}\n{body}\nnear = near + {step}u;\n}}"),
            4 if value > 0 => {
                format!("{start}\nloop {{\n{body}\ncontinuing {{\nnear += {step}u;\nbreak if near >= {end};\n}}\n}}")
            }
            5 => format!(
                "for (var signed = 0; signed < i32({end}); signed += {step}) {{\nlet near = u32(signed);\n{body}\n}}"
            ),
            6 => format!(
                "{start}\nfor (var to_go = i32({end}); to_go > 0; to_go -= {step}) {{\n{body}\nnear += {step}u;\n}}"
            ),
            _ => format!("for (var near = 0u; near < {end}; near += {step}u) {{\n{body}\n}}"),
        }
    }
}
