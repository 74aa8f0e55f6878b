//! `verify`: plays a real game's recording against the simulation, and compares the replies.

use std::path::PathBuf;
use std::slice;

use beamng_mock::{Progress, SimulationOptions, TemporaryUserFolder};
use clap::Args;
use tcom_capture::{Capture, Header, Transcript, tcap};
use tcom_tools::VerifyReport;
use tcom_tools::play::{RequestStream, Schedule};
use tempfile::NamedTempFile;
use tracing::level_filters::LevelFilter;

use super::console::Console;
use super::{CommandResult, Error, exit_code, play, print};

#[derive(Debug, Args)]
pub struct VerifyOptions {
    /// Recordings with both directions: a .tcap, a request and a response capture, or BeamNGpy's
    /// log
    #[arg(value_name = "CAPTURE", required = true)]
    files: Vec<PathBuf>,

    /// A larger distance from a recorded position is a finding
    #[arg(long, value_name = "METRES", default_value = "1")]
    max_error: f64,

    #[command(flatten)]
    simulation: SimulationOptions,
}

pub fn run(options: VerifyOptions) -> CommandResult {
    let mut console = Console::new(LevelFilter::INFO)?;
    let report = console.run_with_progress(|progress| {
        let mut report = VerifyReport::default();
        for capture in Capture::open_all(&options.files)? {
            verify_capture(&capture, options.simulation.clone(), &mut report, progress)?;
        }
        Ok(report)
    })?;
    print(&report);
    Ok(exit_code(report.has_findings(options.max_error)))
}

/// Plays `recorded` into a temporary capture, and adds the differences of the two to `report`.
fn verify_capture(
    recorded: &Capture,
    mut simulation: SimulationOptions,
    report: &mut VerifyReport,
    progress: &Progress,
) -> Result<(), Error> {
    if !recorded.header.has_requests || !recorded.header.has_replies {
        let path = recorded.path().display();
        let message =
            format!("{path}: verify needs the requests and their replies; give both captures");
        return Err(message.into());
    }
    let played_file =
        NamedTempFile::with_prefix("beamng-mock-played-").map_err(platform::with_temp_dir_hint)?;
    simulation.fill_from_header(recorded);
    // A made-up answer need not be refused: it shows as a difference, which `verify` reports.
    simulation.fail_at_end = true;

    let user_folder = TemporaryUserFolder::new()?;
    let sink = tcap::Writer::new(played_file.reopen()?, &Header::new("play", true, true))?;
    let mut transcript = Transcript {
        sinks: vec![Box::new(sink)],
        progress: progress.clone(),
        ..Transcript::default()
    };
    let requests = RequestStream::new(slice::from_ref(recorded), false, progress)?;
    play::play_on_simulation(
        requests,
        Schedule::FULL_SPEED,
        &simulation,
        user_folder.path(),
        None,
        &simulation.new_notices(),
        &mut transcript,
    )?;
    transcript.finish()?;

    let played = Capture::open(&[played_file.path().to_owned()])?;
    Ok(report.add(recorded, &played, progress)?)
}
