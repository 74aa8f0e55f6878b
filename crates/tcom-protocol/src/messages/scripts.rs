//! Paths that the AI follows without roads, and their recording.
//!
//! A script gives a time for each point. A line gives no times, and may give speeds.

use serde::Deserialize;

use super::declaration::{Port, query, setter, setter_with_result};
use super::{Ack, AiSpeed, Arguments, Data, FileArgs, NamedVector, NoArgs, Within};
use crate::{Failure, Request};

messages! {
    /// A message about a line or a script of a vehicle's AI.
    pub enum ScriptsMessage: "AI lines and scripts";

    /// Puts the vehicle on the first point of a line, and makes the AI follow the line.
    SetAiLine(SetAiLineArgs) -> Ack = setter(Port::Vehicle)
        .keys(&["line"])
        .flags(&["cling"])
        .reply("AiLineSet");

    /// Makes the AI follow a script from where the vehicle is.
    SetAiScript(AiScriptArgs) -> Ack = setter(Port::Vehicle)
        .keys(&["script"])
        .flags(&["cling"])
        .reply("AiScriptSet");

    /// Makes the AI follow a script, by default after it has put the vehicle on the first point.
    ExecuteScript(AiScriptArgs) -> Ack = setter(Port::Vehicle)
        .since(21)
        .keys(&["script", "startDelay"])
        .flags(&["cling", "noReset"])
        .reply("CompletedExecuteScript");

    /// Computes the pose in which the vehicle would start a script.
    GetInitialSpawnPositionOrientation(AiScriptArgs) -> Data<ScriptStartPose> = query(Port::Vehicle)
        .since(21)
        .keys(&["script"])
        .reply("GetInitialSpawnPositionOrientation")
        .may_be_overtaken();

    /// Switches the AI off, and starts to record the vehicle's path.
    StartPathRecording(NoArgs) -> Ack = setter(Port::Vehicle)
        .named("StartRecording")
        .since(21)
        .keys(&["quantities", "steps"])
        .reply("CompletedStartRecording");

    /// Ends the recording of the path, and writes it into the user folder as a script.
    StopPathRecording(FileArgs<'a>) -> Ack = setter_with_result(Port::Vehicle)
        .named("StopRecording")
        .when_set("filename")
        .since(21)
        .keys(&["filename"])
        .reply("CompletedStopRecording");
}

/// The arguments of [`SetAiLine`].
#[derive(Debug)]
pub struct SetAiLineArgs {
    /// The points, in the order in which they are driven.
    pub line: Vec<AiLinePoint>,
    /// Whether the points take their heights from the ground.
    pub cling: bool,
}

impl Arguments<'_> for SetAiLineArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        struct Fields {
            line: Vec<AiLinePoint>,
        }

        let Fields { line } = request.parse()?;
        let cling = request["cling"].is_truthy();
        Ok(Self { line, cling })
    }
}

/// A point of a line.
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct AiLinePoint {
    pub pos: [f64; 3],
    pub speed: Option<AiSpeed>,
}

/// The arguments of a request that has a script.
#[derive(Debug)]
pub struct AiScriptArgs {
    /// The nodes, in the order in which they are driven.
    pub script: Vec<AiScriptNode>,
    /// The time for which [`ExecuteScript`] lets the vehicle wait.
    pub start_delay_s: f64,
    /// Whether [`ExecuteScript`] leaves the vehicle where it is.
    pub no_reset: bool,
    /// Whether the nodes take their heights from the ground.
    pub cling: bool,
}

impl Arguments<'_> for AiScriptArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Fields {
            script: Vec<AiScriptNode>,
            start_delay: Option<Within<0, 1_000_000>>,
            #[serde(default)]
            no_reset: bool,
        }

        // The game also accepts a recorded script, which has its nodes under `path`
        // (vehicle/ai.lua).
        let fields: Fields = if let Some(recording) = request["script"].as_table()
            && let Some(nodes) = recording.get("path")
        {
            let mut unwrapped = request.table().clone();
            unwrapped.set("script", nodes.clone());
            Request::new(unwrapped).parse()?
        } else {
            request.parse()?
        };
        Ok(Self {
            script: fields.script,
            start_delay_s: fields.start_delay.map_or(0.0, |delay| delay.0),
            no_reset: fields.no_reset,
            cling: request["cling"].is_truthy(),
        })
    }
}

/// The time of a script's node, in seconds.
pub type AiScriptTime = Within<-1_000_000_000, 1_000_000_000>;

/// A node of a script.
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct AiScriptNode {
    pub x: f64,
    pub y: f64,
    pub z: f64,
    #[serde(rename = "t")]
    pub time: Option<AiScriptTime>,
    #[serde(rename = "v")]
    pub speed: Option<AiSpeed>,
}

wire_struct! {
    /// The result of [`GetInitialSpawnPositionOrientation`].
    pub struct ScriptStartPose {
        pos: NamedVector,
        rot: NamedQuaternion,
    }
}

wire_struct! {
    /// A rotation that is sent as a map (vehicle/extensions/tech/techCore.lua).
    pub struct NamedQuaternion {
        x: f64,
        y: f64,
        z: f64,
        w: f64,
    }
}
