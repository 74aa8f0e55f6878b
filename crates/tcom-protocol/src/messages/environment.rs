//! Environment.
#![allow(missing_docs)]

use crate::Table;
use crate::messages::NoArgs;
use crate::messages::declaration::{Port, query, setter};

messages! {
    pub enum EnvironmentMessage: "Environment";

    GetTimeOfDay(NoArgs) -> Table = query(Port::Ge)
        .since(21)
        .reply("TimeOfDay");

    TimeOfDayChange(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["azimuthOverride", "dayLength", "dayScale", "nightScale", "time", "tod"])
        .flags(&["play"])
        .reply("TimeOfDayChanged");

    SetWeatherPreset(NoArgs) -> Table = setter(Port::Ge)
        .keys(&["preset", "time"])
        .reply("WeatherPresetChanged");

    GetAnnotations(NoArgs) -> Table = query(Port::Ge)
        .reply("Annotations");
}
