//! Tells the forms apart, and finds the files that belong together.

use std::io::Read;
use std::path::{Path, PathBuf};

use crate::game::{self, Kind, Set};
use crate::{CaptureError, Header, Place, Progress, Record, chart, client_log, input, tcap, text};

/// The records of a capture, in order. The first error is the last item.
pub type Records = Box<dyn Iterator<Item = Result<Record, CaptureError>> + Send>;

/// The forms that can be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The project's own.
    Tcap,
    /// The game's requests, its replies, or both.
    Game,
    /// What BeamNGpy logs under `log_communication`.
    ClientLog,
    /// A table of inputs over time.
    Chart,
}

/// One recording, which may lie in several files.
#[derive(Debug, Clone)]
pub struct Capture {
    /// Its form.
    pub form: Form,
    /// What it holds.
    pub header: Header,
    /// All its files, attachments aside.
    pub files: Vec<PathBuf>,
    requests: Option<Set>,
    replies: Option<Set>,
}

impl Capture {
    /// The recordings that these files name. The game's request and response captures are paired in
    /// order.
    pub fn open_all(paths: &[PathBuf]) -> Result<Vec<Self>, CaptureError> {
        let (mut captures, mut sets) = (Vec::<Self>::new(), Vec::new());
        // A shell's `name*` brings the attachments along.
        for path in paths
            .iter()
            .filter(|path| paths.len() == 1 || !game::is_attachment(path))
        {
            let capture = Self::open_one(path)?;
            match capture.requests.as_ref().or(capture.replies.as_ref()) {
                Some(set) if sets.contains(&set.identity()) => continue,
                set => sets.extend(set.map(Set::identity)),
            }
            let lacks_it = |other: &&mut Self| {
                other.form == Form::Game
                    && capture.form == Form::Game
                    && (other.requests.is_none() && capture.replies.is_none()
                        || other.replies.is_none() && capture.requests.is_none())
            };
            match captures.iter_mut().find(lacks_it) {
                Some(other) => {
                    *other = Self::game(
                        other.requests.take().or(capture.requests),
                        other.replies.take().or(capture.replies),
                    );
                }
                None => captures.push(capture),
            }
        }
        for capture in captures
            .iter_mut()
            .filter(|capture| capture.replies.is_none())
        {
            if let Some(replies) = capture.requests.as_ref().and_then(Set::responses_beside) {
                tracing::debug!("the replies are in {}", replies.files[0].display());
                *capture = Self::game(capture.requests.take(), Some(replies));
            }
        }
        match paths.first().filter(|_| captures.is_empty()) {
            Some(path) => Err(CaptureError::in_file(
                path,
                "it is an attachment; give the capture that it belongs to",
            )),
            None => Ok(captures),
        }
    }

    /// The one recording that these files name.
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

    fn open_one(path: &Path) -> Result<Self, CaptureError> {
        const SNIFFED_BYTES: u64 = 4096;
        let mut start = Vec::new();
        // A damaged rest is reported by the reader, which knows the line.
        match input::open(path, &Progress::default())?
            .take(SNIFFED_BYTES)
            .read_to_end(&mut start)
        {
            Err(error) if start.is_empty() => return Err(CaptureError::in_file(path, error)),
            _ if start.trim_ascii().is_empty() => {
                return Err(CaptureError::in_file(path, "it is empty"));
            }
            _ => {}
        }
        let (form, header) = if start.starts_with(tcap::MAGIC) {
            (
                Form::Tcap,
                tcap::Reader::open(path, &Progress::default())?.header,
            )
        } else if start.starts_with(b"TCAP") {
            return Err(CaptureError::in_file(
                path,
                "its line ends were converted; copy and commit a .tcap as binary",
            ));
        } else if start.starts_with(b"version https://git-lfs") {
            return Err(CaptureError::in_file(
                path,
                "it is only a pointer of Git LFS; run `git lfs pull`",
            ));
        } else if start.starts_with(b"PK\x03\x04") {
            return Err(CaptureError::in_file(
                path,
                "it is a ZIP file or a workbook; unpack it, or save it as CSV",
            ));
        } else if start.iter().take(4).any(|byte| *byte == 0) {
            return Err(CaptureError::in_file(path, text::NO_TEXT));
        } else if start.trim_ascii_start().starts_with(b"TECH ") {
            let set = Set::around(path)?;
            return Ok(if set.kind == Kind::Requests {
                Self::game(Some(set), None)
            } else {
                Self::game(None, Some(set))
            });
        } else if chart::looks_like(path, &start) {
            (Form::Chart, Header::new("chart", true, false))
        } else if client_log::Reader::open(path, &Progress::default())?
            .next()?
            .is_some()
        {
            (Form::ClientLog, Header::new("client", true, true))
        } else {
            return Err(Place { number: 1, ..Place::start(path) }.error(
                "this is no .tcap, no capture of the game (TECH CAPTURE or TECH RESPONSE) and no .csv chart. \
                If it is BeamNGpy's log, it needs log_communication=True and level=logging.DEBUG",
            ));
        };
        Ok(Self {
            form,
            header,
            files: vec![path.to_owned()],
            requests: None,
            replies: None,
        })
    }

    fn game(requests: Option<Set>, replies: Option<Set>) -> Self {
        let header = Header::new("game", requests.is_some(), replies.is_some());
        let files = requests
            .iter()
            .chain(&replies)
            .flat_map(|set| set.files.clone())
            .collect();
        Self {
            form: Form::Game,
            header,
            files,
            requests,
            replies,
        }
    }

    /// Lets go of a response capture that is not needed, so that it may be written anew.
    pub fn without_response_capture(self) -> Self {
        if self.requests.is_some() {
            Self::game(self.requests, None)
        } else {
            self
        }
    }

    /// The files that a job which reads it must leave alone.
    pub fn protected_files(&self) -> Vec<PathBuf> {
        self.requests
            .iter()
            .chain(&self.replies)
            .flat_map(Set::all_files)
            .chain(self.files.clone())
            .collect()
    }

    /// The first of its files, to name it by.
    pub fn path(&self) -> &Path {
        &self.files[0]
    }

    /// Reads it. Times count from its first record, except in a chart, which has its own zero.
    pub fn records(&self, progress: &Progress) -> Result<Records, CaptureError> {
        progress.begin(
            self.files
                .iter()
                .filter_map(|file| file.metadata().ok())
                .map(|file| file.len())
                .sum(),
        );
        let mut next: Box<dyn FnMut() -> Result<Option<Record>, CaptureError> + Send> =
            match self.form {
                Form::Chart => {
                    return Ok(Box::new(
                        chart::read(self.path(), progress)?.into_iter().map(Ok),
                    ));
                }
                Form::Tcap => {
                    let mut reader = tcap::Reader::open(self.path(), progress)?;
                    Box::new(move || reader.next())
                }
                Form::ClientLog => {
                    let mut reader = client_log::Reader::open(self.path(), progress)?;
                    Box::new(move || reader.next())
                }
                Form::Game => {
                    let open = |set: &Option<Set>| {
                        set.as_ref()
                            .map(|set| game::Reader::open(set, progress))
                            .transpose()
                    };
                    match (open(&self.requests)?, open(&self.replies)?) {
                        (Some(requests), Some(replies)) => {
                            let mut pair = game::Pair::new(requests, replies)?;
                            Box::new(move || pair.next())
                        }
                        (one, other) => {
                            let mut reader = one.or(other);
                            Box::new(move || reader.as_mut().map_or(Ok(None), game::Reader::next))
                        }
                    }
                }
            };
        let (mut first_s, mut has_failed) = (None, false);
        let rebased = move || {
            let record = if has_failed { None } else { next().transpose() }?;
            has_failed = record.is_err();
            Some(record.map(|record| Record {
                time_s: record.time_s - *first_s.get_or_insert(record.time_s),
                ..record
            }))
        };
        Ok(Box::new(std::iter::from_fn(rebased).fuse()))
    }
}
