//! Writes a case's constants into PTX, so that the driver assembles a kernel for that case alone.

use std::borrow::Cow;

use itertools::Itertools;

const MARK: &str = " // constant ";

/// Gives `wgmma` this many columns, and drops the registers that it no longer writes. One that is already too narrow
/// belongs to a branch that the case does not take.
fn narrow(instruction: &str, columns: u64) -> Option<String> {
    let (head, rest) = instruction.split_once(".m64n")?;
    let (widest, rest) = rest.split_once('k')?;
    let (types, rest) = rest.split_once('{')?;
    let (sums, operands) = rest.split_once('}')?;
    let columns = columns.min(widest.parse().ok()?);
    let sums = sums.split(',').take(columns as usize / 2).join(",");
    Some(format!("{head}.m64n{columns}k{types}{{{sums}}}{operands}"))
}

/// A line that ends in `// constant NAME` is either a `mov` of 1, or a `wgmma` whose width is that constant. The
/// entry's head gets the sizes of its blocks and clusters.
pub fn specialise(ptx: &str, constants: &[(String, u64)], threads: u64, cluster_blocks: u64) -> String {
    let line = |line| match str::split_once(line, MARK) {
        Some((code, name)) => {
            let &(_, value) = constants.iter().find(|(known, _)| known == name).expect("a plan gives every constant");
            Cow::Owned(narrow(code, value).unwrap_or_else(|| code.replace(", 1;", &format!(", {value};"))))
        }
        None if line.starts_with(".maxntid") => Cow::Owned(format!(".maxntid {threads}, 1, 1")),
        None if cluster_blocks > 1 && line.starts_with(".minnctapersm") => {
            Cow::Owned(format!("{line}\n.explicitcluster\n.reqnctapercluster {cluster_blocks}, 1, 1"))
        }
        None => Cow::Borrowed(line),
    };
    ptx.lines().map(line).join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn marked_lines_get_their_values_and_the_rest_stay() {
        let ptx = ".maxntid 384, 1, 1\n.minnctapersm 1\nmov.u32 %r1, 1;\nmov.u32 %r2, 1; // constant rows\n\
                   { setp p; wgmma.m64n16k16.f32 {%f0, %f1, %f2, %f3, %f4, %f5, %f6, %f7}, %a, p, 1, 1; } // constant width";
        let expected = ".maxntid 512, 1, 1\n.minnctapersm 1\n.explicitcluster\n.reqnctapercluster 2, 1, 1\n\
                        mov.u32 %r1, 1;\nmov.u32 %r2, 77;\n\
                        { setp p; wgmma.m64n8k16.f32 {%f0, %f1, %f2, %f3}, %a, p, 1, 1; }";
        assert_eq!(super::specialise(ptx, &[("width".into(), 8), ("rows".into(), 77)], 512, 2), expected);
    }
}
