//! The action `ignore`, which acknowledges a request without serving it.

use tcom_protocol::{Reply, table};

use crate::then::definition::{Compatibility, Definition, Effect, StubInput, Usage};

pub const DEFINITION: Definition<bool> = Definition {
    description: "The usual ack. The request is not served.",
    usage: Usage::new(Compatibility::WorksWithoutReply),
    effect: Effect::InsteadOfReply(acknowledge),
    faults: &[],
};

fn acknowledge(_: &bool, input: &StubInput) -> Option<Vec<Reply>> {
    let request = input.request;
    Some(match request.declaration() {
        Some(declaration) => declaration.replies(table! {}, input.dialect).collect(),
        None => vec![Reply(table! { "type" => request["type"].clone() })],
    })
}
