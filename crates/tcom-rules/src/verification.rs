//! Counts the journal's requests against an expectation, and explains a failure.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tcom_protocol::printable;
use tcom_protocol::whole;

use crate::{Entry, EntryView, Journal, Matcher, RuleError, When};

const MAX_SHOWN: usize = 3;

/// How often some requests must have come. By default at least once.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    /// Which requests.
    pub when: When,
    /// No fewer.
    #[serde(default, deserialize_with = "whole::optional")]
    pub at_least: Option<u64>,
    /// No more.
    #[serde(default, deserialize_with = "whole::optional")]
    pub at_most: Option<u64>,
    /// Exactly this many.
    #[serde(default, deserialize_with = "whole::optional")]
    pub times: Option<u64>,
}

/// Requests that were not selected, all for the same reasons.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct NearMiss {
    /// Those reasons.
    pub differences: Vec<String>,
    /// How many requests.
    pub count: u64,
    /// The newest of them.
    pub entry: EntryView,
}

/// Whether an expectation was met.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Verdict {
    /// False too if the dropped entries could change it.
    pub passed: bool,
    /// How many requests were selected.
    pub count: u64,
    /// How many the journal has lost.
    pub dropped: u64,
    /// All of this, for people.
    pub message: String,
    /// If there were too few: what came nearest.
    pub nearest: Vec<NearMiss>,
}

impl Expectation {
    fn bounds(&self) -> Result<(u64, Option<u64>), RuleError> {
        match (self.times, self.at_least, self.at_most) {
            (Some(times), None, None) => Ok((times, Some(times))),
            (Some(_), ..) => Err(RuleError::new(
                "times",
                "cannot go with at_least or at_most",
            )),
            (_, Some(least), Some(most)) if most < least => {
                Err(RuleError::new("at_most", "is below at_least"))
            }
            (_, least, most) => Ok((least.unwrap_or(most.is_none().into()), most)),
        }
    }
}

impl Journal {
    /// Fails only if the expectation itself is bad.
    pub fn verify(&self, expectation: &Expectation) -> Result<Verdict, RuleError> {
        let matcher = Matcher::new(&expectation.when).map_err(|error| error.within("when"))?;
        let (least, most) = expectation.bounds()?;
        let (count, dropped) = (self.select(matcher.clone()).count() as u64, self.dropped());
        let When {
            nth,
            from_nth,
            fields,
            ..
        } = &expectation.when;
        let may_hide = |entry: &&Entry| {
            entry.is_abridged && fields.is_some() && matcher.has_type(&entry.seen(&entry.request()))
        };
        let unknown = dropped + self.entries().filter(may_hide).count() as u64;
        // A slip in `when` would pass for the absence that is expected.
        let slips = if count == 0 {
            expectation.when.warnings()
        } else {
            Vec::new()
        };
        let is_miscounted = unknown > 0 && nth.or(*from_nth).is_some();
        let passed = count >= least
            && most.is_none_or(|most| count + unknown <= most)
            && slips.is_empty()
            && !is_miscounted;
        let wanted = match most {
            None => format!("at least {least}"),
            Some(most) if most == least => format!("exactly {most}"),
            Some(most) => format!("{least} to {most}"),
        };
        let when = printable(&serde_json::to_string(&expectation.when).unwrap_or_default());
        let mut message = format!("Requests like {when}: expected {wanted}, found {count}.");
        if unknown > 0 && !passed {
            let _ = write!(
                message,
                " The journal has dropped {dropped} and shortened {}, which may count.",
                unknown - dropped
            );
        }
        message.extend(slips.iter().map(|slip| format!(" {slip}")));
        let nearest = if count < least {
            self.nearest(&matcher)
        } else {
            Vec::new()
        };
        for NearMiss {
            differences,
            count,
            entry,
        } in &nearest
        {
            let kind = entry.kind.as_deref().unwrap_or("a request without a type");
            let line = format!(
                "{count} x {kind}, last as number {}: {}",
                entry.number,
                differences.join("; ")
            );
            let _ = write!(message, "\n  {}", printable(&line));
        }
        Ok(Verdict {
            passed,
            count,
            dropped,
            message,
            nearest,
        })
    }

    fn nearest(&self, matcher: &Matcher) -> Vec<NearMiss> {
        let mut groups = BTreeMap::<_, (u64, usize, &Entry)>::new();
        for (index, entry) in self.entries().enumerate() {
            let request = entry.request();
            let seen = entry.seen(&request);
            let differences = matcher.differences(&seen);
            if !differences.is_empty() {
                let distance = (!matcher.has_type(&seen), differences.len());
                let group = groups
                    .entry((distance, differences))
                    .or_insert((0, index, entry));
                *group = (group.0 + 1, index, entry);
            }
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|((distance, _), (count, index, _))| {
            (*distance, Reverse((*count, *index)))
        });
        // Other types are no near miss beside the right one.
        let has_type = groups
            .first()
            .is_some_and(|(((is_other, _), _), _)| !is_other);
        let near = groups
            .into_iter()
            .filter(|(((is_other, _), _), _)| !(has_type && *is_other))
            .take(MAX_SHOWN);
        near.map(|((_, differences), (count, _, entry))| NearMiss {
            differences,
            count,
            entry: entry.view(),
        })
        .collect()
    }
}
