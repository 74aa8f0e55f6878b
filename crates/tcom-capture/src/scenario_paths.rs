//! Follows the scenarios that a played capture creates.
//!
//! A client loads a scenario by the path that `CreateScenario` has given it. A capture holds the
//! path of the game that it was recorded with, and release 0.39 puts a scenario into a folder of
//! its own name, where older ones do not.

use std::collections::BTreeMap;

use tcom_protocol::messages::{CreateScenario, DeleteScenario, LoadScenario};
use tcom_protocol::{Dialect, Table};

use crate::Message;

/// The present path of each created scenario, by its path without a folder of its own.
#[derive(Default)]
pub struct ScenarioPaths(BTreeMap<String, String>);

impl ScenarioPaths {
    /// Notes the path in a reply to `CreateScenario`. Any other reply is ignored.
    pub fn note_reply(&mut self, reply: &Table) {
        if CreateScenario::TYPE.is_reply(reply)
            && let Some(path) = reply["result"].as_text()
        {
            self.0.insert(without_own_folder(path), path.to_owned());
        }
    }

    /// Returns `request` with the present path of the created scenario that it loads or deletes.
    pub fn redirect(&self, request: Message) -> Message {
        let names_scenario = matches!(
            request.request_type(),
            Some(LoadScenario::TYPE | DeleteScenario::TYPE)
        );
        if names_scenario
            && let Some(recorded) = request.table()["path"].as_text()
            && let Some(present) = self.0.get(&without_own_folder(recorded))
            && present != recorded
        {
            let framing = request.frame().framing;
            let mut fields = request.into_table();
            fields.set("path", present);
            return Message::encoded(fields, &Dialect::plain(), framing);
        }
        request
    }
}

/// Turns `.../<name>/<name>.json` into `.../<name>.json`, and leaves any other path as it is.
fn without_own_folder(path: &str) -> String {
    match path.rsplit_once('/') {
        Some((folder, file)) if format!("{folder}.json").ends_with(&format!("/{file}")) => {
            format!("{folder}.json")
        }
        _ => path.to_owned(),
    }
}
