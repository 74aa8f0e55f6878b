//! The time of day, and the annotation classes.

use sim_core::optics::{Class, TimeOfDay};
use tcom_protocol::requests::TimeOfDayChange;
use tcom_protocol::{Table, Value, table};

use super::{Context, Handler, Results};

const DAY_S: f64 = 86_400.0;

pub(super) const ALL: &[(&str, Handler)] = &[
    ("GetTimeOfDay", time_of_day),
    ("TimeOfDayChange", change_time_of_day),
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
    let parts: Vec<u8> = text.split(':').map(|part| part.trim().parse().ok()).collect::<Option<_>>()?;
    let is_time = parts.len() <= 3 && parts[0] <= 24 && parts[1..].iter().all(|part| *part < 60);
    let clock_s: f64 = parts.iter().zip([3600.0, 60.0, 1.0]).map(|(part, unit_s)| f64::from(*part) * unit_s).sum();
    is_time.then_some((clock_s / DAY_S + 0.5).fract())
}

fn change_time_of_day(context: &mut Context) -> Results {
    let TimeOfDayChange { play, day_scale, night_scale, day_length, azimuth_override } = context.parse()?;
    let old = context.game.world.time_of_day;
    let time = match &context.call.request.0["time"] {
        Value::Nil => Some(old.time),
        Value::Number(time) if (0.0..=1.0).contains(time) => Some(*time),
        Value::Number(time) => time.is_finite().then(|| time.rem_euclid(1.0)),
        other => other.as_text().and_then(clock_time),
    };
    let time = time.ok_or_else(|| context.bad_field("time", "must be a finite number, or a time such as 18:30:00"))?;
    context.loaded()?;
    context.game.world.time_of_day = TimeOfDay {
        time,
        is_playing: play.unwrap_or(old.is_playing),
        day_scale: day_scale.map_or(old.day_scale, |scale| scale.0),
        night_scale: night_scale.map_or(old.night_scale, |scale| scale.0),
        day_length_s: day_length.map_or(old.day_length_s, |length| length.0),
        azimuth_override_rad: azimuth_override.map_or(old.azimuth_override_rad, |azimuth| azimuth.0),
    };
    context.game.world.note_edit();
    Ok(table! {})
}
