//! The action `jitter_ms`, which adds a random delay.

use std::time::Duration;

use rand::Rng as _;

use super::delay_ms::Milliseconds;
use crate::delivery::Transmission;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};

pub const DEFINITION: Definition<Milliseconds> = Definition {
    description: "Holds the reply back by a seeded amount more, up to this.",
    usage: Usage::new(Compatibility::WorksWithoutReply),
    effect: Effect::OnTransport(add_jitter),
    faults: &[],
};

fn add_jitter(max_jitter_ms: &Milliseconds, transmission: &mut Transmission) {
    let jitter_ms = transmission.rng.random_range(0..=max_jitter_ms.0);
    transmission.delivery.delay += Duration::from_millis(jitter_ms.into());
}
