//! `capture info`, `merge`, `convert` and `diff`.

use std::path::{Path, PathBuf};

use beamng_mock::{Leniency, Progress, seconds};
use clap::{Args, Subcommand, ValueEnum};
use tcom_capture::game::{self, Kind, RESPONSE_SUFFIX};
use tcom_capture::{Capture, ChartWriter, Event, Filter, Header, Outputs, SampleWriter, Selection, Sink, tcap};
use tcom_protocol::Dialect;
use tcom_protocol::msgpack::Encoded;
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
        /// A capture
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
            (captures.map(|path| format!("Wrote {}\n", path.display())).collect(), false)
        };
        Ok(match command {
            CaptureCommand::Info { files, json } => {
                let info = Info::of(Capture::open(&files)?, progress)?;
                let as_json = || serde_json::to_string_pretty(&Encoded(&info.to_table(), &Dialect::plain()));
                (if json { as_json()? + "\n" } else { info.to_string() }, false)
            }
            CaptureCommand::Merge { file, overwrite } => wrote(vec![game::merge(&file, overwrite, progress)?]),
            CaptureCommand::Convert(options) => wrote(convert(options, progress)?),
            CaptureCommand::Diff { first, second, leniency } => {
                let (first, second) = (Capture::open(&[first])?, Capture::open(&[second])?);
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
        return Err(format!("{} holds only the other direction", capture.path().display()).into());
    }
    if options.scrub {
        Filter::scrub(&mut header.options);
    }
    let outputs = Outputs::new(&capture.files, options.overwrite);
    let (mut sinks, is_chart) = sinks(&options, &header, &outputs)?;

    let ConvertOptions { from, until, vehicle, kind, signal, scrub, .. } = options;
    let signals = if is_chart { Vec::new() } else { signal };
    let selection = Selection { from_s: from, until_s: until, vehicles: vehicle, kinds: kind, signals, scrubs: scrub };
    let (mut filter, mut kept) = (Filter::new(selection, capture.header.has_requests), 0);
    for record in capture.records(progress)? {
        let Some(record) = filter.apply(record?) else { continue };
        // The game's form needs the requests to save images, even if it is not to hold them.
        let is_wanted =
            if matches!(record.event, Event::Request(_)) { header.has_requests } else { header.has_replies };
        kept += u64::from(is_wanted);
        sinks
            .iter_mut()
            .filter(|(_, takes_all)| is_wanted || *takes_all)
            .try_for_each(|(sink, _)| sink.write(&record))?;
    }
    if let Some(name) = filter.unmet().next() {
        return Err(
            format!("the recording has no vehicle, type or signal '{name}'; `capture info` lists what it has").into()
        );
    }
    if kept == 0 {
        return Err("no record is left to write".into());
    }
    sinks.iter_mut().try_for_each(|(sink, _)| sink.finish())?;
    Ok(outputs.commit()?)
}

/// A writer, and whether it picks its direction by itself.
type Choosy = (Box<dyn Sink>, bool);

/// The writers for the form of `OUT`, and whether that is a chart.
fn sinks(options: &ConvertOptions, header: &Header, outputs: &Outputs) -> Result<(Vec<Choosy>, bool), Error> {
    let (out, name) = (&options.out, options.out.to_string_lossy().to_lowercase());
    let ending = [".tcap", ".log", ".csv", ".json.gz"].into_iter().find(|ending| name.ends_with(ending));
    let games = |prefix: &Path, kind| {
        game::Writer::new(prefix, kind, true, outputs).map(|writer| (Box::new(writer) as _, true))
    };
    let sinks: Vec<Choosy> = match ending {
        Some(".tcap") => vec![(Box::new(tcap::Writer::new(outputs.create(out)?, header)?), false)],
        Some(".csv") => {
            vec![(Box::new(ChartWriter::new(outputs.create(out)?, &options.signal, options.changes_only)?), false)]
        }
        Some(".json.gz") => vec![(Box::new(SampleWriter::new(outputs.create(out)?)?), false)],
        Some(_) => {
            let prefix = out.with_extension("");
            let mut beside = prefix.clone().into_os_string();
            beside.push(if header.has_requests { RESPONSE_SUFFIX } else { "" });
            let requests = header.has_requests.then(|| games(&prefix, Kind::Requests));
            requests
                .into_iter()
                .chain(header.has_replies.then(|| games(beside.as_ref(), Kind::Responses)))
                .collect::<Result<_, _>>()?
        }
        None => return Err(format!("{}: the name must end in .tcap, .log, .csv or .json.gz", out.display()).into()),
    };
    Ok((sinks, ending == Some(".csv")))
}
