//! The action `reorder`, which the server's writer carries out.

use super::Action;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::fault::{Fault, Needs};

pub const DEFINITION: Definition<bool> = Definition {
    description: "Lets the socket's next reply overtake this one, if it comes within 100 ms.",
    usage: Usage::new(Compatibility::NeedsReply),
    effect: Effect::OnTransport(|_, transmission| transmission.delivery.may_be_overtaken = true),
    faults: &[Fault::new("reorder", Needs::ReplyWithId, |_| {
        vec![Action::Reorder(true)]
    })
    .legal()
    .needing_repeats()],
};
