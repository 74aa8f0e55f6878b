//! `capture diff`: the first difference between two captures, and a summary of the rest.

use std::collections::BTreeMap;
use std::fmt;

use tcom_capture::{Capture, Comparison, Difference, Exchange, Message, Progress};
use tcom_protocol::{Table, Value, ports, printable};

use crate::ToolError;
use crate::align::align;

const MAX_SUMMARY_LINES: usize = 30;

/// What differs.
#[derive(Debug, Default)]
pub struct Diff {
    /// What both captures hold.
    directions: &'static str,
    compared: u64,
    differing: u64,
    first: Option<String>,
    /// By port, type and field: how often, and by how much at most.
    fields: BTreeMap<String, (u64, Option<f64>)>,
}

/// Compares what both captures hold. Ports, object ids and the game's folders differ in every run,
/// and do not count.
pub fn diff(
    captures: [&Capture; 2],
    comparison: &Comparison,
    progress: &Progress,
) -> Result<Diff, ToolError> {
    let has_replies = captures.iter().all(|capture| capture.header.has_replies);
    let has_requests = captures.iter().all(|capture| capture.header.has_requests);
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
    align(captures, progress, |pair| {
        diff.add(pair, has_replies, comparison)
    })?;
    Ok(diff)
}

/// A reply without what is new in every run.
pub(crate) fn lasting(reply: Option<&Message>) -> Table {
    let mut table = reply.map(|reply| reply.table().clone()).unwrap_or_default();
    ports::replace_ports(&mut table, |_, _, _| None);
    match reply.map_or("", Message::kind) {
        "GetEnvironmentPaths" => table.retain(|key| key.as_text() == Some("type")),
        "getPlayerVehicleID" => table.set("id", Value::Nil),
        "GetCurrentVehicles" => {
            let listed = table
                .get_mut("result")
                .and_then(Value::as_table_mut)
                .into_iter()
                .flat_map(Table::entries_mut);
            listed
                .filter_map(|(_, info)| info.as_table_mut())
                .for_each(|info| info.set("id", Value::Nil));
        }
        _ => {}
    }
    table
}

/// A field's path without its indexes, so that a list counts as one field.
pub(crate) fn without_indexes(path: &str) -> String {
    printable(
        &path
            .split('.')
            .filter(|part| part.parse::<f64>().is_err())
            .collect::<Vec<_>>()
            .join("."),
    )
}

impl Diff {
    /// Whether nothing differs.
    pub fn is_empty(&self) -> bool {
        self.differing == 0
    }

    fn add(&mut self, pair: [Option<Exchange>; 2], has_replies: bool, comparison: &Comparison) {
        self.compared += 1;
        let [Some(first), Some(second)] = &pair else {
            let side = if pair[0].is_some() { "first" } else { "second" };
            for alone in pair.iter().flatten() {
                self.differing += 1;
                self.first.get_or_insert_with(|| {
                    format!("{} at {} is only in the {side}", alone.title(), alone.place)
                });
                self.fields
                    .entry(format!("{}: only in the {side}", alone.title()))
                    .or_default()
                    .0 += 1;
            }
            return;
        };
        let requests = first.request.as_ref().zip(second.request.as_ref());
        let in_request =
            requests.map(|(first, second)| comparison.differences(first.table(), second.table()));
        let in_reply = has_replies.then(|| {
            comparison.differences(
                &lasting(first.reply.as_ref()),
                &lasting(second.reply.as_ref()),
            )
        });
        let [first_bytes, second_bytes] = [first, second].map(|own| {
            Value::Binary(
                own.memory
                    .iter()
                    .flat_map(|held| held.bytes.clone())
                    .collect(),
            )
        });
        let in_memory = (first_bytes != second_bytes).then(|| {
            vec![Difference {
                path: "content".to_owned(),
                first: first_bytes,
                second: second_bytes,
            }]
        });

        let mut counted = BTreeMap::<_, Option<f64>>::new();
        for (part, differences) in [
            ("request", in_request),
            ("reply", in_reply),
            ("shared memory", in_memory),
        ] {
            for field in differences.into_iter().flatten() {
                let described = || field.describe("in the first", "in the second");
                self.first.get_or_insert_with(|| {
                    format!(
                        "{} at {} and {}: in the {part}, {}",
                        first.title(),
                        first.place,
                        second.place,
                        described()
                    )
                });
                let gap = field
                    .first
                    .as_number()
                    .zip(field.second.as_number())
                    .map(|(first, second)| (first - second).abs());
                let largest = counted
                    .entry(format!(
                        "{}: {part} {}",
                        first.title(),
                        without_indexes(&field.path)
                    ))
                    .or_default();
                *largest = larger(*largest, gap);
            }
        }
        self.differing += u64::from(!counted.is_empty());
        for (field, gap) in counted {
            let (count, largest) = self.fields.entry(field).or_default();
            (*count, *largest) = (*count + 1, larger(*largest, gap));
        }
    }
}

fn larger(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    one.into_iter().chain(other).reduce(f64::max)
}

impl fmt::Display for Diff {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(first) = &self.first else {
            return writeln!(
                out,
                "No difference in {} exchanges ({}).",
                self.compared, self.directions
            );
        };
        writeln!(
            out,
            "First difference: {first}.\n{} of {} exchanges differ ({}):",
            self.differing, self.compared, self.directions
        )?;
        let mut fields: Vec<_> = self.fields.iter().collect();
        fields.sort_by_key(|(_, (count, _))| std::cmp::Reverse(*count));
        for (field, (count, largest)) in fields.iter().take(MAX_SUMMARY_LINES) {
            writeln!(
                out,
                "{count:>7} x {field}{}",
                largest
                    .map(|gap| format!(
                        ", by up to {}",
                        format!("{gap:.2e}").parse().unwrap_or(gap)
                    ))
                    .unwrap_or_default()
            )?;
        }
        let rest = fields.len().saturating_sub(MAX_SUMMARY_LINES);
        if rest > 0 {
            writeln!(out, "and {rest} more fields")
        } else {
            Ok(())
        }
    }
}
