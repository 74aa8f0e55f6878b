//! Merges the intermediate files of a capture into one file.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use super::entries::EntryReader;
use super::file_set::{FileHeader, FileSet, with_suffix};
use crate::{CaptureError, Outputs, Progress, input};

/// Returns whether `path` is an intermediate file of a capture, rather than a merged one.
pub fn is_intermediate(path: &Path) -> Result<bool, CaptureError> {
    Ok(!FileSet::containing(path)?.is_merged)
}

/// Merges the intermediate files to which `path` belongs, and returns the path of the merged file.
///
/// The intermediate files are kept. Messages are copied byte for byte, as the game does
/// (ge/extensions/tech/capturePlayer.lua).
pub fn merge(
    path: &Path,
    may_overwrite: bool,
    progress: &Progress,
) -> Result<PathBuf, CaptureError> {
    let set = FileSet::containing(path)?;
    if set.is_merged {
        return Err(CaptureError::in_file(
            path,
            "it is merged already; give an intermediate file, such as NAME.GE.log",
        ));
    }

    let merged_path = with_suffix(&set.prefix, ".log");
    let outputs = Outputs::new(&set.files, may_overwrite);
    let mut out = BufWriter::new(outputs.create(&merged_path)?);
    let header = FileHeader {
        kind: set.kind,
        is_merged: true,
    };
    writeln!(out, "{}", header.to_line())?;

    progress.begin(input::total_size_bytes(&set.files));
    let mut entries = EntryReader::open(&set, progress)?;
    while let Some(entry) = entries.next()? {
        writeln!(out, "{}\n{}", entry.time_s, entry.context)?;
        out.write_all(&entry.payload)?;
        out.write_all(b"\n")?;
    }
    out.flush()?;
    outputs.commit()?;
    Ok(merged_path)
}
