//! Evaluates the arithmetic in a manifest's strings, by recursive descent.
//!
//! No crate that we can use does this job. Sizes need exact integers up to 2^64, where meval and fasteval have only f64
//! and rhai has i64, and recent evalexpr is AGPL. exmex or a parser crate would leave all the arithmetic here, and
//! winnow's operator parser neither limits nesting nor tells which names stand in a divisor.

use super::{
    mistake::ensure,
    number::Number::{self, Real, Whole},
};

const MOST_DEPTH: usize = 64;

/// What `/` does with two whole numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Division {
    Truncating,
    /// A float divides exactly, so that `1 / n` is not 0.
    Exact,
}

type Evaluated = Result<Number, String>;

/// Gives a name's value. The flag says whether the name stands in a divisor.
pub type Lookup<'a> = &'a dyn Fn(&str, bool) -> Evaluated;

struct Parser<'a> {
    rest: &'a str,
    lookup: Lookup<'a>,
    division: Division,
    depth: usize,
}

/// Accepts any integer that an i64 or a u64 holds, and any finite float.
fn within_64_bits(number: Option<Number>) -> Evaluated {
    let fits = |number: &Number| match *number {
        Whole(value) => (i64::MIN.into()..=u64::MAX.into()).contains(&value),
        Real(value) => value.is_finite(),
    };
    number.filter(fits).ok_or_else(|| "it overflows 64 bits".into())
}

fn apply(operator: char, left: Number, right: Number, division: Division) -> Evaluated {
    ensure!(!"/%".contains(operator) || right.real() != 0.0, "it divides by zero");
    let (a, b) = (left.real(), right.real());
    within_64_bits(match (operator, left, right) {
        ('+', Whole(a), Whole(b)) => Some(Whole(a + b)),
        ('-', Whole(a), Whole(b)) => Some(Whole(a - b)),
        ('*', Whole(a), Whole(b)) => a.checked_mul(b).map(Whole),
        ('/', Whole(a), Whole(b)) if division == Division::Truncating => Some(Whole(a / b)),
        ('%', Whole(a), Whole(b)) => Some(Whole(a % b)),
        ('^', Whole(a), Whole(b @ 0..)) => b.try_into().ok().and_then(|b| a.checked_pow(b)).map(Whole),
        ('+', ..) => Some(Real(a + b)),
        ('-', ..) => Some(Real(a - b)),
        ('*', ..) => Some(Real(a * b)),
        ('/', ..) => Some(Real(a / b)),
        ('%', ..) => Some(Real(a % b)),
        _ => Some(Real(a.powf(b))),
    })
}

fn call(function: &str, arguments: &[Number]) -> Evaluated {
    let order = |a: &Number, b: &Number| match (a, b) {
        (Whole(a), Whole(b)) => a.cmp(b),
        _ => a.real().total_cmp(&b.real()),
    };
    let whole: Option<Vec<_>> = arguments.iter().map(|number| number.whole()).collect();
    let value = match (function, whole.as_deref()) {
        ("ceil_div", Some(&[a, b])) if a >= 0 && b > 0 => Some(Whole(a / b + i128::from(a % b > 0))),
        ("ceil_div", _) => return Err("ceil_div takes two whole numbers, from 0 and from 1".into()),
        ("log2", Some(&[a])) if a > 0 => Some(Whole(a.ilog2().into())),
        ("log2", _) => return Err("log2 takes one whole number, from 1".into()),
        ("min", _) => arguments.iter().copied().min_by(order),
        ("max", _) => arguments.iter().copied().max_by(order),
        _ => return Err(format!("there is no function `{function}`, only ceil_div, log2, min and max")),
    };
    within_64_bits(value)
}

fn literal(text: &str) -> Evaluated {
    let digits = text.replace('_', "");
    let whole = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| i128::from_str_radix(hex, 16));
    match whole {
        Ok(value) => within_64_bits(Some(Whole(value))),
        Err(_) if digits.bytes().all(|byte| byte.is_ascii_digit()) => within_64_bits(None),
        Err(_) => within_64_bits(Some(Real(digits.parse().map_err(|_| format!("`{text}` is not a number"))?))),
    }
}

impl<'a> Parser<'a> {
    fn take(&mut self, any_of: &str) -> Option<char> {
        self.rest = self.rest.trim_start();
        let found = self.rest.chars().next().filter(|&c| any_of.contains(c))?;
        self.rest = &self.rest[1..];
        Some(found)
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.chars().next() {
            Some(found) => format!("expected {what}, and found `{}`", found.escape_debug()),
            None => format!("it ends where {what} should be"),
        }
    }

    /// Takes a name or a literal. The sign of an exponent is part of its literal.
    fn word(&mut self) -> &'a str {
        let (text, is_number) = (self.rest, self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.'));
        let is_exponent = |at: usize| is_number && !text.starts_with("0x") && text[..at].ends_with(['e', 'E']);
        let belongs = |&(at, c): &(usize, char)| {
            c.is_alphanumeric() || c == '_' || is_number && c == '.' || "+-".contains(c) && is_exponent(at)
        };
        let end = text.char_indices().find(|it| !belongs(it)).map_or(text.len(), |(at, _)| at);
        self.rest = &text[end..];
        &text[..end]
    }

    fn atom(&mut self, is_divisor: bool) -> Evaluated {
        let (function, mut arguments) = match self.take("(").map_or_else(|| Some(self.word()), |_| None) {
            Some("") => return Err(self.expected("a number")),
            Some(word) if word.starts_with(|c: char| c.is_ascii_digit() || c == '.') => return literal(word),
            Some(name) if self.take("(").is_none() => return (self.lookup)(name, is_divisor),
            function => (function, vec![self.sum(is_divisor)?]),
        };
        while function.is_some() && self.take(",").is_some() {
            arguments.push(self.sum(is_divisor ^ (function == Some("ceil_div")))?);
        }
        self.take(")").ok_or_else(|| self.expected("`)`"))?;
        function.map_or(Ok(arguments[0]), |function| call(function, &arguments))
    }

    /// A power binds more tightly than a sign, and to the right. All nesting comes through here.
    fn factor(&mut self, is_divisor: bool) -> Evaluated {
        self.depth += 1;
        ensure!(self.depth <= MOST_DEPTH, "it nests too deeply: the limit is {MOST_DEPTH}");
        let value = match self.take("-") {
            Some(_) => apply('-', Whole(0), self.factor(is_divisor)?, self.division),
            None => match (self.atom(is_divisor)?, self.take("^")) {
                (base, Some(_)) => apply('^', base, self.factor(is_divisor)?, self.division),
                (value, None) => Ok(value),
            },
        };
        self.depth -= 1;
        value
    }

    /// Reads operands that are joined by any of these operators, which bind to the left.
    fn chain(&mut self, operators: &str, is_divisor: bool, read: fn(&mut Self, bool) -> Evaluated) -> Evaluated {
        let mut value = read(self, is_divisor)?;
        while let Some(operator) = self.take(operators) {
            // A divisor within a divisor counts as a factor again.
            value = apply(operator, value, read(self, is_divisor ^ (operator == '/'))?, self.division)?;
        }
        Ok(value)
    }

    fn sum(&mut self, is_divisor: bool) -> Evaluated {
        self.chain("+-", is_divisor, |parser, is_divisor| parser.chain("*/%", is_divisor, Self::factor))
    }
}

pub fn evaluate(text: &str, division: Division, lookup: Lookup) -> Evaluated {
    let mut parser = Parser { rest: text, lookup, division, depth: 0 };
    let value = parser.sum(false)?;
    if parser.rest.is_empty() { Ok(value) } else { Err(parser.expected("an operator")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_n_1000(text: &str, division: Division) -> Evaluated {
        evaluate(text, division, &|name, _| if name == "n" { Ok(Whole(1000)) } else { Err(format!("no {name}")) })
    }

    #[test]
    fn arithmetic_has_its_usual_order() {
        for (text, value) in [
            (" 2 + 3 * n ", 3002),
            ("n - 10 - 1", 989),
            ("2^3^2", 512),
            ("-2^2", -4),
            ("(n + 1) / 2 % 7", 3),
            ("ceil_div(n, 256) + ceil_div(1024, 256)", 8),
            ("log2(n) * 100 + log2(2 * n - 1)", 910),
            ("max(1, min(n, 64, 70))", 64),
            ("2^63 + (2^63 - 1)", u64::MAX.into()),
            ("0x1e+1_000", 1030),
        ] {
            assert_eq!(with_n_1000(text, Division::Truncating), Ok(Whole(value)), "{text}");
        }
        assert_eq!(with_n_1000("1 / n + 2^-2 + 5e-1", Division::Exact), Ok(Real(0.001 + 0.25 + 0.5)));
    }

    #[test]
    fn what_has_no_value_is_refused_with_the_cause() {
        let deep = ["(".repeat(100_000), "-".repeat(100_000), "2^".repeat(100_000), "min(".repeat(100_000)];
        let cases = [
            ("2^64", "overflows"),
            ("2^40 * 2^40 / 2^40", "overflows"),
            ("n^n^n", "overflows"),
            ("-2^63 - 1", "overflows"),
            ("1e999", "overflows"),
            ("n / (n - n)", "divides by zero"),
            ("ceil_div(n, 0)", "from 1"),
            ("log2(0)", "from 1"),
            ("sqrt(n)", "no function `sqrt`"),
            ("m", "no m"),
            ("12n", "`12n` is not a number"),
            ("n n", "expected an operator"),
            ("n × 2", "found `×`"),
            ("(n", "`)`"),
            ("", "it ends"),
        ];
        for (text, cause) in cases.into_iter().chain(deep.iter().map(|text| (text.as_str(), "limit is 64"))) {
            let message = with_n_1000(text, Division::Truncating).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }
}
