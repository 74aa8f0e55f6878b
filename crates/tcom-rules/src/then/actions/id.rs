//! The action `id`, which falsifies or removes a reply's `_id`.

use super::Action;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::envelope_fault::EnvelopeFault;
use crate::then::fault::{Fault, Needs};

pub const DEFINITION: Definition<EnvelopeFault> = Definition {
    description: "Spoils the reply's `_id`.",
    usage: Usage::new(Compatibility::NeedsReply),
    effect: Effect::OnReply(|fault, editor| fault.apply("_id", editor)),
    faults: &[
        Fault::new("wrong-id", Needs::ReplyWithId, |_| {
            vec![Action::Id(EnvelopeFault::Wrong)]
        }),
        Fault::new("missing-id", Needs::ReplyWithId, |_| {
            vec![Action::Id(EnvelopeFault::Missing)]
        }),
    ],
};
