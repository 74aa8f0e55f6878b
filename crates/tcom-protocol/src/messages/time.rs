//! Pausing, stepping, the length of a frame, and gravity.

use serde::Deserialize;

use super::declaration::{Port, query, setter};
use super::{Ack, Count, NoArgs, Within};

/// The game's frame limit when no client has set one.
pub const DEFAULT_FRAMES_PER_S: f64 = 60.0;
/// The length of a frame for each unit of a positive speed factor.
pub const SPEED_FACTOR_FRAME_S: f64 = 0.05;

messages! {
    /// A message about the passing of time, or about gravity.
    pub enum TimeMessage: "Time and gravity";

    /// Stops the world until a `Resume`.
    Pause(NoArgs) -> Ack = setter(Port::Ge).reply("Paused");

    /// Lets the world run again.
    Resume(NoArgs) -> Ack = setter(Port::Ge).reply("Resumed");

    /// Runs some frames, and answers when they are over.
    StepWithAck(StepArgs) -> Ack = setter(Port::Ge)
        .named("Step")
        .when_set("ack")
        .keys(&["count"])
        .flags(&["ack"])
        .reply("Stepped");

    /// Runs some frames, while the client goes on.
    StepWithoutAck(StepArgs) -> Ack = setter(Port::Ge)
        .named("Step")
        .keys(&["count"])
        .flags(&["ack"]);

    /// Gives every frame the same length, whatever the wall clock does.
    SetPhysicsDeterministic(SetPhysicsDeterministicArgs) -> Ack = setter(Port::Ge)
        .keys(&["speedFactor"])
        .reply("SetPhysicsDeterministic");

    /// Lets the length of a frame follow the wall clock again.
    SetPhysicsNonDeterministic(NoArgs) -> Ack = setter(Port::Ge)
        .reply("SetPhysicsNonDeterministic");

    /// Reads the gravity.
    GetGravity(NoArgs) -> GravityReply = query(Port::Ge)
        .since(21)
        .reply("Gravity");

    /// Changes the gravity.
    SetGravity(SetGravityArgs) -> Ack = setter(Port::Ge)
        .keys(&["gravity"])
        .reply("GravitySet");
}

/// The arguments of a `Step`.
#[derive(Debug, Deserialize)]
pub struct StepArgs {
    /// The number of frames.
    pub count: Count<1, 1_000_000>,
}

/// The arguments of [`SetPhysicsDeterministic`].
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetPhysicsDeterministicArgs {
    /// The length of a frame in units of [`SPEED_FACTOR_FRAME_S`]. If this is negative, the frame
    /// limit gives the length.
    pub speed_factor: Option<Within<-100, 100>>,
}

/// The arguments of [`SetGravity`].
#[derive(Debug, Deserialize)]
pub struct SetGravityArgs {
    /// The acceleration along Z in m/s², which is negative on Earth.
    pub gravity: Within<-1000, 1000>,
}

wire_struct! {
    /// The reply to [`GetGravity`].
    pub struct GravityReply {
        gravity_mps2 as "gravity": f64,
    }
}
