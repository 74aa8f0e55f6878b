//! Decides whether a recorded exchange fits the live request, and describes the difference if not.

use tcom_capture::{Exchange, Message};
use tcom_protocol::messages::{MessageType, SensorRequest, SpawnVehicle, StartVehicleConnection};
use tcom_protocol::{Table, Value, printable};

use super::Search;
use crate::index::sensor_names;

/// Maximum number of differing fields that a miss names.
const MAX_NAMED_FIELDS: usize = 8;

impl Search<'_> {
    /// Returns `None` if `recorded` fits the live request. Otherwise returns a phrase that names
    /// the exchange and says how the request differs.
    pub(super) fn mismatch(&self, recorded: &Exchange) -> Option<String> {
        match &recorded.request {
            Some(request) => self.request_mismatch(recorded, request),
            None => self.reply_mismatch(recorded, recorded.reply.as_ref()?.table()),
        }
    }

    /// Compares the live request with the request of `recorded`, field by field.
    fn request_mismatch(&self, recorded: &Exchange, request: &Message) -> Option<String> {
        let place = &recorded.location;
        if request.kind() != self.kind() {
            return Some(format!("{} at {place}", printable(request.kind())));
        }
        let differences = self
            .comparison
            .differences(request.table(), self.request.table());
        if differences.is_empty() {
            return None;
        }

        let mut fields: Vec<_> = differences
            .iter()
            .take(MAX_NAMED_FIELDS)
            .map(|field| field.describe("in the recording", "now"))
            .collect();
        if differences.len() > MAX_NAMED_FIELDS {
            fields.push(format!("{} more", differences.len() - MAX_NAMED_FIELDS));
        }
        let kind = printable(request.kind());
        Some(format!("{kind} at {place}, where {}", fields.join("; ")))
    }

    /// Compares the live request with a reply whose request was not recorded. Such a reply shows
    /// only its type, and for a few types the names of sensors or of a vehicle.
    fn reply_mismatch(&self, recorded: &Exchange, reply: &Table) -> Option<String> {
        let describe = |detail: &str| {
            let kind = printable(recorded.kind());
            format!("the reply {kind} at {}{detail}", recorded.location)
        };

        let has_right_type = match self.request.declaration() {
            Some(declaration) => declaration.is_answered_by(reply),
            // An unknown request fits a reply that is unknown too, or that has no type.
            None => MessageType::of_reply(reply).is_none(),
        };
        if !has_right_type {
            return Some(describe(""));
        }

        let request = self.request;
        let (recorded_names, live_names) = if SensorRequest::TYPE.is_reply(reply) {
            (
                sensor_names(&reply["data"]),
                sensor_names(&request["sensors"]),
            )
        } else if StartVehicleConnection::TYPE.is_reply(reply) {
            (name_list(&reply["vid"]), name_list(&request["vid"]))
        } else if SpawnVehicle::TYPE.is_reply(reply) {
            (name_list(&reply["name"]), name_list(&request["name"]))
        } else {
            return None;
        };
        if live_names == recorded_names || live_names.is_empty() {
            return None;
        }
        Some(describe(&format!(
            ", which is for '{}', not '{}'",
            printable(&recorded_names.join(", ")),
            printable(&live_names.join(", "))
        )))
    }
}

/// Returns a list of the one name in `value`, or an empty list if `value` is not text.
fn name_list(value: &Value) -> Vec<&str> {
    value.as_text().into_iter().collect()
}
