//! `capture info`, `merge`, `convert` and `diff`: the commands that work on capture files alone.

use std::path::{Path, PathBuf};

use beamng_mock::{Progress, Tolerance, parse};
use clap::{Args, Subcommand, ValueEnum};
use tcom_capture::game::{self, CaptureKind, RESPONSE_SUFFIX};
use tcom_capture::{
    Capture, Event, Filter, Header, InputTableWriter, Outputs, SampleWriter, Scrubber, Selection,
    Sink, tcap,
};
use tcom_protocol::serde_value::Plain;
use tcom_tools::CaptureInfo;
use tracing::level_filters::LevelFilter;

use super::console::Console;
use super::{CommandResult, Error, exit_code, has_extension, print};

#[derive(Debug, Subcommand)]
pub enum CaptureCommand {
    /// Summarise a capture
    Info {
        /// One file, or a request capture and its response capture
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        /// Print the summary as JSON
        #[arg(long)]
        json: bool,
    },
    /// Merge the game's NAME.<context>.log files into NAME.log, and keep them
    Merge {
        /// Any one of the files to merge
        file: PathBuf,
        /// Replace an existing NAME.log
        #[arg(long)]
        overwrite: bool,
    },
    /// Write a capture, or a part of it, in another form
    Convert(ConvertOptions),
    /// Compare two captures; exit with 1 if they differ
    Diff {
        /// A capture, or REQUESTS,RESPONSES
        first: PathBuf,
        /// Another capture, in any form
        second: PathBuf,
        #[command(flatten)]
        tolerance: Tolerance,
    },
}

#[derive(Debug, Args)]
pub struct ConvertOptions {
    /// One file, or a request capture and its response capture
    #[arg(value_name = "IN", required = true, num_args = 1..)]
    files: Vec<PathBuf>,
    /// Ends in .tcap, .log (the game's form), .csv (a chart) or .json.gz (samples)
    out: PathBuf,
    /// Keep what comes from this time of the capture on
    #[arg(
        long,
        value_name = "SECONDS",
        value_parser = parse::seconds,
        allow_negative_numbers = true
    )]
    from: Option<f64>,
    /// Keep what comes up to this time
    #[arg(
        long,
        visible_alias = "to",
        value_name = "SECONDS",
        value_parser = parse::seconds,
        allow_negative_numbers = true
    )]
    until: Option<f64>,
    /// Keep these vehicles' connections, beside the game engine's
    #[arg(long, value_name = "NAME[,NAME]", value_delimiter = ',')]
    vehicle: Vec<String>,
    /// Keep these types of request, with their replies
    #[arg(long = "type", value_name = "TYPE[,TYPE]", value_delimiter = ',')]
    kind: Vec<String>,
    /// Keep these keys of Electrics; for a chart, these columns
    #[arg(long, value_name = "NAME[,NAME]", value_delimiter = ',')]
    signal: Vec<String>,
    /// Keep one direction
    #[arg(long)]
    only: Option<Direction>,
    /// In a chart, leave out the rows in which nothing has changed
    #[arg(long)]
    changes_only: bool,
    /// Take users' names out of paths, so that the recording can be committed
    #[arg(long)]
    scrub: bool,
    /// Replace existing output
    #[arg(long)]
    overwrite: bool,
}

/// The value of `--only`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Direction {
    Requests,
    Responses,
}

pub fn run(command: CaptureCommand) -> CommandResult {
    let (text, has_finding) = Console::new(LevelFilter::INFO)?
        .run_with_progress(|progress| execute(command, progress))?;
    print(text);
    Ok(exit_code(has_finding))
}

/// Returns the text to print, and whether the command has a finding.
fn execute(command: CaptureCommand, progress: &Progress) -> Result<(String, bool), Error> {
    match command {
        CaptureCommand::Info { files, json } => {
            let info = CaptureInfo::read(Capture::open(&files)?, progress)?;
            let text = if json {
                serde_json::to_string_pretty(&Plain(&info.to_table()))? + "\n"
            } else {
                info.to_string()
            };
            Ok((text, false))
        }
        CaptureCommand::Merge { file, overwrite } => {
            let merged = game::merge(&file, overwrite, progress)?;
            Ok((list_written(&[merged]), false))
        }
        CaptureCommand::Convert(options) => {
            let written = convert(options, progress)?;
            Ok((list_written(&written), false))
        }
        CaptureCommand::Diff {
            first,
            second,
            tolerance,
        } => {
            let first = open_diff_operand(first)?;
            let second = open_diff_operand(second)?;
            let diff = tcom_tools::diff(&first, &second, &tolerance.comparison(), progress)?;
            Ok((diff.to_string(), !diff.is_empty()))
        }
    }
}

/// Formats a "Wrote" line for each capture in `paths`. Attachments, such as images, are left out.
pub fn list_written(paths: &[PathBuf]) -> String {
    paths
        .iter()
        .filter(|path| !game::is_attachment(path))
        .map(|path| format!("Wrote {}\n", path.display()))
        .collect()
}

/// Runs `capture convert`, and returns the files that it has written.
fn convert(options: ConvertOptions, progress: &Progress) -> Result<Vec<PathBuf>, Error> {
    let capture = Capture::open(&options.files)?;
    let mut header = capture.header.clone();
    match options.only {
        Some(Direction::Requests) => header.has_replies = false,
        Some(Direction::Responses) => header.has_requests = false,
        None => {}
    }
    if !header.has_requests && !header.has_replies {
        let path = capture.path().display();
        return Err(format!("{path} holds only the other direction").into());
    }

    let outputs = Outputs::new(&capture.protected_files(), options.overwrite);
    let selection = build_selection(&options, &capture, progress)?;
    if let Some(scrubber) = &selection.scrubber {
        scrubber.scrub(&mut header.options);
    }
    let mut filter = Filter::new(selection, capture.header.has_requests);
    let mut sinks = open_sinks(&options, &header, &outputs)?;

    let mut has_kept_any = false;
    let mut has_streams = false;
    let mut last_s = 0.0;
    for record in capture.records(progress)? {
        let mut record = record?;
        has_streams |= matches!(record.event, Event::Stream(_));
        let is_wanted_direction = match record.event {
            Event::Request(_) => header.has_requests,
            _ => header.has_replies,
        };
        // The filter comes first, since it has to see the records of both directions.
        let is_kept = filter.apply(&mut record) && is_wanted_direction;
        for sink in &mut sinks {
            if is_kept {
                sink.write(&record)?;
            } else {
                sink.on_skipped(&record);
            }
        }
        has_kept_any |= is_kept;
        last_s = record.time_s;
    }

    if let Some(name) = filter.unmatched_names().next() {
        let message = format!(
            "the recording has no vehicle, type or signal '{name}'; \
             `capture info` lists what it has"
        );
        return Err(message.into());
    }
    let is_past_end = |limit_s: Option<f64>| limit_s.is_some_and(|limit_s| limit_s > last_s);
    if is_past_end(options.from) || is_past_end(options.until) {
        tracing::warn!(
            "--from and --until count wall time, of which the capture has {last_s:.3} s"
        );
    }
    if has_streams && has_extension(&options.out, "log") {
        tracing::warn!("the game's form holds no streamed frames; keep the .tcap to replay them");
    }
    if !has_kept_any {
        return Err("no record is left to write".into());
    }

    for sink in &mut sinks {
        sink.finish()?;
    }
    Ok(outputs.commit()?)
}

/// Collects the options that choose and scrub records. `--scrub` reads `capture` through once.
fn build_selection(
    options: &ConvertOptions,
    capture: &Capture,
    progress: &Progress,
) -> Result<Selection, Error> {
    // For an input table, `--signal` names columns, and the writer picks those.
    let signals = if has_extension(&options.out, "csv") {
        Vec::new()
    } else {
        options.signal.clone()
    };
    let scrubber = if options.scrub {
        Some(Scrubber::learn_from(capture, progress)?)
    } else {
        None
    };
    Ok(Selection {
        from_s: options.from,
        until_s: options.until,
        vehicles: options.vehicle.clone(),
        kinds: options.kind.clone(),
        signals,
        scrubber,
    })
}

/// Opens the writers for the format that the name of the output file asks for.
fn open_sinks(
    options: &ConvertOptions,
    header: &Header,
    outputs: &Outputs,
) -> Result<Vec<Box<dyn Sink>>, Error> {
    let out = &options.out;
    let name = out.to_string_lossy().to_lowercase();
    if name.ends_with(".log") {
        return open_game_sinks(&out.with_extension(""), header, outputs);
    }

    let sink: Box<dyn Sink> = if name.ends_with(".tcap") {
        Box::new(tcap::Writer::new(outputs.create(out)?, header)?)
    } else if name.ends_with(".csv") {
        let file = outputs.create(out)?;
        Box::new(InputTableWriter::new(
            file,
            &options.signal,
            options.changes_only,
        )?)
    } else if name.ends_with(".json.gz") {
        Box::new(SampleWriter::new(outputs.create(out)?)?)
    } else {
        let out = out.display();
        return Err(format!("{out}: the name must end in .tcap, .log, .csv or .json.gz").into());
    };
    Ok(vec![sink])
}

/// Opens the writers for the game's format, which has one file for each direction.
fn open_game_sinks(
    prefix: &Path,
    header: &Header,
    outputs: &Outputs,
) -> Result<Vec<Box<dyn Sink>>, Error> {
    let open = |prefix: &Path, kind| game::Writer::new(prefix, kind, true, outputs).map(Box::new);
    if !header.has_requests {
        return Ok(vec![open(prefix, CaptureKind::Responses)?]);
    }

    let mut response_prefix = prefix.as_os_str().to_owned();
    response_prefix.push(RESPONSE_SUFFIX);
    let response_prefix = Path::new(&response_prefix);
    if header.has_replies {
        return Ok(vec![
            open(prefix, CaptureKind::Requests)?,
            open(response_prefix, CaptureKind::Responses)?,
        ]);
    }

    // A reader would take an older response capture for the replies to the new requests.
    game::supersede(response_prefix, CaptureKind::Responses, outputs)?;
    Ok(vec![open(prefix, CaptureKind::Requests)?])
}

/// Opens one operand of `capture diff`: a file or, if none has that name, `REQUESTS,RESPONSES`.
fn open_diff_operand(path: PathBuf) -> Result<Capture, Error> {
    let files = match path.to_str().and_then(|text| text.split_once(',')) {
        Some((requests, responses)) if !path.exists() => vec![requests.into(), responses.into()],
        _ => vec![path],
    };
    Ok(Capture::open(&files)?)
}
