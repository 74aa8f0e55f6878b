//! Detects the format of a capture, finds the files that belong together, and opens their reader.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::game::{self, CaptureKind, FileSet};
use crate::{
    CaptureError, Header, Location, Progress, Record, Records, client_log, input, input_table,
    tcap, text,
};

/// Reads the next record of a capture, or returns `None` at its end.
type ReadRecord = Box<dyn FnMut() -> Result<Option<Record>, CaptureError> + Send>;

/// The file formats in which a capture can be read. Each converts into the name by which users
/// know it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum CaptureFormat {
    /// `.tcap`, the project's own binary format.
    Tcap,
    /// The game's text format: a request capture, a response capture, or both.
    Game,
    /// The log that BeamNGpy writes under `log_communication`.
    ClientLog,
    /// A CSV table of driving inputs over time, which the manual calls a chart.
    #[strum(serialize = "chart")]
    InputTable,
}

/// One recording, which may consist of several files.
#[derive(Debug, Clone)]
pub struct Capture {
    /// The format of the capture's files.
    pub format: CaptureFormat,
    /// Where the capture came from, and which directions it holds.
    pub header: Header,
    /// All files of the capture, except attachments.
    pub files: Vec<PathBuf>,
    /// The files of the request capture, in the game's format only.
    requests: Option<FileSet>,
    /// The files of the response capture, in the game's format only.
    replies: Option<FileSet>,
}

impl Capture {
    /// Opens all recordings that `paths` name.
    ///
    /// The game's request captures and response captures are paired in the order of `paths`. A
    /// request capture that is left over is paired with its `_response` files, if they exist.
    pub fn open_all(paths: &[PathBuf]) -> Result<Vec<Self>, CaptureError> {
        let mut captures: Vec<Self> = Vec::new();
        let mut seen_sets = Vec::new();
        for path in paths {
            // A shell pattern such as `name*` also matches the attachments.
            if paths.len() > 1 && game::is_attachment(path) {
                continue;
            }
            let capture = Self::open_file(path)?;

            // Any one file of a set opens the whole set, so its other files are duplicates.
            if let Some(set) = capture.requests.as_ref().or(capture.replies.as_ref()) {
                let id = set.id();
                if seen_sets.contains(&id) {
                    continue;
                }
                seen_sets.push(id);
            }

            match captures.iter_mut().find(|other| other.pairs_with(&capture)) {
                Some(other) => {
                    let requests = other.requests.take().or(capture.requests);
                    let replies = other.replies.take().or(capture.replies);
                    *other = Self::from_game_files(requests, replies);
                }
                None => captures.push(capture),
            }
        }

        for capture in &mut captures {
            if capture.replies.is_none()
                && let Some(requests) = &capture.requests
                && let Some(replies) = requests.find_responses()
            {
                tracing::debug!("the replies are in {}", replies.files[0].display());
                *capture = Self::from_game_files(capture.requests.take(), Some(replies));
            }
        }

        if captures.is_empty()
            && let Some(path) = paths.first()
        {
            return Err(CaptureError::in_file(
                path,
                "it is an attachment; give the capture that it belongs to",
            ));
        }
        Ok(captures)
    }

    /// Opens the recording that `paths` name. Fails unless they name exactly one.
    pub fn open(paths: &[PathBuf]) -> Result<Self, CaptureError> {
        let mut captures = Self::open_all(paths)?.into_iter();
        match (captures.next(), captures.next()) {
            (Some(capture), None) => Ok(capture),
            (_, second) => Err(CaptureError::in_file(
                second.as_ref().map_or(Path::new(""), Self::path),
                "give one recording: one file, or a request capture and its response capture",
            )),
        }
    }

    /// Returns whether both captures are in the game's format, and each has the direction that the
    /// other lacks.
    fn pairs_with(&self, other: &Self) -> bool {
        self.format == CaptureFormat::Game
            && other.format == CaptureFormat::Game
            && ((self.requests.is_none() && other.replies.is_none())
                || (self.replies.is_none() && other.requests.is_none()))
    }

    /// Detects the format of one file from its first bytes.
    fn open_file(path: &Path) -> Result<Self, CaptureError> {
        let start = read_start(path)?;
        let single_file = |format, header| Self {
            format,
            header,
            files: vec![path.to_owned()],
            requests: None,
            replies: None,
        };

        if start.starts_with(tcap::MAGIC) {
            let header = tcap::Reader::open(path, &Progress::default())?.header;
            return Ok(single_file(CaptureFormat::Tcap, header));
        }
        if let Some(cause) = diagnose_wrong_file(&start) {
            return Err(CaptureError::in_file(path, cause));
        }
        if start.trim_ascii_start().starts_with(b"TECH ") {
            let set = FileSet::containing(path)?;
            return Ok(match set.kind {
                CaptureKind::Requests => Self::from_game_files(Some(set), None),
                CaptureKind::Responses => Self::from_game_files(None, Some(set)),
            });
        }
        if input_table::is_input_table(path, &start) {
            return Ok(single_file(
                CaptureFormat::InputTable,
                Header::new("chart", true, false),
            ));
        }

        // BeamNGpy's log has no header, so it can be recognised only by a message in it.
        let mut log = client_log::Reader::open(path, &Progress::default())?;
        if log.next()?.is_some() {
            let header = Header::new("client", true, true);
            return Ok(single_file(CaptureFormat::ClientLog, header));
        }
        Err(Location::start_of(path).at_line(1).error(
            "this is no .tcap, no capture of the game (TECH CAPTURE or TECH RESPONSE) and no .csv \
            chart. If it is BeamNGpy's log, it needs log_communication=True and \
            level=logging.DEBUG",
        ))
    }

    fn from_game_files(requests: Option<FileSet>, replies: Option<FileSet>) -> Self {
        let header = Header::new("game", requests.is_some(), replies.is_some());
        let sets = requests.iter().chain(&replies);
        let files = sets.flat_map(|set| set.files.clone()).collect();
        Self {
            format: CaptureFormat::Game,
            header,
            files,
            requests,
            replies,
        }
    }

    /// Drops the response capture that is paired with a request capture of the game, so that its
    /// files may be overwritten. Any other capture is returned unchanged.
    pub fn without_response_capture(self) -> Self {
        if self.requests.is_some() {
            Self::from_game_files(self.requests, None)
        } else {
            self
        }
    }

    /// Returns the files that a job must not overwrite while it has this capture as an input.
    pub fn protected_files(&self) -> Vec<PathBuf> {
        let sets = self.requests.iter().chain(&self.replies);
        sets.flat_map(FileSet::all_files)
            .chain(self.files.clone())
            .collect()
    }

    /// Returns the first file of the capture, by which messages name it.
    pub fn path(&self) -> &Path {
        &self.files[0]
    }

    /// Starts to read the capture, and reports the bytes read to `progress`.
    ///
    /// Times count from the first record, except in an input table, whose times are kept as
    /// written.
    pub fn records(&self, progress: &Progress) -> Result<Records, CaptureError> {
        progress.begin(input::total_size_bytes(&self.files));
        let read_record: ReadRecord = match self.format {
            CaptureFormat::InputTable => {
                let records = input_table::read(self.path(), progress)?;
                return Ok(Box::new(records.into_iter().map(Ok)));
            }
            CaptureFormat::Tcap => {
                let mut reader = tcap::Reader::open(self.path(), progress)?;
                Box::new(move || reader.next())
            }
            CaptureFormat::ClientLog => {
                let mut reader = client_log::Reader::open(self.path(), progress)?;
                Box::new(move || reader.next())
            }
            CaptureFormat::Game => self.open_game_reader(progress)?,
        };
        Ok(records_from_time_zero(read_record))
    }

    fn open_game_reader(&self, progress: &Progress) -> Result<ReadRecord, CaptureError> {
        let open = |set| game::Reader::open(set, progress);
        Ok(match (&self.requests, &self.replies) {
            (Some(requests), Some(replies)) => {
                let mut reader = game::PairedReader::new(open(requests)?, open(replies)?)?;
                Box::new(move || reader.next())
            }
            (Some(set), None) | (None, Some(set)) => {
                let mut reader = open(set)?;
                Box::new(move || reader.next())
            }
            (None, None) => Box::new(|| Ok(None)),
        })
    }
}

/// Reads enough of a file to detect its format. Fails if the file is empty or blank.
fn read_start(path: &Path) -> Result<Vec<u8>, CaptureError> {
    const SNIFFED_BYTES: u64 = 4096;
    let mut start = Vec::new();
    let input = input::open(path, &Progress::default())?;
    // An error after the first bytes is left to the format's reader, which can name the line.
    if let Err(error) = input.take(SNIFFED_BYTES).read_to_end(&mut start)
        && start.is_empty()
    {
        return Err(CaptureError::in_file(path, error));
    }
    if start.trim_ascii().is_empty() {
        return Err(CaptureError::in_file(path, "it is empty"));
    }
    Ok(start)
}

/// Recognises the files that are often given in place of a capture, and says what to do about them.
/// `start` holds the first bytes of a file that is not an intact `.tcap`.
fn diagnose_wrong_file(start: &[u8]) -> Option<&'static str> {
    if start.starts_with(b"TCAP") {
        Some("its line ends were converted; copy and commit a .tcap as binary")
    } else if start.starts_with(b"version https://git-lfs") {
        Some("it is only a pointer of Git LFS; run `git lfs pull`")
    } else if start.starts_with(b"PK\x03\x04") {
        Some("it is a ZIP file or a workbook; unpack it, or save it as CSV")
    } else if start.iter().take(4).any(|byte| *byte == 0) {
        Some(text::NOT_TEXT_ERROR)
    } else {
        None
    }
}

/// Turns a reader into an iterator that gives its first record the time 0, and ends after an error.
fn records_from_time_zero(mut read_record: ReadRecord) -> Records {
    let mut first_time_s = None;
    let mut has_failed = false;
    let records = std::iter::from_fn(move || {
        if has_failed {
            return None;
        }
        let mut result = read_record().transpose()?;
        match &mut result {
            Ok(record) => record.time_s -= *first_time_s.get_or_insert(record.time_s),
            Err(_) => has_failed = true,
        }
        Some(result)
    });
    Box::new(records.fuse())
}
