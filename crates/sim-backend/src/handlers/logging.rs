//! The vehicle's logs, and the recorder of samples.
//!
//! `StartVSLLogging` has two forms. With a `data` field it logs the signals that the client names.
//! Without one it logs the statistics that the vehicle's settings select.

use std::fmt::Display;

use backend_api::{Notice, NoticeKind};
use tcom_protocol::messages::LoggingMessage;
use tcom_protocol::requests::{SignalLog, StartRecording, StartVslLogging, StructureQuery};
use tcom_protocol::{Failure, Request, literal, table};

use super::{Context, Handled, Handler, HandlerResult};
use crate::logging::{Log, Quantity, Sampler, Signal};
use crate::readings::find_nodes;

/// The maximum number of signals in one log.
const MAX_SIGNALS: usize = 1024;
/// The maximum number of quantities in one recorded sample.
const MAX_QUANTITIES: usize = 64;
/// The maximum length of a quantity's key. Every sample holds a copy of each key.
const MAX_KEY_BYTES: usize = 256;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("IsTimeEvolutionComplete", |context| {
        let message = "the VehicleFeeder runs no test, and is complete at once";
        context.raise_notices([Notice::new(NoticeKind::Sensor, message)])?;
        Ok(table! { "data" => true })
    }),
    ("StartVSLLogging", start_log),
    ("StopVSLLogging", stop_log),
    ("ApplyVSLSettingsFromJSON", |context| {
        let path: &str = context.field("fileName")?;
        let unreadable =
            |cause: &dyn Display| Failure::error(format!("Could not read \"{path}\": {cause}"));
        let folder = &context.installation.user_folder;
        let text = folder.read(path).map_err(|error| unreadable(&error))?;
        let fields = literal::read(text.as_bytes()).map_err(|cause| unreadable(&cause))?;
        let settings = Request::new(fields)
            .parse()
            .map_err(|failure| unreadable(&failure))?;
        context.port_session()?.statistics.apply(settings);
        Ok(table! {})
    }),
    ("WriteVSLSettingsToJSON", |context| {
        let path = context
            .field::<Option<&str>>("fileName")?
            .unwrap_or("template.json");
        let text = context.port_session()?.statistics.to_json();
        context.write_files(&[(path, &text)])?;
        Ok(table! {})
    }),
    ("StartRecording?quantities", start_recording_samples),
    ("FetchRecordedData", fetch_samples),
    ("StopRecording", |context| {
        let last_samples = fetch_samples(context)?;
        context.port_session()?.sampler = None;
        Ok(last_samples)
    }),
];

fn start_log(context: &mut Context) -> HandlerResult {
    let StartVslLogging { data, output_dir } = context.parse()?;
    match data {
        Some(request) => start_signal_log(context, request),
        None => start_statistics_log(context, output_dir),
    }
}

fn start_signal_log(context: &mut Context, request: SignalLog) -> HandlerResult {
    if request.signals.len() > MAX_SIGNALS {
        let rule = format!("must hold at most {MAX_SIGNALS} names");
        return Err(context.bad_field("data.signals", &rule));
    }

    let vehicle = context.port_vehicle()?;
    let mut columns = Vec::new();
    let mut unknown_names = Vec::new();
    for name in request.signals {
        let signal = Signal::named(name, vehicle);
        if signal.is_none() {
            unknown_names.push(name);
        }
        columns.push((name, signal));
    }
    if !unknown_names.is_empty() {
        let names = unknown_names.join("', '");
        let message = format!(
            "a log has empty columns, since there is no signal '{names}'; docs/vehicles.md lists \
             the signals"
        );
        context.raise_notices([Notice::new(NoticeKind::Sensor, message)])?;
    }

    flush_log(context)?;
    let log = Log::of_signals(
        &context.installation.user_folder,
        request.filepath,
        columns,
        request.steps.map_or(1, |steps| steps.0),
        context.game.world.time_s(),
    )
    .map_err(Failure::error)?;
    context.port_session()?.log = Some(log);
    Ok(table! {})
}

fn start_statistics_log(context: &mut Context, output_dir: Option<&str>) -> HandlerResult {
    flush_log(context)?;
    // The settings are changed on a copy, so that a failure leaves them as they were.
    let mut settings = context.port_session()?.statistics.clone();
    if let Some(output_dir) = output_dir {
        settings.folder = output_dir.to_owned();
    }
    let now_s = context.game.world.time_s();
    let log = settings
        .start(&context.installation.user_folder, now_s)
        .map_err(Failure::error)?;

    let session = context.port_session()?;
    session.log = Some(log);
    session.statistics = settings;
    Ok(table! {})
}

/// Flushes the vehicle's running log, if any. This comes before the start of a new log, which may
/// take over the same files, or may fail and leave the old log running.
fn flush_log(context: &mut Context) -> Result<(), Failure> {
    match &context.port_session()?.log {
        Some(log) => log.flush().map_err(Failure::error),
        None => Ok(()),
    }
}

fn stop_log(context: &mut Context) -> HandlerResult {
    // The log stops even if its last rows cannot be written.
    let flushed = flush_log(context);
    context.port_session()?.log = None;
    flushed?;
    Ok(table! {})
}

fn start_recording_samples(context: &mut Context) -> HandlerResult {
    let StartRecording { quantities, steps } = context.parse()?;
    if quantities.len() > MAX_QUANTITIES {
        return Err(context.bad_field("quantities", &format!("must hold at most {MAX_QUANTITIES}")));
    }

    let spec = context.port_vehicle()?.spec.clone();
    let mut quantities_by_key = Vec::new();
    for wanted in quantities {
        if wanted.key.is_some_and(|key| key.len() > MAX_KEY_BYTES) {
            let rule = format!("must have keys of at most {MAX_KEY_BYTES} bytes");
            return Err(context.bad_field("quantities", &rule));
        }
        let StructureQuery {
            without_wheels,
            nodes,
        } = wanted.data;
        let quantity = match wanted.name {
            "mass_properties" => Quantity::Mass { without_wheels },
            "node_info" => {
                Quantity::Nodes(find_nodes(&spec, nodes.as_deref()).map_err(Failure::value_error)?)
            }
            name => {
                let rule = format!("must be mass_properties or node_info, not '{name}'");
                return Err(context.bad_field("quantities", &rule));
            }
        };
        let key = wanted.key.unwrap_or(wanted.name);
        quantities_by_key.push((key.to_owned(), quantity));
    }

    let steps = steps.map_or(1, |steps| steps.0);
    let sampler = Sampler::new(quantities_by_key, steps, context.game.world.time_s());
    context.port_session()?.sampler = Some(sampler);
    Ok(table! {})
}

fn fetch_samples(context: &mut Context) -> HandlerResult {
    let Some(sampler) = &mut context.port_session()?.sampler else {
        return Err(Failure::error("No samples are being recorded."));
    };
    let (samples, has_lost_samples) = sampler.drain();
    if has_lost_samples {
        let message = "recorded samples were fetched so late that the oldest were dropped";
        context.raise_notices([Notice::new(NoticeKind::Sensor, message)])?;
    }
    Ok(table! { "data" => samples })
}

pub(super) fn handle(context: &mut Context, _: LoggingMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
