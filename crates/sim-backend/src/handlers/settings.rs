//! The game's settings, all of which Lua can read back.
//!
//! Those of the frame limit and of new vehicles have an effect. Any other that would change the
//! driving in the game raises a notice.

use backend_api::{Notice, NoticeKind};
use sim_core::SpawnSettings;
use sim_core::vehicle::ShiftMode;
use tcom_protocol::messages::{Ack, ChangeSettingArgs, FpsLimitArgs, NoArgs, SettingsMessage};
use tcom_protocol::{Dialect, Failure, Value, msgpack};

use super::context::acknowledge;
use super::{Context, Handled};
use crate::game::Game;

/// The maximum number of settings that are stored.
const MAX_SETTINGS: usize = 4096;
/// The maximum size of a `ChangeSetting` request, which bounds the size of a stored setting.
const MAX_REQUEST_BYTES: usize = 16 << 10;
const FPS_LIMIT_KEY: &str = "fpsLimit";
const FPS_LIMIT_ENABLED_KEY: &str = "fpsLimitEnabled";
/// The prefixes of the settings of the steering assistants (vehicle/input.lua).
const STEERING_ASSISTANTS: [&str; 5] = [
    "steeringStabilization",
    "steeringUndersteerReduction",
    "steeringSlowdown",
    "steeringLimit",
    "steeringAutocenter",
];

pub(super) fn handle(context: &mut Context, message: SettingsMessage) -> Handled {
    use SettingsMessage::*;
    match message {
        FPSLimit(message) => context.serve(message, set_fps_limit),
        RemoveFPSLimit(message) => context.serve(message, remove_fps_limit),
        ChangeSetting(message) => context.serve(message, change_setting),
        ApplyGraphicsSetting(message) => context.serve(message, acknowledge),
        ParticlesEnabled(message) => context.serve(message, acknowledge),
        EngineFlags(message) => context.serve(message, acknowledge),
    }
}

fn set_fps_limit(context: &mut Context, args: FpsLimitArgs) -> Result<Ack, Failure> {
    store_setting(context.game, FPS_LIMIT_KEY, args.fps.0.into());
    store_setting(context.game, FPS_LIMIT_ENABLED_KEY, true.into());
    Ok(Ack)
}

fn remove_fps_limit(context: &mut Context, _: NoArgs) -> Result<Ack, Failure> {
    store_setting(context.game, FPS_LIMIT_ENABLED_KEY, false.into());
    Ok(Ack)
}

fn change_setting(context: &mut Context, args: ChangeSettingArgs) -> Result<Ack, Failure> {
    let key = args.key;
    let mut value = args.value.clone();
    if key == FPS_LIMIT_KEY {
        let limit = number_in(&value)
            .filter(|limit| (1.0..=10_000.0).contains(limit))
            .ok_or_else(|| context.bad_field("value", "must be a number from 1 to 10000"))?;
        value = limit.into();
    }

    if msgpack::encode(context.call.request.table(), &Dialect::plain()).len() > MAX_REQUEST_BYTES {
        let rule = format!("must take at most {MAX_REQUEST_BYTES} bytes with its key");
        return Err(context.bad_field("value", &rule));
    }
    let settings = &context.game.settings;
    if settings.len() >= MAX_SETTINGS && !settings.contains_key(key) {
        let rule = format!("must be one of the {MAX_SETTINGS} that are set");
        return Err(context.bad_field("key", &rule));
    }

    let spawn_settings = changed_spawn_settings(context, key, &value)?;
    if let Some(effect) = unsimulated_effect(key, &value) {
        let message = format!("the setting '{key}' has no effect; in the game it {effect}");
        context.raise_notices([Notice::new(NoticeKind::Message, message)])?;
    }

    context.game.world.spawn_settings = spawn_settings;
    store_setting(context.game, key, value);
    Ok(Ack)
}

/// Returns the state in which vehicles start once the setting `key` has `value`.
fn changed_spawn_settings(
    context: &Context,
    key: &str,
    value: &Value,
) -> Result<SpawnSettings, Failure> {
    let mut settings = context.game.world.spawn_settings;
    match key {
        "absBehavior" => settings.is_abs_on = value.as_text() != Some("off"),
        "defaultGearboxBehavior" => {
            settings.shift_mode = match value.as_text() {
                Some("realistic") => ShiftMode::Realistic,
                Some("arcade") => ShiftMode::Arcade,
                _ if !value.is_truthy() => ShiftMode::Arcade,
                _ => return Err(context.bad_field("value", "must be arcade or realistic")),
            };
        }
        "spawnVehicleIgnitionLevel" if !value.is_truthy() => {
            settings.ignition_level = SpawnSettings::default().ignition_level;
        }
        "spawnVehicleIgnitionLevel" => {
            let level = number_in(value)
                .filter(|level| [0.0, 1.0, 2.0, 3.0].contains(level))
                .ok_or_else(|| context.bad_field("value", "must be 0, 1, 2 or 3"))?;
            settings.ignition_level = level as u32;
        }
        _ => {}
    }
    Ok(settings)
}

/// Says what a setting does in the game, if that differs from how the mock always behaves.
///
/// As in the game's Lua, any text counts as true, even "false".
fn unsimulated_effect(key: &str, value: &Value) -> Option<&'static str> {
    let is_on = value.is_truthy();
    let is_off = *value == Value::Bool(false);
    let effect = match key {
        "absBehavior" if value.as_text() == Some("arcade") => "gives every vehicle ABS",
        "autoClutch" if is_off => "leaves the clutch to the driver",
        "autoThrottle" if is_off => "leaves the throttle to the driver during a shift",
        "gearboxSafety" if is_off => "allows shifts that damage the powertrain",
        "startThermalsPreHeated" if is_off => "makes engines start cold",
        "startBrakeThermalsPreHeated" if is_off => "makes brakes start cold",
        "enableSmartRecovery" if is_off => "changes where a vehicle recovers",
        "disableDynamicCollision" if is_on => "lets vehicles pass through each other",
        "protocols_outgauge_enabled"
        | "protocols_motionSim_enabled"
        | "protocols_others_enabled"
            if is_on =>
        {
            "makes vehicles send UDP packets"
        }
        "trafficAmount" | "trafficParkedAmount" | "trafficExtraVehicles" if is_on => {
            "sets the default amount of traffic"
        }
        _ if is_on && STEERING_ASSISTANTS.iter().any(|name| key.starts_with(name)) => {
            "changes how steering inputs are assisted"
        }
        _ => return None,
    };
    Some(effect)
}

/// Reads a number, which the client's signature asks for as text (beamngpy/api/beamng/settings.py).
fn number_in(value: &Value) -> Option<f64> {
    value
        .as_number()
        .or_else(|| value.as_text()?.trim().parse().ok())
}

/// Stores a setting, and brings the game's frame limit up to date with the settings.
fn store_setting(game: &mut Game, key: &str, value: Value) {
    game.settings.insert(key.to_owned(), value);
    let enabled_flag = game.settings.get(FPS_LIMIT_ENABLED_KEY);
    game.frame_limit_per_s = if enabled_flag.is_some_and(Value::is_truthy) {
        game.settings.get(FPS_LIMIT_KEY).and_then(Value::as_number)
    } else {
        None
    };
}
