//! The vehicle's logs, and the recorder of samples.
//!
//! `StartVSLLogging` has two forms. With a `data` field it logs the signals that the client names.
//! The form without one is that of older clients, and is served by [`statistics_log`].

use backend_api::{Notice, NoticeKind};
use tcom_protocol::messages::{
    Ack, Data, LoggingMessage, NoArgs, SignalLogArgs, StartSampleRecordingArgs,
    StartVslLoggingArgs, StructureArgs,
};
use tcom_protocol::{Failure, Value};

use super::compat::statistics_log;
use super::context::acknowledge;
use super::{Context, Handled};
use crate::logging::{Quantity, SampleRecorder, Signal, VehicleLog};
use crate::readings::find_nodes;

/// The maximum number of signals in one log.
const MAX_SIGNALS: usize = 1024;
/// The maximum number of quantities in one recorded sample.
const MAX_QUANTITIES: usize = 64;
/// The maximum length of a quantity's key. Every sample holds a copy of each key.
const MAX_KEY_BYTES: usize = 256;

pub(super) fn handle(context: &mut Context, message: LoggingMessage) -> Handled {
    use LoggingMessage::*;
    match message {
        StartSampleRecording(message) => context.serve(message, start_recording_samples),
        StopSampleRecording(message) => context.serve(message, stop_recording_samples),
        FetchRecordedData(message) => context.serve(message, fetch_samples),
        StartVSLLogging(message) => context.serve(message, start_log),
        StopVSLLogging(message) => context.serve(message, stop_log),
        ApplyVSLSettingsFromJSON(message) => context.serve(message, statistics_log::apply_settings),
        WriteVSLSettingsToJSON(message) => context.serve(message, statistics_log::write_settings),
        StopCosimulation(message) => context.serve(message, acknowledge),
        IsTimeEvolutionComplete(message) => context.serve(message, is_feeder_complete),
        CloseVehicleFeeder(message) => context.serve(message, acknowledge),
    }
}

fn start_log(context: &mut Context, args: StartVslLoggingArgs) -> Result<Ack, Failure> {
    match args.data {
        Some(request) => start_signal_log(context, request),
        None => statistics_log::start(context, args.output_dir),
    }
}

fn start_signal_log(context: &mut Context, request: SignalLogArgs) -> Result<Ack, Failure> {
    if request.signals.len() > MAX_SIGNALS {
        let rule = format!("must hold at most {MAX_SIGNALS} names");
        return Err(context.bad_field("data.signals", &rule));
    }

    let vehicle = context.port_vehicle()?;
    let mut columns = Vec::new();
    let mut unknown_names = Vec::new();
    let mut editor_names = Vec::new();
    for name in request.signals {
        let signal = Signal::from_name(name, vehicle);
        if Signal::is_filled_only_by_editor(name) {
            editor_names.push(name);
        } else if signal.is_none() {
            unknown_names.push(name);
        }
        columns.push((name, signal));
    }
    if !editor_names.is_empty() {
        let names = editor_names.join("', '");
        let message = format!(
            "a log has empty columns, since the game fills '{names}' only in a log that its editor \
             starts"
        );
        context.raise_notices([Notice::harmless(NoticeKind::Sensor, message)])?;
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
    let log = VehicleLog::start_signal_log(
        &context.installation.user_folder,
        request.filepath,
        columns,
        request.steps.map_or(1, |steps| steps.0),
        context.game.world.time_s(),
    )
    .map_err(Failure::error)?;
    context.port_session()?.log = Some(log);
    Ok(Ack)
}

/// Flushes the vehicle's running log, if any. This comes before the start of a new log, which may
/// take over the same files, or may fail and leave the old log running.
pub(super) fn flush_log(context: &mut Context) -> Result<(), Failure> {
    match &context.port_session()?.log {
        Some(log) => log.flush().map_err(Failure::error),
        None => Ok(()),
    }
}

fn stop_log(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    // The log stops even if its last rows cannot be written.
    let flushed = flush_log(context);
    context.port_session()?.log = None;
    flushed?;
    Ok(Ack)
}

fn start_recording_samples(
    context: &mut Context,
    args: StartSampleRecordingArgs,
) -> Result<Ack, Failure> {
    let StartSampleRecordingArgs { quantities, steps } = args;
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
        let StructureArgs {
            without_wheels,
            nodes,
        } = wanted.data;
        let quantity = match wanted.name {
            "mass_properties" => Quantity::Mass { without_wheels },
            // The game leaves a quantity that it cannot read out of the samples
            // (vehicle/controller/tech/recorders.lua).
            "node_info" => match find_nodes(&spec, nodes.as_deref()) {
                Ok(nodes) => Quantity::Nodes(nodes),
                Err(cause) => {
                    // The game's vehicle may well have the node that the mock's lacks.
                    let message = format!("the samples lack their nodes. {cause}");
                    context.raise_notices([Notice::new(NoticeKind::Sensor, message)])?;
                    continue;
                }
            },
            name => {
                let message = format!(
                    "the samples lack '{name}', since only mass_properties and node_info can be \
                     recorded"
                );
                context.raise_notices([Notice::harmless(NoticeKind::Sensor, message)])?;
                continue;
            }
        };
        let key = wanted.key.unwrap_or(wanted.name);
        quantities_by_key.push((key.to_owned(), quantity));
    }

    let steps = steps.map_or(1, |steps| steps.0);
    let now_s = context.game.world.time_s();
    let session = context.port_session()?;
    let clock_start_s = *session.first_sampled_at_s.get_or_insert(now_s);
    let running = session.sampler.take();
    let sampler = SampleRecorder::new(quantities_by_key, steps, clock_start_s, now_s, running);
    session.sampler = Some(sampler);
    Ok(Ack)
}

fn fetch_samples(context: &mut Context, _: NoArgs) -> Result<Data<Value>, Failure> {
    let Some(sampler) = &mut context.port_session()?.sampler else {
        return Err(Failure::value_error("No samples are being recorded."));
    };
    let (samples, has_lost_samples) = sampler.take_samples();
    if has_lost_samples {
        let message = "recorded samples were fetched so late that the oldest were dropped";
        context.raise_notices([Notice::new(NoticeKind::Sensor, message)])?;
    }
    Ok(Data(samples))
}

fn stop_recording_samples(context: &mut Context, _: NoArgs) -> Result<Data<Value>, Failure> {
    let last_samples = fetch_samples(context, NoArgs)?;
    context.port_session()?.sampler = None;
    Ok(last_samples)
}

fn is_feeder_complete(context: &mut Context, _: NoArgs) -> Result<Data<bool>, Failure> {
    let message = "the VehicleFeeder runs no test, and is complete at once";
    context.raise_notices([Notice::new(NoticeKind::Sensor, message)])?;
    Ok(Data(true))
}
