//! The game's settings. Those of the frame limit act; Lua can read all of them back.

use tcom_protocol::requests::Within;
use tcom_protocol::{Dialect, msgpack, table};

use super::{Context, Handler, Results};

const MAX_SETTINGS: usize = 4096;
const MAX_REQUEST_BYTES: usize = 16 << 10;
const LIMIT: &str = "fpsLimit";
const IS_LIMITED: &str = "fpsLimitEnabled";

pub(super) const ALL: &[(&str, Handler)] = &[
    ("ChangeSetting", change),
    ("FPSLimit", |context| {
        let fps: Within<1, 10_000> = context.field("fps")?;
        context.game.settings.extend([
            (LIMIT.to_owned(), fps.0.into()),
            (IS_LIMITED.to_owned(), true.into()),
        ]);
        apply(context)
    }),
    ("RemoveFPSLimit", |context| {
        context
            .game
            .settings
            .insert(IS_LIMITED.to_owned(), false.into());
        apply(context)
    }),
];

fn change(context: &mut Context) -> Results {
    let (key, request): (&str, _) = (context.field("key")?, &context.call.request.0);
    let mut value = context.finite("value")?.clone();
    if key == LIMIT {
        // The client's signature asks for text.
        let limit = value
            .as_number()
            .or_else(|| value.as_text()?.trim().parse().ok());
        let limit = limit.filter(|limit| (1.0..=10_000.0).contains(limit));
        value = limit
            .ok_or_else(|| context.bad_field("value", "must be a number from 1 to 10000"))?
            .into();
    }
    if msgpack::encode(request, &Dialect::plain()).len() > MAX_REQUEST_BYTES {
        return Err(context.bad_field(
            "value",
            &format!("must take at most {MAX_REQUEST_BYTES} bytes with its key"),
        ));
    }
    if context.game.settings.len() >= MAX_SETTINGS && !context.game.settings.contains_key(key) {
        return Err(context.bad_field(
            "key",
            &format!("must be one of the {MAX_SETTINGS} that are set"),
        ));
    }
    context.game.settings.insert(key.to_owned(), value);
    apply(context)
}

fn apply(context: &mut Context) -> Results {
    let settings = &context.game.settings;
    let is_limited = settings
        .get(IS_LIMITED)
        .is_some_and(|flag| flag.is_truthy());
    context.game.frame_limit_per_s = settings
        .get(LIMIT)
        .and_then(|limit| limit.as_number())
        .filter(|_| is_limited);
    Ok(table! {})
}
