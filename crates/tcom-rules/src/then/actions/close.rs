//! The action `close`, which ends a connection in an orderly way.

use super::Action;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::fault::{Fault, Needs};
use crate::{Disconnect, Event};

pub const DEFINITION: Definition<bool> = Definition {
    description: "Closes the socket in place of the reply, or after `truncate_bytes` of it.",
    usage: Usage::new(Compatibility::Disconnects).also_for(Event::Connect),
    effect: Effect::OnTransport(|_, transmission| transmission.disconnect(Disconnect::Close)),
    faults: &[Fault::new("close", Needs::Nothing, |_| {
        vec![Action::Close(true)]
    })],
};
