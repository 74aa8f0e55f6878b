//! The game's settings. Only those of the frame limit have an effect, but Lua can read all of them
//! back.

use tcom_protocol::messages::SettingsMessage;
use tcom_protocol::requests::Within;
use tcom_protocol::{Dialect, Value, msgpack, table};

use super::{Context, Handled, Handler, HandlerResult};
use crate::game::Game;

/// The maximum number of settings that are stored.
const MAX_SETTINGS: usize = 4096;
/// The maximum size of a `ChangeSetting` request, which bounds the size of a stored setting.
const MAX_REQUEST_BYTES: usize = 16 << 10;
const FPS_LIMIT_KEY: &str = "fpsLimit";
const FPS_LIMIT_ENABLED_KEY: &str = "fpsLimitEnabled";

pub(super) const ALL: &[(&str, Handler)] = &[
    ("ChangeSetting", change_setting),
    ("FPSLimit", |context| {
        let fps: Within<1, 10_000> = context.field("fps")?;
        store_setting(context.game, FPS_LIMIT_KEY, fps.0.into());
        store_setting(context.game, FPS_LIMIT_ENABLED_KEY, true.into());
        Ok(table! {})
    }),
    ("RemoveFPSLimit", |context| {
        store_setting(context.game, FPS_LIMIT_ENABLED_KEY, false.into());
        Ok(table! {})
    }),
];

fn change_setting(context: &mut Context) -> HandlerResult {
    let key: &str = context.field("key")?;
    let mut value = context.finite_field("value")?.clone();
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
    Ok(table! {})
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

pub(super) fn handle(context: &mut Context, _: SettingsMessage) -> Handled {
    super::serve_by_name(context, ALL)
}
