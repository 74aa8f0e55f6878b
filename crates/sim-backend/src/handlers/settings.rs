//! The game's settings. Only those of the frame limit have an effect, but Lua can read all of them
//! back.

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
        // The client's signature asks for the value as text (beamngpy/api/beamng/settings.py).
        let limit = value
            .as_number()
            .or_else(|| value.as_text()?.trim().parse().ok())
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

    store_setting(context.game, key, value);
    Ok(Ack)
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
