//! Logging in a vehicle.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter, setter_with_result};

messages! {
    pub enum LoggingMessage: "Logging in a vehicle";

    StartSampleRecording(NoArgs) -> Table = setter(Port::Vehicle)
        .named("StartRecording")
        .when_set("quantities")
        .since(26)
        .keys(&["quantities", "steps"])
        .reply("StartRecording");

    StopSampleRecording(NoArgs) -> Table = setter_with_result(Port::Vehicle)
        .named("StopRecording")
        .since(26)
        .keys(&["filename"])
        .reply("StopRecording");

    FetchRecordedData(NoArgs) -> Table = query(Port::Vehicle)
        .since(26)
        .reply("FetchRecordedData");

    StartVSLLogging(NoArgs) -> Table = setter(Port::Vehicle)
        .keys(&["data", "outputDir"])
        .reply("StartedVSLLogging");

    StopVSLLogging(NoArgs) -> Table = setter(Port::Vehicle)
        .reply("StoppedVSLLogging");

    ApplyVSLSettingsFromJSON(NoArgs) -> Table = setter(Port::Vehicle)
        .between(19, 26)
        .keys(&["fileName"])
        .reply("AppliedVSLSettings")
        .stored();

    WriteVSLSettingsToJSON(NoArgs) -> Table = setter(Port::Vehicle)
        .between(19, 26)
        .keys(&["fileName"])
        .reply("WroteVSLSettingsToJSON")
        .stored();

    StopCosimulation(NoArgs) -> Table = setter(Port::Vehicle)
        .unused_by_beamngpy()
        .reply("CosimulationStopped")
        .acknowledged("none can have started");

    IsTimeEvolutionComplete(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .keys(&["vid"])
        .reply("IsTimeEvolutionComplete")
        .second_ack("CompletedIsTimeEvolutionComplete")
        .acknowledged("no feeder can have opened, so the answer is yes, with a notice");

    CloseVehicleFeeder(NoArgs) -> Table = setter(Port::Ge)
        .since(21)
        .keys(&["name", "vid"])
        .reply("ClosedVehicleFeeder")
        .acknowledged("none can have opened");
}
