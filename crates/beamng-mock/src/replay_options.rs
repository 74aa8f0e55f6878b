//! The options of a replay, and the backend that they describe.

use std::path::PathBuf;

use backend_api::{Backend, Matching};
use clap::{Args, ValueEnum};
use replay_backend::{Recording, ReplayBackend};
use tcom_capture::{Capture, Comparison, Progress};

use crate::StartError;

/// Which captures a server answers from, and how closely clients must follow them.
#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "Replay")]
#[non_exhaustive]
pub struct ReplayOptions {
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

    /// The fallback for a request that the recording cannot answer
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

    /// How much a request may differ from the recorded one and still match it.
    #[command(flatten)]
    pub tolerance: Tolerance,
}

/// How much two messages may differ and still count as equal.
#[derive(Debug, Clone, Args)]
#[non_exhaustive]
pub struct Tolerance {
    /// Numbers are equal within this; it is relative for numbers above 1
    #[arg(
        long,
        value_name = "X",
        default_value = "0.000001",
        value_parser = parse_tolerance,
        allow_negative_numbers = true
    )]
    pub tolerance: f64,

    /// Fields that do not count, by key or dotted path, beside UUIDs and this machine's paths
    #[arg(long, value_name = "FIELD[,FIELD]", value_delimiter = ',')]
    pub ignore: Vec<String>,
}

/// The value of `--on-miss`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum OnMiss {
    /// The request gets an error reply, and the run fails.
    Error,
    /// A simulation answers, which has also received every earlier request.
    Sim,
}

/// The value of `--timing`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
#[non_exhaustive]
pub enum Timing {
    /// Replies are sent at once.
    None,
    /// Replies are sent after their recorded latency.
    Recorded,
}

fn parse_tolerance(text: &str) -> Result<f64, &'static str> {
    match text.trim().parse() {
        Ok(tolerance) if (0.0..=1e9).contains(&tolerance) => Ok(tolerance),
        _ => Err("give a number from 0"),
    }
}

impl Tolerance {
    /// Builds the comparison that these options describe.
    #[doc(hidden)]
    pub fn comparison(&self) -> Comparison {
        let ignored: Vec<_> = self
            .ignore
            .iter()
            .map(|field| field.trim().to_owned())
            .filter(|field| !field.is_empty())
            .collect();
        Comparison::new(self.tolerance, &ignored)
    }
}

impl ReplayOptions {
    /// Loads `captures` into a replay backend. `build_fallback` is called only under
    /// `--on-miss sim`, and gives the simulation that answers the misses.
    pub(crate) fn build_backend(
        &self,
        captures: &[Capture],
        build_fallback: impl FnOnce() -> Result<Box<dyn Backend>, StartError>,
        progress: &Progress,
    ) -> Result<ReplayBackend, StartError> {
        let comparison = self.tolerance.comparison();
        let recording = Recording::load(captures, self.matching, comparison, progress)?;
        let fallback = match self.on_miss {
            OnMiss::Sim => Some(build_fallback()?),
            OnMiss::Error => None,
        };
        let keeps_timing = self.timing == Timing::Recorded;
        Ok(ReplayBackend::new(recording, keeps_timing, fallback))
    }
}
