//! Follows the scenarios that a played or replayed capture creates.
//!
//! A client loads a scenario by the path that `CreateScenario` has given it. A capture holds the
//! path of the game that it was recorded with, and release 0.39 puts a scenario into a folder of
//! its own name, where older ones do not.

use std::collections::BTreeMap;

use tcom_protocol::messages::{CreateScenario, DeleteScenario, LoadScenario, MessageType};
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

    /// The present path of the created scenario that `request`, of the type `message`, loads or
    /// deletes, if it names that scenario by another path.
    pub fn present_path(&self, message: Option<MessageType>, request: &Table) -> Option<String> {
        let names_scenario = matches!(message, Some(LoadScenario::TYPE | DeleteScenario::TYPE));
        let recorded = request["path"].as_text().filter(|_| names_scenario)?;
        let present = self.0.get(&without_own_folder(recorded))?;
        (present != recorded).then(|| present.clone())
    }

    /// Returns `request` with the present path of the created scenario that it loads or deletes.
    pub fn redirect(&self, request: Message) -> Message {
        let Some(present) = self.present_path(request.request_type(), request.table()) else {
            return request;
        };
        let framing = request.frame().framing;
        let mut fields = request.into_table();
        fields.set("path", present);
        Message::encoded(fields, &Dialect::plain(), framing)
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
