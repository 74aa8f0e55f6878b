//! The action `exit`, which stands for a crash of the game.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tcom_protocol::whole;

use super::Action;
use crate::parameter::Parameter;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::fault::{Fault, Needs};
use crate::{Event, RuleError};

pub const DEFINITION: Definition<Exit> = Definition {
    description: "Ends the server at once.",
    usage: Usage::new(Compatibility::StandsAlone).also_for(Event::Connect),
    effect: Effect::BeforeRequest(|exit, preparation| preparation.exit_status = exit.status()),
    faults: &[Fault::new("exit", Needs::Nothing, |_| {
        vec![Action::Exit(Exit::Flag(true))]
    })
    .ending_server()],
};

/// The server's exit status, or true for 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give true, or an exit status from 0 to 255")]
pub enum Exit {
    /// Whether the server exits.
    Flag(bool),
    /// The server exits with this status.
    Status(#[serde(deserialize_with = "whole::required")] u8),
}

impl Exit {
    /// Returns the exit status, or `None` for `"exit": false`.
    fn status(self) -> Option<u8> {
        match self {
            Self::Flag(exits) => exits.then_some(1),
            Self::Status(status) => Some(status),
        }
    }
}

impl Parameter for Exit {
    fn check(&self) -> Result<(), RuleError> {
        Ok(())
    }

    fn is_enabled(&self) -> bool {
        self.status().is_some()
    }
}
