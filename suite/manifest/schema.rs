//! A manifest as it is written. `docs/manifest.schema.json` is made from these types, so their doc
//! comments are what an editor shows.

use std::{collections::BTreeMap, ops::Range};

use crossflop_backends::Result;
use schemars::{
    JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema, transform::RecursiveTransform,
};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::Bundle;

/// A value of one of several types, with its place.
pub(super) type Given = Spanned<Value>;
pub(super) type Name = Spanned<String>;

#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
pub(super) struct Table<T>(BTreeMap<Name, T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Table<T> {
    /// In the order in which they were written.
    pub fn entries(&self) -> Vec<(&Name, &T)> {
        let mut entries: Vec<_> = self.0.iter().collect();
        entries.sort_by_key(|(name, _)| name.span().start);
        entries
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.get(name)
    }
}

/// A list's items, or else the one value.
pub(super) fn items(given: &Given) -> Vec<Given> {
    let values = given.get_ref().as_array().map_or(std::slice::from_ref(given.get_ref()), Vec::as_slice);
    values.iter().map(|value| Spanned::new(given.span(), value.clone())).collect()
}

/// Runs a WGSL shader, or a native kernel, on every backend.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "crossflop manifest")]
pub struct Manifest {
    /// The benchmark's name. The default is this file's stem.
    #[schemars(with = "Option<String>")]
    pub(super) name: Option<Name>,
    /// A WGSL file, or a list of them that is joined in order. Paths are relative to this file.
    #[serde(default)]
    #[schemars(schema_with = "strings")]
    pub(super) shader: Option<Given>,
    /// Values as on the command line. An axis that is named after an `override`, `const` or `alias` sets that.
    #[serde(default)]
    #[schemars(schema_with = "axes")]
    pub(super) axes: Table<Given>,
    /// Named after the shader's variables, with their types and layout.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Buffer>")]
    pub(super) buffers: Table<Buffer>,
    /// The steps, in order.
    #[serde(default)]
    #[schemars(with = "Vec<Dispatch>")]
    pub(super) dispatch: Vec<Spanned<Dispatch>>,
    /// What one execution does. The first that is named gives the throughput.
    #[serde(default)]
    #[schemars(schema_with = "work")]
    pub(super) work: Table<Given>,
    /// Other implementations, which get the same buffers and the same check.
    #[serde(default)]
    #[schemars(with = "Vec<Variant>")]
    pub(super) variant: Vec<Variant>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, such as { len = \"n\", init = \"random\" }")]
pub(super) struct Buffer {
    /// The elements in its runtime-sized array. A file gives the length too.
    #[serde(default)]
    #[schemars(schema_with = "number")]
    pub len: Option<Given>,
    /// "zero" (the default), "random", "permutation", a number, { min, max }, or a .npy or .bin file.
    #[serde(default)]
    #[schemars(schema_with = "init")]
    pub init: Option<Given>,
    /// The value of a uniform, an immediate or a small buffer: a table for a struct, and a list for a vector or an array.
    #[serde(default)]
    #[schemars(schema_with = "anything")]
    pub value: Option<Given>,
    /// What it holds afterwards: a number, or a .npy or .bin file.
    #[serde(default)]
    #[schemars(schema_with = "number")]
    pub expect: Option<Given>,
    /// How far a float may be off, relative to its size. For an integer it is an absolute amount.
    #[serde(default)]
    #[schemars(schema_with = "number")]
    pub tolerance: Option<Given>,
    /// An error that any number may have, whatever its size.
    #[serde(default)]
    #[schemars(schema_with = "number")]
    pub absolute_tolerance: Option<Given>,
    /// false marks scratch or unordered output, which is not compared between backends or between executions.
    pub check: Option<bool>,
    /// The scalar type of a buffer that only a native kernel uses, such as "f32".
    #[serde(rename = "type")]
    #[schemars(with = "Option<String>")]
    pub scalar: Option<Name>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table under [[dispatch]], with two pairs of brackets")]
pub(super) struct Dispatch {
    /// The kernel's name. A shader with one entry point needs none.
    #[schemars(with = "Option<String>")]
    pub entry: Option<Name>,
    /// The grid: up to three counts.
    #[serde(default)]
    #[schemars(schema_with = "extent")]
    pub workgroups: Option<Given>,
    /// Its own WGSL file, or list of them.
    #[serde(default)]
    #[schemars(schema_with = "strings")]
    pub shader: Option<Given>,
    /// "setup" runs once, before the timed steps. "check" runs before outputs are judged. Neither is timed, so a variant has no such step of its own.
    #[serde(default)]
    #[schemars(schema_with = "phase")]
    pub phase: Option<Name>,
    /// How often it runs. Its expressions may use the index `i`, from 0.
    #[serde(default)]
    #[schemars(schema_with = "number")]
    pub repeat: Option<Given>,
    /// The buffer for a variable, or a list of buffers that cycles with `i`.
    #[serde(default)]
    #[schemars(schema_with = "bindings")]
    pub bind: Table<Given>,
    /// Values of uniforms and immediates for this step. They are laid over those in [buffers].
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub set: Table<Given>,
    /// Instead of a kernel: fills this buffer with zeroes.
    #[schemars(with = "Option<String>")]
    pub clear: Option<Name>,
    /// Instead of a kernel: copies the first buffer into the second.
    #[schemars(with = "Option<[String; 2]>")]
    pub copy: Option<Spanned<Vec<String>>>,
    /// A native kernel's arguments: buffers, and numbers such as "u32(n)". A uniform goes by value, and "&name" by address.
    #[schemars(with = "Option<Vec<String>>")]
    pub args: Option<Vec<Name>>,
    /// A native kernel's block: up to three counts.
    #[serde(default)]
    #[schemars(schema_with = "extent")]
    pub workgroup_size: Option<Given>,
    /// The dynamic shared memory of a CUDA, PTX or HIP kernel.
    #[serde(default)]
    #[schemars(schema_with = "number")]
    pub shared_bytes: Option<Given>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table under [[variant]], with two pairs of brackets")]
pub(super) struct Variant {
    #[schemars(with = "String")]
    pub name: Name,
    /// A .wgsl, .ptx, .cu, .hip or .cl file, or a list of WGSL files.
    #[schemars(schema_with = "strings")]
    pub source: Given,
    /// The axes that a .cu, .hip or .cl file is given as macros of the same names.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub defines: Vec<Name>,
    /// Its timed steps. A WGSL variant without any takes the manifest's.
    #[serde(default)]
    #[schemars(with = "Vec<Dispatch>")]
    pub dispatch: Vec<Spanned<Dispatch>>,
}

fn anything(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": ["number", "string", "array", "object"] })
}

/// A string is arithmetic over the axes.
fn number(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": ["number", "string"] })
}

fn strings(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": ["string", "array"], "items": { "type": "string" }, "minItems": 1 })
}

fn extent(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": ["integer", "string", "array"], "items": number(generator), "minItems": 1, "maxItems": 3 })
}

fn phase(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "enum": ["setup", "check"] })
}

fn init(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": ["number", "string", "object"],
        "examples": ["zero", "random", "permutation"],
        "properties": { "min": number(generator), "max": number(generator) },
        "required": ["min", "max"],
        "additionalProperties": false,
    })
}

fn axes(_: &mut SchemaGenerator) -> Schema {
    let values = json_schema!({
        "type": ["number", "string", "boolean", "array"],
        "items": { "type": ["number", "string", "boolean"] },
        "minItems": 1,
    });
    json_schema!({ "type": "object", "additionalProperties": values })
}

fn bindings(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "object", "additionalProperties": strings(generator) })
}

fn work(generator: &mut SchemaGenerator) -> Schema {
    let amount = number(generator);
    let properties = serde_json::json!({ "bytes": amount, "flops": amount, "items": amount });
    json_schema!({ "type": "object", "properties": properties, "additionalProperties": false })
}

impl Manifest {
    /// In draft 7, which is the newest that TOML editors take.
    pub fn schema() -> Schema {
        // TOML has no null, which serde's `Option` brings in.
        let without_null = RecursiveTransform(|schema: &mut Schema| {
            if schema.get("default").is_some_and(serde_json::Value::is_null) {
                schema.remove("default");
            }
            if let Some(serde_json::Value::Array(types)) = schema.get_mut("type") {
                types.retain(|name| name != "null");
            }
        });
        SchemaSettings::draft07().with_transform(without_null).into_generator().into_root_schema_for::<Self>()
    }

    pub(super) fn parse(bundle: &Bundle) -> Result<Self> {
        toml::from_str(&bundle.text).map_err(|error| {
            let message =
                error.message().replace("unknown field", "unknown key").replace("missing field", "missing key");
            bundle.mistake(error.span().unwrap_or(Range::default()), message)
        })
    }
}
