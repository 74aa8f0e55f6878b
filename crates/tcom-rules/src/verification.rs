//! Counts the journal's requests against an expectation, and explains a failure.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tcom_protocol::{printable, whole};

use crate::{EntryView, Journal, JournalEntry, Matcher, RuleError, When};

/// Maximum number of near misses in a verdict.
const MAX_NEAR_MISSES: usize = 3;

/// How often some requests must have come. By default at least once.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    /// Which requests.
    pub when: When,
    /// No fewer than this many.
    #[serde(default, deserialize_with = "whole::optional")]
    pub at_least: Option<u64>,
    /// No more than this many.
    #[serde(default, deserialize_with = "whole::optional")]
    pub at_most: Option<u64>,
    /// Exactly this many.
    #[serde(default, deserialize_with = "whole::optional")]
    pub times: Option<u64>,
}

/// Requests that were not selected, all for the same reasons.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct NearMiss {
    /// The reasons why the requests were not selected.
    pub differences: Vec<String>,
    /// How many requests.
    pub count: u64,
    /// The newest of the requests.
    pub entry: EntryView,
}

/// Whether an expectation was met.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Verdict {
    /// Whether the expectation was met. False too if the dropped entries could change the result.
    pub passed: bool,
    /// How many requests were selected.
    pub count: u64,
    /// How many requests the journal has lost.
    pub dropped: u64,
    /// The whole verdict as text, for people.
    pub message: String,
    /// If there were too few: what came nearest.
    pub nearest: Vec<NearMiss>,
}

/// The numbers of selected requests that meet an expectation. Both ends are inclusive.
struct CountRange {
    min: u64,
    max: Option<u64>,
}

impl CountRange {
    fn describe(&self) -> String {
        let min = self.min;
        match self.max {
            None => format!("at least {min}"),
            Some(max) if max == min => format!("exactly {max}"),
            Some(max) => format!("{min} to {max}"),
        }
    }
}

impl Expectation {
    fn count_range(&self) -> Result<CountRange, RuleError> {
        if let Some(times) = self.times {
            if self.at_least.is_some() || self.at_most.is_some() {
                return Err(RuleError::new(
                    "times",
                    "cannot go with at_least or at_most",
                ));
            }
            return Ok(CountRange {
                min: times,
                max: Some(times),
            });
        }

        let default_min = if self.at_most.is_some() { 0 } else { 1 };
        let min = self.at_least.unwrap_or(default_min);
        if self.at_most.is_some_and(|max| max < min) {
            return Err(RuleError::new("at_most", "is below at_least"));
        }
        Ok(CountRange {
            min,
            max: self.at_most,
        })
    }
}

impl NearMiss {
    /// Returns the line that describes this near miss in a verdict's message.
    fn describe(&self) -> String {
        let kind = self
            .entry
            .kind
            .as_deref()
            .unwrap_or("a request without a type");
        format!(
            "{} x {kind}, last as number {}: {}",
            self.count,
            self.entry.number,
            self.differences.join("; ")
        )
    }
}

/// The journal entries that differ from a `when` in the same way.
struct MismatchGroup<'a> {
    has_other_type: bool,
    count: u64,
    newest: &'a JournalEntry,
}

impl Journal {
    /// Checks the journal against an expectation. Returns an error only if the expectation itself
    /// is invalid.
    pub fn verify(&self, expectation: &Expectation) -> Result<Verdict, RuleError> {
        let when = &expectation.when;
        let matcher = Matcher::new(when).map_err(|error| error.within("when"))?;
        let expected = expectation.count_range()?;
        let count = self.select(matcher.clone()).count() as u64;

        // A dropped request might have matched. So might an abridged one, if fields are tested.
        let dropped = self.dropped();
        let abridged = if when.fields.is_some() {
            self.count_abridged_of_type(&matcher)
        } else {
            0
        };
        let unknown = dropped + abridged;
        let is_position_unknown = unknown > 0 && (when.nth.is_some() || when.from_nth.is_some());
        // A typo in `when` selects nothing, which must not pass for an expected absence.
        let warnings = if count == 0 {
            when.warnings()
        } else {
            Vec::new()
        };
        let passed = count >= expected.min
            && expected.max.is_none_or(|max| count + unknown <= max)
            && warnings.is_empty()
            && !is_position_unknown;
        let nearest = if count < expected.min {
            self.near_misses(&matcher)
        } else {
            Vec::new()
        };

        let mut message = format!(
            "Requests like {}: expected {}, found {count}.",
            printable(&serde_json::to_string(when).unwrap_or_default()),
            expected.describe()
        );
        if unknown > 0 && !passed {
            let _ = write!(
                message,
                " The journal has dropped {dropped} and shortened {abridged}, which may count."
            );
        }
        for warning in &warnings {
            let _ = write!(message, " {warning}");
        }
        for near_miss in &nearest {
            let _ = write!(message, "\n  {}", printable(&near_miss.describe()));
        }
        Ok(Verdict {
            passed,
            count,
            dropped,
            message,
            nearest,
        })
    }

    /// Counts the abridged requests whose type `matcher` accepts.
    fn count_abridged_of_type(&self, matcher: &Matcher) -> u64 {
        self.entries()
            .filter(|entry| entry.is_request_abridged)
            .filter(|entry| matcher.matches_type(&entry.match_input(&entry.request())))
            .count() as u64
    }

    /// Returns the groups of requests that came closest to matching, closest first.
    fn near_misses(&self, matcher: &Matcher) -> Vec<NearMiss> {
        let mut groups = BTreeMap::new();
        for entry in self.entries() {
            let request = entry.request();
            let input = entry.match_input(&request);
            let differences = matcher.differences(&input);
            if differences.is_empty() {
                continue;
            }
            let group = groups.entry(differences).or_insert(MismatchGroup {
                has_other_type: !matcher.matches_type(&input),
                count: 0,
                newest: entry,
            });
            group.count += 1;
            group.newest = entry;
        }

        let mut groups: Vec<_> = groups.into_iter().collect();
        // Requests of another type are near misses only if none has the right type.
        if groups.iter().any(|(_, group)| !group.has_other_type) {
            groups.retain(|(_, group)| !group.has_other_type);
        }
        groups.sort_by_key(|(differences, group)| {
            (
                differences.len(),
                Reverse(group.count),
                Reverse(group.newest.number),
            )
        });
        groups
            .into_iter()
            .take(MAX_NEAR_MISSES)
            .map(|(differences, group)| NearMiss {
                differences,
                count: group.count,
                entry: group.newest.view(),
            })
            .collect()
    }
}
