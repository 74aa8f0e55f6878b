//! The parts that all data files share: TOML, a format number, and errors that give file, line and
//! cause.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Component, Path, PathBuf};

use serde::de::DeserializeOwned;
use tcom_capture::text;
use tcom_protocol::whole;
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

/// The newest value of `format` that this version reads.
pub(super) const FORMAT: u32 = 1;
/// Maximum size of a data file. Parsing one takes up to a hundred times as much memory.
const MAX_BYTES: u64 = 4 << 20;
/// Maximum nesting of values. The TOML parser limits brackets and dotted keys separately, and
/// together they would overflow the stack.
const MAX_DEPTH: usize = 64;

/// Why a data file cannot be used, displayed as `file:line: cause`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ContentError(String);

impl ContentError {
    /// Creates an error about a file as a whole.
    pub(super) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }

    /// Creates an error from a cause that starts with `:line:`.
    pub(super) fn at_line(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}{cause}", path.display()))
    }

    /// Appends a hint, which must bring its own leading `; `.
    pub(super) fn with_hint(self, hint: &str) -> Self {
        Self(self.0 + hint)
    }
}

/// Where a data file comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FileOrigin {
    /// The file is embedded in the binary.
    Stock,
    /// The file lies in the folder of `--scenarios`.
    User,
    /// The file was uploaded through the HTTP API.
    Upload,
}

/// The text of a data file, with what is needed to report errors in it.
pub(super) struct DataFile<'a> {
    /// The file's name without its extension.
    pub name: String,
    pub origin: FileOrigin,
    path: &'a Path,
    /// The contents, with every line break as `\n`.
    text: String,
}

impl<'a> DataFile<'a> {
    pub fn read(path: &'a Path, origin: FileOrigin) -> Result<Self, ContentError> {
        let text =
            text::read(path, MAX_BYTES).map_err(|cause| ContentError::in_file(path, cause))?;
        Ok(Self::new(path, &text, origin))
    }

    pub fn new(path: &'a Path, text: &str, origin: FileOrigin) -> Self {
        let stem = path.file_stem().unwrap_or_default();
        Self {
            name: stem.to_string_lossy().into_owned(),
            origin,
            path,
            text: text.replace("\r\n", "\n").replace('\r', "\n"),
        }
    }

    /// Resolves a path that is written in this file, relative to the file's folder. The path may
    /// have Windows separators.
    pub fn resolve_path(&self, path: &Spanned<String>) -> Result<PathBuf, ContentError> {
        let relative = PathBuf::from(path.get_ref().replace('\\', "/"));
        let stays_in_folder = relative
            .components()
            .all(|component| matches!(component, Component::Normal(_)));
        if self.origin == FileOrigin::Upload && !stays_in_folder {
            return Err(self.error(
                path.span(),
                "an uploaded file can name only files in its own folder or below",
            ));
        }
        Ok(self.path.with_file_name("").join(relative))
    }

    /// Parses the file and checks its `format` key. The document is returned without that key.
    pub fn parse(&self) -> Result<Spanned<DeTable<'_>>, ContentError> {
        let mut document = DeTable::parse(&self.text).map_err(|error| self.syntax_error(&error))?;
        for value in document.get_ref().values() {
            if let Some(span) = find_too_deep(value, 1) {
                let cause = format!("values may be nested at most {MAX_DEPTH} deep");
                return Err(self.error(span, cause));
            }
        }

        let Some(format) = document.get_mut().remove("format") else {
            return Err(self.error(0..0, format!("the file must start with format = {FORMAT}")));
        };
        let given = &self.text[format.span()];
        if whole::parse(given) != Some(FORMAT) {
            let cause = format!("this version reads only format = {FORMAT}, not {given}");
            return Err(self.error(format.span(), cause));
        }
        Ok(document)
    }

    /// Returns whether the file is valid TOML that has no top-level `key`.
    pub fn lacks_key(&self, key: &str) -> bool {
        DeTable::parse(&self.text).is_ok_and(|document| !document.get_ref().contains_key(key))
    }

    /// Deserializes a table that was parsed from this file.
    pub fn deserialize<T: DeserializeOwned>(
        &self,
        table: Spanned<DeTable>,
    ) -> Result<T, ContentError> {
        T::deserialize(Deserializer::from(table)).map_err(|error| self.toml_error(&error))
    }

    /// Creates an error at the line on which `span` starts.
    pub fn error(&self, span: Range<usize>, cause: impl Display) -> ContentError {
        let line = text::line_at(&self.text, span.start);
        ContentError(format!("{}:{line}: {cause}", self.path.display()))
    }

    fn syntax_error(&self, error: &toml::de::Error) -> ContentError {
        let line_number = text::line_at(&self.text, error.span().unwrap_or_default().start);
        let line = self.text.lines().nth(line_number - 1).unwrap_or_default();
        let error = self.toml_error(error);
        // TOML takes the backslashes of a Windows path for escapes.
        if line.contains('\\') {
            error.with_hint("; write a path with forward slashes")
        } else {
            error
        }
    }

    fn toml_error(&self, error: &toml::de::Error) -> ContentError {
        let located = self.error(error.span().unwrap_or_default(), error.message());
        if error.message().ends_with("map, expected a sequence") {
            located.with_hint("; a list of tables takes [[two brackets]]")
        } else {
            located
        }
    }
}

/// Returns the span of the first value within `value` that nests deeper than [`MAX_DEPTH`].
fn find_too_deep(value: &Spanned<DeValue>, depth: usize) -> Option<Range<usize>> {
    if depth > MAX_DEPTH {
        return Some(value.span());
    }
    let search = |item| find_too_deep(item, depth + 1);
    match value.get_ref() {
        DeValue::Array(items) => items.iter().find_map(search),
        DeValue::Table(table) => table.values().find_map(search),
        _ => None,
    }
}
