//! `capture info`, `merge`, `convert` and `diff`.

use std::path::{Path, PathBuf};

use beamng_mock::{Leniency, Progress, seconds};
use clap::{Args, Subcommand, ValueEnum};
use tcom_capture::game::{self, Kind, RESPONSE_SUFFIX};
use tcom_capture::{
    Capture, ChartWriter, Event, Filter, Header, Outputs, SampleWriter, Scrubber, Selection, Sink,
    tcap,
};
use tcom_protocol::serde_value::Plain;
use tcom_tools::Info;
use tracing::level_filters::LevelFilter;

use super::console::Console;
use super::{Error, Outcome, report};

#[derive(Debug, Subcommand)]
pub enum CaptureCommand {
    /// Summarise a capture
    Info {
        /// One file, or a request capture and its response capture
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
        /// As JSON
        #[arg(long)]
        json: bool,
    },
    /// Merge the game's NAME.<context>.log files into NAME.log, and keep them
    Merge {
        /// Any one of them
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
        /// Another, in any form
        second: PathBuf,
        #[command(flatten)]
        leniency: Leniency,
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
    #[arg(long, value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
    from: Option<f64>,
    /// Keep what comes up to this time
    #[arg(long, visible_alias = "to", value_name = "SECONDS", value_parser = seconds, allow_negative_numbers = true)]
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Direction {
    Requests,
    Responses,
}

pub fn run(command: CaptureCommand) -> Outcome {
    let (text, has_finding) = Console::new(LevelFilter::INFO)?.run(|progress| {
        let wrote = |paths: Vec<PathBuf>| {
            let captures = paths.iter().filter(|path| !game::is_attachment(path));
            (
                captures
                    .map(|path| format!("Wrote {}\n", path.display()))
                    .collect(),
                false,
            )
        };
        Ok(match command {
            CaptureCommand::Info { files, json } => {
                let info = Info::of(Capture::open(&files)?, progress)?;
                let as_json = || serde_json::to_string_pretty(&Plain(&info.to_table()));
                (
                    if json {
                        as_json()? + "\n"
                    } else {
                        info.to_string()
                    },
                    false,
                )
            }
            CaptureCommand::Merge { file, overwrite } => {
                wrote(vec![game::merge(&file, overwrite, progress)?])
            }
            CaptureCommand::Convert(options) => wrote(convert(options, progress)?),
            CaptureCommand::Diff {
                first,
                second,
                leniency,
            } => {
                let (first, second) = (open_side(first)?, open_side(second)?);
                let diff = tcom_tools::diff([&first, &second], &leniency.comparison(), progress)?;
                (diff.to_string(), !diff.is_empty())
            }
        })
    })?;
    report(text, has_finding)
}

fn convert(options: ConvertOptions, progress: &Progress) -> Result<Vec<PathBuf>, Error> {
    let capture = Capture::open(&options.files)?;
    let mut header = capture.header.clone();
    header.has_requests &= options.only != Some(Direction::Responses);
    header.has_replies &= options.only != Some(Direction::Requests);
    if !header.has_requests && !header.has_replies {
        return Err(format!(
            "{} holds only the other direction",
            capture.path().display()
        )
        .into());
    }
    let outputs = Outputs::new(&capture.protected_files(), options.overwrite);
    let is_chart = options
        .out
        .extension()
        .is_some_and(|ending| ending.eq_ignore_ascii_case("csv"));
    let selection = Selection {
        from_s: options.from,
        until_s: options.until,
        vehicles: options.vehicle.clone(),
        kinds: options.kind.clone(),
        signals: if is_chart {
            Vec::new()
        } else {
            options.signal.clone()
        },
        scrubber: options
            .scrub
            .then(|| Scrubber::learn_from(&capture, progress))
            .transpose()?,
    };
    if let Some(scrubber) = &selection.scrubber {
        scrubber.scrub(&mut header.options);
    }
    let mut filter = Filter::new(selection, capture.header.has_requests);
    let (mut sinks, mut kept, mut last_s) = (sinks(&options, &header, &outputs)?, 0, 0.0);
    let mut has_streams = false;
    for record in capture.records(progress)? {
        let mut record = record?;
        has_streams |= matches!(record.event, Event::Stream(_));
        let has_direction = if matches!(record.event, Event::Request(_)) {
            header.has_requests
        } else {
            header.has_replies
        };
        if filter.apply(&mut record) && has_direction {
            kept += 1;
            sinks.iter_mut().try_for_each(|sink| sink.write(&record))?;
        } else {
            sinks.iter_mut().for_each(|sink| sink.pass_over(&record));
        }
        last_s = record.time_s;
    }
    if let Some(name) = filter.unmet().next() {
        return Err(
            format!("the recording has no vehicle, type or signal '{name}'; `capture info` lists what it has").into()
        );
    }
    if options
        .from
        .into_iter()
        .chain(options.until)
        .any(|time_s| time_s > last_s)
    {
        tracing::warn!(
            "--from and --until count wall time, of which the capture has {last_s:.3} s"
        );
    }
    if has_streams
        && options
            .out
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("log"))
    {
        tracing::warn!("the game's form holds no streamed frames; keep the .tcap to replay them");
    }
    if kept == 0 {
        return Err("no record is left to write".into());
    }
    sinks.iter_mut().try_for_each(|sink| sink.finish())?;
    Ok(outputs.commit()?)
}

/// The writers for the form of `OUT`.
fn sinks(
    options: &ConvertOptions,
    header: &Header,
    outputs: &Outputs,
) -> Result<Vec<Box<dyn Sink>>, Error> {
    let (out, name) = (&options.out, options.out.to_string_lossy().to_lowercase());
    Ok(
        match [".tcap", ".log", ".csv", ".json.gz"]
            .into_iter()
            .find(|ending| name.ends_with(ending))
        {
            Some(".tcap") => vec![Box::new(tcap::Writer::new(outputs.create(out)?, header)?)],
            Some(".csv") => vec![Box::new(ChartWriter::new(
                outputs.create(out)?,
                &options.signal,
                options.changes_only,
            )?)],
            Some(".json.gz") => vec![Box::new(SampleWriter::new(outputs.create(out)?)?)],
            Some(_) => {
                let (prefix, mut beside) = (
                    out.with_extension(""),
                    out.with_extension("").into_os_string(),
                );
                beside.push(RESPONSE_SUFFIX);
                let writer = |prefix: &Path, kind| {
                    game::Writer::new(prefix, kind, true, outputs).map(Box::new)
                };
                match (header.has_requests, header.has_replies) {
                    (true, true) => vec![
                        writer(&prefix, Kind::Requests)?,
                        writer(beside.as_ref(), Kind::Responses)?,
                    ],
                    (true, false) => {
                        // Earlier replies would be taken for those to the new requests.
                        game::supersede(beside.as_ref(), Kind::Responses, outputs)?;
                        vec![writer(&prefix, Kind::Requests)?]
                    }
                    (false, _) => vec![writer(&prefix, Kind::Responses)?],
                }
            }
            None => {
                return Err(format!(
                    "{}: the name must end in .tcap, .log, .csv or .json.gz",
                    out.display()
                )
                .into());
            }
        },
    )
}

fn open_side(path: PathBuf) -> Result<Capture, Error> {
    let pair = path
        .to_str()
        .filter(|_| !path.exists())
        .and_then(|both| both.split_once(','));
    Ok(Capture::open(
        &pair.map_or(vec![path.clone()], |(one, other)| {
            vec![one.into(), other.into()]
        }),
    )?)
}
