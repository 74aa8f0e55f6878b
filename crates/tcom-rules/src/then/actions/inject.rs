//! The action `inject`, which serves another request before the client's.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tcom_protocol::Request;
use tcom_protocol::messages::{Port, StepWithAck, StepWithoutAck};

use crate::parameter::Parameter;
use crate::then::definition::{Compatibility, Definition, Effect, Overlap, Preparation, Usage};
use crate::{RuleError, json};

pub const DEFINITION: Definition<InjectedRequest> = Definition {
    description: "A game-engine request that is served first, as if someone else had sent it.",
    usage: Usage::new(Compatibility::WorksWithoutReply).overlap(Overlap::AllApply),
    effect: Effect::BeforeRequest(inject),
    faults: &[],
};

/// The fields of the request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct InjectedRequest(BTreeMap<String, Json>);

impl Parameter for InjectedRequest {
    fn check(&self) -> Result<(), RuleError> {
        let table = json::to_table(&self.0).map_err(|cause| RuleError::new("", cause))?;
        let request = Request::new(table);
        if request.kind().is_none() || request.intended_port() == Port::Vehicle {
            return Err(RuleError::new(
                "type",
                "must be a request of the game-engine port",
            ));
        }
        if request.is(StepWithAck::TYPE) || request.is(StepWithoutAck::TYPE) {
            return Err(RuleError::new(
                "type",
                "a Step would still run when the request is served",
            ));
        }
        Ok(())
    }
}

fn inject(request: &InjectedRequest, preparation: &mut Preparation) {
    if let Ok(table) = json::to_table(&request.0) {
        preparation.injected_requests.push(Request::new(table));
    }
}
