//! Decides which requests a `when` selects, and explains why a request does not match.

use std::collections::BTreeMap;

use rand::Rng as _;
use tcom_protocol::{Table, name_hash, ports};

use crate::pattern::{MAX_REGEXES, TablePattern, count_regexes};
use crate::rng::{derive_rng, stream_id};
use crate::{Clock, Event, Port, PortKind, RuleError, When};

/// Maximum number of request series that a matcher counts separately. A client can invent names
/// without end, so all further series share one count.
const MAX_SERIES: usize = 10_000;

/// An event with its circumstances: everything that a [`Matcher`] can test.
#[derive(Debug, Clone, Copy)]
pub struct MatchInput<'a> {
    /// The kind of event.
    pub event: Event,
    /// The request, or an empty table if the event is not a request.
    pub request: &'a Table,
    /// The vehicle on whose port the event happened, or `None` for a game-engine port.
    pub vehicle: Option<&'a str>,
    /// The number of the server's port on which the event happened.
    pub port: u16,
    /// Real time since the start or the last reset.
    pub wall_s: f64,
    /// Simulated time.
    pub world_s: f64,
}

/// Identifies one random draw for `when.probability`.
///
/// Draws are counted by series. A series is the requests of one type for one vehicle or sensor.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Draw {
    pub series_id: u64,
    /// The position of the request in its series, counted from 1.
    pub index: u64,
}

/// A validated and compiled [`When`], which counts the requests that match it.
#[derive(Debug, Clone)]
pub struct Matcher {
    when: When,
    fields: TablePattern,
    /// The random stream for `when.probability`.
    stream_id: u64,
    /// The wall time from which `after_s` and `before_s` count.
    pub(crate) wall_start_s: f64,
    /// How many matching requests `when.nth` selects, beginning with the nth.
    pub(crate) nth_span: u64,
    /// How many requests have matched within the time window.
    pub(crate) match_count: u64,
    /// The number of draws so far, by series id. Used only with `when.probability`.
    series_counts: BTreeMap<u64, u64>,
    /// The draw for the last matching request. `None` without `when.probability`.
    pub(crate) last_draw: Option<Draw>,
}

impl Matcher {
    /// Validates and compiles a `when`. The field path of an error is relative to the `when`.
    pub fn new(when: &When) -> Result<Self, RuleError> {
        check_conditions(when)?;
        if count_regexes(when) > MAX_REGEXES {
            return Err(RuleError::new(
                "fields",
                format_args!("may hold {MAX_REGEXES} regular expressions"),
            ));
        }
        let fields = TablePattern::new(when.fields.iter().flatten())
            .map_err(|error| error.within("fields"))?;
        Ok(Self {
            when: when.clone(),
            fields,
            stream_id: stream_id(when),
            wall_start_s: 0.0,
            nth_span: 1,
            match_count: 0,
            series_counts: BTreeMap::new(),
            last_draw: None,
        })
    }

    /// Whether the event has the right kind, type, port, vehicle and fields. The time window, the
    /// counts and the probability are not considered.
    pub(crate) fn matches(&self, input: &MatchInput) -> bool {
        self.when.event.unwrap_or(Event::Request) == input.event
            && self.matches_type(input)
            && self.matches_port(input)
            && self.matches_vehicle(input)
            && self.fields.matches(input.request)
    }

    /// Whether the event meets every condition. An event that matches within the time window is
    /// counted, even if it is not selected.
    pub(crate) fn selects(&mut self, input: &MatchInput, seed: u64) -> bool {
        if !self.matches(input) || !self.is_in_time_window(input) {
            return false;
        }
        self.match_count += 1;

        // Every counted event draws, whatever `nth` and `from_nth` say.
        let is_drawn = match self.when.probability {
            Some(probability) => self.draw(input, seed, probability),
            None => true,
        };
        let count = self.match_count;
        let meets_nth = match self.when.nth {
            Some(nth) => (nth..nth.saturating_add(self.nth_span)).contains(&count),
            None => true,
        };
        let meets_from_nth = self.when.from_nth.is_none_or(|from_nth| count >= from_nth);
        meets_nth && meets_from_nth && is_drawn
    }

    /// Returns true with the given probability. Each series has its own random stream, so the
    /// result does not depend on how a client's threads interleave.
    fn draw(&mut self, input: &MatchInput, seed: u64, probability: f64) -> bool {
        let mut series_id = series_id(input);
        if self.series_counts.len() >= MAX_SERIES && !self.series_counts.contains_key(&series_id) {
            series_id = 0;
        }
        let count = self.series_counts.entry(series_id).or_default();
        *count += 1;
        let index = *count;

        self.last_draw = Some(Draw { series_id, index });
        derive_rng(seed, self.stream_id ^ series_id, index).random_bool(probability)
    }

    /// Whether the last request that `when.nth` could select has passed.
    pub(crate) fn is_exhausted(&self) -> bool {
        self.when
            .nth
            .is_some_and(|nth| self.match_count >= nth.saturating_add(self.nth_span - 1))
    }

    pub(crate) fn matches_type(&self, input: &MatchInput) -> bool {
        let Some(patterns) = &self.when.kind else {
            return true;
        };
        let Some(kind) = input.request["type"].as_text() else {
            return false;
        };
        patterns
            .as_slice()
            .iter()
            .any(|pattern| glob_matches(pattern, kind))
    }

    fn matches_port(&self, input: &MatchInput) -> bool {
        match self.when.port {
            None => true,
            Some(Port::Kind(PortKind::Ge)) => input.vehicle.is_none(),
            Some(Port::Kind(PortKind::Vehicle)) => input.vehicle.is_some(),
            Some(Port::Number(number)) => number == input.port,
        }
    }

    fn matches_vehicle(&self, input: &MatchInput) -> bool {
        let Some(pattern) = &self.when.vehicle else {
            return true;
        };
        input
            .vehicle
            .is_some_and(|name| glob_matches(pattern, name))
    }

    /// Returns the time of the event on the clock that `when.clock` names.
    fn time_s(&self, input: &MatchInput) -> f64 {
        if self.when.clock == Some(Clock::World) {
            // Simulated time is a sum of frame durations, which can fall just short of a round
            // number.
            input.world_s + 1e-9
        } else {
            input.wall_s - self.wall_start_s
        }
    }

    fn is_in_time_window(&self, input: &MatchInput) -> bool {
        let time_s = self.time_s(input);
        self.when.after_s.is_none_or(|start_s| time_s >= start_s)
            && self.when.before_s.is_none_or(|end_s| time_s < end_s)
    }

    /// Returns one line for each condition that the request does not meet.
    pub(crate) fn differences(&self, input: &MatchInput) -> Vec<String> {
        let mut differences = Vec::new();
        if let Some(patterns) = &self.when.kind
            && !self.matches_type(input)
        {
            let actual = input.request["type"].as_text().unwrap_or("absent");
            let expected = patterns.as_slice().join(" or ");
            differences.push(format!("type is {actual}, not {expected}"));
        }
        if !self.matches_port(input) || !self.matches_vehicle(input) {
            differences.push(match input.vehicle {
                Some(name) => format!("it was sent to vehicle '{name}'"),
                None => "it was sent to the game engine".to_owned(),
            });
        }
        self.fields
            .collect_differences(input.request, "", &mut differences);
        if !self.is_in_time_window(input) {
            differences.push(format!("it came at {:.3} s", self.time_s(input)));
        }
        differences
    }
}

/// Refuses a `when` whose conditions are out of range or contradict each other.
fn check_conditions(when: &When) -> Result<(), RuleError> {
    let invalid = |field: &str, cause: &str| Err(RuleError::new(field, cause));

    if when.nth == Some(0) {
        return invalid("nth", "counts from 1");
    }
    if when.from_nth == Some(0) {
        return invalid("from_nth", "counts from 1");
    }
    if when.nth.is_some() && when.from_nth.is_some() {
        return invalid("from_nth", "cannot go with nth");
    }
    if let Some(probability) = when.probability
        && !(0.0..=1.0).contains(&probability)
    {
        return invalid("probability", "must be from 0 to 1");
    }

    let after_s = when.after_s.unwrap_or(0.0);
    if after_s < 0.0 {
        return invalid("after_s", "must not be negative");
    }
    if when.before_s.is_some_and(|before_s| before_s <= after_s) {
        return invalid("before_s", "must be above after_s");
    }

    if let Some(kinds) = &when.kind
        && kinds.as_slice().is_empty()
    {
        return invalid("type", "must not be empty");
    }
    if when.vehicle.is_some() && when.port == Some(Port::Kind(PortKind::Ge)) {
        return invalid("vehicle", "means its own port");
    }

    let event = when.event.unwrap_or(Event::Request);
    if event != Event::Request && when.kind.is_some() {
        return invalid("type", "needs the event request");
    }
    if event != Event::Request && when.fields.is_some() {
        return invalid("fields", "needs the event request");
    }
    let start_only = When {
        event: Some(Event::Start),
        ..When::default()
    };
    if event == Event::Start && *when != start_only {
        return invalid("event", "start must stand alone");
    }
    Ok(())
}

/// Identifies a request's series by hashing the vehicle whose port it came to, the name that it
/// refers to, and its type.
fn series_id(input: &MatchInput) -> u64 {
    let request = input.request;
    let target = ports::named_vehicle(request).or_else(|| polled_vehicle(request));
    let parts = [input.vehicle, target, request["type"].as_text()];
    name_hash(parts.map(Option::unwrap_or_default).join("\n"))
}

/// Returns the first vehicle that the sensors of a `SensorRequest` name.
fn polled_vehicle(request: &Table) -> Option<&str> {
    let sensors = request["sensors"].entries();
    sensors
        .iter()
        .find_map(|(_, sensor)| sensor["vehicle"].as_text())
}

/// Whether `text` matches `pattern`, in which `*` stands for any text.
fn glob_matches(pattern: &str, text: &str) -> bool {
    let Some((prefix, after_prefix)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, suffix) = after_prefix.rsplit_once('*').unwrap_or(("", after_prefix));
    let Some(text) = text.strip_prefix(prefix) else {
        return false;
    };
    let Some(mut remaining) = text.strip_suffix(suffix) else {
        return false;
    };
    // The earliest match of each part leaves the most text for the parts that follow.
    for part in middle.split('*') {
        let Some((_, after_part)) = remaining.split_once(part) else {
            return false;
        };
        remaining = after_part;
    }
    true
}

#[cfg(test)]
mod tests {
    use super::glob_matches;

    #[test]
    fn a_star_stands_for_any_text() {
        for pattern in [
            "PollCamera",
            "Poll*",
            "*Camera",
            "*",
            "P*l*a",
            "Poll*Camera",
        ] {
            assert!(glob_matches(pattern, "PollCamera"), "{pattern}");
        }
        for pattern in ["Poll", "*Cam", "PollC*Camera"] {
            assert!(!glob_matches(pattern, "PollCamera"), "{pattern}");
        }
    }
}
