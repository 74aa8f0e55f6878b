//! The action `delay_ms`, which holds back a reply, or the opening of the ports at the start.

use std::time::Duration;

use rand::Rng as _;

use super::Action;
use crate::Event;
use crate::delivery::Transmission;
use crate::parameter::Whole;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::fault::{Fault, Needs};

/// A delay of up to an hour.
pub type Milliseconds = Whole<0, 3_600_000>;

pub const DEFINITION: Definition<Milliseconds> = Definition {
    description: "Holds the reply back.",
    usage: Usage::new(Compatibility::WorksWithoutReply).also_for(Event::Start),
    effect: Effect::OnTransport(delay),
    faults: &[Fault::new("delay", Needs::Reply, |input| {
        vec![Action::DelayMs(Whole(input.rng.random_range(50..=300)))]
    })
    .legal()],
};

fn delay(delay_ms: &Milliseconds, transmission: &mut Transmission) {
    transmission.delivery.delay += Duration::from_millis(delay_ms.0.into());
}
