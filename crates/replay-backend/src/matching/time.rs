//! `--match time`: a query gets what was recorded after as many steps, and a changed setter raises
//! a notice.

use std::ops::Range;

use tcom_capture::{Exchange, Message};
use tcom_protocol::catalogue::{self, Purpose, ReplyKind};
use tcom_protocol::sensors::sensor_of;
use tcom_protocol::{Reply, Table, Value, error_text, printable, table};

use super::content::is_near;
use super::{Found, Miss, Search};
use crate::Matching;
use crate::recording::{Entry, Key, locate};

/// Where a group's entries lie, seen from the live client.
struct Window {
    /// Those at its count of steps.
    at_step: Range<usize>,
    /// Those of them that no change of the world parts from it.
    present: Range<usize>,
}

impl Search<'_> {
    /// `steps_before` is the count before this request, which may be a `Step`.
    pub(super) fn by_time(&mut self, steps_before: u64) -> Result<Found, Miss> {
        let (key, sums) = self.locate_by_time();
        if self.kind() == "Step" {
            return self.step(&key, steps_before);
        }
        if !self.run.has_requests && catalogue::is_unawaited(self.request) {
            return Ok(Exchange::default().into());
        }
        let is_query = catalogue::purpose(self.request) == Purpose::Query;
        for may_cross in [false, true] {
            let Window { at_step, present } = self.window(&key);
            let range = if may_cross { at_step } else { present };
            let mut found = self.take(&key, range.clone(), range, |entry| is_near(entry, sums))?;
            if found.is_none() && self.kind() == "SensorRequest" {
                found = self.compose_poll(&key, may_cross)?;
            }
            if found.is_none() && !self.run.has_requests && (is_query || may_cross) {
                // An error has no type, so it can stand for any request. It is given once.
                let errors = Key::new(self.vehicle, Some(""), 0);
                found = self.take(&errors, self.window(&errors).present, 0..0, |_| true)?;
            }
            if let Some(exchange) = found {
                let crossed = "is answered from the other side of a change, such as a teleport, at the same step";
                return Ok(Found {
                    exchange,
                    doubts: (may_cross && is_query)
                        .then(|| crossed.to_owned())
                        .into_iter()
                        .collect(),
                    is_new: false,
                });
            }
        }

        let steps = self.position.steps;
        let nearest = self.nearest(&key, sums[0], |entries| Some(at_step(entries, steps)))?;
        if let Some(found) = self.let_pass(nearest.as_ref().map(|(.., recorded)| recorded)) {
            nearest
                .into_iter()
                .for_each(|(key, index, _)| self.mark_used(&key, index));
            return Ok(found);
        }
        let unit = if self.run.has_requests {
            "steps"
        } else {
            "Step requests"
        };
        if let Some(misfit) = nearest.and_then(|(.., nearest)| self.misfit(&nearest)) {
            return Err(Miss(format!(
                "after {steps} {unit} the nearest record is {misfit}"
            )));
        }
        let around = |entries: &'_ [Entry]| {
            let first = at_step(entries, steps).start;
            entries[first.saturating_sub(1)..]
                .iter()
                .take(2)
                .copied()
                .collect::<Vec<_>>()
        };
        let near = self
            .run
            .groups
            .range(key.family())
            .flat_map(|(_, group)| around(&group.entries));
        let hint = match near.min_by_key(|entry| entry.steps().abs_diff(steps)) {
            Some(entry) => {
                format!(
                    "; the nearest is after {}, at {}",
                    entry.steps(),
                    self.store.get(entry.handle)?.place
                )
            }
            None => String::new(),
        };
        Err(Miss(format!(
            "the recording has no {} after {steps} {unit}{hint}",
            printable(self.kind())
        )))
    }

    fn locate_by_time(&self) -> (Key, [f64; 2]) {
        if self.run.has_requests {
            return locate(self.comparison, Matching::Time, self.vehicle, self.request);
        }
        let reply = match catalogue::lookup(self.request).map(|row| row.reply) {
            Some(ReplyKind::Typed(kind)) => kind,
            Some(ReplyKind::Untyped) => "",
            _ => self.kind(),
        };
        (
            Key::of_reply(self.vehicle, reply, &self.request.0["sensors"]),
            [0.0; 2],
        )
    }

    fn window(&self, key: &Key) -> Window {
        let entries = self
            .run
            .groups
            .get(key)
            .map_or(&[][..], |group| &group.entries);
        let (steps, at_step) = (self.position.steps, at_step(entries, self.position.steps));
        // A vehicle's readings change only with a frame, or when it is moved.
        let changes = if self.kind() == "SensorRequest" {
            &self.run.jumps
        } else {
            &self.run.changes
        };
        let behind = changes.partition_point(|change| {
            change.steps() < steps || Some(change.handle) <= self.position.last_command
        });
        let after = |change: &Entry| {
            at_step.start
                + entries[at_step.clone()].partition_point(|entry| entry.handle <= change.handle)
        };
        let start = changes[..behind].last().map_or(at_step.start, after);
        Window {
            present: start..changes.get(behind).map_or(at_step.end, after),
            at_step,
        }
    }

    /// Steps are only counted. The last recorded one that they cover brings what streaming sensors
    /// then showed.
    fn step(&mut self, key: &Key, steps_before: u64) -> Result<Found, Miss> {
        let steps = self.position.steps;
        if steps == steps_before && !catalogue::is_unawaited(self.request) {
            return Err(Miss(
                "its count is not a whole number from 1 to 1000000".to_owned(),
            ));
        }
        let passed =
            |entries: &[Entry]| at_step(entries, steps_before).start..at_step(entries, steps).start;
        let mut doubts = Vec::new();
        for group in self
            .run
            .groups
            .values_mut()
            .filter(|group| group.holds_commands)
        {
            let range = passed(&group.entries);
            if let Some(entry) = group.entries[range.clone()]
                .iter()
                .find(|entry| !entry.is_used())
            {
                let left_out = self.store.get(entry.handle)?;
                doubts.push(format!(
                    "passes over a recorded {}, whose effect stays in the replies",
                    left_out.title()
                ));
            }
            // A setter that has had its notice needs no second one at the end of the run.
            group.entries[range].iter_mut().for_each(Entry::mark_used);
        }
        let entries = self
            .run
            .groups
            .get_mut(key)
            .map_or(&mut [][..], |group| &mut group.entries);
        let covered = passed(entries);
        entries[covered.clone()]
            .iter_mut()
            .for_each(Entry::mark_used);
        let last = entries[covered]
            .last()
            .map(|entry| self.store.get(entry.handle))
            .transpose()?;
        Ok(Found {
            exchange: Exchange {
                request: None,
                reply: None,
                ..last.unwrap_or_default()
            },
            doubts,
            is_new: false,
        })
    }

    /// What a recorded poll holds for one sensor of the live one: by its kind if requests are
    /// known, else by name.
    fn reading<'a>(
        &self,
        recorded: &'a Exchange,
        (name, wanted): &(Value, Value),
    ) -> Option<&'a Value> {
        let data = recorded.reply.as_ref()?.table()["data"].as_table()?;
        let Some(request) = &recorded.request else {
            return data.get(name.as_text()?);
        };
        let is_same = |asked: &Value| {
            let both = asked.as_table().zip(wanted.as_table());
            both.is_some_and(|(asked, wanted)| {
                self.comparison.differences(asked, wanted).is_empty()
            })
        };
        let (own_name, _) = request.table()["sensors"]
            .entries()
            .iter()
            .find(|(_, asked)| is_same(asked))?;
        data.get(own_name.as_text()?)
    }

    /// A poll of other sensors than any one recorded, from one poll of each other set.
    fn compose_poll(&mut self, key: &Key, may_cross: bool) -> Result<Option<Exchange>, Miss> {
        let mut polls = Vec::new();
        for (key, group) in self.run.groups.range(key.family()) {
            let Window { at_step, present } = self.window(key);
            let range = if may_cross { at_step } else { present };
            let unused = (range.start.max(group.next)..range.end)
                .find(|index| !group.entries[*index].is_used());
            if let Some(index) = unused.or(range.last()) {
                polls.push((
                    key.clone(),
                    index,
                    self.store.get(group.entries[index].handle)?,
                ));
            }
        }
        let (mut data, mut taken) = (Table::default(), Vec::new());
        for sensor in self.request.0["sensors"].entries() {
            let found = polls.iter().find_map(|(key, index, recorded)| {
                Some((key, *index, self.reading(recorded, sensor)?))
            });
            let Some((key, index, reading)) = found else {
                return Ok(None);
            };
            data.push(sensor.0.clone(), reading.clone());
            taken.push((key, index));
        }
        taken
            .into_iter()
            .for_each(|(key, index)| self.mark_used(key, index));
        let reply = Message::reply(Reply::new("SensorData", table! { "data" => data }).0);
        Ok(Some(Exchange {
            reply: Some(reply),
            ..Exchange::default()
        }))
    }

    /// The answer to a command that is not in the recording as it is, if one can be given.
    fn let_pass(&self, nearest: Option<&Exchange>) -> Option<Found> {
        let reply = match catalogue::purpose(self.request) {
            Purpose::Query => return None,
            Purpose::Setter => None,
            Purpose::Both if self.kind() == "Teleport" => Some(Message::reply(
                Reply::new("Teleported", table! { "success" => true }).0,
            )),
            // Its results are borrowed, so it must be about the same thing.
            Purpose::Both => {
                let (request, reply) = nearest
                    .and_then(|nearest| nearest.request.as_ref().zip(nearest.reply.as_ref()))?;
                let is_same = ["name", "level"]
                    .iter()
                    .all(|key| request.table()[key] == self.request.0[key]);
                Some(
                    Some(reply.clone())
                        .filter(|reply| is_same && error_text(reply.table()).is_none())?,
                )
            }
        };
        // Without values, so that a setter in a loop is one notice.
        let recorded = nearest.and_then(|nearest| nearest.request.as_ref());
        let counterpart =
            recorded.filter(|recorded| sensor_of(recorded.table()) == sensor_of(&self.request.0));
        let change = match counterpart {
            Some(request) => {
                let fields = self
                    .comparison
                    .differences(request.table(), &self.request.0)
                    .into_iter()
                    .map(|field| field.path);
                format!(
                    "differs from the recording in {}",
                    fields.collect::<Vec<_>>().join(", ")
                )
            }
            None => "is not in the recording at this step".to_owned(),
        };
        let doubts = vec![format!(
            "{change}, so the recorded replies do not show its effect"
        )];
        Some(Found {
            exchange: Exchange {
                reply,
                ..Exchange::default()
            },
            doubts,
            is_new: counterpart.is_none(),
        })
    }
}

fn at_step(entries: &[Entry], steps: u64) -> Range<usize> {
    entries.partition_point(|entry| entry.steps() < steps)
        ..entries.partition_point(|entry| entry.steps() <= steps)
}
