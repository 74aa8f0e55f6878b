//! The time of day, the weather, and the annotation classes.

use serde::Deserialize;

use super::declaration::{Port, query, setter};
use super::{Ack, Arguments, Data, Map, NoArgs, Within};
use crate::{Failure, Request, Table, Value};

messages! {
    /// A message about the time of day, the weather or the annotation classes.
    pub enum EnvironmentMessage: "Environment";

    /// Reads the time of day, and how it advances.
    GetTimeOfDay(NoArgs) -> Data<TimeOfDayInfo> = query(Port::Ge)
        .since(21)
        .reply("TimeOfDay");

    /// Changes the time of day, or how it advances.
    TimeOfDayChange(TimeOfDayChangeArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["azimuthOverride", "dayLength", "dayScale", "nightScale", "time", "tod"])
        .flags(&["play"])
        .reply("TimeOfDayChanged");

    /// Changes the weather, at once or gradually.
    SetWeatherPreset(SetWeatherPresetArgs<'a>) -> Ack = setter(Port::Ge)
        .keys(&["preset", "time"])
        .reply("WeatherPresetChanged");

    /// Reads the colour of each class of object in annotation images.
    GetAnnotations(NoArgs) -> AnnotationsReply = query(Port::Ge)
        .reply("Annotations");
}

wire_struct! {
    /// The time of day, and how it advances. [`DayCycleChange`] explains the fields that they
    /// share.
    pub struct TimeOfDayInfo {
        /// The time as a fraction of a day, where 0 is noon and 0.5 is midnight.
        time: f64,
        /// The time as `HH:MM:SS`.
        clock_time as "timeStr": String,
        play: bool,
        day_length_s as "dayLength": f64,
        /// The time at which a level begins, as a fraction of a day.
        start_time as "startTime": f64,
        /// The fields of [`ScaledDayCycle`] or of [`AstronomicalSky`], depending on the release.
        sun as ..: Table,
    }
}

wire_struct! {
    /// The motion of the sun in the releases before 0.39.
    pub struct ScaledDayCycle {
        day_scale as "dayScale": f64,
        night_scale as "nightScale": f64,
        azimuth_override_rad as "azimuthOverride": f64,
    }
}

wire_struct! {
    /// The place and the date that the sun follows from release 0.39 on.
    pub struct AstronomicalSky {
        latitude_deg as "latitude": f64,
        longitude_deg as "longitude": f64,
        year: f64,
        month: f64,
        day: f64,
        utc_offset_h as "utcOffset": f64,
        /// The rule for daylight saving time, such as `eu`, or an empty text.
        dst_rule as "dstRule": &'static str,
        /// The planet whose sky is shown.
        celestial_profile as "celestialProfile": &'static str,
    }
}

/// The arguments of [`TimeOfDayChange`].
#[derive(Debug)]
pub struct TimeOfDayChangeArgs<'a> {
    /// The new time, as a fraction of a day from noon or as a text such as `18:30:00`. Nil keeps
    /// the time.
    pub time: &'a Value,
    /// The name that clients up to 1.25.1 use for `time`.
    pub tod: &'a Value,
    /// The other fields.
    pub cycle: DayCycleChange,
}

impl<'a> Arguments<'a> for TimeOfDayChangeArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            time: &request["time"],
            tod: &request["tod"],
            cycle: request.parse()?,
        })
    }
}

/// New settings for the cycle of day and night. A setting that is `None` keeps its value.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DayCycleChange {
    /// Whether the time of day advances.
    pub play: Option<bool>,
    /// The factor on the rate at which the time advances by day.
    pub day_scale: Option<Within<-1_000_000, 1_000_000>>,
    /// The factor on the rate at which the time advances by night.
    pub night_scale: Option<Within<-1_000_000, 1_000_000>>,
    /// The length of a whole day and night in seconds, at a scale of 1.
    pub day_length: Option<Within<1, 1_000_000_000>>,
    /// A fixed bearing for the sun in radians. Zero lets the bearing follow the time.
    pub azimuth_override: Option<Within<-1000, 1000>>,
}

/// The arguments of [`SetWeatherPreset`].
#[derive(Debug)]
pub struct SetWeatherPresetArgs<'a> {
    /// The name of the weather, such as `rainy`.
    pub preset: &'a str,
    /// The duration of the change, which is 15 s by default.
    pub transition_s: Option<Within<0, 1_000_000>>,
}

impl<'a> Arguments<'a> for SetWeatherPresetArgs<'a> {
    fn parse(request: &'a Request) -> Result<Self, Failure> {
        Ok(Self {
            preset: request.field("preset")?,
            transition_s: request.field("time")?,
        })
    }
}

wire_struct! {
    /// The reply to [`GetAnnotations`].
    pub struct AnnotationsReply {
        /// The red, green and blue of each class, from 0 to 255, by the name of the class.
        annotations: Map<[f64; 3]>,
    }
}
