//! The source of a step's kernel, in WGSL or a native language, and what the axes of a case make of it.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use crossflop_backends::{Api, Language, Resource, Shader, Source, Variable};
use toml::Spanned;

use super::{
    mistake::{Checked, Locate, ensure, mistake},
    schema::{Name, TomlValue, VariantSpec, names},
    scope::{Purpose, Scope},
};
use crate::{
    benchmark::{Definition, unknown},
    files::has_extension,
    record::Value,
};

const MOST_FILES: usize = 100;

const NATIVE: [(&str, Language, &[Api]); 4] = [
    ("ptx", Language::Ptx, &[Api::Cuda]),
    ("cu", Language::Cuda, &[Api::Cuda]),
    ("hip", Language::Hip, &[Api::Hip]),
    ("cl", Language::OpenCl, &[Api::OpenCl]),
];

#[derive(Clone, Copy)]
pub struct Access {
    pub reads: bool,
    pub writes: bool,
}

/// An entry point of a shader whose settings have been applied.
pub struct EntryPoint {
    pub shader: Shader,
    pub name: String,
    pub declared: Vec<Variable>,
    pub used: Vec<(Variable, Access)>,
}

/// The key has the settings and the step's `entry`. A sweep thus parses each shader once.
type EntryPointCache = RefCell<HashMap<(Vec<(String, String)>, Option<Name>), Rc<EntryPoint>>>;

pub struct Code {
    pub files: Vec<Source>,
    /// WGSL has none. A native kernel has only one file.
    pub language: Option<Language>,
    pub apis: &'static [Api],
    /// The declarations in WGSL that an axis can set.
    pub settable: Vec<String>,
    /// The axes that a native file gets as macros.
    defines: Vec<Name>,
    entry_points: EntryPointCache,
}

impl Code {
    pub fn load(definition: &mut Definition, given: &TomlValue, variant: Option<&VariantSpec>) -> Checked<Rc<Self>> {
        let names = names(given).filter(|names| names.len() <= MOST_FILES);
        let names = names.ok_or(format!("give a file's name, or a list of up to {MOST_FILES}")).at(given)?;
        let files = names.iter().map(|name| definition.source(name.get_ref()).at(given)).collect::<Checked<_>>()?;
        let shader = Shader { files, settings: Vec::new() };
        let has_file = |extension| shader.files.iter().any(|file| has_extension(&*file.path, extension));
        let may_be_native = variant.is_some() && shader.files.len() == 1;
        let (language, apis, settable) = match NATIVE.into_iter().find(|(extension, ..)| has_file(extension)) {
            Some((_, language, apis)) if may_be_native => (Some(language), apis, Vec::new()),
            None if !may_be_native || has_file("wgsl") => (None, &Api::ALL[..], shader.settable()),
            Some(_) => Err("this takes WGSL. A native kernel is the one `source` of a [[variant]]").at(given)?,
            None => Err("a source's name ends in .wgsl, .ptx, .cu, .hip or .cl").at(given)?,
        };
        let defines = variant.map_or(Vec::new(), |variant| variant.defines.clone());
        let has_macros = language.is_some_and(|language| language != Language::Ptx);
        ensure!(has_macros || defines.is_empty(), &defines[0], "only a .cu, .hip or .cl file has macros");
        Ok(Rc::new(Self { files: shader.files, language, apis, settable, defines, entry_points: RefCell::default() }))
    }

    /// Gives a shader the values of the axes that it is named after, and finds the entry point of the step at `place`.
    pub fn entry_point(&self, scope: Scope, entry: &Option<Name>, place: &Spanned<()>) -> Checked<Rc<EntryPoint>> {
        let setting = |(name, value): (&String, &Value)| {
            // A type makes another problem, and not another way to solve it.
            let purpose = if matches!(value, Value::Text(_)) { Purpose::Problem } else { Purpose::Tuning };
            Some((name.clone(), scope.used_for(purpose).axis(name).ok()?.plain()))
        };
        let settings = scope.params.iter().filter(|(name, _)| self.settable.contains(name)).filter_map(setting);
        let shader = Shader { files: self.files.clone(), settings: settings.collect() };
        let key = (shader.settings.clone(), entry.clone());
        if let Some(cached) = self.entry_points.borrow().get(&key) {
            return Ok(Rc::clone(cached));
        }
        let entries = shader.entries()?;
        let name = match (entry, entries.as_slice()) {
            (Some(name), _) if entries.contains(name.get_ref()) => name.to_string(),
            (Some(name), _) => return Err(mistake(name, unknown("entry point", name, &entries))),
            (None, [only]) => only.clone(),
            (None, _) => return Err(mistake(place, format!("give an `entry`, of {}", entries.join(", ")))),
        };
        let program = shader.program_of(&[&name])?;
        let access = |it: Resource| (it.variable.clone(), Access { reads: it.is_read, writes: it.is_written });
        let used = program.kernel().resources().into_iter().map(access).collect();
        let found = Rc::new(EntryPoint { shader, name, used, declared: program.declared });
        self.entry_points.borrow_mut().insert(key, Rc::clone(&found));
        Ok(found)
    }

    /// Gives a native file its macros. A `#line` after them keeps the compiler's messages pointing into the file.
    pub fn with_macros(&self, scope: Scope) -> Checked<Source> {
        let define = |axis: &Name| Ok(format!("#define {axis} {}\n", scope.axis(axis.get_ref()).at(axis)?.plain()));
        let (source, macros) = (&self.files[0], self.defines.iter().map(define).collect::<Checked<String>>()?);
        if macros.is_empty() {
            return Ok(source.clone());
        }
        Ok(Source::new(&source.path, format!("{macros}#line 1\n{}", source.text)))
    }
}
