//! The names and headers of the game's capture files, and which files belong together.
//!
//! Intermediate files are called `NAME.CONTEXT.log`, and the merged file is called `NAME.log`
//! (common/extensions/tech/techCapture.lua). Any of them may also be gzipped.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::GE_CONTEXT;
use crate::input::LineReader;
use crate::output::parent_folder;
use crate::{CaptureError, Outputs, Progress};

/// The suffix that turns the name of a request capture into the name of its response capture.
pub const RESPONSE_SUFFIX: &str = "_response";

/// The direction of traffic that a capture in the game's format holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum CaptureKind {
    /// A request capture, whose files start with `TECH CAPTURE`.
    #[strum(to_string = "CAPTURE")]
    Requests,
    /// A response capture, whose files start with `TECH RESPONSE`.
    #[strum(to_string = "RESPONSE")]
    Responses,
}

/// The meaning of the first line of a capture file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FileHeader {
    pub kind: CaptureKind,
    pub is_merged: bool,
}

impl FileHeader {
    /// Returns the header as it is written in a file.
    pub fn to_line(self) -> String {
        let stage = if self.is_merged {
            "COMPLETE"
        } else {
            "INTERMEDIATE"
        };
        format!("TECH {} v1 {stage}", self.kind)
    }

    /// Reads the header from the first line of a file.
    pub fn read(lines: &mut LineReader) -> Result<Self, CaptureError> {
        let line = lines.next()?.unwrap_or_default();
        for kind in [CaptureKind::Requests, CaptureKind::Responses] {
            for is_merged in [true, false] {
                let header = Self { kind, is_merged };
                if header.to_line().as_bytes() == line.trim_ascii() {
                    return Ok(header);
                }
            }
        }
        Err(lines.location.error(
            "expected TECH CAPTURE or TECH RESPONSE, then v1, then COMPLETE or INTERMEDIATE",
        ))
    }

    fn of_file(path: &Path) -> Result<Self, CaptureError> {
        Self::read(&mut LineReader::open(path, &Progress::default())?)
    }
}

/// The files of one capture: either a merged file, or all intermediate files of one name.
#[derive(Debug, Clone)]
pub struct FileSet {
    pub kind: CaptureKind,
    /// The files in sorted order. There is at least one.
    pub files: Vec<PathBuf>,
    pub is_merged: bool,
    /// The path of the files, without the context and `.log`.
    pub prefix: PathBuf,
}

/// Identifies a capture, however its path is spelt, and whether it is merged or not.
#[derive(PartialEq, Eq)]
pub struct FileSetId {
    kind: CaptureKind,
    canonical_folder: Option<PathBuf>,
    lowercase_name: Option<OsString>,
}

impl FileSet {
    /// Finds the set to which the file at `path` belongs.
    pub fn containing(path: &Path) -> Result<Self, CaptureError> {
        let header = FileHeader::of_file(path)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let name = FileName::parse(&name).unwrap_or(FileName {
            base: &name,
            has_context: false,
        });
        let prefix = path.with_file_name(name.base);

        let mut files = Vec::new();
        if !header.is_merged && name.has_context {
            files = find_intermediate_files(&prefix, header)?;
        }
        if files.is_empty() {
            files.push(path.to_owned());
        }
        Ok(Self {
            kind: header.kind,
            files,
            is_merged: header.is_merged,
            prefix,
        })
    }

    /// Returns a value by which two sets can be recognised as the same capture.
    pub fn id(&self) -> FileSetId {
        let canonical_file = self.files[0].canonicalize().ok();
        FileSetId {
            kind: self.kind,
            canonical_folder: canonical_file.and_then(|file| file.parent().map(Path::to_owned)),
            lowercase_name: self.prefix.file_name().map(OsStr::to_ascii_lowercase),
        }
    }

    /// Returns all files with the capture's name, both merged and intermediate.
    pub fn all_files(&self) -> Vec<PathBuf> {
        let mut files = self.files.clone();
        files.extend(find_files(&self.prefix));
        files
    }

    /// Finds the response capture that has this capture's name and [`RESPONSE_SUFFIX`].
    pub fn find_responses(&self) -> Option<Self> {
        let files = find_files(&with_suffix(&self.prefix, RESPONSE_SUFFIX));
        // The merged file is preferred, and it sorts after the intermediate files.
        let mut sets = files
            .iter()
            .rev()
            .filter_map(|file| Self::containing(file).ok());
        sets.find(|set| set.kind == CaptureKind::Responses)
    }
}

/// The parts of a file name of the form `BASE[.CONTEXT].log[.gz]`.
struct FileName<'a> {
    base: &'a str,
    has_context: bool,
}

impl<'a> FileName<'a> {
    /// Returns `None` if `name` does not end in `.log` or `.log.gz`, in any letter case.
    fn parse(name: &'a str) -> Option<Self> {
        let name = strip_extension(name, "gz").unwrap_or(name);
        let stem = strip_extension(name, "log")?;
        Some(match stem.rsplit_once('.') {
            Some((base, context)) if is_context(context) => Self {
                base,
                has_context: true,
            },
            _ => Self {
                base: stem,
                has_context: false,
            },
        })
    }
}

fn strip_extension<'a>(name: &'a str, extension: &str) -> Option<&'a str> {
    let (stem, actual) = name.rsplit_once('.')?;
    actual.eq_ignore_ascii_case(extension).then_some(stem)
}

/// Returns whether `text` is `GE` or a vehicle's object id.
pub(super) fn is_context(text: &str) -> bool {
    text.eq_ignore_ascii_case(GE_CONTEXT) || text.parse::<u32>().is_ok()
}

/// Returns whether a file is named like an intermediate file.
fn has_context_in_name(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str);
    name.and_then(FileName::parse)
        .is_some_and(|name| name.has_context)
}

/// Appends `suffix` to the last component of `prefix`.
pub(super) fn with_suffix(prefix: &Path, suffix: &str) -> PathBuf {
    let mut path = prefix.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// Finds the merged and intermediate files that have the name of `prefix` in any letter case, and
/// sorts them. A gzipped copy is included only if the plain file is gone.
fn find_files(prefix: &Path) -> Vec<PathBuf> {
    let base = prefix.file_name().unwrap_or_default().to_string_lossy();
    let Ok(entries) = parent_folder(prefix).read_dir() else {
        return Vec::new();
    };
    let mut files = Vec::new();
    for entry in entries.flatten() {
        if let Ok(name) = entry.file_name().into_string()
            && FileName::parse(&name).is_some_and(|name| name.base.eq_ignore_ascii_case(&base))
        {
            files.push(prefix.with_file_name(name));
        }
    }
    files.sort();
    // `NAME.log.gz` sorts directly after `NAME.log`.
    files.dedup_by(|later, earlier| later.with_extension("") == *earlier);
    files
}

/// Finds the intermediate files that have the name of `prefix`, and start with `header`.
fn find_intermediate_files(
    prefix: &Path,
    header: FileHeader,
) -> Result<Vec<PathBuf>, CaptureError> {
    let mut files = Vec::new();
    for file in find_files(prefix) {
        let mut lines = LineReader::open(&file, &Progress::default())?;
        if !has_context_in_name(&file) {
            continue;
        }
        if file.metadata().is_ok_and(|metadata| metadata.len() == 0) {
            lines
                .location
                .warn("the file is empty, so this vehicle's records are lost");
        } else if FileHeader::read(&mut lines)? == header {
            files.push(file);
        }
    }
    Ok(files)
}

/// Makes `outputs` remove the files of an earlier capture with this prefix and kind, which a reader
/// would mistake for parts of the new capture.
pub fn supersede(prefix: &Path, kind: CaptureKind, outputs: &Outputs) -> std::io::Result<()> {
    for file in find_files(prefix) {
        let expected = FileHeader {
            kind,
            is_merged: !has_context_in_name(&file),
        };
        if FileHeader::of_file(&file).is_ok_and(|header| header == expected) {
            outputs.supersede(&file)?;
        }
    }
    Ok(())
}
