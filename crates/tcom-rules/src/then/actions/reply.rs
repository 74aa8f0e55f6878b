//! The action `reply`, which answers a request with a message that the user has written.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tcom_protocol::{Reply, Table, Value};

use crate::parameter::Parameter;
use crate::then::definition::{Compatibility, Definition, Effect, StubInput, Usage};
use crate::{RuleError, json};

pub const DEFINITION: Definition<StubReply> = Definition {
    description: "This whole reply, with `_id` filled in. The request is not served.",
    usage: Usage::new(Compatibility::NeedsReply),
    effect: Effect::InsteadOfReply(answer),
    faults: &[],
};

/// The fields of the reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct StubReply(BTreeMap<String, Json>);

impl Parameter for StubReply {
    fn check(&self) -> Result<(), RuleError> {
        json::to_table(&self.0).map_err(|cause| RuleError::new("", cause))?;
        Ok(())
    }
}

fn answer(reply: &StubReply, _: &StubInput) -> Option<Vec<Reply>> {
    let table = json::to_table(&reply.0).ok()?;
    Some(vec![without_id(table)])
}

/// Removes a stub's own `_id`, since the server fills in the `_id` of the request.
pub fn without_id(mut reply: Table) -> Reply {
    reply.set("_id", Value::Nil);
    Reply(reply)
}
