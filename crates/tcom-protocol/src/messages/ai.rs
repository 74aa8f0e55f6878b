//! The modes and settings of a vehicle's AI.

use serde::Deserialize;

use super::declaration::{Port, setter};
use super::{Ack, NameOrId, Within};

/// A speed for the AI, in m/s.
pub type AiSpeed = Within<-1000, 1000>;
/// The acceleration in g with which the AI corners and brakes. It cannot drive unless this is
/// above 0.
pub type AiAggression = Within<-1000, 1000>;

messages! {
    /// A message that configures a vehicle's AI.
    pub enum AiMessage: "AI";

    /// Selects what the AI does, or switches it off.
    SetAiMode(SetAiModeArgs<'a>) -> Ack = setter(Port::Vehicle)
        .keys(&["mode"])
        .reply("AiModeSet");

    /// Gives the AI a speed to hold or to stay below.
    SetAiSpeed(SetAiSpeedArgs<'a>) -> Ack = setter(Port::Vehicle)
        .keys(&["mode", "speed"])
        .reply("AiSpeedSet");

    /// Names the vehicle that the AI chases, follows or flees from.
    SetAiTarget(AiTargetArgs<'a>) -> Ack = setter(Port::Vehicle)
        .keys(&["target"])
        .reply("AiTargetSet");

    /// Sets how hard the AI drives.
    SetAiAggression(SetAiAggressionArgs) -> Ack = setter(Port::Vehicle)
        .keys(&["aggression"])
        .reply("AiAggressionSet");

    /// Sets whether the AI keeps to its lane.
    SetDriveInLane(SetDriveInLaneArgs<'a>) -> Ack = setter(Port::Vehicle)
        .keys(&["lane"])
        .reply("AiDriveInLaneSet");

    /// Sets whether the AI avoids other vehicles.
    SetAiAvoidCars(SetAiAvoidCarsArgs) -> Ack = setter(Port::Vehicle)
        .since(27)
        .flags(&["avoidCars"])
        .reply("AiAvoidCarsSet");

    /// Selects the mode `span`, or switches the AI off.
    SetAiSpan(SetAiSpanArgs) -> Ack = setter(Port::Vehicle)
        .unused_by_beamngpy()
        .flags(&["span"])
        .reply("AiSpanSet");
}

/// The arguments of [`SetAiMode`].
#[derive(Debug, Deserialize)]
pub struct SetAiModeArgs<'a> {
    /// The name of the mode, such as `traffic`. The game accepts any text.
    pub mode: &'a str,
}

/// The arguments of [`SetAiSpeed`].
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct SetAiSpeedArgs<'a> {
    pub speed: AiSpeed,
    /// The name of the speed mode, which is `limit` by default. The game accepts any text.
    pub mode: Option<&'a str>,
}

/// The arguments of [`SetAiTarget`] and of [`SetAiWaypoint`](super::SetAiWaypoint).
#[derive(Debug, Deserialize)]
pub struct AiTargetArgs<'a> {
    /// The vehicle or the waypoint.
    #[serde(borrow)]
    pub target: NameOrId<'a>,
}

/// The arguments of [`SetAiAggression`].
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct SetAiAggressionArgs {
    pub aggression: AiAggression,
}

/// The arguments of [`SetDriveInLane`].
#[derive(Debug, Deserialize)]
pub struct SetDriveInLaneArgs<'a> {
    /// `on` to keep to the lane. The game takes any other text for `off` (vehicle/ai.lua).
    pub lane: &'a str,
}

/// The arguments of [`SetAiAvoidCars`].
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct SetAiAvoidCarsArgs {
    pub avoid_cars: bool,
}

/// The arguments of [`SetAiSpan`].
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct SetAiSpanArgs {
    #[serde(default)]
    pub span: bool,
}
