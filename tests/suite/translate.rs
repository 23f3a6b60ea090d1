//! What the translator takes, what it refuses and how its output reads. The differential suite runs that output.

mod limits;
mod looped;
mod matrices;
mod tiles;

use crossflop_backends::{
    Checks, Shader, ShaderError, nvrtc,
    translate::{C, CUDA, OPENACC, OPENCL, Parameter, Shading, shade, translate},
};

use crate::common;

type Result<T> = std::result::Result<T, ShaderError>;

/// One line, which gives a shader its buffer.
const OUT: &str = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;\n";

/// An entry point whose body starts on a line of its own, and knows its invocation as `t`.
fn main(body: &str) -> String {
    format!("@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32) {{\n{body}\n}}\n")
}

fn cuda(source: &str) -> Result<String> {
    Ok(translate(&Shader::new("my.wgsl", source).program_of(&[])?, &CUDA, Checks::On)?.source)
}

#[track_caller]
fn is_refused<T>(outcome: Result<T>, place: &str, cause: &str) {
    let message = outcome.err().expect("it was not refused").to_string();
    assert!(message.starts_with(&format!("my.wgsl:{place}: ")) && message.contains(cause), "{message}");
}

#[test]
fn textures_and_ray_queries_are_refused_where_they_are_declared() {
    let texture = format!("{OUT}@group(0) @binding(1)\n  var image: texture_2d<u32>;\n");
    is_refused(cuda(&(texture + &main("out[0] = textureLoad(image, vec2(0), 0).x;"))), "3:3", "textures");
    let query = main("    var query: ray_query;\nout[0] = u32(rayQueryProceed(&query));");
    is_refused(cuda(&format!("enable wgpu_ray_query;\n{OUT}{query}")), "4:5", "ray queries");
}

#[test]
fn a_texture_that_only_another_stage_uses_is_no_obstacle() {
    let other = "@group(0) @binding(1) var image: texture_2d<f32>;
        @fragment fn paint() -> @location(0) vec4f { return textureLoad(image, vec2(0), 0); }";
    let alone = format!("{OUT}{}", main("out[t] = t;"));
    assert_eq!(cuda(&format!("{alone}{other}")).unwrap(), cuda(&alone).unwrap());
}

#[test]
fn a_fault_of_a_whole_entry_point_is_placed_at_its_name() {
    let source = "// fn main\n@compute @workgroup_size(8, 8)\nfn main(@builtin(subgroup_id) id: u32) {}";
    is_refused(cuda(source), "3:4", "multi dimensional");
}

#[test]
fn continuing_cannot_use_what_a_continue_skips() {
    let body =
        "loop { if t == 1 { continue; } let next = out[0] + 1; continuing {\nout[0] = next;\nbreak if t > 0; } }";
    is_refused(cuda(&format!("{OUT}{}", main(body))), "4:1", "`continue` skips");
}

#[test]
fn what_naga_cannot_write_as_spirv_is_refused_there_alone() {
    for (body, place) in
        [("var a: array<u32, 2>; put(&\na[t]);", "5:1"), ("out[0] = u32(\nfirstLeadingBit(u64(t)));", "5:1")]
    {
        let source = format!("{OUT}fn put(to: ptr<function, u32>) {{ *to = out[0]; }}\n{}", main(body));
        let program = Shader::new("my.wgsl", &source).program_of(&[]).unwrap();
        is_refused(shade(&program, Shading::SpirV, Checks::On), place, "naga has no SPIR-V");
        assert!(cuda(&source).is_ok() && shade(&program, Shading::Msl, Checks::On).is_ok());
    }
}

#[test]
fn f64_is_refused_for_metal() {
    let source = format!("enable wgpu_f64;{OUT}{}", main("out[t] = u32(f64(t));"));
    let program = Shader::new("my.wgsl", source).program_of(&[]).unwrap();
    let refusal = shade(&program, Shading::Msl, Checks::On).unwrap_err();
    assert_eq!(refusal.to_string(), "my.wgsl: naga cannot write it as MSL: Metal has no f64");
}

#[test]
fn a_browsers_enable_line_crlf_and_a_byte_order_mark_change_nothing() {
    let plain = format!("{OUT}{}", main("// é\nout[t] = subgroupAdd(t);"));
    let dress = |source: &str| format!("\u{feff}enable subgroups;\n{source}").replace('\n', "\r\n");
    assert_eq!(cuda(&dress(&plain)).unwrap(), cuda(&plain).unwrap());
    assert_eq!(cuda(&format!("enable f16, subgroups;{plain}")).unwrap(), cuda(&plain).unwrap());
    is_refused(cuda(&dress(&plain.replace("(t);", "(é);"))), "5:22", "`é`");
}

#[test]
fn arguments_follow_group_and_binding_and_only_plain_small_uniforms_go_by_value() {
    let declarations = "var<immediate> step: u32;
        @group(2) @binding(0) var<uniform> wide: vec4<u64>;
        @group(1) @binding(7) var<uniform> table: array<vec4u, 5>;
        @group(1) @binding(3) var<uniform> pair: vec2u;
        @group(1) @binding(0) var<uniform> unused: u32;";
    let source = format!("{declarations}{OUT}{}", main("out[t] = step + u32(wide.x) + table[t].x + pair.y;"));
    let code = translate(&Shader::new("my.wgsl", source).program_of(&[]).unwrap(), &OPENCL, Checks::On).unwrap();
    let expected = [
        Parameter::Pointer { of: "out".into(), least_bytes: 4 },
        Parameter::Length { of: "out".into(), offset: 0, stride: 4 },
        Parameter::Value { of: "pair".into(), bytes: 8 },
        Parameter::Pointer { of: "table".into(), least_bytes: 80 },
        Parameter::Pointer { of: "wide".into(), least_bytes: 32 },
        Parameter::Value { of: "step".into(), bytes: 4 },
    ];
    assert_eq!(code.kernels[0].parameters, expected);
}

#[test]
fn a_workgroup_variable_is_cleared_by_words_only_if_it_is_whole_words() {
    let clearing =
        |ty: &str| cuda(&format!("enable f16; var<workgroup> cell: {ty};{OUT}{}", main("out[t] = u32(cell.z);")));
    assert!(clearing("vec4h").unwrap().contains("sizeof(vec4_f16) / sizeof(u32)"));
    assert!(clearing("vec3h").unwrap().contains("sizeof(vec3_f16) / sizeof(char)"));
}

#[test]
fn entry_points_that_share_a_function_compile_as_one_file() {
    if nvrtc::version().is_none() {
        return common::lacking("NVRTC");
    }
    let others = "var<workgroup> cell: u32;
        fn total() -> u32 { return subgroupAdd(cell); }
        @compute @workgroup_size(1) fn other() { cell = total(); }
        @compute @workgroup_size(1) fn idle() {}";
    let source = cuda(&format!("{OUT}{others}{}", main("out[t] = total();"))).unwrap();
    let ptx = String::from_utf8(nvrtc::compile(&source, 990).unwrap()).unwrap();
    assert_eq!(ptx.matches(".entry").count(), 3, "{ptx}");
}

#[test]
fn the_source_for_triad_reads_as_before() {
    let kernel = Shader::new("triad.wgsl", include_str!("../../shaders/triad.wgsl")).program_of(&[]).unwrap();
    insta::assert_snapshot!("triad.cu", translate(&kernel, &CUDA, Checks::Off).unwrap().source);
    insta::assert_snapshot!("triad.cl", translate(&kernel, &OPENCL, Checks::Off).unwrap().source);
    insta::assert_snapshot!("triad.c", translate(&kernel, &C, Checks::Off).unwrap().source);
    insta::assert_snapshot!("triad.acc.c", translate(&kernel, &OPENACC, Checks::Off).unwrap().source);
}
