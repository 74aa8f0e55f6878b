//! Pausing, stepping, the length of a frame, and gravity.

use tcom_protocol::requests::{SetGravity, SetPhysicsDeterministic, Step};
use tcom_protocol::table;

use super::{Context, Handler, Results};

pub(super) const ALL: &[(&str, Handler)] = &[
    ("Pause", |context| set(&mut context.game.is_paused, true)),
    ("Resume", |context| set(&mut context.game.is_paused, false)),
    ("Step", step),
    ("SetPhysicsDeterministic", set_deterministic),
    ("SetPhysicsNonDeterministic", |context| {
        set(&mut context.game.speed_factor, 0.0)
    }),
    ("GetGravity", |context| {
        Ok(table! { "gravity" => context.game.world.gravity_mps2 })
    }),
    ("SetGravity", set_gravity),
];

fn set<T>(setting: &mut T, value: T) -> Results {
    *setting = value;
    Ok(table! {})
}

fn step(context: &mut Context) -> Results {
    let Step { count } = context.parse()?;
    context.host.step(count.0);
    let captures = &mut context.installation.captures;
    captures.owed_frames += if captures.is_playing {
        count.0.into()
    } else {
        0
    };
    Ok(table! {})
}

fn set_deterministic(context: &mut Context) -> Results {
    const LEAST_POSITIVE_FACTOR: f64 = 0.002;
    let SetPhysicsDeterministic { speed_factor } = context.parse()?;
    let factor = speed_factor.map_or(-1.0, |factor| factor.0);
    if factor > 0.0 && factor < LEAST_POSITIVE_FACTOR {
        return Err(context.bad_field(
            "speedFactor",
            &format!("must be at least {LEAST_POSITIVE_FACTOR} if positive"),
        ));
    }
    set(&mut context.game.speed_factor, factor)
}

fn set_gravity(context: &mut Context) -> Results {
    let SetGravity { gravity } = context.parse()?;
    set(&mut context.game.world.gravity_mps2, gravity.0)
}
