//! Rules and rules files, as users write them.
//!
//! The doc comments on these types become their descriptions in the OpenAPI document.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tcom_protocol::whole;

use crate::{Then, When};

/// The contents of a file for `--rules`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RulesFile {
    /// The version of this form: 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole::optional")]
    pub format: Option<u32>,
    /// A note for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    /// The rules, which are added in this order.
    pub rules: Vec<Rule>,
}

/// A selection of requests, and what happens to them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// A note for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Which requests. By default all.
    #[serde(default)]
    pub when: When,
    /// After firing this often the rule is spent. By default it stays.
    #[schemars(range(min = 1))]
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(default, deserialize_with = "whole::optional")]
    pub times: Option<u64>,
    /// The actions to take.
    pub then: Then,
}

impl Rule {
    /// Returns a label for messages: the rule's name, or else its `when` as JSON.
    pub fn title(&self) -> String {
        if let Some(name) = &self.name {
            return name.clone();
        }
        let when = serde_json::to_string(&self.when).unwrap_or_default();
        format!("when {when}")
    }
}
