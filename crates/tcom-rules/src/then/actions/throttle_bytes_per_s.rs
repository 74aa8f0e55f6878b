//! The action `throttle_bytes_per_s`, which the server's writer carries out.

use crate::parameter::Whole;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};

pub type Rate = Whole<1>;

pub const DEFINITION: Definition<Rate> = Definition {
    description: "Sends the reply at this rate.",
    usage: Usage::new(Compatibility::NeedsReply),
    effect: Effect::OnTransport(|rate, transmission| {
        transmission.delivery.bytes_per_s = Some(rate.0)
    }),
    faults: &[],
};
