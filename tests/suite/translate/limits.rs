//! A shader at each limit translates, and one past it is refused with its place. With
//! `--nocapture` these tests also say how long that took.

#![allow(clippy::print_stderr, reason = "times are reported, since no test can assert one")]

use std::time::Instant;

use crossflop_backends::{
    Checks, MOST_SOURCE_BYTES, Shader,
    translate::{OPENCL, Shading, shade, translate},
};

use super::{OUT, cuda, main};

fn timed<T>(what: &str, work: impl FnOnce() -> T) -> T {
    let (start, outcome) = (Instant::now(), work());
    eprintln!("{what}: {:.3} s", start.elapsed().as_secs_f64());
    outcome
}

fn numbered(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

fn in_main(body: String) -> String {
    format!("{OUT}{}", main(&body))
}

/// `shader(most)` goes through every kind of writer, and `shader(most + 1)` is refused on `line`.
#[track_caller]
fn has_limit(most: usize, line: usize, cause: &str, shader: impl Fn(usize) -> String) {
    let program = Shader::new("my.wgsl", shader(most)).program_of(&[]).unwrap();
    assert!(translate(&program, &OPENCL, Checks::On).unwrap().source.contains("main_("));
    for language in [Shading::SpirV, Shading::Msl, Shading::Hlsl] {
        assert!(shade(&program, language, Checks::On).unwrap().windows(4).any(|word| word == b"main"));
    }

    let past = shader(most + 1);
    let message = timed(&format!("refusing ({cause})"), || cuda(&past)).unwrap_err().to_string();
    let column = message.strip_prefix(&format!("my.wgsl:{line}:")).and_then(|rest| rest.split_once(": "));
    assert!(column.is_some_and(|(column, _)| column.parse::<usize>().is_ok()) && message.contains(cause), "{message}");
}

#[test]
fn brackets_nest_90_deep() {
    // The function's own braces are the first.
    let nest = |open: &str, inside: &str, close: &str, depth: usize| {
        open.repeat(depth - 1) + inside + &close.repeat(depth - 1)
    };
    for (open, close) in [("(", ")"), ("max(1u, ", ")"), ("out[", "]")] {
        has_limit(90, 3, "limit is 90", |depth| in_main(format!("out[0] = {};", nest(open, "t", close, depth))));
    }
    for open in ["{", "if t > 0 {", "while t > 0 {"] {
        has_limit(90, 3, "limit is 90", |depth| in_main(nest(open, "let a = t;", "}", depth)));
    }
}

#[test]
fn an_expression_has_2000_operators() {
    for (before, after) in [("", " + v"), ("~", ""), ("", ".yx")] {
        let body =
            |count| format!("let v = vec2(t); let a = {}v{}; out[0] = a.x;", before.repeat(count), after.repeat(count));
        has_limit(2000, 3, "limit is 2000", |count| in_main(body(count)));
    }
}

#[test]
fn a_chain_has_2000_branches() {
    let chain = |count| {
        format!("var a = t; if a == 0 {{}} {} out[0] = subgroupAdd(a);", "else if a == 1 { a = 2; }".repeat(count))
    };
    has_limit(2000, 3, "limit is 2000", |count| in_main(chain(count)));
}

#[test]
fn a_function_has_10000_statements_and_50000_operators() {
    has_limit(10_000, 3, "10000 statements", |count| in_main("out[0] = t;".repeat(count)));
    has_limit(10_000, 3, "10000 statements", |count| in_main("{}".repeat(count)));
    // The entry point's head has three calls, as the limit counts them.
    let operators =
        |count: usize| numbered(count - 3, |at| if at % 1000 == 0 { "; _ = ~t" } else { " ^ t" }.into()) + ";";
    has_limit(50_000, 3, "50000 operators", |count| in_main(operators(count)));
}

#[test]
fn a_shader_has_5000_declarations_which_may_each_use_the_next() {
    // Three more stand around the chain.
    let functions = |count| {
        numbered(count - 3, |at| format!("fn link{at}() {{ link{}(); }}", at + 1))
            + &format!("fn link{}() {{}}", count - 3)
    };
    has_limit(5000, 4, "limit is 5000", |count| format!("{OUT}{}{}", functions(count), main("link0();")));
    let constants =
        |count| numbered(count - 3, |at| format!("const c{at} = c{};", at + 1)) + &format!("const c{} = 1;", count - 3);
    has_limit(5000, 4, "limit is 5000", |count| format!("{OUT}{}{}", constants(count), main("out[0] = c0;")));
}

#[test]
fn types_nest_64_deep() {
    let copy = main("var a: T; var b = a; a = b;");
    let inline = |depth| format!("\nalias T = {}u32{};{copy}", "array<".repeat(depth), ", 1>".repeat(depth));
    has_limit(64, 2, "limit is 64", inline);
    for link in ["alias T@ = array<T#, 1>;\n", "struct T@ { a: T# }\n"] {
        let link = |at: usize| link.replace('@', &(at + 1).to_string()).replace('#', &at.to_string());
        has_limit(64, 66, "limit is 64", |depth| {
            format!("alias T0 = u32;\n{}alias T = T{depth};{copy}", numbered(depth, link))
        });
    }
}

#[test]
fn a_type_or_a_constant_that_doubles_stops_short_of_100000_parts() {
    // The nth has 2^(n + 1) - 2.
    let structs = |count| numbered(count, |at| format!("struct S{} {{ a: S{at}, b: S{at} }}\n", at + 1));
    has_limit(15, 17, "limit is 100000", |count| {
        format!("alias S0 = u32;\n{}{}", structs(count), main(&format!("var s: S{count};")))
    });
    let constants = |count| numbered(count, |at| format!("const c{} = array(c{at}, c{at});\n", at + 1));
    let last = |count| main(&format!("out[0] = c{count}{};", "[t]".repeat(count)));
    has_limit(15, 17, "limit is 100000", |count| format!("const c0 = 1u;\n{}{OUT}{}", constants(count), last(count)));
}

#[test]
fn a_shader_has_4_mib() {
    let shader = in_main("out[t] = t;".into());
    let padded = |bytes: usize| shader.clone() + &"/".repeat(bytes - shader.len());
    assert_eq!(cuda(&padded(MOST_SOURCE_BYTES)).unwrap(), cuda(&shader).unwrap());
    let refusal = timed("refusing (4 MiB)", || cuda(&padded(MOST_SOURCE_BYTES + 1))).unwrap_err();
    assert_eq!(refusal.to_string(), "my.wgsl: the limit for a shader is 4 MiB");
}

#[test]
fn long_shaders_of_50_line_functions_translate_whole() {
    let work = numbered(15, |at| {
        format!(
            "a = a * {at}u + out[(a + {at}u) % 64u];
             if a % 3u == 0u {{ v = v * 2.0 + vec3f(f32(a)); }}
             for (var k = 0u; k < a % 4u; k++) {{ a ^= u32(dot(v, v)); }}\n"
        )
    });
    let function = |at| format!("fn stage{at}(x: u32) -> u32 {{\nvar a = x;\nvar v = vec3f(1);\n{work}return a;\n}}\n");
    assert_eq!(function(0).lines().count(), 50);
    for count in [20, 200] {
        let source = in_main(numbered(count, |at| format!("out[t] = stage{at}(t);"))) + &numbered(count, function);
        let code = timed(&format!("translating {} lines", 50 * count), || cuda(&source)).unwrap();
        assert_eq!(code.matches("for (;;)").count(), 15 * count);
    }
}
