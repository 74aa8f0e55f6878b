//! `play` and `verify`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use beamng_mock::{Notices, OnQuit, Progress, TemporaryUserFolder, World, notice_failures};
use clap::Args;
use mock_admin::viewer;
use tcom_capture::game::{self, Kind};
use tcom_capture::{Capture, Event, Form, Header, Outputs, tcap};
use tcom_protocol::Backend;
use tcom_tools::play::{Schedule, Script, Stage, Transcript, against_backend, against_host};
use tcom_tools::{Address, Verdict};
use tracing::level_filters::LevelFilter;

use super::console::Console;
use super::view::{Place, Shown};
use super::{Error, Outcome, report, verdict};

/// The reported folders, the same in every run.
const NEUTRAL_HOME: &str = "/beamng-mock";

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
    #[arg(long, value_name = "S", default_value = "-1", value_parser = gap, allow_negative_numbers = true)]
    dt: f64,

    /// The capture's seconds per wall second, or max
    #[arg(long, value_name = "X", default_value = "1", value_parser = speed, allow_negative_numbers = true)]
    speed: f64,

    /// Play against this running simulator
    #[arg(long, value_name = "HOST:PORT", conflicts_with = "World")]
    to: Option<Address>,

    /// With exit, a Quit in the capture is sent to the host of --to, and ends a real game.
    /// Otherwise it is held back
    #[arg(long, value_name = "ignore|exit", requires = "to")]
    on_quit: Option<OnQuit>,

    #[command(flatten)]
    viewer: Place,

    #[command(flatten)]
    world: World,
}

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
    world: World,
}

fn gap(text: &str) -> Result<f64, &'static str> {
    text.trim()
        .parse()
        .ok()
        .filter(|gap_s| *gap_s == -1.0 || (0.0..=3600.0).contains(gap_s))
        .ok_or("give -1, or from 0 to 3600 seconds")
}

fn speed(text: &str) -> Result<f64, &'static str> {
    let speed = if text.eq_ignore_ascii_case("max") {
        Some(f64::INFINITY)
    } else {
        text.trim().parse().ok()
    };
    speed
        .filter(|speed| *speed >= 0.001)
        .ok_or("give a number from 0.001, or max")
}

pub fn play(
    PlayOptions {
        files,
        output,
        no_merge,
        overwrite,
        dt,
        speed,
        to,
        on_quit,
        viewer,
        mut world,
    }: PlayOptions,
) -> Outcome {
    let mut console = Console::new(LevelFilter::INFO)?;
    let captures: Vec<_> = Capture::open_all(&files)?
        .into_iter()
        .map(Capture::without_response_capture)
        .collect();
    let has_chart = captures.iter().any(|capture| capture.form == Form::Chart);
    if has_chart && dt >= 0.0 {
        tracing::warn!("--dt replaces the times of the chart");
    }
    captures
        .iter()
        .filter(|_| to.is_none())
        .for_each(|capture| world.fill_from(capture));
    let inputs: Vec<_> = captures
        .iter()
        .flat_map(Capture::protected_files)
        .chain(files)
        .chain(world.warm_up.clone())
        .collect();
    world.fail_at_end = true;
    let (outputs, notices) = (Outputs::new(&inputs, overwrite), world.notices());
    let mut transcript = Transcript::default();
    match output {
        Some(path)
            if path
                .extension()
                .is_some_and(|ending| ending.eq_ignore_ascii_case("tcap")) =>
        {
            let options = if to.is_none() {
                world.to_options()
            } else {
                Default::default()
            };
            let header = Header {
                options,
                ..Header::new("play", true, true)
            };
            transcript.sinks.push(Box::new(tcap::Writer::new(
                outputs.create(&path)?,
                &header,
            )?));
        }
        Some(path) => {
            let prefix = if path
                .extension()
                .is_some_and(|ending| ending.eq_ignore_ascii_case("log"))
            {
                path.with_extension("")
            } else {
                path
            };
            transcript.sinks.push(Box::new(game::Writer::new(
                &prefix,
                Kind::Responses,
                !no_merge,
                &outputs,
            )?));
        }
        None => {}
    }

    let schedule = Schedule {
        gap_s: Some(dt).filter(|gap_s| *gap_s >= 0.0),
        speed,
    };
    let outcome = console.run(|progress| {
        let script = checked_script(&captures, progress)?;
        transcript.progress = progress.clone();
        let viewer = Some(&viewer).filter(|place| place.is_given());
        let Some(host) = to else {
            let mut temporary = TemporaryUserFolder::new()?;
            let played = simulate(script, schedule, &world, temporary.path(), viewer, &notices, &mut transcript);
            temporary.keep_results(None);
            return played;
        };
        let _viewer =
            viewer.map(|place| place.watch(viewer::World::Revealed, &notices, &mut transcript)).transpose()?;
        let cancelled = async {
            while !progress.is_cancelled() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            tokio::select! {
                outcome = against_host(script, schedule, host, on_quit == Some(OnQuit::Exit), &mut transcript) => Ok(outcome?),
                () = cancelled => Ok(()),
            }
        })
    });
    let failures = notice_failures(&notices, &notices.report_since_start());
    // A program may have expected its errors, but a chart has not.
    let has_failed = transcript.progress.is_cancelled()
        || has_chart && transcript.errors > 0
        || !failures.is_empty();
    let mut written = Vec::new();
    // The replies from before a failure are kept, unless they would take the place of an earlier
    // output.
    if outcome.is_ok() || transcript.replies > 0 {
        transcript.finish()?;
        match outputs
            .first_to_be_replaced()
            .filter(|_| has_failed || outcome.is_err())
        {
            Some(old) => {
                tracing::warn!("the run has failed, so {} is left as it was", old.display())
            }
            None => written = outputs.commit()?,
        }
    }
    outcome?;
    verdict::log(&notices, &failures);
    let Transcript {
        requests,
        replies,
        errors,
        first_error,
        progress,
        ..
    } = &transcript;
    let first_error = first_error
        .iter()
        .map(|error| format!("The first error is to {error}\n"));
    let written = written
        .iter()
        .filter(|path| !game::is_attachment(path))
        .map(|path| format!("Wrote {}\n", path.display()));
    let verb = if progress.is_cancelled() {
        "Stopped after"
    } else {
        "Played"
    };
    let details: String = first_error.chain(written).collect();
    report(
        format_args!(
            "{verb} {requests} requests. Replies: {replies}, of which errors: {errors}.\n{details}"
        ),
        has_failed,
    )
}

/// Reads the captures through first, so that a mistake in them stops the job before anything is
/// sent.
fn checked_script(captures: &[Capture], progress: &Progress) -> Result<Script, Error> {
    let mut requests = 0;
    for record in Script::new(captures, true, progress)? {
        requests += u64::from(matches!(record?.event, Event::Request(_)));
    }
    progress.begin(requests);
    Ok(Script::new(captures, true, &Progress::default())?)
}

fn simulate(
    script: Script,
    schedule: Schedule,
    world: &World,
    temporary_folder: &Path,
    viewer: Option<&Place>,
    notices: &Notices,
    transcript: &mut Transcript,
) -> Result<(), Error> {
    let mut world = world.clone();
    if world.user_path.is_none() {
        world
            .advertise_user_path
            .get_or_insert(format!("{NEUTRAL_HOME}/user"));
    }
    let user_path = std::path::absolute(world.user_path.as_deref().unwrap_or(temporary_folder))?;
    let simulation = world.simulation(
        &user_path,
        Path::new(NEUTRAL_HOME),
        None,
        notices,
        &Progress::default(),
    )?;
    let (mut backend, _viewer): (Box<dyn Backend>, _) = match viewer {
        None => (Box::new(simulation), None),
        Some(place) => {
            let shown = Shown::new(simulation, schedule.speed, transcript.progress.clone());
            let viewer = place.watch(
                viewer::World::Shared(shown.simulation.clone()),
                notices,
                transcript,
            )?;
            (Box::new(shown), Some(viewer))
        }
    };
    let stage = Stage {
        backend: &mut *backend,
        raise: &mut |notice| notices.raise(notice),
        protocol: world.protocol,
        until_s: None,
    };
    Ok(against_backend(script, schedule, stage, transcript)?)
}

pub fn verify(
    VerifyOptions {
        files,
        max_error,
        world,
    }: VerifyOptions,
) -> Outcome {
    let mut console = Console::new(LevelFilter::INFO)?;
    let verdict = console.run(|progress| {
        let mut verdict = Verdict::default();
        for capture in Capture::open_all(&files)? {
            if !(capture.header.has_requests && capture.header.has_replies) {
                return Err(format!(
                    "{}: verify needs the requests and their replies; give both captures",
                    capture.path().display()
                )
                .into());
            }
            let played = tempfile::NamedTempFile::with_prefix("beamng-mock-played-");
            let (mut world, played) = (
                world.clone(),
                played.map_err(platform::blame_temporary_folder)?,
            );
            world.fill_from(&capture);
            // A made-up answer shows as a difference, and differences are what `verify` reports.
            world.fail_at_end = true;
            let temporary = TemporaryUserFolder::new()?;
            let sink = tcap::Writer::new(played.reopen()?, &Header::new("play", true, true))?;
            let mut transcript = Transcript {
                sinks: vec![Box::new(sink)],
                progress: progress.clone(),
                ..Transcript::default()
            };
            let script = Script::new(std::slice::from_ref(&capture), false, progress)?;
            simulate(
                script,
                Schedule::AT_ONCE,
                &world,
                temporary.path(),
                None,
                &world.notices(),
                &mut transcript,
            )?;
            transcript.finish()?;
            verdict.add(
                &capture,
                &Capture::open(&[played.path().to_owned()])?,
                progress,
            )?;
        }
        Ok(verdict)
    })?;
    report(&verdict, verdict.has_findings(max_error))
}
