//! `verify`: how far the simulation's replies are from a real game's.

use std::collections::BTreeMap;
use std::fmt;

use tcom_capture::{Capture, Comparison, Exchange, Message, Progress};
use tcom_protocol::{Table, Value, error_text, printable};

use crate::ToolError;
use crate::align::align;
use crate::diff::{lasting, without_indexes};

/// The findings.
#[derive(Debug, Default)]
pub struct Verdict {
    replies: u64,
    readings_in_memory: u64,
    /// Each of these four maps a line of the report to its count.
    other_outcomes: BTreeMap<String, u64>,
    missing_keys: BTreeMap<String, u64>,
    other_types: BTreeMap<String, u64>,
    extra_keys: BTreeMap<String, u64>,
    /// For each vehicle, the distance between the two positions at each poll.
    errors_m: BTreeMap<String, Vec<f64>>,
}

impl Verdict {
    /// Adds one recording. `played` holds the same requests, with the simulation's replies.
    pub fn add(
        &mut self,
        recorded: &Capture,
        played: &Capture,
        progress: &Progress,
    ) -> Result<(), ToolError> {
        let comparison = Comparison::new(0.0, &[]);
        align([recorded, played], progress, |pair| {
            if let [Some(game @ Exchange { reply: Some(_), .. }), Some(mock)] = &pair {
                self.compare(game, mock, &comparison);
            }
        })
    }

    /// Whether a program that works against the game could fail here. Extra keys do no harm.
    pub fn has_findings(&self, max_error_m: f64) -> bool {
        [&self.other_outcomes, &self.missing_keys, &self.other_types]
            .iter()
            .any(|found| !found.is_empty())
            || self
                .errors_m
                .values()
                .flatten()
                .any(|error_m| *error_m > max_error_m)
    }

    fn compare(&mut self, game: &Exchange, mock: &Exchange, comparison: &Comparison) {
        self.replies += 1;
        let (kind, replies) = (
            printable(game.kind()),
            [game, mock].map(|exchange| exchange.reply.as_ref()),
        );
        let [games, mocks] = replies.map(outcome);
        if games.0 != mocks.0 {
            let line = format!(
                "{kind}: {}{} from the game, {}{} from the mock",
                games.0, games.1, mocks.0, mocks.1
            );
            return *self.other_outcomes.entry(line).or_default() += 1;
        }
        // Such a reply holds only sizes. A played sensor has no shared memory, and gives its
        // reading instead.
        if game
            .request
            .as_ref()
            .is_some_and(|request| request.table()["isUsingSharedMemory"].is_truthy())
        {
            return self.readings_in_memory += 1;
        }
        let [games, mocks] = replies.map(lasting);
        let mut lines = std::collections::BTreeSet::new();
        for field in comparison.differences(&games, &mocks) {
            let name = format!("{kind}: {}", without_indexes(&field.path));
            match (&field.first, &field.second) {
                (Value::Nil, _) => lines.insert((0, name)),
                (_, Value::Nil) => lines.insert((1, name)),
                (games, mocks) if type_name(games) == type_name(mocks) => false,
                (games, mocks) => lines.insert((
                    2,
                    format!(
                        "{name} is {} in the game, {} in the mock",
                        type_name(games),
                        type_name(mocks)
                    ),
                )),
            };
        }
        for (list, line) in lines {
            *[
                &mut self.extra_keys,
                &mut self.missing_keys,
                &mut self.other_types,
            ][list]
                .entry(line)
                .or_default() += 1;
        }
        if let (Some(vehicle), Some(games), Some(mocks)) =
            (&game.vehicle, position(&games), position(&mocks))
        {
            let squares = games
                .iter()
                .zip(mocks)
                .filter_map(|(one, other)| Some((one.as_number()? - other.as_number()?).powi(2)));
            self.errors_m
                .entry(printable(vehicle))
                .or_default()
                .push(squares.sum::<f64>().sqrt());
        }
    }
}

/// What a client can tell apart, and the detail.
fn outcome(reply: Option<&Message>) -> (String, String) {
    let Some(reply) = reply else {
        return ("no reply".to_owned(), String::new());
    };
    let Some(error) = error_text(reply.table()) else {
        return (printable(reply.kind()), String::new());
    };
    let class = if reply.table().get("bngError").is_some() {
        "bngError"
    } else {
        "bngValueError"
    };
    (
        class.to_owned(),
        format!(" ({})", printable(error.lines().last().unwrap_or_default())),
    )
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::Text(_) | Value::Binary(_) => "a string",
        Value::List(_) => "a list",
        _ => "a map",
    }
}

fn position(reply: &Table) -> Option<&[Value]> {
    reply["data"]
        .entries()
        .iter()
        .find_map(|(_, reading)| reading["state"]["pos"].as_list())
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "Compared {} replies.", self.replies)?;
        if self.readings_in_memory > 0 {
            writeln!(
                out,
                "Of {} readings in shared memory, only the outcome was compared.",
                self.readings_in_memory
            )?;
        }
        let lists = [
            ("Other outcomes", &self.other_outcomes),
            ("Missing keys", &self.missing_keys),
            ("Other types", &self.other_types),
        ];
        for (heading, lines) in lists {
            writeln!(
                out,
                "{heading}:{}",
                if lines.is_empty() { " none" } else { "" }
            )?;
            lines
                .iter()
                .try_for_each(|(line, count)| writeln!(out, "{count:>7} x {line}"))?;
        }
        writeln!(
            out,
            "Keys that only the mock gives: {}",
            self.extra_keys.len()
        )?;
        writeln!(
            out,
            "Trajectory error:{}",
            if self.errors_m.is_empty() {
                " no position was polled"
            } else {
                ""
            }
        )?;
        for (vehicle, errors_m) in &self.errors_m {
            let (mut sorted, last_m) = (errors_m.clone(), errors_m[errors_m.len() - 1]);
            sorted.sort_by(f64::total_cmp);
            let (polls, median_m, largest_m) = (
                sorted.len(),
                sorted[sorted.len() / 2],
                sorted[sorted.len() - 1],
            );
            writeln!(
                out,
                "  {vehicle}: median {median_m:.2} m, largest {largest_m:.2} m, last {last_m:.2} m, in {polls} polls"
            )?;
        }
        Ok(())
    }
}
