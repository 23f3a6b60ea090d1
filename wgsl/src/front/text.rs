//! A shader's files joined into the one text that naga reads, and the way back from a place in it
//! to a file, line and column.

use std::{error::Error as _, iter, sync::Arc};

use itertools::Itertools;
use naga::{
    Module, Span, WithSpan,
    valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator},
};

use super::{MOST_SOURCE_BYTES, cooperative, limits, specialise};
use crate::{Error, Result};

/// A file of source code. The text may be in any language, and has no byte-order mark.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// Names the file in messages.
    pub path: Arc<str>,
    pub text: Arc<str>,
}

impl Source {
    pub fn new(path: impl AsRef<str>, text: impl AsRef<str>) -> Self {
        Self { path: path.as_ref().into(), text: text.as_ref().trim_start_matches('\u{feff}').into() }
    }
}

pub(super) type Setting = (String, String);

/// naga has the built-ins of this extension, and refuses its `enable`.
const SUBGROUPS: &str = "subgroups";

const QUOTED_CHARACTERS: usize = 160;

pub(crate) struct Text {
    /// A line of `enable` directives, and then the files.
    pub joined: String,
    starts: Vec<(Arc<str>, usize)>,
    /// Where each line but the first starts.
    line_starts: Vec<usize>,
}

fn enable(extension: &str) -> String {
    format!("enable {extension};")
}

impl Text {
    /// Applies the settings and joins the files. Also gives the settings that name no `alias` and no `const`.
    pub fn join<'a>(files: &[Source], settings: &'a [Setting]) -> Result<(Self, Vec<&'a Setting>)> {
        if files.iter().map(|file| file.text.len()).sum::<usize>() > MOST_SOURCE_BYTES {
            let (path, mebibytes) = (&files[files.len() - 1].path, MOST_SOURCE_BYTES >> 20);
            return Err(Error::Invalid(format!("{path}: the limit for a shader is {mebibytes} MiB")));
        }
        let mut texts: Vec<_> = files.iter().map(|file| file.text.to_string()).collect();
        let (mut extensions, mut unapplied) = (Vec::new(), Vec::new());
        for setting @ (name, value) in settings {
            match texts.iter_mut().find_map(|text| Some((specialise::replace(text, name, value)?, text))) {
                Some((changed, text)) => *text = changed,
                None => unapplied.push(setting),
            }
            extensions.extend(specialise::extensions_for(value).map(str::to_owned));
        }
        let is_known = |name: &str| name == SUBGROUPS || naga::front::wgsl::parse_str(&enable(name)).is_ok();
        extensions.extend(texts.iter_mut().flat_map(|text| specialise::take_extensions(text, is_known)));

        let mut joined: String = extensions.iter().filter(|name| *name != SUBGROUPS).map(|name| enable(name)).collect();
        let mut starts = Vec::new();
        for (file, text) in files.iter().zip(texts) {
            joined.push('\n');
            starts.push((Arc::clone(&file.path), joined.len()));
            joined.push_str(&text);
        }
        let line_starts = joined.match_indices('\n').map(|(newline, _)| newline + 1).collect();
        Ok((Self { joined, starts, line_starts }, unapplied))
    }

    pub fn path(&self) -> &str {
        self.starts.last().map_or("", |(path, _)| path)
    }

    /// `FILE:LINE:COLUMN: message`, and the line with a mark under that column.
    pub fn describe(&self, span: Span, message: &str) -> String {
        let at = span.to_range().map(|range| self.joined.floor_char_boundary(range.start));
        let file = at.and_then(|at| self.starts.iter().rfind(|(_, start)| *start <= at));
        let (Some(at), Some((path, start))) = (at, file) else { return format!("{}: {message}", self.path()) };
        let [first, last] = [*start, at].map(|at| self.line_starts.partition_point(|&it| it <= at) - 1);
        let (line_start, line) = (self.line_starts[last], last - first + 1);
        let column = self.joined[line_start..at].chars().count() + 1;
        let quoted = self.joined[line_start..].lines().next().unwrap_or_default().replace(char::is_control, " ");
        let excerpt = match quoted.chars().count() {
            1..=QUOTED_CHARACTERS => format!("\n    {quoted}\n    {:>column$}", "^"),
            _ => String::new(),
        };
        format!("{path}:{line}:{column}: {message}{excerpt}")
    }

    pub fn invalid(&self, span: Span, message: &str) -> Error {
        Error::Invalid(self.describe(span, message))
    }

    /// Gives a valid module that is within the limits.
    pub fn parse(&self) -> Result<Module> {
        let explain = |(span, message): limits::Excess| self.invalid(span, &message);
        limits::admit_shape(&self.joined).map_err(explain)?;
        let mut module = naga::front::wgsl::parse_str(&self.joined).map_err(|error| {
            let labels = error.labels().map(|(_, label)| label).chain(error.notes());
            let details = labels.filter(|detail| !detail.is_empty() && !error.message().contains(detail));
            let message = iter::once(error.message()).chain(details).join("; ");
            self.invalid(error.labels().next().map_or(Span::UNDEFINED, |(span, _)| span), &message)
        })?;
        limits::admit_types(&module, &self.joined).and_then(|()| limits::admit_values(&module)).map_err(explain)?;
        cooperative::mend(&mut module);
        match cooperative::mistyped_stride(&module, &self.validate(&module)?) {
            Some(span) => Err(self.invalid(span, "the stride of a cooperative matrix has to be an integer")),
            None => Ok(module),
        }
    }

    /// Words an error of validation. naga lists its places and its causes from the outermost in.
    pub fn rejection(&self, error: &WithSpan<ValidationError>) -> Error {
        let causes = iter::successors(error.as_inner().source(), |&cause| cause.source()).map(ToString::to_string);
        let message = iter::once(error.as_inner().to_string()).chain(causes).join(": ");
        let entry_point = || match error.as_inner() {
            ValidationError::EntryPoint { name, .. } => specialise::find_declaration(&self.joined, "fn", name),
            _ => None,
        };
        self.invalid(error.spans().last().map(|(span, _)| *span).or_else(entry_point).unwrap_or_default(), &message)
    }

    pub fn validate(&self, module: &Module) -> Result<ModuleInfo> {
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
        validator.validate(module).map_err(|error| self.rejection(&error))
    }
}
