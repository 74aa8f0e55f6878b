//! The action `type`, which falsifies or removes a reply's `type`.

use super::Action;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::envelope_fault::EnvelopeFault;
use crate::then::fault::{Fault, Needs};

pub const DEFINITION: Definition<EnvelopeFault> = Definition {
    description: "Spoils the reply's `type`.",
    usage: Usage::new(Compatibility::NeedsReply),
    effect: Effect::OnReply(|fault, editor| fault.apply("type", editor)),
    faults: &[
        Fault::new("wrong-type", Needs::Reply, |_| {
            vec![Action::Type(EnvelopeFault::Wrong)]
        }),
        Fault::new("missing-type", Needs::Reply, |_| {
            vec![Action::Type(EnvelopeFault::Missing)]
        }),
    ],
};
