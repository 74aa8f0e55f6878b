//! A vehicle's logs in the user folder, and the recorder of samples that a client fetches.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::declaration::{Port, query, setter, setter_with_result};
use super::{Ack, Arguments, Count, Data, NoArgs, StructureArgs, Within};
use crate::{Failure, Request, Value};

messages! {
    /// A message about what a vehicle records as time passes.
    pub enum LoggingMessage: "Logging in a vehicle";

    /// Starts to record samples of the vehicle's mass properties or nodes.
    StartSampleRecording(StartSampleRecordingArgs<'a>) -> Ack = setter(Port::Vehicle)
        .named("StartRecording")
        .when_set("quantities")
        .since(26)
        .keys(&["quantities", "steps"])
        .reply("StartRecording");

    /// Stops the recording, and returns the last samples as [`FetchRecordedData`] does.
    StopSampleRecording(NoArgs) -> Data<Value> = setter_with_result(Port::Vehicle)
        .named("StopRecording")
        .since(26)
        .keys(&["filename"])
        .reply("StopRecording");

    /// Returns the list of samples since the last fetch, each with its `time` and the keys that the
    /// client chose.
    FetchRecordedData(NoArgs) -> Data<Value> = query(Port::Vehicle)
        .since(26)
        .reply("FetchRecordedData");

    /// Starts to log signals or statistics into CSV files.
    StartVSLLogging(StartVslLoggingArgs<'a>) -> Ack = setter(Port::Vehicle)
        .keys(&["data", "outputDir"])
        .reply("StartedVSLLogging");

    /// Stops the log, and completes its files.
    StopVSLLogging(NoArgs) -> Ack = setter(Port::Vehicle)
        .reply("StoppedVSLLogging");

    /// Reads the settings for the log of statistics from a file.
    ApplyVSLSettingsFromJSON(ApplyVslSettingsArgs<'a>) -> Ack = setter(Port::Vehicle)
        .between(19, 26)
        .kept_by_games()
        .keys(&["fileName"])
        .reply("AppliedVSLSettings")
        .stored();

    /// Writes the settings for the log of statistics into a file.
    WriteVSLSettingsToJSON(WriteVslSettingsArgs<'a>) -> Ack = setter(Port::Vehicle)
        .between(19, 26)
        .kept_by_games()
        .keys(&["fileName"])
        .reply("WroteVSLSettingsToJSON")
        .stored();

    /// Ends the vehicle's coupling to a Simulink model.
    StopCosimulation(NoArgs) -> Ack = setter(Port::Vehicle)
        .unused_by_beamngpy()
        .reply("CosimulationStopped")
        .acknowledged("none can have started");

    /// Reads whether a vehicle feeder has reached the end of its test drive.
    IsTimeEvolutionComplete(NoArgs) -> Data<bool> = query(Port::Ge)
        .since(21)
        .keys(&["vid"])
        .reply("IsTimeEvolutionComplete")
        .second_ack("CompletedIsTimeEvolutionComplete")
        .acknowledged("no feeder can have opened, so the answer is yes, with a notice");

    /// Stops feeding a vehicle with the inputs of a measured test drive.
    CloseVehicleFeeder(NoArgs) -> Ack = setter(Port::Ge)
        .since(21)
        .keys(&["name", "vid"])
        .reply("ClosedVehicleFeeder")
        .acknowledged("none can have opened");
}

/// The time between two samples or rows, in the game's physics steps of 0.5 ms each.
pub type LoggingPeriod = Count<1, 100_000_000>;

/// The arguments of [`StartSampleRecording`].
#[derive(Debug, Deserialize)]
pub struct StartSampleRecordingArgs<'a> {
    /// The quantities that each sample holds.
    #[serde(borrow)]
    pub quantities: Vec<RecordedQuantity<'a>>,
    /// The period of the samples, which is one step by default.
    pub steps: Option<LoggingPeriod>,
}

/// A quantity that each recorded sample holds.
#[derive(Debug, Deserialize)]
pub struct RecordedQuantity<'a> {
    /// The kind of quantity: `mass_properties` or `node_info`.
    pub name: &'a str,
    /// The quantity's key in a sample, which is its name by default.
    pub key: Option<&'a str>,
    /// The arguments that a single query of the quantity would have.
    #[serde(default)]
    pub data: StructureArgs<'a>,
}

/// The arguments of [`StartVSLLogging`].
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StartVslLoggingArgs<'a> {
    /// The signals to log, which clients send from 1.36 on. Without this field, the vehicle logs
    /// the statistics that its [`VslSettings`] select.
    #[serde(borrow)]
    pub data: Option<SignalLogArgs<'a>>,
    /// The folder for a log of statistics.
    pub output_dir: Option<&'a str>,
}

/// The description of a log of signals.
#[derive(Debug, Deserialize)]
pub struct SignalLogArgs<'a> {
    /// The path of the CSV file in the user folder.
    pub filepath: &'a str,
    /// The names of the signals, one for each column.
    pub signals: Vec<&'a str>,
    /// The period of the rows, which is one step by default.
    pub steps: Option<LoggingPeriod>,
}

/// The arguments of [`ApplyVSLSettingsFromJSON`].
#[derive(Debug)]
pub struct ApplyVslSettingsArgs<'a> {
    /// The path in the user folder of a file that holds [`VslSettings`].
    pub file_name: &'a str,
}

impl<'a> Arguments<'a> for ApplyVslSettingsArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            file_name: request.field("fileName")?,
        })
    }
}

/// The arguments of [`WriteVSLSettingsToJSON`].
#[derive(Debug)]
pub struct WriteVslSettingsArgs<'a> {
    /// The file's path in the user folder, which is `template.json` by default.
    pub file_name: Option<&'a str>,
}

impl<'a> Arguments<'a> for WriteVslSettingsArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            file_name: request.field("fileName")?,
        })
    }
}

/// The contents of the file that [`ApplyVSLSettingsFromJSON`] reads.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct VslSettings {
    /// The folder for the log's files.
    pub output_dir: Option<String>,
    /// The time between two rows, in seconds.
    pub update_period: Option<Within<0, 1_000_000>>,
    /// Whether each module of statistics is logged, by the module's name.
    pub use_module: BTreeMap<String, bool>,
    /// Whether each statistic is logged, by its module's name and then by its own.
    pub use_stat: BTreeMap<String, BTreeMap<String, bool>>,
}
