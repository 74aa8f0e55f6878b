//! `--match time`: a query gets the reply that was recorded at the same step count, and a changed
//! setter is acknowledged with a warning.

use std::ops::Range;

use backend_api::Matching;
use tcom_capture::{Exchange, Message};
use tcom_protocol::messages::{Purpose, ReplyKind, SensorRequest, Teleport};
use tcom_protocol::sensors::sensor_of;
use tcom_protocol::{Reply, Table, Value, error_text, printable, table};

use super::request::Candidate;
use super::{Match, Miss, Search, exchange_with_reply};
use crate::index::{Checksum, GroupKey, IndexEntry, is_step};

/// The entries of a group that a search considers.
#[derive(Clone, Copy, PartialEq)]
enum Scope {
    /// The entries at the client's step count that saw the world as the client does: after the
    /// changes that the client has made, and before the next recorded change.
    SameWorldState,
    /// All entries at the client's step count.
    SameStep,
}

impl Search<'_> {
    /// Finds an exchange with an equal request at the client's step count.
    ///
    /// `steps_before` is the count before this request, which may be a `Step`.
    pub(super) fn find_by_time(&mut self, steps_before: u64) -> Result<Match, Miss> {
        let (key, checksum) = self.group_key_by_time();
        if is_step(self.request) {
            return self.match_step(&key, steps_before);
        }
        if self.is_untraceable() {
            return Ok(Match::bare_ack());
        }
        for scope in [Scope::SameWorldState, Scope::SameStep] {
            if let Some(found) = self.find_in_scope(&key, checksum, scope)? {
                return Ok(found);
            }
        }

        let steps = self.cursor.steps;
        let nearest = self.nearest(&key, checksum, |entries| range_at_step(entries, steps))?;
        let nearest_exchange = nearest.as_ref().map(|nearest| &nearest.exchange);
        let Some(found) = self.accept_changed_setter(nearest_exchange) else {
            return Err(Miss(self.describe_miss(&key, nearest_exchange)?));
        };
        if let Some(nearest) = nearest {
            self.mark_used(&nearest.key, nearest.index);
        }
        Ok(found)
    }

    /// Returns the key of the group in which to look for the live request, and its checksum.
    fn group_key_by_time(&self) -> (GroupKey, Checksum) {
        let request = self.request;
        if self.run.has_requests {
            return GroupKey::of_request(self.comparison, Matching::Time, self.vehicle, request);
        }
        let reply_kind = match request.declaration().map(|declaration| declaration.reply) {
            Some(ReplyKind::Typed(kind)) => kind,
            Some(ReplyKind::Untyped) => "",
            _ => self.kind(),
        };
        let key = GroupKey::of_reply(self.vehicle, reply_kind, &request["sensors"]);
        (key, Checksum::default())
    }

    /// Takes an exchange within `scope` that answers the live request, if there is one.
    fn find_in_scope(
        &mut self,
        key: &GroupKey,
        checksum: Checksum,
        scope: Scope,
    ) -> Result<Option<Match>, Miss> {
        let is_query = self.request.purpose() == Purpose::Query;
        let range = self.range_in_scope(key, scope);
        let may_match = |entry| checksum.may_match(entry);
        let mut exchange = self.take_matching(key, range.clone(), range, may_match)?;
        if exchange.is_none() && self.request.is(SensorRequest::TYPE) {
            exchange = self.compose_poll(key, scope)?;
        }
        if exchange.is_none() && !self.run.has_requests && (is_query || scope == Scope::SameStep) {
            // An error reply has no type, so it can answer any request. It is never repeated.
            let errors = GroupKey::of_reply(self.vehicle, "", &Value::Nil);
            let range = self.range_in_scope(&errors, Scope::SameWorldState);
            exchange = self.take_matching(&errors, range, 0..0, |_| true)?;
        }
        let Some(exchange) = exchange else {
            return Ok(None);
        };

        let mut found = Match::from(exchange);
        if is_query && scope == Scope::SameStep {
            found.warnings.push(
                "is answered from the other side of a change, such as a teleport, at the same step"
                    .to_owned(),
            );
        }
        Ok(Some(found))
    }

    /// Returns the indices of a group's entries that lie within `scope`.
    fn range_in_scope(&self, key: &GroupKey, scope: Scope) -> Range<usize> {
        let entries = self.entries_of(key);
        let steps = self.cursor.steps;
        let at_step = range_at_step(entries, steps);
        if scope == Scope::SameStep {
            return at_step;
        }

        // A vehicle's readings change only with a frame, or when the vehicle is moved.
        let changes = if self.request.is(SensorRequest::TYPE) {
            &self.run.vehicle_changes
        } else {
            &self.run.world_changes
        };
        let passed_count = changes.partition_point(|change| {
            change.steps() < steps || Some(change.handle) <= self.cursor.latest_setter
        });
        let (passed, upcoming) = changes.split_at(passed_count);

        let first_index_after = |change: &IndexEntry| {
            let is_not_later = |entry: &IndexEntry| entry.handle <= change.handle;
            at_step.start + entries[at_step.clone()].partition_point(is_not_later)
        };
        let start = passed.last().map_or(at_step.start, first_index_after);
        let end = upcoming.first().map_or(at_step.end, first_index_after);
        start..end
    }

    /// Answers a `Step`, which is only counted and need not equal a recorded one.
    ///
    /// The match carries the shared memory and the timing of the last recorded `Step` that the live
    /// one covers, so that streaming sensors show what they showed then.
    fn match_step(&mut self, key: &GroupKey, steps_before: u64) -> Result<Match, Miss> {
        let steps = self.cursor.steps;
        if steps == steps_before && !self.request.is_unawaited() {
            return Err(Miss(
                "its count is not a whole number from 1 to 1000000".to_owned(),
            ));
        }
        let passed_range = |entries: &[IndexEntry]| {
            range_at_step(entries, steps_before).start..range_at_step(entries, steps).start
        };

        let mut warnings = Vec::new();
        for group in self.run.groups.values_mut() {
            if !group.holds_setters {
                continue;
            }
            let range = passed_range(&group.entries);
            let passed_setters = &mut group.entries[range];
            if let Some(entry) = passed_setters.iter().find(|entry| !entry.is_used()) {
                let omitted = self.store.get(entry.handle)?;
                warnings.push(format!(
                    "passes over a recorded {}, whose effect stays in the replies",
                    omitted.title()
                ));
            }
            // A setter that has had its notice needs no second one at the end of the run.
            for entry in passed_setters {
                entry.mark_used();
            }
        }

        let mut last_step = Exchange::default();
        if let Some(group) = self.run.groups.get_mut(key) {
            let range = passed_range(&group.entries);
            let covered_steps = &mut group.entries[range];
            for entry in &mut *covered_steps {
                entry.mark_used();
            }
            if let Some(entry) = covered_steps.last() {
                last_step = self.store.get(entry.handle)?;
            }
        }
        Ok(Match {
            exchange: Exchange {
                request: None,
                reply: None,
                ..last_step
            },
            warnings,
            is_new_setter: false,
        })
    }

    /// Builds the reply to a vehicle poll whose set of sensors no recorded poll has. The readings
    /// come from one recorded poll of each other set.
    fn compose_poll(&mut self, key: &GroupKey, scope: Scope) -> Result<Option<Exchange>, Miss> {
        let mut polls = Vec::new();
        for (key, group) in self.run.groups.range(key.all_variants()) {
            let range = self.range_in_scope(key, scope);
            let first_unused = group.unused_in(range.clone()).next();
            if let Some(index) = first_unused.or(range.last()) {
                polls.push(Candidate {
                    key: key.clone(),
                    index,
                    exchange: self.store.get(group.entries[index].handle)?,
                });
            }
        }

        let mut data = Table::default();
        let mut used_polls = Vec::new();
        for (name, settings) in self.request["sensors"].entries() {
            let found = polls.iter().find_map(|poll| {
                let reading = self.reading_in(&poll.exchange, name, settings)?;
                Some((poll, reading))
            });
            let Some((poll, reading)) = found else {
                return Ok(None);
            };
            data.push(name.clone(), reading.clone());
            used_polls.push(poll);
        }

        for poll in used_polls {
            self.mark_used(&poll.key, poll.index);
        }
        let reply = Reply::of(SensorRequest::TYPE, table! { "data" => data });
        Ok(Some(exchange_with_reply(reply.0)))
    }

    /// Returns the reading that a recorded poll holds for one sensor of the live poll.
    ///
    /// The sensor is found by its `settings`, which include its type, so its name may differ. If
    /// the recording has no requests, the sensor is found by its `name`.
    fn reading_in<'a>(
        &self,
        poll: &'a Exchange,
        name: &Value,
        settings: &Value,
    ) -> Option<&'a Value> {
        let data = poll.reply.as_ref()?.table()["data"].as_table()?;
        let Some(request) = &poll.request else {
            return data.get(name.as_text()?);
        };
        let settings = settings.as_table()?;
        let has_same_settings =
            |recorded: &Table| self.comparison.differences(recorded, settings).is_empty();
        let (recorded_name, _) = request.table()["sensors"]
            .entries()
            .iter()
            .find(|(_, recorded)| recorded.as_table().is_some_and(has_same_settings))?;
        data.get(recorded_name.as_text()?)
    }

    /// Answers a setter that has no equal in the recording, with a warning. Returns `None` for a
    /// query, and for a setter whose results are unknown.
    ///
    /// `nearest` is the most similar exchange at the client's step count.
    fn accept_changed_setter(&self, nearest: Option<&Exchange>) -> Option<Match> {
        let reply = match self.request.purpose() {
            Purpose::Query => return None,
            Purpose::Setter => None,
            Purpose::SetterWithResult if self.request.is(Teleport::TYPE) => {
                let reply = Reply::of(Teleport::TYPE, table! { "success" => true });
                Some(Message::reply(reply.0))
            }
            Purpose::SetterWithResult => Some(self.reusable_reply(nearest?)?.clone()),
        };

        // A request for another sensor is not a changed form of this one.
        let counterpart = nearest
            .and_then(|nearest| nearest.request.as_ref())
            .filter(|recorded| sensor_of(recorded.as_request()) == sensor_of(self.request));
        let change = match counterpart {
            // The values are left out, so that a setter in a loop makes only one notice.
            Some(recorded) => {
                let fields: Vec<_> = self
                    .comparison
                    .differences(recorded.table(), self.request.table())
                    .into_iter()
                    .map(|field| field.path)
                    .collect();
                format!("differs from the recording in {}", fields.join(", "))
            }
            None => "is not in the recording at this step".to_owned(),
        };
        Some(Match {
            exchange: Exchange {
                reply,
                ..Exchange::default()
            },
            warnings: vec![format!(
                "{change}, so the recorded replies do not show its effect"
            )],
            is_new_setter: counterpart.is_none(),
        })
    }

    /// Returns the reply of `recorded`, if its results also hold for the live request. That takes a
    /// successful request with the same name and level.
    fn reusable_reply<'a>(&self, recorded: &'a Exchange) -> Option<&'a Message> {
        let request = recorded.request.as_ref()?;
        let reply = recorded.reply.as_ref()?;
        let has_same_target = ["name", "level"]
            .iter()
            .all(|key| request.table()[key] == self.request[key]);
        (has_same_target && error_text(reply.table()).is_none()).then_some(reply)
    }

    /// Returns the cause of a miss: how the request differs from the `nearest` exchange at its step
    /// count, or else at which step count its type was recorded.
    fn describe_miss(
        &mut self,
        key: &GroupKey,
        nearest: Option<&Exchange>,
    ) -> Result<String, Miss> {
        let steps = self.cursor.steps;
        let unit = if self.run.has_requests {
            "steps"
        } else {
            "Step requests"
        };
        if let Some(mismatch) = nearest.and_then(|nearest| self.mismatch(nearest)) {
            return Ok(format!(
                "after {steps} {unit} the nearest record is {mismatch}"
            ));
        }

        // In each group, the entry nearest in time is one of the two around the step count.
        let mut neighbours = Vec::new();
        for (_, group) in self.run.groups.range(key.all_variants()) {
            let first = range_at_step(&group.entries, steps).start.saturating_sub(1);
            neighbours.extend(group.entries[first..].iter().take(2).copied());
        }
        let nearest_in_time = neighbours
            .into_iter()
            .min_by_key(|entry| entry.steps().abs_diff(steps));
        let hint = match nearest_in_time {
            Some(entry) => format!(
                "; the nearest is after {}, at {}",
                entry.steps(),
                self.store.get(entry.handle)?.location
            ),
            None => String::new(),
        };
        let kind = printable(self.kind());
        Ok(format!(
            "the recording has no {kind} after {steps} {unit}{hint}"
        ))
    }
}

/// Returns the indices of the entries that were recorded after exactly `steps` steps.
fn range_at_step(entries: &[IndexEntry], steps: u64) -> Range<usize> {
    let start = entries.partition_point(|entry| entry.steps() < steps);
    let end = entries.partition_point(|entry| entry.steps() <= steps);
    start..end
}
