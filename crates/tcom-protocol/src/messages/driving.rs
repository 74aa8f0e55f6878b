//! Commands on a vehicle's own port: controls, gearbox, lights, colour, speed and recovery.

use serde::Deserialize;

use super::declaration::{Port, setter};
use super::{Ack, Arguments, Count, NoArgs, Within};
use crate::{Failure, Request};

/// The field that an input table adds to a [`Control`] whose `gear` was written as a letter of an
/// automatic's lever. The field holds that letter, and the game ignores it.
pub const LEVER_FIELD: &str = "chartLever";

messages! {
    /// A message that drives a vehicle, or changes its lights or its paint.
    pub enum DrivingMessage: "Driving and body";

    /// Moves the steering wheel, the pedals, the parking brake or the gear lever.
    Control(ControlArgs<'a>) -> Ack = setter(Port::Vehicle)
        .keys(&["brake", "clutch", "gear", "parkingbrake", "steering", "throttle"])
        .flags(&["is_adas"])
        .reply("Controlled");

    /// Chooses how the gearbox shifts.
    SetShiftMode(SetShiftModeArgs) -> Ack = setter(Port::Vehicle)
        .keys(&["mode"])
        .reply("ShiftModeSet");

    /// Moves some of the light switches.
    SetLights(SetLightsArgs) -> Ack = setter(Port::Vehicle)
        .keys(&["fogLights", "headLights", "lightBar"])
        .flags(&["hazardSignal", "leftSignal", "rightSignal"])
        .reply("LightsSet");

    /// Changes the vehicle's paint.
    SetColor(SetColorArgs) -> Ack = setter(Port::Vehicle)
        .keys(&["a", "b", "g", "r"])
        .reply("ColorSet")
        .stored();

    /// Pushes the vehicle to a speed.
    SetVelocity(SetVelocityArgs) -> Ack = setter(Port::Vehicle)
        .keys(&["dt", "velocity"])
        .reply("VelocitySet");

    /// Repairs the vehicle, and sets it on its wheels where it is.
    Recover(NoArgs) -> Ack = setter(Port::Vehicle)
        .since(20)
        .reply("Recovered");
}

/// The arguments of [`Control`].
#[derive(Debug)]
pub struct ControlArgs<'a> {
    /// The fields that the game reads.
    pub inputs: ControlInputs,
    /// The letter under [`LEVER_FIELD`].
    pub lever_letter: Option<&'a str>,
}

impl<'a> Arguments<'a> for ControlArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            inputs: request.parse()?,
            lever_letter: request[LEVER_FIELD].as_text(),
        })
    }
}

/// The new positions of a vehicle's controls. A control that is `None` keeps its position.
#[derive(Debug, Deserialize)]
pub struct ControlInputs {
    /// The steering, from -1 for full left to 1 for full right.
    pub steering: Option<f64>,
    /// The throttle, from 0 to 1.
    pub throttle: Option<f64>,
    /// The brake, from 0 to 1.
    pub brake: Option<f64>,
    /// The parking brake, from 0 to 1.
    pub parkingbrake: Option<f64>,
    /// The clutch, from 0 to 1.
    pub clutch: Option<f64>,
    /// The gear of a manual gearbox, or the position of an automatic's lever.
    pub gear: Option<i64>,
    /// Whether the inputs come from a driver assistance system, and not from the driver.
    #[serde(default)]
    pub is_adas: bool,
}

/// Returns the error text for a [`Control`] with a [`LEVER_FIELD`] that is meant for a manual
/// gearbox. Such a gearbox would take the number of the lever's position for a gear.
pub fn lever_on_manual(letter: &str) -> String {
    format!(
        "gear '{letter}' is a position of an automatic's lever, and this vehicle has a manual \
         gearbox; write a number"
    )
}

/// The arguments of [`SetShiftMode`].
#[derive(Debug, Deserialize)]
pub struct SetShiftModeArgs {
    /// The number of the mode, where 2 is arcade.
    pub mode: i64,
}

/// The arguments of [`SetLights`]. A switch that is `None` keeps its position, and 0 is off.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct SetLightsArgs {
    pub left_signal: Option<bool>,
    pub right_signal: Option<bool>,
    pub hazard_signal: Option<bool>,
    pub head_lights: Option<Count<0, 2>>,
    pub fog_lights: Option<Count<0, 2>>,
    pub light_bar: Option<Count<0, 2>>,
}

/// The arguments of [`SetColor`].
#[derive(Debug, Deserialize)]
#[allow(missing_docs, reason = "the fields are the protocol's own")]
pub struct SetColorArgs {
    pub r: f64,
    pub g: f64,
    pub b: f64,
    pub a: f64,
}

/// The arguments of [`SetVelocity`].
#[derive(Debug, Deserialize)]
pub struct SetVelocityArgs {
    /// The forward speed to reach, in m/s.
    pub velocity: Within<-1000, 1000>,
    /// The duration of the push in seconds, which is 1 by default.
    pub dt: Option<Within<0, 1_000_000>>,
}
