//! The action `reset`, which aborts a connection.

use super::{Action, ActionKind};
use crate::then::definition::{Compatibility, Definition, Effect, Overlap, Usage};
use crate::then::fault::{Fault, Needs};
use crate::{Disconnect, Event};

pub const DEFINITION: Definition<bool> = Definition {
    description: "Like `close`, but with a TCP reset.",
    usage: Usage::new(Compatibility::Disconnects)
        .also_for(Event::Connect)
        .overlap(Overlap::CountsAs(ActionKind::Close)),
    effect: Effect::OnTransport(|_, transmission| transmission.disconnect(Disconnect::Reset)),
    faults: &[Fault::new("reset", Needs::Nothing, |_| {
        vec![Action::Reset(true)]
    })],
};
