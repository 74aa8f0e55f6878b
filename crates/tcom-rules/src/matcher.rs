//! Decides which requests a `when` selects, and says why it passes one over.

use std::collections::BTreeMap;

use rand::Rng;
use tcom_protocol::{Table, name_hash, ports};

use crate::pattern::{MAX_REGEXES, Subset, count_regexes};
use crate::{Clock, Event, Port, PortKind, RuleError, When, dice};

/// A client can invent names without end. Beyond this many series of requests, the new ones share
/// one count.
const MAX_SERIES: usize = 10_000;

/// What a matcher can look at.
#[derive(Debug, Clone, Copy)]
pub struct Seen<'a> {
    /// What has happened.
    pub event: Event,
    /// Empty for other events.
    pub request: &'a Table,
    /// Whose port it is; `None` for the game engine's.
    pub vehicle: Option<&'a str>,
    /// The number of that port.
    pub port: u16,
    /// Real time since the start or the last reset.
    pub wall_s: f64,
    /// Simulated time.
    pub world_s: f64,
}

/// A checked [`When`], which counts the requests that fit.
#[derive(Debug, Clone)]
pub struct Matcher {
    when: When,
    fields: Subset,
    subject: u64,
    /// Where its wall clock starts.
    pub(crate) since_s: f64,
    /// How many requests from the nth it selects.
    pub(crate) span: u64,
    pub(crate) count: u64,
    /// Under `probability`, the count of each series: the requests of one type for one vehicle or
    /// sensor.
    series_counts: BTreeMap<u64, u64>,
    /// Under `probability`, the series of the last request that fitted, and its number there.
    pub(crate) last_draw: Option<(u64, u64)>,
}

impl Matcher {
    /// The error's field lies within `when`.
    pub fn new(when: &When) -> Result<Self, RuleError> {
        let is_request = when.event.is_none_or(|event| event == Event::Request);
        let at_start = When {
            event: Some(Event::Start),
            ..When::default()
        };
        let is_negative = |time_s: Option<f64>| time_s.is_some_and(|time_s| time_s < 0.0);
        let faults = [
            (when.nth == Some(0), "nth", "counts from 1"),
            (when.from_nth == Some(0), "from_nth", "counts from 1"),
            (
                when.nth.and(when.from_nth).is_some(),
                "from_nth",
                "cannot go with nth",
            ),
            (
                when.probability.is_some_and(|p| !(0.0..=1.0).contains(&p)),
                "probability",
                "must be from 0 to 1",
            ),
            (is_negative(when.after_s), "after_s", "must not be negative"),
            (
                when.before_s
                    .is_some_and(|end| end <= when.after_s.unwrap_or(0.0)),
                "before_s",
                "must be above after_s",
            ),
            (
                when.kind
                    .as_ref()
                    .is_some_and(|kinds| kinds.as_slice().is_empty()),
                "type",
                "must not be empty",
            ),
            (
                when.vehicle.is_some() && when.port == Some(Port::Kind(PortKind::Ge)),
                "vehicle",
                "means its own port",
            ),
            (
                !is_request && when.kind.is_some(),
                "type",
                "needs the event request",
            ),
            (
                !is_request && when.fields.is_some(),
                "fields",
                "needs the event request",
            ),
            (
                when.event == at_start.event && *when != at_start,
                "event",
                "start must stand alone",
            ),
        ];
        if let Some((_, field, cause)) = faults.into_iter().find(|(is_at_fault, ..)| *is_at_fault) {
            return Err(RuleError::new(field, cause));
        }
        if count_regexes(when) > MAX_REGEXES {
            return Err(RuleError::new(
                "fields",
                format_args!("may hold {MAX_REGEXES} regular expressions"),
            ));
        }
        let fields =
            Subset::new(when.fields.iter().flatten()).map_err(|error| error.within("fields"))?;
        Ok(Self {
            when: when.clone(),
            fields,
            subject: dice::subject(when),
            since_s: 0.0,
            span: 1,
            count: 0,
            series_counts: BTreeMap::new(),
            last_draw: None,
        })
    }

    /// Whether it is the right kind of request, whenever it comes.
    pub(crate) fn fits(&self, seen: &Seen) -> bool {
        self.when.event.unwrap_or(Event::Request) == seen.event
            && self.has_type(seen)
            && self.has_port(seen)
            && self.has_vehicle(seen)
            && self.fields.fits(seen.request)
    }

    /// Counts it if it fits and is in time.
    pub(crate) fn selects(&mut self, seen: &Seen, seed: u64) -> bool {
        if !(self.fits(seen) && self.is_in_time(seen)) {
            return false;
        }
        self.count += 1;
        let When {
            nth,
            from_nth,
            probability,
            ..
        } = self.when;
        let is_drawn = probability.is_none_or(|chance| self.draw(seen, seed, chance));
        nth.is_none_or(|nth| (nth..nth.saturating_add(self.span)).contains(&self.count))
            && from_nth.is_none_or(|nth| self.count >= nth)
            && is_drawn
    }

    /// Each series draws by itself, so the way in which a client's threads interleave decides
    /// nothing.
    fn draw(&mut self, seen: &Seen, seed: u64, chance: f64) -> bool {
        let polled = || {
            seen.request["sensors"]
                .entries()
                .iter()
                .find_map(|(_, sensor)| sensor["vehicle"].as_text())
        };
        let named = ports::named_vehicle(seen.request).or_else(polled);
        let parts = [seen.vehicle, named, seen.request["type"].as_text()];
        let mut series = name_hash(parts.map(Option::unwrap_or_default).join("\n"));
        if self.series_counts.len() >= MAX_SERIES && !self.series_counts.contains_key(&series) {
            series = 0;
        }
        let count = self.series_counts.entry(series).or_default();
        *count += 1;
        self.last_draw = Some((series, *count));
        dice::roll(seed, self.subject ^ series, *count).random_bool(chance)
    }

    /// Whether it can select no more.
    pub(crate) fn is_past(&self) -> bool {
        self.when
            .nth
            .is_some_and(|nth| self.count >= nth.saturating_add(self.span - 1))
    }

    pub(crate) fn has_type(&self, seen: &Seen) -> bool {
        let Some(kinds) = &self.when.kind else {
            return true;
        };
        seen.request["type"]
            .as_text()
            .is_some_and(|kind| kinds.as_slice().iter().any(|wanted| glob(wanted, kind)))
    }

    fn has_port(&self, seen: &Seen) -> bool {
        self.when.port.is_none_or(|port| match port {
            Port::Kind(kind) => (kind == PortKind::Vehicle) == seen.vehicle.is_some(),
            Port::Number(number) => number == seen.port,
        })
    }

    fn has_vehicle(&self, seen: &Seen) -> bool {
        self.when
            .vehicle
            .as_ref()
            .is_none_or(|wanted| seen.vehicle.is_some_and(|name| glob(wanted, name)))
    }

    fn time_s(&self, seen: &Seen) -> f64 {
        // A sum of frames falls a little short of its round number.
        if self.when.clock == Some(Clock::World) {
            seen.world_s + 1e-9
        } else {
            seen.wall_s - self.since_s
        }
    }

    fn is_in_time(&self, seen: &Seen) -> bool {
        let time_s = self.time_s(seen);
        self.when.after_s.is_none_or(|start| time_s >= start)
            && self.when.before_s.is_none_or(|end| time_s < end)
    }

    /// One line for each part that does not hold.
    pub(crate) fn differences(&self, seen: &Seen) -> Vec<String> {
        let mut found = Vec::new();
        if let Some(kinds) = self.when.kind.as_ref().filter(|_| !self.has_type(seen)) {
            let kind = seen.request["type"].as_text().unwrap_or("absent");
            found.push(format!(
                "type is {kind}, not {}",
                kinds.as_slice().join(" or ")
            ));
        }
        if !(self.has_port(seen) && self.has_vehicle(seen)) {
            let owner = seen.vehicle.map_or("the game engine".to_owned(), |name| {
                format!("vehicle '{name}'")
            });
            found.push(format!("it was sent to {owner}"));
        }
        self.fields.differences(seen.request, "", &mut found);
        if !self.is_in_time(seen) {
            found.push(format!("it came at {:.3} s", self.time_s(seen)));
        }
        found
    }
}

fn glob(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text
        .strip_prefix(first)
        .and_then(|text| text.strip_suffix(last));
    inner
        .and_then(|text| {
            middle
                .split('*')
                .try_fold(text, |text, part| Some(text.split_once(part)?.1))
        })
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::glob;

    #[test]
    fn a_star_stands_for_any_text() {
        let patterns = [
            "PollCamera",
            "Poll*",
            "*Camera",
            "*",
            "P*l*a",
            "Poll*Camera",
            "Poll",
            "*Cam",
            "PollC*Camera",
        ];
        assert_eq!(
            patterns.map(|pattern| u8::from(glob(pattern, "PollCamera"))),
            [1, 1, 1, 1, 1, 1, 0, 0, 0]
        );
    }
}
