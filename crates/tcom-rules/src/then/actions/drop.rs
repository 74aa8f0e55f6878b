//! The action `drop`, which leaves the client waiting on an open connection.

use super::Action;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::fault::{Fault, Needs};

pub const DEFINITION: Definition<bool> = Definition {
    description: "Sends no reply.",
    usage: Usage::new(Compatibility::Withholds),
    effect: Effect::OnTransport(|_, transmission| transmission.send_nothing()),
    faults: &[Fault::new("drop", Needs::Reply, |_| {
        vec![Action::Drop(true)]
    })],
};
