//! `verify`: measures how far the simulation's replies are from those of a real game.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use tcom_capture::{Capture, Comparison, Exchange, Message, Progress};
use tcom_protocol::{Table, Value, error_text, printable};

use crate::ToolError;
use crate::align::align;
use crate::diff::{without_indexes, without_volatile_fields};

/// Lines of the report, each with the number of replies that it applies to.
type LineCounts = BTreeMap<String, u64>;

/// The differences between a game's replies and the simulation's. `Display` gives the report.
///
/// Only outcomes, keys, types and vehicle positions are compared, since most other values are bound
/// to differ.
#[derive(Debug, Default)]
pub struct VerifyReport {
    compared_replies: u64,
    /// The number of replies whose reading the game has put into shared memory.
    readings_in_memory: u64,
    /// The replies that differ in their `type`, or in being an error.
    outcome_mismatches: LineCounts,
    /// The keys that only the game gives.
    missing_keys: LineCounts,
    /// The keys whose values differ in type.
    type_mismatches: LineCounts,
    /// The keys that only the mock gives.
    extra_keys: LineCounts,
    /// For each vehicle, the distance between the two positions at each poll.
    position_errors_m: BTreeMap<String, Vec<f64>>,
}

impl VerifyReport {
    /// Adds one recording. `played` holds the same requests, with the simulation's replies.
    pub fn add(
        &mut self,
        recorded: &Capture,
        played: &Capture,
        progress: &Progress,
    ) -> Result<(), ToolError> {
        let comparison = Comparison::new(0.0, &[]);
        align(recorded, played, progress, |game, mock| {
            if let (Some(game), Some(mock)) = (game, mock)
                && game.reply.is_some()
            {
                self.compare(&game, &mock, &comparison);
            }
        })
    }

    /// Whether a program that works against the game could fail against the mock. Extra keys do no
    /// harm, and neither does a position error up to `max_error_m`.
    pub fn has_findings(&self, max_error_m: f64) -> bool {
        let mut errors_m = self.position_errors_m.values().flatten();
        !self.outcome_mismatches.is_empty()
            || !self.missing_keys.is_empty()
            || !self.type_mismatches.is_empty()
            || errors_m.any(|error_m| *error_m > max_error_m)
    }

    fn compare(&mut self, game: &Exchange, mock: &Exchange, comparison: &Comparison) {
        self.compared_replies += 1;
        let kind = printable(game.kind());

        let game_outcome = ReplyOutcome::of(game.reply.as_ref());
        let mock_outcome = ReplyOutcome::of(mock.reply.as_ref());
        if game_outcome.class != mock_outcome.class {
            let line =
                format!("{kind}: {game_outcome} from the game, {mock_outcome} from the mock");
            *self.outcome_mismatches.entry(line).or_default() += 1;
            return;
        }

        // With shared memory, the game's reply holds only sizes. A played sensor has no shared
        // memory and replies with its reading, so the two cannot be compared further.
        if let Some(request) = &game.request
            && request.table()["isUsingSharedMemory"].is_truthy()
        {
            self.readings_in_memory += 1;
            return;
        }

        let game_reply = without_volatile_fields(game.reply.as_ref());
        let mock_reply = without_volatile_fields(mock.reply.as_ref());
        self.compare_keys(&kind, &game_reply, &mock_reply, comparison);
        if let Some(vehicle) = &game.vehicle
            && let Some(game_position) = polled_position(&game_reply)
            && let Some(mock_position) = polled_position(&mock_reply)
        {
            let errors_m = self
                .position_errors_m
                .entry(printable(vehicle))
                .or_default();
            errors_m.push(distance_m(game_position, mock_position));
        }
    }

    /// Counts the keys that only one of two replies has, and those whose values differ in type.
    fn compare_keys(&mut self, kind: &str, game: &Table, mock: &Table, comparison: &Comparison) {
        // The items of a list give the same line, which the sets count once for this reply.
        let mut extra_keys = BTreeSet::new();
        let mut missing_keys = BTreeSet::new();
        let mut type_mismatches = BTreeSet::new();
        for difference in comparison.differences(game, mock) {
            let key = format!("{kind}: {}", without_indexes(&difference.path));
            let game_type = type_name(&difference.first);
            let mock_type = type_name(&difference.second);
            if matches!(difference.first, Value::Nil) {
                extra_keys.insert(key);
            } else if matches!(difference.second, Value::Nil) {
                missing_keys.insert(key);
            } else if game_type != mock_type {
                let line = format!("{key} is {game_type} in the game, {mock_type} in the mock");
                type_mismatches.insert(line);
            }
        }
        count_lines(&mut self.extra_keys, extra_keys);
        count_lines(&mut self.missing_keys, missing_keys);
        count_lines(&mut self.type_mismatches, type_mismatches);
    }
}

fn count_lines(counts: &mut LineCounts, lines: BTreeSet<String>) {
    for line in lines {
        *counts.entry(line).or_default() += 1;
    }
}

/// How a request has ended, as far as a client's control flow can tell.
struct ReplyOutcome {
    /// The reply's `type`, the key of its error, or "no reply".
    class: String,
    /// The last line of an error's text, which is shown but not compared.
    error: Option<String>,
}

impl ReplyOutcome {
    fn of(reply: Option<&Message>) -> Self {
        let Some(reply) = reply else {
            return Self {
                class: "no reply".to_owned(),
                error: None,
            };
        };
        let Some(error) = error_text(reply.table()) else {
            return Self {
                class: printable(reply.kind()),
                error: None,
            };
        };
        let key = if reply.table().get("bngError").is_some() {
            "bngError"
        } else {
            "bngValueError"
        };
        Self {
            class: key.to_owned(),
            error: Some(printable(error.lines().last().unwrap_or_default())),
        }
    }
}

impl fmt::Display for ReplyOutcome {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.error {
            Some(error) => write!(out, "{} ({error})", self.class),
            None => write!(out, "{}", self.class),
        }
    }
}

/// Returns the type of `value` in the words of the report.
fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::Text(_) | Value::Binary(_) => "a string",
        Value::List(_) => "a list",
        _ => "a map",
    }
}

/// Returns the vehicle's position, if `reply` holds a reading of the `State` sensor.
fn polled_position(reply: &Table) -> Option<&[Value]> {
    reply["data"]
        .entries()
        .iter()
        .find_map(|(_, reading)| reading["state"]["pos"].as_list())
}

/// Returns the distance between two positions. Coordinates that are not numbers are left out.
fn distance_m(one: &[Value], other: &[Value]) -> f64 {
    let squares = one
        .iter()
        .zip(other)
        .filter_map(|(one, other)| Some((one.as_number()? - other.as_number()?).powi(2)));
    squares.sum::<f64>().sqrt()
}

impl fmt::Display for VerifyReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "Compared {} replies.", self.compared_replies)?;
        if self.readings_in_memory > 0 {
            writeln!(
                out,
                "Of {} readings in shared memory, only the outcome was compared.",
                self.readings_in_memory
            )?;
        }

        for (heading, lines) in [
            ("Other outcomes", &self.outcome_mismatches),
            ("Missing keys", &self.missing_keys),
            ("Other types", &self.type_mismatches),
        ] {
            let none = if lines.is_empty() { " none" } else { "" };
            writeln!(out, "{heading}:{none}")?;
            for (line, count) in lines {
                writeln!(out, "{count:>7} x {line}")?;
            }
        }
        writeln!(
            out,
            "Keys that only the mock gives: {}",
            self.extra_keys.len()
        )?;

        if self.position_errors_m.is_empty() {
            return writeln!(out, "Trajectory error: no position was polled");
        }
        writeln!(out, "Trajectory error:")?;
        for (vehicle, errors_m) in &self.position_errors_m {
            // A vehicle has an entry only once it has been polled, so `polls` is not 0.
            let polls = errors_m.len();
            let last_m = errors_m[polls - 1];
            let mut sorted_m = errors_m.clone();
            sorted_m.sort_by(f64::total_cmp);
            let median_m = sorted_m[polls / 2];
            let largest_m = sorted_m[polls - 1];
            writeln!(
                out,
                "  {vehicle}: median {median_m:.2} m, largest {largest_m:.2} m, \
                 last {last_m:.2} m, in {polls} polls"
            )?;
        }
        Ok(())
    }
}
