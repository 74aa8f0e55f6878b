//! The time of day, the weather, and the annotation classes.

use backend_api::{Notice, NoticeKind};
use sim_core::{Class, TimeOfDay, Weather};
use tcom_protocol::messages::{
    Ack, AnnotationsReply, AstronomicalSky, Data, DayCycleChange, EnvironmentMessage, NoArgs,
    ScaledDayCycle, SetWeatherPresetArgs, TimeOfDayChangeArgs, TimeOfDayInfo,
};
use tcom_protocol::{Failure, Value};

use super::{Context, Handled, compat};

const DAY_S: f64 = 86_400.0;
/// The duration of a change of weather if the request gives none (ge/extensions/core/weather.lua).
const DEFAULT_TRANSITION_S: f64 = 15.0;
/// The place and the date of every level: an equinox at the latitude where the sun takes the path
/// that the renderer gives it.
const SKY: AstronomicalSky = AstronomicalSky {
    latitude_deg: 37.0,
    longitude_deg: 0.0,
    year: 2026.0,
    month: 3.0,
    day: 20.0,
    utc_offset_h: 0.0,
    dst_rule: "",
    celestial_profile: "earth",
};
const CLEAR: Weather = Weather {
    cloud_cover: 0.0,
    fog_per_m: 0.0,
};
const FOG: Weather = Weather {
    cloud_cover: 1.0,
    fog_per_m: 1.0 / 50.0,
};
const CLOUDY: Weather = Weather {
    cloud_cover: 0.8,
    ..CLEAR
};
const RAIN: Weather = Weather {
    cloud_cover: 1.0,
    fog_per_m: 1.0 / 400.0,
};
/// The weather presets: each one's name, its weather, and the time of day that it sets, as a
/// fraction of a day from noon. The game's values are not published, so these follow the names.
const PRESETS: [(&str, Weather, Option<f64>); 7] = [
    ("sunny", CLEAR, None),
    ("sunny_noon", CLEAR, Some(0.0)),
    ("sunny_evening", CLEAR, Some(0.22)),
    ("cloudy_evening", CLOUDY, Some(0.22)),
    ("rainy", RAIN, None),
    ("foggy_morning", FOG, Some(0.8)),
    ("foggy_night", FOG, Some(0.5)),
];

pub(super) fn handle(context: &mut Context, message: EnvironmentMessage) -> Handled {
    use EnvironmentMessage::*;
    match message {
        GetTimeOfDay(message) => context.serve(message, get_time_of_day),
        TimeOfDayChange(message) => context.serve(message, change_time_of_day),
        SetWeatherPreset(message) => context.serve(message, set_weather_preset),
        GetAnnotations(message) => context.serve(message, get_annotations),
    }
}

fn get_time_of_day(context: &mut Context, _: NoArgs) -> Result<Data<TimeOfDayInfo>, Failure> {
    context.loaded()?;
    let day = context.game.world.time_of_day;
    // The game counts the day from noon (ge/ge_utils.lua). The added microsecond keeps a time that
    // was set as text from coming back a second short.
    let clock_s = ((day.time + 0.5) * DAY_S + 1e-6) as u32 % DAY_S as u32;
    let hours = clock_s / 3600;
    let minutes = clock_s / 60 % 60;
    let seconds = clock_s % 60;
    let sun = if context.game.world.release.has_astronomical_sky {
        SKY.into()
    } else {
        ScaledDayCycle {
            day_scale: day.day_scale,
            night_scale: day.night_scale,
            azimuth_override_rad: day.azimuth_override_rad,
        }
        .into()
    };
    Ok(Data(TimeOfDayInfo {
        time: day.time,
        clock_time: format!("{hours:02}:{minutes:02}:{seconds:02}"),
        play: day.is_playing,
        day_length_s: day.day_length_s,
        start_time: TimeOfDay::default().time,
        sun,
    }))
}

/// Converts `HH`, `HH:MM` or `HH:MM:SS` into a fraction of a day from noon, and returns the rest of
/// the text too. Like the game, this reads as much as fits, takes 0 for a missing part, and lets a
/// part overflow into the next (ge/ge_utils.lua).
fn parse_clock_time(text: &str) -> (f64, &str) {
    let mut rest = text;
    let mut clock_s = 0.0;
    for unit_s in [3600.0, 60.0, 1.0] {
        let digit_count = rest.bytes().take_while(u8::is_ascii_digit).count();
        let (digits, after) = rest.split_at(digit_count);
        clock_s += digits.parse().unwrap_or(0.0) * unit_s;
        rest = after.strip_prefix(':').unwrap_or(after);
    }
    ((clock_s / DAY_S + 0.5).fract(), rest)
}

fn change_time_of_day(context: &mut Context, args: TimeOfDayChangeArgs) -> Result<Ack, Failure> {
    let old = context.game.world.time_of_day;
    let (key, value) = compat::environment::time_field(&args);
    let mut notices = Vec::new();
    let time = match value {
        Value::Nil => Some(old.time),
        Value::Number(time) if (0.0..=1.0).contains(time) => Some(*time),
        Value::Number(time) => Some(time.rem_euclid(1.0)),
        Value::Text(text) => {
            let (time, rest) = parse_clock_time(text);
            if !rest.is_empty() {
                let message = "the game reads a time of day only as far as it fits HH:MM:SS";
                notices.push(Notice::harmless(NoticeKind::Message, message));
            }
            Some(time)
        }
        _ => None,
    };
    let time = time.filter(|time| time.is_finite()).ok_or_else(|| {
        context.bad_field(key, "must be a finite number, or a time such as 18:30:00")
    })?;
    context.loaded()?;

    let mut cycle = args.cycle;
    if context.game.world.release.has_astronomical_sky {
        let ignored = [
            cycle.day_scale.take().is_some(),
            cycle.night_scale.take().is_some(),
            cycle.azimuth_override.take().is_some(),
        ];
        if ignored.contains(&true) {
            let message = "from release 0.39 on, the game ignores day_scale, night_scale and azimuth_override";
            notices.push(Notice::harmless(NoticeKind::Message, message));
        }
    }
    context.raise_notices(notices)?;

    let DayCycleChange {
        play,
        day_scale,
        night_scale,
        day_length,
        azimuth_override,
    } = cycle;
    context.game.world.time_of_day = TimeOfDay {
        time,
        is_playing: play.unwrap_or(old.is_playing),
        day_scale: day_scale.map_or(old.day_scale, |scale| scale.0),
        night_scale: night_scale.map_or(old.night_scale, |scale| scale.0),
        day_length_s: day_length.map_or(old.day_length_s, |length| length.0),
        azimuth_override_rad: azimuth_override
            .map_or(old.azimuth_override_rad, |azimuth| azimuth.0),
        ..old
    };
    context.game.world.note_edit();
    Ok(Ack)
}

/// Returns the list of the weather presets' names.
pub(super) fn preset_names() -> Value {
    PRESETS.iter().map(|(name, ..)| *name).collect()
}

fn set_weather_preset(context: &mut Context, args: SetWeatherPresetArgs) -> Result<Ack, Failure> {
    let wanted = args.preset;
    let transition_s = args
        .transition_s
        .map_or(DEFAULT_TRANSITION_S, |transition| transition.0);
    let Some((_, weather, time)) = PRESETS.into_iter().find(|(name, ..)| *name == wanted) else {
        let known = PRESETS.map(|(name, ..)| name).join(", ");
        let message = format!("there is no weather '{wanted}', only {known}");
        context.raise_notices([Notice::new(NoticeKind::Message, message)])?;
        return Ok(Ack);
    };

    let day = &mut context.game.world.time_of_day;
    if let Some(time) = time {
        day.time = time;
    }
    day.forecast = (weather, transition_s);
    if transition_s == 0.0 {
        day.weather = weather;
    }
    context.game.world.note_edit();
    Ok(Ack)
}

fn get_annotations(_: &mut Context, _: NoArgs) -> Result<AnnotationsReply, Failure> {
    // The game's table has an entry without a name.
    let unnamed = ("", [0.0; 3]);
    let classes = Class::ALL
        .iter()
        .map(|(_, name, colour)| (*name, colour.map(f64::from)));
    Ok(AnnotationsReply {
        annotations: std::iter::once(unnamed).chain(classes).collect(),
    })
}
