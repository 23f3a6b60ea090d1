//! A manifest as it is written. `docs/manifest.schema.json` is made from these types, so their doc
//! comments are what an editor shows.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::{
    JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema, transform::RecursiveTransform,
};
use serde::Deserialize;
use toml::{Spanned, Value};

use super::mistake::{Checked, Mistake};

/// A value that may have one of several types, with its place in the manifest.
pub type TomlValue = Spanned<Value>;
pub type Name = Spanned<String>;
pub type Table<T> = BTreeMap<Name, T>;

pub fn in_order<T>(table: &Table<T>) -> impl Iterator<Item = (&Name, &T)> {
    table.iter().sorted_by_key(|(name, _)| name.span().start)
}

pub fn items(given: &TomlValue) -> Vec<TomlValue> {
    let values = given.get_ref().as_array().map_or(std::slice::from_ref(given.get_ref()), Vec::as_slice);
    values.iter().map(|value| Spanned::new(given.span(), value.clone())).collect()
}

/// Reads a string, or a list of one or more strings.
pub fn names(given: &TomlValue) -> Option<Vec<Name>> {
    let name = |item: &TomlValue| Some(Spanned::new(item.span(), item.get_ref().as_str()?.to_owned()));
    items(given).iter().map(name).collect::<Option<Vec<_>>>().filter(|names| !names.is_empty())
}

/// Runs a WGSL shader, or a native kernel, on every backend.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "crossflop manifest")]
pub struct Manifest {
    /// The benchmark's name. The default is this file's stem.
    #[schemars(with = "Option<String>")]
    pub(super) name: Option<Name>,
    /// A WGSL file, or a list of them that is joined in order. Paths are relative to this file.
    #[schemars(schema_with = "strings")]
    pub(super) shader: Option<TomlValue>,
    /// The values to sweep, as on the command line. An axis named after an `override`, `const` or `alias` sets it.
    #[schemars(schema_with = "axes")]
    pub(super) axes: Table<TomlValue>,
    /// Each buffer is named after a shader's variable, and has that variable's type and layout.
    #[schemars(with = "BTreeMap<String, BufferSpec>")]
    pub(super) buffers: Table<BufferSpec>,
    /// The steps, in order.
    #[schemars(with = "Vec<StepSpec>")]
    pub(super) dispatch: Vec<Spanned<StepSpec>>,
    /// The work of one execution. The first count gives the throughput.
    #[schemars(schema_with = "work")]
    pub(super) work: Table<TomlValue>,
    /// Other implementations, which get the same buffers and the same check.
    pub(super) variant: Vec<VariantSpec>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table, such as { len = \"n\", init = \"random\" }")]
pub struct BufferSpec {
    /// The number of elements in the runtime-sized array. A file gives the length too.
    #[schemars(schema_with = "number")]
    pub len: Option<TomlValue>,
    /// The first contents: "zero" (the default), "random", "permutation", a number, { min, max }, or a .npy or .bin file.
    #[schemars(schema_with = "init")]
    pub init: Option<TomlValue>,
    /// The value of a uniform, an immediate or a small buffer: a table for a struct, and a list for a vector or an array.
    #[schemars(with = "serde_json::Value", extend("type" = ["number", "string", "array", "object"]))]
    pub value: Option<TomlValue>,
    /// What the buffer has to hold afterwards: a number, or a .npy or .bin file.
    #[schemars(schema_with = "number")]
    pub expect: Option<TomlValue>,
    /// How far a float may be off, relative to its size. For an integer it is an absolute amount.
    #[schemars(schema_with = "number")]
    pub tolerance: Option<TomlValue>,
    /// An error that any number may have, whatever its size.
    #[schemars(schema_with = "number")]
    pub absolute_tolerance: Option<TomlValue>,
    /// false marks scratch or unordered output, which is not compared between backends or between executions.
    pub check: Option<bool>,
    /// The scalar type of a buffer that only a native kernel uses, such as "f32".
    #[serde(rename = "type")]
    #[schemars(with = "Option<String>")]
    pub scalar: Option<Name>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table under [[dispatch]], with two pairs of brackets")]
pub struct StepSpec {
    /// The kernel's name. A shader with one entry point needs none.
    #[schemars(with = "Option<String>")]
    pub entry: Option<Name>,
    /// The grid: up to three counts.
    #[schemars(schema_with = "extent")]
    pub workgroups: Option<TomlValue>,
    /// The step's own WGSL file, or a list of them.
    #[schemars(schema_with = "strings")]
    pub shader: Option<TomlValue>,
    /// "setup" runs once, before the timed steps. "check" runs before outputs are judged. Neither is timed, so a variant has no such step of its own.
    #[schemars(with = "serde_json::Value", extend("enum" = ["setup", "check"]))]
    pub phase: Option<Name>,
    /// How often the step runs. Its expressions may use the index `i`, from 0.
    #[schemars(schema_with = "number")]
    pub repeat: Option<TomlValue>,
    /// The buffer for a variable, or a list of buffers that cycles with `i`.
    #[schemars(schema_with = "bindings")]
    pub bind: Table<TomlValue>,
    /// Values of uniforms and immediates for this step. They are laid over those in [buffers].
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub set: Table<TomlValue>,
    /// The step fills this buffer with zeroes, and runs no kernel.
    #[schemars(with = "Option<String>")]
    pub clear: Option<Name>,
    /// The step copies the first buffer into the second, and runs no kernel.
    #[schemars(with = "Option<[String; 2]>")]
    pub copy: Option<Spanned<Vec<Name>>>,
    /// A native kernel's arguments: buffers, and numbers such as "u32(n)". A uniform goes by value, and "&name" by address.
    #[schemars(with = "Option<Vec<String>>")]
    pub args: Option<Vec<Name>>,
    /// A native kernel's block: up to three counts.
    #[schemars(schema_with = "extent")]
    pub workgroup_size: Option<TomlValue>,
    /// The dynamic shared memory of a CUDA, PTX or HIP kernel.
    #[schemars(schema_with = "number")]
    pub shared_bytes: Option<TomlValue>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table under [[variant]], with two pairs of brackets")]
pub struct VariantSpec {
    #[schemars(with = "String")]
    pub name: Name,
    /// A .wgsl, .ptx, .cu, .hip or .cl file, or a list of WGSL files.
    #[schemars(schema_with = "strings")]
    pub source: TomlValue,
    /// The axes that a .cu, .hip or .cl file is given as macros of the same names.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub defines: Vec<Name>,
    /// The variant's timed steps. A WGSL variant without any takes the manifest's.
    #[serde(default)]
    #[schemars(with = "Vec<StepSpec>")]
    pub dispatch: Vec<Spanned<StepSpec>>,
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
    /// The schema is in draft 7, which is the newest that TOML editors take.
    pub fn schema() -> Schema {
        // TOML has no null, which serde's `Option` brings in, and an empty table is no default worth offering.
        let without_null = RecursiveTransform(|schema: &mut Schema| {
            if schema.get("default").is_some_and(|it| it.is_null() || it.is_object()) {
                schema.remove("default");
            }
            if let Some(serde_json::Value::Array(types)) = schema.get_mut("type") {
                types.retain(|name| name != "null");
            }
        });
        SchemaSettings::draft07().with_transform(without_null).into_generator().into_root_schema_for::<Self>()
    }

    pub(super) fn parse(text: &str) -> Checked<Self> {
        toml::from_str(text).map_err(|error| {
            let message =
                error.message().replace("unknown field", "unknown key").replace("missing field", "missing key");
            Mistake::At(error.span().unwrap_or_default(), message)
        })
    }
}
