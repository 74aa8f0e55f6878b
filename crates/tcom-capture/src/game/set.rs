//! The files of one capture, and their records as lines, in the order of the merged file.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use tcom_protocol::literal;

use super::GE;
use crate::input::Lines;
use crate::{CaptureError, Outputs, Place, Progress};

/// What follows the name of a request capture in that of its response capture.
pub const RESPONSE_SUFFIX: &str = "_response";

/// Which direction a capture holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `TECH CAPTURE`.
    Requests,
    /// `TECH RESPONSE`.
    Responses,
}

impl Kind {
    pub(super) fn header(self, is_merged: bool) -> String {
        let kind = if self == Self::Requests {
            "CAPTURE"
        } else {
            "RESPONSE"
        };
        format!(
            "TECH {kind} v1 {}",
            if is_merged {
                "COMPLETE"
            } else {
                "INTERMEDIATE"
            }
        )
    }
}

/// A merged file, or all the intermediate files of one name.
#[derive(Debug, Clone)]
pub struct Set {
    pub kind: Kind,
    pub files: Vec<PathBuf>,
    is_merged: bool,
    /// The path without its context and `.log`.
    prefix: PathBuf,
}

impl Set {
    /// The set of which `path` is a member.
    pub fn around(path: &Path) -> Result<Self, CaptureError> {
        let (kind, is_merged) = read_header(&mut Lines::open(path, &Progress::default())?)?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let (base, context) = split_name(&name).unwrap_or((&name, None));
        let prefix = path.with_file_name(base);
        let mut files = Vec::new();
        for file in members(&prefix)
            .into_iter()
            .filter(|_| !is_merged && context.is_some())
        {
            let mut lines = Lines::open(&file, &Progress::default())?;
            let has_context = file
                .file_name()
                .and_then(|name| split_name(name.to_str()?)?.1)
                .is_some();
            if has_context && file.metadata().is_ok_and(|file| file.len() == 0) {
                lines
                    .place
                    .warn("the file is empty, so this vehicle's records are lost");
            } else if has_context && read_header(&mut lines)? == (kind, false) {
                files.push(file);
            }
        }
        if files.is_empty() {
            files.push(path.to_owned());
        }
        Ok(Self {
            kind,
            files,
            is_merged,
            prefix,
        })
    }

    /// The same for the merged file and the intermediate ones, however their path is spelt.
    pub fn identity(&self) -> (Kind, Option<PathBuf>, Option<std::ffi::OsString>) {
        let folder = self.files[0]
            .canonicalize()
            .ok()
            .and_then(|file| file.parent().map(Path::to_owned));
        (
            self.kind,
            folder,
            self.prefix
                .file_name()
                .map(|name| name.to_ascii_lowercase()),
        )
    }

    /// Its files in both forms, merged and intermediate.
    pub fn all_files(&self) -> Vec<PathBuf> {
        [self.files.clone(), members(&self.prefix)].concat()
    }

    pub fn responses_beside(&self) -> Option<Self> {
        let files = members(&with_suffix(&self.prefix, RESPONSE_SUFFIX));
        files
            .iter()
            .rev()
            .filter_map(|file| Self::around(file).ok())
            .find(|set| set.kind == Kind::Responses)
    }
}

pub(super) fn with_suffix(prefix: &Path, suffix: &str) -> PathBuf {
    let mut path = prefix.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}

/// The name of a set, and the context, in `name[.context].log[.gz]`.
fn split_name(name: &str) -> Option<(&str, Option<&str>)> {
    let without = |name, extension: &str| {
        str::rsplit_once(name, '.')
            .filter(|(_, own)| own.eq_ignore_ascii_case(extension))
            .map(|(stem, _)| stem)
    };
    let stem = without(without(name, "gz").unwrap_or(name), "log")?;
    let split = stem
        .rsplit_once('.')
        .filter(|(_, context)| is_context(context));
    Some(split.map_or((stem, None), |(base, context)| (base, Some(context))))
}

fn is_context(text: &str) -> bool {
    text.eq_ignore_ascii_case(GE) || text.parse::<u32>().is_ok()
}

/// The files that carry that name, in any letter case. A gzipped copy counts only where the plain
/// file is gone.
fn members(prefix: &Path) -> Vec<PathBuf> {
    let folder = prefix
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let base = prefix.file_name().unwrap_or_default().to_string_lossy();
    let names = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let own = names.filter(|name| {
        split_name(name).is_some_and(|(other, _)| other.eq_ignore_ascii_case(&base))
    });
    let mut files: Vec<_> = own.map(|name| prefix.with_file_name(name)).collect();
    files.sort();
    files.dedup_by(|later, earlier| later.with_extension("") == *earlier);
    files
}

/// Has `outputs` remove the files that a reader would take for a part of the new capture of that
/// name and kind.
pub fn supersede(prefix: &Path, kind: Kind, outputs: &Outputs) -> std::io::Result<()> {
    let is_part = |file: &PathBuf| {
        let has_context = file
            .file_name()
            .and_then(|name| split_name(name.to_str()?)?.1)
            .is_some();
        let header =
            Lines::open(file, &Progress::default()).and_then(|mut lines| read_header(&mut lines));
        header.is_ok_and(|header| header == (kind, !has_context))
    };
    members(prefix)
        .into_iter()
        .filter(is_part)
        .try_for_each(|file| outputs.supersede(&file))
}

fn read_header(lines: &mut Lines) -> Result<(Kind, bool), CaptureError> {
    let line = lines.next()?.unwrap_or_default();
    let mut known = [Kind::Requests, Kind::Responses]
        .into_iter()
        .flat_map(|kind| [(kind, true), (kind, false)]);
    known
        .find(|(kind, is_merged)| kind.header(*is_merged).as_bytes() == line.trim_ascii())
        .ok_or_else(|| {
            lines.place.error(
                "expected TECH CAPTURE or TECH RESPONSE, then v1, then COMPLETE or INTERMEDIATE",
            )
        })
}

/// The three lines of a record.
pub(super) struct Entry {
    pub time_s: f64,
    pub context: String,
    pub payload: Vec<u8>,
    pub table: tcom_protocol::Table,
    /// That of the payload.
    pub place: Place,
}

/// The entries of a set by time, and then by context as text.
pub(super) struct Entries(Vec<(Lines, Option<Entry>)>);

impl Entries {
    pub fn open(set: &Set, progress: &Progress) -> Result<Self, CaptureError> {
        let open = |file: &PathBuf| {
            let mut lines = Lines::open(file, progress)?;
            read_header(&mut lines)?;
            read_entry(&mut lines).map(|first| (lines, first))
        };
        set.files
            .iter()
            .map(open)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    pub fn next(&mut self) -> Result<Option<Entry>, CaptureError> {
        let heads = self
            .0
            .iter()
            .enumerate()
            .filter_map(|(index, (_, head))| Some((index, head.as_ref()?)));
        let earliest = heads.min_by(|(_, one), (_, other)| {
            one.time_s
                .total_cmp(&other.time_s)
                .then(one.context.cmp(&other.context))
        });
        let Some((index, _)) = earliest else {
            return Ok(None);
        };
        let (lines, head) = &mut self.0[index];
        Ok(std::mem::replace(head, read_entry(lines)?))
    }
}

fn read_entry(lines: &mut Lines) -> Result<Option<Entry>, CaptureError> {
    let Some(time) = lines.next()? else {
        return Ok(None);
    };
    let text = |line: &[u8]| {
        String::from_utf8_lossy(&line[..line.len().min(40)])
            .trim()
            .to_owned()
    };
    let time_s = text(&time)
        .parse::<f64>()
        .ok()
        .filter(|time_s| time_s.is_finite());
    let mut read_rest = || {
        let time_s = time_s.ok_or_else(|| {
            lines
                .place
                .error(format_args!("expected a time, not '{}'", text(&time)))
        })?;
        let Some(context) = lines.next()?.as_deref().map(text) else {
            return Ok(None);
        };
        if !is_context(&context) {
            return Err(lines.place.error(format_args!(
                "expected GE or a vehicle's id, not '{context}'"
            )));
        }
        let Some(payload) = lines.next()? else {
            return Ok(None);
        };
        let table = literal::read(&payload).map_err(|cause| lines.place.error(cause))?;
        Ok(Some(Entry {
            time_s,
            context: context.to_ascii_uppercase(),
            payload,
            table,
            place: lines.place.clone(),
        }))
    };
    match read_rest() {
        Ok(Some(entry)) => Ok(Some(entry)),
        Err(error) if !lines.is_cut => Err(error),
        _ => {
            lines
                .place
                .warn("the last record is cut short, and is left out");
            Ok(None)
        }
    }
}

/// Whether that file of a capture is yet to be merged.
pub fn is_intermediate(path: &Path) -> Result<bool, CaptureError> {
    Set::around(path).map(|set| !set.is_merged)
}

/// Merges the intermediate files of which `path` is one, and gives the merged file. They stay as
/// they are.
pub fn merge(
    path: &Path,
    may_overwrite: bool,
    progress: &Progress,
) -> Result<PathBuf, CaptureError> {
    let set = Set::around(path)?;
    if set.is_merged {
        return Err(CaptureError::in_file(
            path,
            "it is merged already; give an intermediate file, such as NAME.GE.log",
        ));
    }
    let (merged, outputs) = (
        with_suffix(&set.prefix, ".log"),
        Outputs::new(&set.files, may_overwrite),
    );
    let mut out = BufWriter::new(outputs.create(&merged)?);
    writeln!(out, "{}", set.kind.header(true))?;
    progress.begin(
        set.files
            .iter()
            .filter_map(|file| file.metadata().ok())
            .map(|file| file.len())
            .sum(),
    );
    let mut entries = Entries::open(&set, progress)?;
    while let Some(Entry {
        time_s,
        context,
        payload,
        ..
    }) = entries.next()?
    {
        out.write_all(&[format!("{time_s}\n{context}\n").as_bytes(), &payload, b"\n"].concat())?;
    }
    out.flush()?;
    outputs.commit()?;
    Ok(merged)
}
