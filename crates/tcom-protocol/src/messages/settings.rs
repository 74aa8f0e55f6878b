//! Settings.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, setter};

messages! {
    pub enum SettingsMessage: "Settings";

    FPSLimit(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["fps"])
        .reply("SetFPSLimit");

    RemoveFPSLimit(NoArgs) -> Table = setter(Port::Ge)
        .reply("RemovedFPSLimit");

    ChangeSetting(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["key", "value"])
        .reply("SettingsChanged")
        .stored();

    ApplyGraphicsSetting(NoArgs) -> Table = setter(Port::Ge)
        .reply("GraphicsSettingApplied")
        .acknowledged("it changes only the game's window");

    ParticlesEnabled(NoArgs) -> Table = setter(Port::Ge)
        .flags(&["enabled"])
        .reply("ParticlesSet")
        .acknowledged("it changes only the game's window");

    EngineFlags(NoArgs) -> Table = setter(Port::Ge)
        .between(19, 19)
        .keys(&["flags"])
        .reply("SetEngineFlags")
        .acknowledged("it switches annotations and lidars on, which here are always on");
}
