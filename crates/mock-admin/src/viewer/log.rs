//! The lines of the message log.

use backend_api::Notice;
use serde::Serialize;
use tcom_protocol::observer::vehicle_of;
use tcom_protocol::{Table, Value, error_text, printable};
use tcom_rules::json;

use super::ViewQuery;

/// Maximum number of messages that the page shows.
pub const MAX_LINES: usize = 200;
/// Maximum length of a line's summary.
const MAX_SUMMARY_CHARS: usize = 160;
/// Maximum number of a message's fields that its summary looks at.
const MAX_SUMMARY_FIELDS: usize = 16;
/// Maximum number of keys that a summary names of a nested table.
const MAX_SHOWN_KEYS: usize = 8;
/// Maximum length of a list that a summary shows in full. A position or a quaternion fits.
const MAX_SHOWN_ITEMS: usize = 4;

/// One line of the log: a request with its reply, or a notice.
#[derive(Debug, Serialize)]
pub struct LogLine {
    /// The number by which the page fetches the whole message, or `None` for a notice.
    number: Option<u64>,
    /// The world's time at the request, or `None` for a notice.
    #[serde(rename = "time")]
    time_s: Option<f64>,
    kind: String,
    vehicle: Option<String>,
    /// The rules that fired, and then the message's fields or its error.
    #[serde(rename = "brief")]
    summary: String,
    /// `error`, `fault` or `notice`, if the line is to be highlighted.
    problem: Option<&'static str>,
}

impl ViewQuery {
    /// Whether each word of the filter occurs in a message's type or in its vehicle's name,
    /// ignoring case.
    pub(super) fn filter_matches(&self, kind: &str, vehicle: Option<&str>) -> bool {
        let contains = |text: &str, word: &str| text.to_lowercase().contains(&word.to_lowercase());
        self.filter
            .split_whitespace()
            .all(|word| contains(kind, word) || contains(vehicle.unwrap_or_default(), word))
    }
}

impl LogLine {
    /// Makes the line for a request and its reply, either of which may be empty.
    pub(super) fn of_exchange(
        number: u64,
        time_s: f64,
        port_vehicle: Option<&str>,
        request: &Table,
        reply: &Table,
        fired_rules: &[u64],
    ) -> Self {
        let message = if request.is_empty() { reply } else { request };
        let error = error_text(reply);

        let mut parts: Vec<_> = fired_rules
            .iter()
            .map(|id| format!("[rule {id}]"))
            .collect();
        if let Some(error) = &error {
            parts.push(format!("\u{2192} {error}"));
        } else {
            for (key, value) in message.entries().iter().take(MAX_SUMMARY_FIELDS) {
                parts.extend(summarise_field(key, value));
            }
        }
        let summary: String = parts.join("  ").chars().take(MAX_SUMMARY_CHARS).collect();

        let problem = if !fired_rules.is_empty() {
            Some("fault")
        } else if error.is_some() {
            Some("error")
        } else {
            None
        };
        Self {
            number: Some(number),
            time_s: Some(time_s),
            kind: printable(message["type"].as_text().unwrap_or("(no type)")),
            vehicle: vehicle_of(port_vehicle, request).map(printable),
            summary: printable(&summary),
            problem,
        }
    }

    /// Makes the line for a notice that was raised `count` times.
    pub(super) fn of_notice(notice: &Notice, count: u64) -> Self {
        Self {
            number: None,
            time_s: None,
            kind: format!("notice: {}", notice.kind),
            vehicle: None,
            summary: format!("{count} \u{d7} {}", notice.message),
            problem: Some("notice"),
        }
    }

    /// Whether the line passes the query's filters.
    pub(super) fn matches(&self, query: &ViewQuery) -> bool {
        (self.problem.is_some() || !query.only_problems)
            && query.filter_matches(&self.kind, self.vehicle.as_deref())
    }
}

/// Returns a short `key=value` for one field of a message, unless the field is of the envelope.
fn summarise_field(key: &Value, value: &Value) -> Option<String> {
    let key = key.as_text()?;
    if key == "type" || key == "_id" {
        return None;
    }
    Some(match value {
        Value::Table(table) => {
            let keys: Vec<_> = table
                .entries()
                .iter()
                .take(MAX_SHOWN_KEYS)
                .filter_map(|(key, _)| key.as_text())
                .collect();
            format!("{key}={{{}}}", keys.join(", "))
        }
        Value::List(items) if items.len() > MAX_SHOWN_ITEMS => {
            format!("{key}=[{} items]", items.len())
        }
        other => format!("{key}={}", json::from_value(other)),
    })
}
