//! What all data files share: TOML, a format number, and errors that give file, line and cause.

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
/// Parsing takes up to a hundred times as much.
const MAX_BYTES: u64 = 4 << 20;
/// The parser limits brackets and dots each by themselves, and together they would overflow the
/// stack.
const MAX_DEPTH: usize = 64;

/// A data file that cannot be used, as `file:line: cause`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ContentError(String);

impl ContentError {
    pub(super) fn in_file(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }

    pub(super) fn with_advice(self, advice: &str) -> Self {
        Self(self.0 + advice)
    }

    /// For a cause that starts with `:line:`.
    pub(super) fn at_line(path: &Path, cause: impl Display) -> Self {
        Self(format!("{}{cause}", path.display()))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Stock,
    User,
    Upload,
}

pub(super) struct DataFile<'a> {
    /// The file's name without its extension.
    pub name: String,
    pub source: Source,
    path: &'a Path,
    text: String,
}

impl<'a> DataFile<'a> {
    pub fn read(path: &'a Path, source: Source) -> Result<Self, ContentError> {
        let text =
            text::read(path, MAX_BYTES).map_err(|cause| ContentError::in_file(path, cause))?;
        Ok(Self::new(path, &text, source))
    }

    pub fn new(path: &'a Path, text: &str, source: Source) -> Self {
        let name = path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        Self {
            name,
            source,
            path,
            text: text.replace("\r\n", "\n").replace('\r', "\n"),
        }
    }

    /// The file that this one means by a path, which may have been written on Windows.
    pub fn beside(&self, path: &Spanned<String>) -> Result<PathBuf, ContentError> {
        let relative = PathBuf::from(path.get_ref().replace('\\', "/"));
        if self.source == Source::Upload
            && !relative
                .components()
                .all(|part| matches!(part, Component::Normal(_)))
        {
            return Err(self.error(
                path.span(),
                "an uploaded file can name only files in its own folder or below",
            ));
        }
        Ok(self.path.with_file_name("").join(relative))
    }

    /// The document, without its `format` key.
    pub fn parse(&self) -> Result<Spanned<DeTable<'_>>, ContentError> {
        let mut document = DeTable::parse(&self.text).map_err(|error| self.syntax_error(&error))?;
        if let Some(span) = document
            .get_ref()
            .values()
            .find_map(|value| too_deep(value, 1))
        {
            return Err(self.error(
                span,
                format_args!("values may be nested at most {MAX_DEPTH} deep"),
            ));
        }
        match document.get_mut().remove("format") {
            Some(format) if whole::parse(&self.text[format.span()]) == Some(FORMAT) => Ok(document),
            Some(format) => {
                let given = &self.text[format.span()];
                Err(self.error(
                    format.span(),
                    format_args!("this version reads only format = {FORMAT}, not {given}"),
                ))
            }
            None => Err(self.error(
                0..0,
                format_args!("the file must start with format = {FORMAT}"),
            )),
        }
    }

    /// Whether it is TOML without that key.
    pub fn lacks(&self, key: &str) -> bool {
        DeTable::parse(&self.text).is_ok_and(|document| !document.get_ref().contains_key(key))
    }

    pub fn deserialize<T: DeserializeOwned>(
        &self,
        table: Spanned<DeTable>,
    ) -> Result<T, ContentError> {
        T::deserialize(Deserializer::from(table)).map_err(|error| self.toml_error(&error))
    }

    pub fn error(&self, span: Range<usize>, cause: impl Display) -> ContentError {
        ContentError(format!(
            "{}:{}: {cause}",
            self.path.display(),
            text::line_at(&self.text, span.start)
        ))
    }

    fn syntax_error(&self, error: &toml::de::Error) -> ContentError {
        let line = text::line_at(&self.text, error.span().unwrap_or_default().start);
        let has_backslash = self
            .text
            .lines()
            .nth(line - 1)
            .is_some_and(|line| line.contains('\\'));
        self.toml_error(error).with_advice(if has_backslash {
            "; write a path with forward slashes"
        } else {
            ""
        })
    }

    fn toml_error(&self, error: &toml::de::Error) -> ContentError {
        let is_single = error.message().ends_with("map, expected a sequence");
        let advice = if is_single {
            "; a list of tables takes [[two brackets]]"
        } else {
            ""
        };
        self.error(error.span().unwrap_or_default(), error.message())
            .with_advice(advice)
    }
}

fn too_deep(value: &Spanned<DeValue>, depth: usize) -> Option<Range<usize>> {
    match value.get_ref() {
        _ if depth > MAX_DEPTH => Some(value.span()),
        DeValue::Array(items) => items.iter().find_map(|item| too_deep(item, depth + 1)),
        DeValue::Table(table) => table.values().find_map(|item| too_deep(item, depth + 1)),
        _ => None,
    }
}
