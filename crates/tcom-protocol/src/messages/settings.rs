//! The game's settings, among them the frame limit.

use super::declaration::{Port, setter};
use super::{Ack, Arguments, NoArgs, Within};
use crate::{Failure, Request, Value};

messages! {
    /// A message that changes the game's settings.
    pub enum SettingsMessage: "Settings";

    /// Limits the number of frames a second.
    FPSLimit(FpsLimitArgs) -> Ack = setter(Port::Ge)
        .keys(&["fps"])
        .reply("SetFPSLimit");

    /// Switches the frame limit off.
    RemoveFPSLimit(NoArgs) -> Ack = setter(Port::Ge)
        .reply("RemovedFPSLimit");

    /// Changes one setting.
    ChangeSetting(ChangeSettingArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["key", "value"])
        .reply("SettingsChanged")
        .stored();

    /// Puts the changed graphics settings into effect.
    ApplyGraphicsSetting(NoArgs) -> Ack = setter(Port::Ge)
        .reply("GraphicsSettingApplied")
        .acknowledged("it changes only the game's window");

    /// Switches the drawing of particles on or off.
    ParticlesEnabled(NoArgs) -> Ack = setter(Port::Ge)
        .flags(&["enabled"])
        .reply("ParticlesSet")
        .acknowledged("it changes only the game's window");

    /// Switches on the engine features that the sensors of the oldest clients need.
    EngineFlags(NoArgs) -> Ack = setter(Port::Ge)
        .between(19, 19)
        .keys(&["flags"])
        .reply("SetEngineFlags")
        .acknowledged("it switches annotations and lidars on, which here are always on");
}

/// The arguments of [`FPSLimit`].
#[derive(Debug)]
pub struct FpsLimitArgs {
    /// The number of frames a second.
    pub fps: Within<1, 10_000>,
}

impl Arguments<'_> for FpsLimitArgs {
    fn parse(request: &Request) -> Result<Self, Failure> {
        Ok(Self {
            fps: request.field("fps")?,
        })
    }
}

/// The arguments of [`ChangeSetting`].
#[derive(Debug)]
pub struct ChangeSettingArgs<'a> {
    /// The name of the setting.
    pub key: &'a str,
    /// The new value, of any type.
    pub value: &'a Value,
}

impl<'a> Arguments<'a> for ChangeSettingArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            key: request.field("key")?,
            value: request.finite_field("value")?,
        })
    }
}
