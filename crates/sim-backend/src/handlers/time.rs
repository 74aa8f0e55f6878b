//! Pausing, stepping, the length of a frame, and gravity.

use tcom_protocol::requests::{SetGravity, SetPhysicsDeterministic, Step};
use tcom_protocol::table;

use super::{Context, Handler, HandlerResult};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("Pause", |context| set_paused(context, true)),
    ("Resume", |context| set_paused(context, false)),
    ("Step", step),
    ("SetPhysicsDeterministic", set_deterministic),
    ("SetPhysicsNonDeterministic", |context| {
        context.game.speed_factor = 0.0;
        Ok(table! {})
    }),
    ("GetGravity", |context| {
        Ok(table! { "gravity" => context.game.world.gravity_mps2 })
    }),
    ("SetGravity", set_gravity),
];

fn set_paused(context: &mut Context, is_paused: bool) -> HandlerResult {
    context.game.is_paused = is_paused;
    Ok(table! {})
}

fn step(context: &mut Context) -> HandlerResult {
    let Step { count } = context.parse()?;
    context.host.step(count.0);
    // While a capture plays, frames come even in a pause, and only those of a step move the world.
    let captures = &mut context.installation.captures;
    if captures.is_playing {
        captures.owed_frames += u64::from(count.0);
    }
    Ok(table! {})
}

fn set_deterministic(context: &mut Context) -> HandlerResult {
    const MIN_POSITIVE_FACTOR: f64 = 0.002;
    let SetPhysicsDeterministic { speed_factor } = context.parse()?;
    // The game's deterministic mode is a speed factor of -1 (ge/extensions/tech/techCore.lua).
    let factor = speed_factor.map_or(-1.0, |factor| factor.0);
    if factor > 0.0 && factor < MIN_POSITIVE_FACTOR {
        let rule = format!("must be at least {MIN_POSITIVE_FACTOR} if positive");
        return Err(context.bad_field("speedFactor", &rule));
    }
    context.game.speed_factor = factor;
    Ok(table! {})
}

fn set_gravity(context: &mut Context) -> HandlerResult {
    let SetGravity { gravity } = context.parse()?;
    context.game.world.gravity_mps2 = gravity.0;
    Ok(table! {})
}
