//! The time of day, the weather, and the annotation classes.

use sim_core::optics::{Class, TimeOfDay, Weather};
use tcom_protocol::requests::{TimeOfDayChange, Within};
use tcom_protocol::{Notice, NoticeKind, Table, Value, table};

use super::{Context, Handler, Results};

const DAY_S: f64 = 86_400.0;
const CLEAR: Weather = Weather {
    cloud: 0.0,
    fog_per_m: 0.0,
};
const FOG: Weather = Weather {
    cloud: 1.0,
    fog_per_m: 1.0 / 50.0,
};
/// Each with the time of day that it sets. The game's figures are not published, so these follow
/// the names.
const PRESETS: [(&str, Weather, Option<f64>); 7] = [
    ("sunny", CLEAR, None),
    ("sunny_noon", CLEAR, Some(0.0)),
    ("sunny_evening", CLEAR, Some(0.22)),
    (
        "cloudy_evening",
        Weather {
            cloud: 0.8,
            ..CLEAR
        },
        Some(0.22),
    ),
    (
        "rainy",
        Weather {
            cloud: 1.0,
            fog_per_m: 1.0 / 400.0,
        },
        None,
    ),
    ("foggy_morning", FOG, Some(0.8)),
    ("foggy_night", FOG, Some(0.5)),
];

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetTimeOfDay", time_of_day),
    ("TimeOfDayChange", change_time_of_day),
    ("SetWeatherPreset", set_weather),
    ("GetAnnotations", |_| {
        let classes = Class::ALL.iter().map(|(_, name, colour)| (*name, *colour));
        // The game's table has an entry without a name.
        Ok(table! { "annotations" => [("", [0; 3])].into_iter().chain(classes).collect::<Table>() })
    }),
];

fn time_of_day(context: &mut Context) -> Results {
    context.loaded()?;
    let day = context.game.world.time_of_day;
    // A time that was set as text must not come back a second short.
    let clock_s = ((day.time + 0.5) * DAY_S + 1e-6) as u32 % DAY_S as u32;
    let data = table! {
        "time" => day.time,
        "timeStr" => format!("{:02}:{:02}:{:02}", clock_s / 3600, clock_s / 60 % 60, clock_s % 60),
        "play" => day.is_playing,
        "dayScale" => day.day_scale,
        "nightScale" => day.night_scale,
        "dayLength" => day.day_length_s,
        "azimuthOverride" => day.azimuth_override_rad,
        "startTime" => TimeOfDay::default().time,
    };
    Ok(table! { "data" => data })
}

/// `HH`, `HH:MM` or `HH:MM:SS`, as a share of the day from noon.
fn clock_time(text: &str) -> Option<f64> {
    let parts: Vec<u8> = text
        .split(':')
        .map(|part| part.trim().parse().ok())
        .collect::<Option<_>>()?;
    let is_time = parts.len() <= 3 && parts[0] <= 24 && parts[1..].iter().all(|part| *part < 60);
    let clock_s: f64 = parts
        .iter()
        .zip([3600.0, 60.0, 1.0])
        .map(|(part, unit_s)| f64::from(*part) * unit_s)
        .sum();
    is_time.then_some((clock_s / DAY_S + 0.5).fract())
}

fn change_time_of_day(context: &mut Context) -> Results {
    let TimeOfDayChange {
        play,
        day_scale,
        night_scale,
        day_length,
        azimuth_override,
    } = context.parse()?;
    let old = context.game.world.time_of_day;
    // BeamNGpy up to 1.25.1 has the other name.
    let key = if context.call.request.0.get("tod").is_some() {
        "tod"
    } else {
        "time"
    };
    let time = match &context.call.request.0[key] {
        Value::Nil => Some(old.time),
        Value::Number(time) if (0.0..=1.0).contains(time) => Some(*time),
        Value::Number(time) => time.is_finite().then(|| time.rem_euclid(1.0)),
        other => other.as_text().and_then(clock_time),
    };
    let time = time.ok_or_else(|| {
        context.bad_field(key, "must be a finite number, or a time such as 18:30:00")
    })?;
    context.loaded()?;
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
    Ok(table! {})
}

fn set_weather(context: &mut Context) -> Results {
    let (wanted, span): (&str, Option<Within<0, 1_000_000>>) =
        (context.field("preset")?, context.field("time")?);
    let Some((_, weather, time)) = PRESETS.into_iter().find(|(name, ..)| *name == wanted) else {
        let message = format!(
            "there is no weather '{wanted}', only {}",
            PRESETS.map(|(name, ..)| name).join(", ")
        );
        return context
            .raise([Notice::new(NoticeKind::Message, message)])
            .map(|()| table! {});
    };
    let (day, span_s) = (
        &mut context.game.world.time_of_day,
        span.map_or(0.0, |span| span.0),
    );
    (day.time, day.forecast) = (time.unwrap_or(day.time), (weather, span_s));
    day.weather = if span_s == 0.0 { weather } else { day.weather };
    context.game.world.note_edit();
    Ok(table! {})
}
