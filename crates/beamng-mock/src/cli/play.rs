//! `play`: sends the requests of captures to the simulation or to a live host.

use std::path::{Path, PathBuf};
use std::time::Duration;

use backend_api::Backend;
use beamng_mock::{
    Notices, OnQuit, Progress, SimulationOptions, TemporaryUserFolder, notice_failures,
};
use clap::Args;
use mock_admin::viewer;
use tcom_capture::game::{self, CaptureKind};
use tcom_capture::{Capture, CaptureFormat, Event, Header, Outputs, Sink, Transcript, tcap};
use tcom_tools::play::{PlayTarget, RequestStream, Schedule};
use tcom_tools::{Address, play};
use tracing::level_filters::LevelFilter;

use super::capture::list_written;
use super::console::Console;
use super::view::{ListenOptions, PacedSimulation};
use super::{CommandResult, Error, exit_code, failures, has_extension, print};

/// The installation folder that the simulation reports. A fixed path keeps the replies of two runs
/// equal.
const REPORTED_HOME: &str = "/beamng-mock";
const CANCEL_POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug, Args)]
pub struct PlayOptions {
    /// The game's request captures, .tcap files, BeamNGpy's logs or .csv charts. Several start
    /// together
    #[arg(value_name = "CAPTURE", required = true)]
    files: Vec<PathBuf>,

    /// Write the replies to PREFIX.log; or, if it ends in .tcap, both directions to that file
    #[arg(long, value_name = "PREFIX")]
    output: Option<PathBuf>,

    /// Write PREFIX.<context>.log for each connection instead
    #[arg(long)]
    no_merge: bool,

    /// Replace existing output
    #[arg(long)]
    overwrite: bool,

    /// The least time from one request to the next; -1 follows the recorded times
    #[arg(
        long,
        value_name = "S",
        default_value = "-1",
        value_parser = parse_dt,
        allow_negative_numbers = true
    )]
    dt: f64,

    /// The capture's seconds per wall second, or max
    #[arg(
        long,
        value_name = "X",
        default_value = "1",
        value_parser = parse_speed,
        allow_negative_numbers = true
    )]
    speed: f64,

    /// Play against this running simulator
    #[arg(long, value_name = "HOST:PORT", conflicts_with = "SimulationOptions")]
    to: Option<Address>,

    /// With exit, a Quit in the capture is sent to the host of --to, and ends a real game.
    /// Otherwise it is held back
    #[arg(long, value_name = "ignore|exit", requires = "to")]
    on_quit: Option<OnQuit>,

    #[command(flatten)]
    viewer: ListenOptions,

    #[command(flatten)]
    simulation: SimulationOptions,
}

fn parse_dt(text: &str) -> Result<f64, &'static str> {
    match text.trim().parse() {
        // To the game's player, too, -1 means the recorded times
        // (ge/extensions/tech/capturePlayer.lua).
        Ok(dt_s) if dt_s == -1.0 || (0.0..=3600.0).contains(&dt_s) => Ok(dt_s),
        _ => Err("give -1, or from 0 to 3600 seconds"),
    }
}

fn parse_speed(text: &str) -> Result<f64, &'static str> {
    if text.eq_ignore_ascii_case("max") {
        return Ok(f64::INFINITY);
    }
    match text.trim().parse() {
        Ok(speed) if speed >= 0.001 => Ok(speed),
        _ => Err("give a number from 0.001, or max"),
    }
}

pub fn run(mut options: PlayOptions) -> CommandResult {
    let mut console = Console::new(LevelFilter::INFO)?;
    let captures: Vec<_> = Capture::open_all(&options.files)?
        .into_iter()
        .map(Capture::without_response_capture)
        .collect();
    let has_input_table = captures
        .iter()
        .any(|capture| capture.format == CaptureFormat::InputTable);
    if has_input_table && options.dt >= 0.0 {
        tracing::warn!("--dt replaces the times of the chart");
    }
    if options.to.is_none() {
        for capture in &captures {
            options.simulation.fill_from_header(capture);
        }
    }
    options.simulation.fail_at_end = true;

    // No output may replace a file that the command reads.
    let mut inputs: Vec<_> = captures.iter().flat_map(Capture::protected_files).collect();
    inputs.extend_from_slice(&options.files);
    inputs.extend(options.simulation.warm_up.clone());
    let outputs = Outputs::new(&inputs, options.overwrite);

    let notices = options.simulation.new_notices();
    let mut transcript = Transcript::default();
    if let Some(path) = &options.output {
        transcript.sinks.push(open_sink(path, &options, &outputs)?);
    }
    let result = console.run_with_progress(|progress| {
        play_captures(&captures, &options, &notices, &mut transcript, progress)
    });

    let run_failures = notice_failures(&notices, &notices.report_since_start());
    // A recorded program may have expected its errors, but an input table cannot have.
    let has_unexpected_errors = has_input_table && transcript.errors > 0;
    let has_failed =
        transcript.progress.is_cancelled() || has_unexpected_errors || !run_failures.is_empty();

    // The replies from before a failure are kept, unless they would replace an earlier output.
    let mut written = Vec::new();
    if result.is_ok() || transcript.replies > 0 {
        transcript.finish()?;
        match outputs.first_to_be_replaced() {
            Some(old) if has_failed || result.is_err() => {
                tracing::warn!("the run has failed, so {} is left as it was", old.display());
            }
            _ => written = outputs.commit()?,
        }
    }
    result?;

    failures::log(&notices, &run_failures);
    print(format_summary(&transcript) + &list_written(&written));
    Ok(exit_code(has_failed))
}

/// Opens the writer for `--output`: a `.tcap` of both directions, or else a response capture in the
/// game's format.
fn open_sink(
    path: &Path,
    options: &PlayOptions,
    outputs: &Outputs,
) -> Result<Box<dyn Sink>, Error> {
    if has_extension(path, "tcap") {
        let mut header = Header::new("play", true, true);
        if options.to.is_none() {
            header.options = options.simulation.to_header_options();
        }
        return Ok(Box::new(tcap::Writer::new(outputs.create(path)?, &header)?));
    }

    let prefix = if has_extension(path, "log") {
        path.with_extension("")
    } else {
        path.to_owned()
    };
    let writer = game::Writer::new(&prefix, CaptureKind::Responses, !options.no_merge, outputs)?;
    Ok(Box::new(writer))
}

fn format_summary(transcript: &Transcript) -> String {
    let verb = if transcript.progress.is_cancelled() {
        "Stopped after"
    } else {
        "Played"
    };
    let mut summary = format!(
        "{verb} {} requests. Replies: {}, of which errors: {}.\n",
        transcript.requests, transcript.replies, transcript.errors
    );
    if let Some(error) = &transcript.first_error {
        summary += &format!("The first error is to {error}\n");
    }
    summary
}

/// Plays `captures` against the host of `--to`, or else against a new simulation.
fn play_captures(
    captures: &[Capture],
    options: &PlayOptions,
    notices: &Notices,
    transcript: &mut Transcript,
    progress: &Progress,
) -> Result<(), Error> {
    let requests = check_and_open(captures, progress)?;
    transcript.progress = progress.clone();
    let schedule = Schedule {
        min_gap_s: (options.dt >= 0.0).then_some(options.dt),
        speed: options.speed,
    };
    let listen = options.viewer.has_port().then_some(&options.viewer);

    let Some(host) = options.to.clone() else {
        let mut user_folder = TemporaryUserFolder::new()?;
        let result = play_on_simulation(
            requests,
            schedule,
            &options.simulation,
            user_folder.path(),
            listen,
            notices,
            transcript,
        );
        user_folder.keep_if_it_has_results(None);
        return result;
    };

    let _viewer = match listen {
        Some(listen) => {
            Some(listen.serve_live(viewer::WorldAccess::TrafficOnly, notices, transcript)?)
        }
        None => None,
    };
    let sends_quit = options.on_quit == Some(OnQuit::Exit);
    let playing = play::against_host(requests, schedule, host, sends_quit, transcript);
    let cancelled = async {
        while !progress.is_cancelled() {
            tokio::time::sleep(CANCEL_POLL_INTERVAL).await;
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(async {
        tokio::select! {
            result = playing => Ok(result?),
            () = cancelled => Ok(()),
        }
    })
}

/// Opens the requests of `captures`, and sets the total of `progress` to their number.
///
/// The captures are read through once first, so that a mistake in them stops the command before
/// anything is sent.
fn check_and_open(captures: &[Capture], progress: &Progress) -> Result<RequestStream, Error> {
    let mut request_count = 0;
    for record in RequestStream::new(captures, true, progress)? {
        if matches!(record?.event, Event::Request(_)) {
            request_count += 1;
        }
    }
    progress.begin(request_count);
    // From here on `progress` counts requests, so the second reading must not add its bytes.
    Ok(RequestStream::new(captures, true, &Progress::default())?)
}

/// Plays `requests` against a new simulation. `temporary_folder` is its user folder unless
/// `options` name one. With `listen`, a viewer shows the simulation meanwhile.
pub fn play_on_simulation(
    requests: RequestStream,
    schedule: Schedule,
    options: &SimulationOptions,
    temporary_folder: &Path,
    listen: Option<&ListenOptions>,
    notices: &Notices,
    transcript: &mut Transcript,
) -> Result<(), Error> {
    let mut options = options.clone();
    if options.user_path.is_none() && options.advertise_user_path.is_none() {
        // The name of the temporary folder differs in every run, and must not reach a reply.
        options.advertise_user_path = Some(format!("{REPORTED_HOME}/user"));
    }
    let user_path = std::path::absolute(options.user_path.as_deref().unwrap_or(temporary_folder))?;
    let home = Path::new(REPORTED_HOME);
    let simulation =
        options.build_backend(&user_path, home, None, notices, &Progress::default())?;

    let (mut backend, _viewer): (Box<dyn Backend>, _) = match listen {
        None => (Box::new(simulation), None),
        Some(listen) => {
            let paced =
                PacedSimulation::new(simulation, schedule.speed, transcript.progress.clone());
            let world = viewer::WorldAccess::Simulation(paced.simulation.clone());
            let viewer = listen.serve_live(world, notices, transcript)?;
            (Box::new(paced), Some(viewer))
        }
    };
    let target = PlayTarget {
        backend: &mut *backend,
        notices,
        protocol: options.protocol,
        until_s: None,
    };
    play::against_backend(requests, schedule, target, transcript)?;
    Ok(())
}
