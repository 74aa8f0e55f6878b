//! The lines of the message log.

use serde::Serialize;
use tcom_protocol::{Notice, Table, Value, error_text, printable};
use tcom_rules::json;

use super::Wish;

/// How many the page shows.
pub const MAX_LINES: usize = 200;
const MAX_BRIEF_CHARS: usize = 160;

/// A request with its reply, or a notice.
#[derive(Debug, Serialize)]
pub struct Line {
    /// `None` for a notice, as is its time.
    number: Option<u64>,
    time: Option<f64>,
    kind: String,
    vehicle: Option<String>,
    brief: String,
    /// `error`, `fault` or `notice`.
    problem: Option<&'static str>,
}

impl Wish {
    /// Each word must stand in the type or in the vehicle's name, in any case.
    pub(super) fn admits(&self, kind: &str, vehicle: Option<&str>) -> bool {
        let has = |text: &str, word: &str| text.to_lowercase().contains(&word.to_lowercase());
        self.filter
            .split_whitespace()
            .all(|word| has(kind, word) || has(vehicle.unwrap_or_default(), word))
    }
}

/// The vehicle whose port a request has used, or that it names.
pub(super) fn subject<'a>(vehicle: Option<&'a str>, request: &'a Table) -> Option<&'a str> {
    vehicle.or(request["vid"].as_text())
}

impl Line {
    pub(super) fn of(
        number: u64,
        time_s: f64,
        vehicle: Option<&str>,
        [request, reply]: [&Table; 2],
        rules: &[u64],
    ) -> Self {
        let (shown, vehicle) = (
            if request.is_empty() { reply } else { request },
            subject(vehicle, request),
        );
        let field = |(key, value): &(Value, Value)| {
            let key = key.as_text().filter(|key| !["type", "_id"].contains(key))?;
            Some(match value {
                Value::Table(table) => {
                    let keys: Vec<_> = table
                        .entries()
                        .iter()
                        .take(8)
                        .filter_map(|(key, _)| key.as_text())
                        .collect();
                    format!("{key}={{{}}}", keys.join(", "))
                }
                Value::List(items) if items.len() > 4 => format!("{key}=[{} items]", items.len()),
                other => format!("{key}={}", json::of_value(other)),
            })
        };
        let faults = rules.iter().map(|id| format!("[rule {id}]"));
        let error = error_text(reply).map(|text| format!("\u{2192} {text}"));
        let fields = shown
            .entries()
            .iter()
            .take(16)
            .filter_map(field)
            .filter(|_| error.is_none());
        let brief = faults
            .chain(fields)
            .chain(error.clone())
            .collect::<Vec<_>>()
            .join("  ");
        Self {
            number: Some(number),
            time: Some(time_s),
            kind: printable(shown["type"].as_text().unwrap_or("(no type)")),
            vehicle: vehicle.map(printable),
            brief: printable(&brief.chars().take(MAX_BRIEF_CHARS).collect::<String>()),
            problem: if rules.is_empty() {
                error.map(|_| "error")
            } else {
                Some("fault")
            },
        }
    }

    pub(super) fn of_notice((notice, count): &(Notice, u64)) -> Self {
        let (kind, brief) = (
            format!("notice: {}", notice.kind),
            format!("{count} \u{d7} {}", notice.message),
        );
        Self {
            number: None,
            time: None,
            kind,
            vehicle: None,
            brief,
            problem: Some("notice"),
        }
    }

    pub(super) fn is_wanted(&self, wish: &Wish) -> bool {
        (self.problem.is_some() || !wish.problems)
            && wish.admits(&self.kind, self.vehicle.as_deref())
    }
}
