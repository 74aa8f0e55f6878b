//! The action `duplicate`, which repeats all replies to a request, unless they are truncated.

use super::Action;
use crate::delivery::Transmission;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::fault::{Fault, Needs};

pub const DEFINITION: Definition<bool> = Definition {
    description: "Sends the reply twice.",
    usage: Usage::new(Compatibility::NeedsReply),
    effect: Effect::OnTransport(duplicate),
    faults: &[Fault::new("duplicate", Needs::Reply, |_| {
        vec![Action::Duplicate(true)]
    })],
};

fn duplicate(_: &bool, transmission: &mut Transmission) {
    if !transmission.is_truncated {
        transmission.frames.extend_from_within(..);
        let copy = transmission.bytes.clone();
        transmission.bytes.extend_from_slice(&copy);
    }
}
