//! Signal logging in both its forms, and the sample recorder.

use tcom_protocol::requests::{SignalLog, StartRecording, StartVslLogging, StructureQuery};
use tcom_protocol::{Failure, Notice, NoticeKind, Request, table};

use super::{Context, Handler, Results};
use crate::logging::{Log, Quantity, Sampler, Signal};
use crate::readings::find_nodes;

const MAX_SIGNALS: usize = 1024;
const MAX_QUANTITIES: usize = 64;
/// Each sample holds a copy.
const MAX_KEY_BYTES: usize = 256;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("StartVSLLogging", start_log),
    ("StopVSLLogging", stop_log),
    ("ApplyVSLSettingsFromJSON", |context| {
        let path: &str = context.field("fileName")?;
        let text = context
            .installation
            .user_folder
            .read(path)
            .map_err(|error| error.to_string());
        let file = text.and_then(|text| tcom_protocol::literal::read(text.as_bytes()));
        let settings =
            file.and_then(|file| Request(file).parse().map_err(|failure| failure.to_string()));
        let settings = settings
            .map_err(|cause| Failure::error(format!("Could not read \"{path}\": {cause}")))?;
        context.own_fittings()?.statistics.apply(settings);
        Ok(table! {})
    }),
    ("WriteVSLSettingsToJSON", |context| {
        let path = context
            .field::<Option<&str>>("fileName")?
            .unwrap_or("template.json");
        let text = context.own_fittings()?.statistics.to_json();
        context.write_files(&[(path, &text)])
    }),
    ("StartRecording?quantities", start_sampler),
    ("FetchRecordedData", fetch),
    ("StopRecording", |context| {
        let last = fetch(context)?;
        context.own_fittings()?.sampler = None;
        Ok(last)
    }),
];

fn start_log(context: &mut Context) -> Results {
    let StartVslLogging { data, output_dir } = context.parse()?;
    let Some(SignalLog {
        filepath,
        signals,
        steps,
    }) = data
    else {
        return start_statistics(context, output_dir);
    };
    if signals.len() > MAX_SIGNALS {
        return Err(context.bad_field(
            "data.signals",
            &format!("must hold at most {MAX_SIGNALS} names"),
        ));
    }
    let (_, vehicle) = context.own_vehicle()?;
    let signals: Vec<_> = signals
        .into_iter()
        .map(|name| (name, Signal::named(name, vehicle)))
        .collect();
    let unknown: Vec<_> = signals
        .iter()
        .filter(|(_, signal)| signal.is_none())
        .map(|(name, _)| *name)
        .collect();
    let (unknown_names, known) = (unknown.join("', '"), "docs/vehicles.md lists the signals");
    let message =
        format!("a log has empty columns, since there is no signal '{unknown_names}'; {known}");
    context.raise((!unknown.is_empty()).then(|| Notice::new(NoticeKind::Sensor, message)))?;
    flush_log(context)?;
    let (folder, now_s) = (
        &context.installation.user_folder,
        context.game.world.time_s(),
    );
    let log = Log::of_signals(
        folder,
        filepath,
        signals,
        steps.map_or(1, |steps| steps.0),
        now_s,
    );
    context.own_fittings()?.log = Some(log.map_err(Failure::error)?);
    Ok(table! {})
}

fn start_statistics(context: &mut Context, folder: Option<&str>) -> Results {
    flush_log(context)?;
    let mut settings = context.own_fittings()?.statistics.clone();
    settings.folder = folder.map_or(settings.folder, str::to_owned);
    let log = settings
        .start(
            &context.installation.user_folder,
            context.game.world.time_s(),
        )
        .map_err(Failure::error)?;
    let fittings = context.own_fittings()?;
    (fittings.log, fittings.statistics) = (Some(log), settings);
    Ok(table! {})
}

/// A new log may take the files of the running one, or fail and leave it running.
fn flush_log(context: &mut Context) -> Result<(), Failure> {
    context
        .own_fittings()?
        .log
        .iter()
        .try_for_each(Log::flush)
        .map_err(Failure::error)
}

fn stop_log(context: &mut Context) -> Results {
    let flushed = flush_log(context);
    context.own_fittings()?.log = None;
    flushed.map(|()| table! {})
}

fn start_sampler(context: &mut Context) -> Results {
    let StartRecording { quantities, steps } = context.parse()?;
    if quantities.len() > MAX_QUANTITIES {
        return Err(context.bad_field("quantities", &format!("must hold at most {MAX_QUANTITIES}")));
    }
    let (spec, mut known) = (context.own_vehicle()?.1.spec.clone(), Vec::new());
    for wanted in quantities {
        if wanted.key.is_some_and(|key| key.len() > MAX_KEY_BYTES) {
            return Err(context.bad_field(
                "quantities",
                &format!("must have keys of at most {MAX_KEY_BYTES} bytes"),
            ));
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
                return Err(context.bad_field(
                    "quantities",
                    &format!("must be mass_properties or node_info, not '{name}'"),
                ));
            }
        };
        known.push((wanted.key.unwrap_or(wanted.name).to_owned(), quantity));
    }
    let sampler = Sampler::new(
        known,
        steps.map_or(1, |steps| steps.0),
        context.game.world.time_s(),
    );
    context.own_fittings()?.sampler = Some(sampler);
    Ok(table! {})
}

fn fetch(context: &mut Context) -> Results {
    let sampler = context.own_fittings()?.sampler.as_mut();
    let (samples, has_lost) = sampler
        .ok_or_else(|| Failure::error("No samples are being recorded."))?
        .drain();
    let message = "recorded samples were fetched so late that the oldest were dropped";
    context.raise(has_lost.then(|| Notice::new(NoticeKind::Sensor, message)))?;
    Ok(table! { "data" => samples })
}
