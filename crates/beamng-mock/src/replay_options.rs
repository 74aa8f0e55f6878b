//! The options of a replay, and the backend that they make.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use replay_backend::{Recording, ReplayBackend};
use tcom_capture::{Capture, Comparison, Progress};
use tcom_protocol::{Backend, Matching};

use crate::StartError;

/// Which captures a server answers from, and how closely clients must follow them.
#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Replay")]
// The default id would be that of the `replay` command's own group.
#[group(id = "ReplayOptions")]
#[non_exhaustive]
pub struct Replay {
    /// Answer from these captures, as the replay command does
    #[arg(
        long = "replay",
        id = "replay",
        value_name = "CAPTURE[,CAPTURE]",
        value_delimiter = ','
    )]
    pub captures: Vec<PathBuf>,

    /// sequence: each connection's order; request: by content, in any order; time: by the count of
    /// steps
    #[arg(
        long = "match",
        value_name = "sequence|request|time",
        default_value = "sequence"
    )]
    pub matching: Matching,

    /// What answers a request that the recording cannot
    #[arg(
        long,
        value_name = "error|sim",
        default_value = "error",
        ignore_case = true,
        hide_possible_values = true
    )]
    pub on_miss: OnMiss,

    /// Whether replies take as long as they did
    #[arg(
        long,
        value_name = "none|recorded",
        default_value = "none",
        ignore_case = true,
        hide_possible_values = true
    )]
    pub timing: Timing,

    /// When two requests are the same.
    #[command(flatten)]
    pub leniency: Leniency,
}

/// When two messages are the same.
#[derive(Debug, Clone, Args)]
#[non_exhaustive]
pub struct Leniency {
    /// Numbers are equal within this; it is relative for numbers above 1
    #[arg(long, value_name = "X", default_value = "0.000001", value_parser = tolerance, allow_negative_numbers = true)]
    pub tolerance: f64,

    /// Fields that do not count, by key or dotted path, beside UUIDs and this machine's paths
    #[arg(long, value_name = "FIELD[,FIELD]", value_delimiter = ',')]
    pub ignore: Vec<String>,
}

/// The value of `--on-miss`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum OnMiss {
    /// An error reply, and a failed run.
    Error,
    /// A simulation that has heard every request.
    Sim,
}

/// The value of `--timing`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Timing {
    /// At once.
    None,
    /// After the recorded latency.
    Recorded,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|tolerance| (0.0..=1e9).contains(tolerance))
        .ok_or("give a number from 0")
}

impl Leniency {
    /// The rules that it stands for.
    #[doc(hidden)]
    pub fn comparison(&self) -> Comparison {
        let ignored = self
            .ignore
            .iter()
            .map(|field| field.trim().to_owned())
            .filter(|field| !field.is_empty());
        Comparison::new(self.tolerance, &ignored.collect::<Vec<_>>())
    }
}

impl Replay {
    /// `simulation` is called only if misses need one.
    pub(crate) fn backend(
        &self,
        captures: &[Capture],
        simulation: impl FnOnce() -> Result<Box<dyn Backend>, StartError>,
        progress: &Progress,
    ) -> Result<ReplayBackend, StartError> {
        let recording = Recording::load(
            captures,
            self.matching,
            self.leniency.comparison(),
            progress,
        )?;
        let fallback = (self.on_miss == OnMiss::Sim).then(simulation).transpose()?;
        Ok(ReplayBackend::new(
            recording,
            self.timing == Timing::Recorded,
            fallback,
        ))
    }
}
