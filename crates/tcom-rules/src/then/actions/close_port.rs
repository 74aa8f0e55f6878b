//! The action `close_port`, which cuts a vehicle off from its clients.

use crate::then::definition::{Compatibility, Definition, Effect, Usage};

pub const DEFINITION: Definition<bool> = Definition {
    description: "Closes the port and the sockets of the vehicle \
                  that the request comes to or names.",
    usage: Usage::new(Compatibility::WorksWithoutReply),
    effect: Effect::BeforeRequest(|_, preparation| preparation.closes_port = true),
    faults: &[],
};
