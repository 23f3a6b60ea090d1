//! Data files, and manifests and shaders as people save them.

use std::{env, fs};

use crossflop::internal::{manifest::Manifest, record::Status};

use super::{MANIFEST, Project, SCALE, devices, edited, npy};
use crate::{command, common::read_record, crossflop};

const PARTICLES: &str = "struct Particle { position: vec3f, id: u32, mass: f32 }
@group(0) @binding(0) var<storage, read> shifts: array<vec3f>;
@group(0) @binding(1) var<storage, read_write> particles: array<Particle>;
@group(0) @binding(2) var<storage, read_write> moved: array<vec3f>;
@compute @workgroup_size(2) fn main(@builtin(local_invocation_index) t: u32) {
    particles[t].position += shifts[t];
    particles[t].id += arrayLength(&shifts);
    moved[t] = particles[t].position;
}";

/// The bytes of two particles, with `padding` in those that belong to no member.
fn particles(first: [f32; 3], id: u32, padding: u32) -> Vec<u32> {
    let one = |[x, y, z]: [f32; 3]| [x.to_bits(), y.to_bits(), z.to_bits(), id, 0, padding, padding, padding];
    [one(first), one([first[0] * 4.0, 5.0 * first[0], 6.0 * first[0]])].concat()
}

#[test]
fn a_file_gives_the_length_vectors_are_packed_and_a_struct_is_its_bytes() {
    let manifest = r#"shader = "my.wgsl"
        dispatch = [{ workgroups = 1 }]
        [buffers]
        shifts = { init = "shifts.NPY" }
        particles = { init = "start.bin", expect = "end.npy" }
        moved = { len = 2 }"#;
    let project = Project::new(PARTICLES, manifest)
        .with("shifts.NPY", npy("<f4", "(2, 3)", &[1.0_f32, 2.0, 3.0, 4.0, 5.0, 6.0]))
        .with("start.bin", bytemuck::cast_slice(&particles([0.0; 3], 5, 0)))
        .with("end.npy", npy("<u4", "(2, 8)", &particles([1.0, 2.0, 3.0], 7, 99)));
    project.run("--save out").exits(0);
    project.assert_all(Status::Ok, "");
    for (header, moved) in project.saved::<f32>("moved") {
        assert!(header.contains("'<f4'") && header.contains("(2,3,)") && header.len() % 64 == 54, "{header}");
        assert_eq!(moved, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    }

    let project = project.with("end.npy", npy("<u4", "(16,)", &particles([1.0, 2.5, 3.0], 7, 0)));
    project.run("").exits(3);
    project.assert_all(Status::Wrong, "particles[0].position[1] is 2.0, not 2.5");
}

#[test]
fn a_data_file_that_does_not_suit_its_buffer_is_refused_with_the_cause() {
    let good = npy("<f4", "(100,)", &[0_f32; 100]);
    let fortran = String::from_utf8_lossy(&npy("<f4", "(10, 10)", &[0_f32; 100])[10..]).replace("False", "True ");
    for (bytes, cause) in [
        (npy("<f8", "(100,)", &[0_f64; 100]), "it holds f64 (float64), and the buffer holds f32"),
        (npy(">f4", "(100,)", &[0_f32; 100]), "it holds big-endian float32"),
        (npy("<f4", "(99,)", &[0_f32; 99]), "it has 99 elements, and the buffer has 100"),
        (npy("<f4", "(0,)", &[0_f32; 0]), "its 0 bytes"),
        (npy("|O", "(100,)", &[0_f32; 100]), "Python objects"),
        (npy("<f4", "(4611686018427387904, 4611686018427387904)", &[0_f32; 100]), "promises"),
        (good[..good.len() - 4].to_vec(), "promises 400 bytes, and it has 396"),
        ([&good[..10], fortran.as_bytes()].concat(), "Fortran order"),
        (b"1.0, 2.0\n".to_vec(), "not a .npy file"),
        (Vec::new(), "not a .npy file"),
    ] {
        let project = Project::new(SCALE, &edited(MANIFEST, "\"random\"", "\"x.npy\"")).with("x.npy", bytes);
        let said = project.run_on("cpu", "").exits(2).stderr;
        assert!(said.contains("my.toml:7:25: x.npy: ") && said.contains(cause), "{said}");
    }
}

#[test]
fn crlf_a_byte_order_mark_and_spaces_or_accents_in_paths_change_nothing() {
    let manifest = edited(&edited(MANIFEST, "\"random\"", "3"), "y = {", "y = { expect = 6,");
    let plain = Project::new(SCALE, &manifest);
    plain.run("").exits(0);

    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    fs::create_dir_all(plain.path("mes noyaux/été")).unwrap();
    let project = plain
        .with("mes noyaux/été/à l'échelle.WGSL", as_on_windows(SCALE))
        .with("mes noyaux/mon essai.TOML", as_on_windows(&edited(&manifest, "my.wgsl", "été/à l'échelle.WGSL")));
    let mut command = command();
    command.args(["run", "mes noyaux/mon essai.TOML"]);
    crate::common::Outcome::of(&mut command, project.0.path(), &format!("--quick -o other.json -d {}", devices()))
        .exits(0);
    let (rows, others) = (project.rows(), read_record(project.path("other.json")).results);
    assert_eq!(rows.len(), others.len());
    for (row, other) in rows.iter().zip(&others) {
        assert_eq!(
            (&row.revision, &row.params, Status::Ok, "mon essai"),
            (&other.revision, &other.params, other.status, &*other.benchmark)
        );
    }

    let project = project.with("my.wgsl", as_on_windows(&edited(SCALE, "params.n", "params.m")));
    assert!(crossflop(&project.0, "run my.toml").exits(2).stderr.contains("my.wgsl:7:22: "));
}

#[test]
fn the_schema_in_docs_is_that_of_the_types_and_takes_what_the_command_takes() {
    const SCHEMA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/manifest.schema.json");
    let schema = Manifest::schema();
    if env::var_os("CROSSFLOP_UPDATE_SCHEMA").is_some() {
        fs::write(SCHEMA, serde_json::to_string_pretty(&schema).unwrap() + "\n").unwrap();
    }
    let saved: serde_json::Value = serde_json::from_str(&fs::read_to_string(SCHEMA).unwrap()).unwrap();
    assert_eq!(schema.as_value(), &saved, "run this test with CROSSFLOP_UPDATE_SCHEMA=1");

    let is_valid = |text: &str| jsonschema::is_valid(&saved, &toml::from_str(text).unwrap());
    assert!(is_valid(MANIFEST) && super::examples::EXAMPLES.iter().all(|example| is_valid(example.manifest)));
    for (old, new) in [("entry", "entyr"), ("len", "length"), ("\"random\"", "{ min = 1 }"), ("n = 100", "n = []")] {
        assert!(!is_valid(&edited(MANIFEST, old, new)), "{new}");
    }
}
