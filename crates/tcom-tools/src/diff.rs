//! `capture diff`: the first difference between two captures, and a summary of the rest.

use std::collections::BTreeMap;
use std::fmt;

use tcom_capture::{Capture, Comparison, Difference, Exchange, Message, Progress};
use tcom_protocol::messages::{GetCurrentVehicles, GetEnvironmentPaths, GetPlayerVehicleID};
use tcom_protocol::{Table, Value, ports, printable};

use crate::ToolError;
use crate::align::align;

/// The summary lists at most this many fields, the most frequent first.
const MAX_SUMMARY_LINES: usize = 30;

/// The differences between two captures. `Display` gives the report.
#[derive(Debug, Default)]
pub struct Diff {
    /// The directions that both captures hold, in the words of the report.
    directions: &'static str,
    compared_exchanges: u64,
    differing_exchanges: u64,
    /// A description of the first difference.
    first_difference: Option<String>,
    /// The differing fields, by a label that names the port, the message type and the field.
    fields: BTreeMap<String, FieldStats>,
}

/// How often and by how much one field differs.
#[derive(Debug, Default)]
struct FieldStats {
    /// The number of exchanges in which the field differs.
    count: u64,
    /// The largest difference between two numbers, or `None` if no two numbers were compared.
    largest_gap: Option<f64>,
}

/// Compares the directions that both captures hold. Ports, object ids and the game's folders differ
/// in every run, and are ignored.
pub fn diff(
    first: &Capture,
    second: &Capture,
    comparison: &Comparison,
    progress: &Progress,
) -> Result<Diff, ToolError> {
    let has_replies = first.header.has_replies && second.header.has_replies;
    let has_requests = first.header.has_requests && second.header.has_requests;
    let directions = if has_requests && has_replies {
        "requests and replies"
    } else if has_requests {
        "requests only"
    } else {
        "replies only"
    };
    let mut diff = Diff {
        directions,
        ..Diff::default()
    };
    align(first, second, progress, |first, second| {
        diff.compared_exchanges += 1;
        match (first, second) {
            (Some(first), Some(second)) => diff.compare(&first, &second, has_replies, comparison),
            (Some(only), None) => diff.add_unpaired(&only, "first"),
            (None, Some(only)) => diff.add_unpaired(&only, "second"),
            (None, None) => {}
        }
    })?;
    Ok(diff)
}

/// Returns a reply without the fields that differ in every run: ports, folders and object ids. A
/// missing reply gives an empty table.
pub(crate) fn without_volatile_fields(reply: Option<&Message>) -> Table {
    let Some(reply) = reply else {
        return Table::default();
    };
    let mut table = reply.table().clone();
    ports::replace_ports(&mut table, |_, _, _| None);
    match reply.reply_type() {
        Some(GetEnvironmentPaths::TYPE) => table.retain(|key| key.as_text() == Some("type")),
        Some(GetPlayerVehicleID::TYPE) => table.set("id", Value::Nil),
        Some(GetCurrentVehicles::TYPE) => {
            if let Some(vehicles) = table.get_mut("result").and_then(Value::as_table_mut) {
                for (_, vehicle) in vehicles.entries_mut() {
                    if let Some(vehicle) = vehicle.as_table_mut() {
                        vehicle.set("id", Value::Nil);
                    }
                }
            }
        }
        _ => {}
    }
    table
}

/// Returns a field's dotted path without its indexes, so that a list counts as one field.
pub(crate) fn without_indexes(path: &str) -> String {
    let keys: Vec<_> = path
        .split('.')
        .filter(|part| part.parse::<f64>().is_err())
        .collect();
    printable(&keys.join("."))
}

impl Diff {
    /// Whether nothing differs.
    pub fn is_empty(&self) -> bool {
        self.differing_exchanges == 0
    }

    /// Counts an exchange that only the capture `side` has, which is "first" or "second".
    fn add_unpaired(&mut self, exchange: &Exchange, side: &str) {
        self.differing_exchanges += 1;
        let title = exchange.title();
        self.first_difference.get_or_insert_with(|| {
            format!("{title} at {} is only in the {side}", exchange.location)
        });
        let label = format!("{title}: only in the {side}");
        self.fields.entry(label).or_default().count += 1;
    }

    /// Compares the requests, the replies and the shared memory of two corresponding exchanges.
    fn compare(
        &mut self,
        first: &Exchange,
        second: &Exchange,
        has_replies: bool,
        comparison: &Comparison,
    ) {
        let in_request = match (&first.request, &second.request) {
            (Some(first), Some(second)) => comparison.differences(first.table(), second.table()),
            _ => Vec::new(),
        };
        let in_reply = if has_replies {
            comparison.differences(
                &without_volatile_fields(first.reply.as_ref()),
                &without_volatile_fields(second.reply.as_ref()),
            )
        } else {
            Vec::new()
        };
        let in_memory = shared_memory_differences(first, second);

        // The items of a list share one label, which counts once for this exchange.
        let mut largest_gaps = BTreeMap::<String, Option<f64>>::new();
        for (part, differences) in [
            ("request", in_request),
            ("reply", in_reply),
            ("shared memory", in_memory),
        ] {
            for difference in differences {
                self.first_difference.get_or_insert_with(|| {
                    format!(
                        "{} at {} and {}: in the {part}, {}",
                        first.title(),
                        first.location,
                        second.location,
                        difference.describe("in the first", "in the second")
                    )
                });
                let field = without_indexes(&difference.path);
                let label = format!("{}: {part} {field}", first.title());
                let largest_gap = largest_gaps.entry(label).or_default();
                *largest_gap = larger(*largest_gap, numeric_gap(&difference));
            }
        }

        if !largest_gaps.is_empty() {
            self.differing_exchanges += 1;
        }
        for (label, gap) in largest_gaps {
            let stats = self.fields.entry(label).or_default();
            stats.count += 1;
            stats.largest_gap = larger(stats.largest_gap, gap);
        }
    }
}

/// Compares the shared memory of two exchanges as a whole, so there is at most one difference.
fn shared_memory_differences(first: &Exchange, second: &Exchange) -> Vec<Difference> {
    let content = |exchange: &Exchange| {
        let bytes = exchange
            .memory
            .iter()
            .flat_map(|memory| memory.bytes.clone());
        Value::Binary(bytes.collect())
    };
    let first = content(first);
    let second = content(second);
    if first == second {
        return Vec::new();
    }
    vec![Difference {
        path: "content".to_owned(),
        first,
        second,
    }]
}

/// Returns how far the two values are apart, if both are numbers.
fn numeric_gap(difference: &Difference) -> Option<f64> {
    Some((difference.first.as_number()? - difference.second.as_number()?).abs())
}

/// Returns the larger of two optional numbers, or the only one.
fn larger(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    match (one, other) {
        (Some(one), Some(other)) => Some(one.max(other)),
        _ => one.or(other),
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(first_difference) = &self.first_difference else {
            return writeln!(
                out,
                "No difference in {} exchanges ({}).",
                self.compared_exchanges, self.directions
            );
        };
        writeln!(out, "First difference: {first_difference}.")?;
        writeln!(
            out,
            "{} of {} exchanges differ ({}):",
            self.differing_exchanges, self.compared_exchanges, self.directions
        )?;

        let mut fields: Vec<_> = self.fields.iter().collect();
        fields.sort_by_key(|(_, stats)| std::cmp::Reverse(stats.count));
        for (label, stats) in fields.iter().take(MAX_SUMMARY_LINES) {
            write!(out, "{:>7} x {label}", stats.count)?;
            if let Some(gap) = stats.largest_gap {
                // The detour through scientific notation rounds to three significant digits.
                let rounded = format!("{gap:.2e}").parse().unwrap_or(gap);
                write!(out, ", by up to {rounded}")?;
            }
            writeln!(out)?;
        }
        if fields.len() > MAX_SUMMARY_LINES {
            writeln!(out, "and {} more fields", fields.len() - MAX_SUMMARY_LINES)?;
        }
        Ok(())
    }
}
