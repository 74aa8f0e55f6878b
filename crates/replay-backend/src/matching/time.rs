//! `--match time`: a query gets what was recorded after as many steps, and a setter may change.

use std::ops::Range;

use tcom_capture::{Exchange, Message};
use tcom_protocol::catalogue::{self, Purpose, ReplyKind};
use tcom_protocol::requests::Step;
use tcom_protocol::{Reply, Table, Value, error_text, printable, table};

use super::content::is_near;
use super::{Found, Miss, Search};
use crate::Matching;
use crate::recording::{Entry, Key, locate};

impl Search<'_> {
    pub(super) fn by_time(&mut self) -> Result<Found, Miss> {
        let (key, sums) = self.locate_by_time();
        if self.kind() == "Step" {
            return self.step(&key);
        }
        if !self.run.has_requests && catalogue::is_unawaited(self.request) {
            return Ok(Exchange::default().into());
        }
        let is_poll = self.kind() == "SensorRequest";
        let fits = |search: &Self, recorded: &Exchange| match is_poll {
            true => {
                search.request.0["sensors"].entries().iter().all(|sensor| search.reading(recorded, sensor).is_some())
            }
            false => search.misfit(recorded).is_none(),
        };
        let may_fit = |entry| is_near(entry, sums);
        let (at_step, since_jump) = self.present(&key);
        let mut found = self.take(&key, since_jump.clone(), since_jump, may_fit, fits)?;
        if found.is_none() && !self.run.has_requests {
            // An error has no type, so it can stand for any request. It is given once.
            let errors = Key::new(self.vehicle, Some(""), 0);
            let (_, since_jump) = self.present(&errors);
            found =
                self.take(&errors, since_jump, 0..0, |_| true, |search, recorded| search.misfit(recorded).is_none())?;
        }
        if found.is_none() {
            found = self.take(&key, at_step.clone(), at_step.clone(), may_fit, fits)?;
        }
        if is_poll && found.as_ref().is_none_or(|recorded| self.misfit(recorded).is_some()) {
            found = self.compose_poll(&key, at_step, found)?;
        }
        if let Some(recorded) = found {
            return Ok(recorded.into());
        }

        let steps = self.position.steps;
        let nearest = self.nearest(&key, sums[0], |entry| entry.steps() == steps)?;
        if let Some(found) = self.let_pass(nearest.as_ref()) {
            return Ok(found);
        }
        let unit = if self.run.has_requests { "steps" } else { "Step requests" };
        if let Some(misfit) = nearest.and_then(|nearest| self.misfit(&nearest)) {
            return Err(Miss(format!("after {steps} {unit} the nearest record is {misfit}")));
        }
        let all = self.run.groups.range(key.family()).flat_map(|(_, group)| &group.entries);
        let nearest = all.min_by_key(|entry| entry.steps().abs_diff(steps));
        let elsewhere = nearest
            .map(|entry| self.store.get(entry.handle).map(|recorded| (entry.steps(), recorded.place)))
            .transpose()?;
        let hint =
            elsewhere.map(|(other, place)| format!("; the nearest is after {other}, at {place}")).unwrap_or_default();
        Err(Miss(format!("the recording has no {} after {steps} {unit}{hint}", printable(self.kind()))))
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
        (Key::new(self.vehicle, Some(reply), 0), [0.0; 2])
    }

    /// The entries at the present step, and those of them between the last jump and the next.
    fn present(&self, key: &Key) -> (Range<usize>, Range<usize>) {
        let (entries, jumps) = (self.run.groups.get(key).map_or(&[][..], |group| &group.entries), &self.run.jumps);
        let steps = self.position.steps;
        let (first, end) = (
            entries.partition_point(|entry| entry.steps() < steps),
            entries.partition_point(|entry| entry.steps() <= steps),
        );
        let behind = self.position.jumps.max(jumps.partition_point(|jump| jump.steps() < steps));
        let after = |jump: Option<&Entry>| {
            jump.map(|jump| first + entries[first..end].partition_point(|entry| entry.handle <= jump.handle))
        };
        let last_jump = behind.checked_sub(1).and_then(|last| jumps.get(last));
        (first..end, after(last_jump).unwrap_or(first)..after(jumps.get(behind)).unwrap_or(end))
    }

    /// Steps are only counted. The last recorded one that they cover brings what streaming sensors then showed.
    fn step(&mut self, key: &Key) -> Result<Found, Miss> {
        let Step { count } = self.request.parse().map_err(|failure| Miss(failure.to_string()))?;
        let before = self.position.steps;
        self.position.steps +=
            if self.run.has_requests { count.0.into() } else { u64::from(!catalogue::is_unawaited(self.request)) };
        let entries = self.run.groups.get_mut(key).map_or(&mut [][..], |group| &mut group.entries);
        let [first, end] =
            [before, self.position.steps].map(|steps| entries.partition_point(|entry| entry.steps() < steps));
        entries[first..end].iter_mut().for_each(Entry::mark_used);
        let covered = entries[first..end].last().map(|entry| self.store.get(entry.handle)).transpose()?;
        Ok(Exchange { request: None, reply: None, ..covered.unwrap_or_default() }.into())
    }

    /// What a recorded poll holds for one sensor of the live one: by its kind if requests are known, else by name.
    fn reading<'a>(&self, recorded: &'a Exchange, (name, wanted): &(Value, Value)) -> Option<&'a Value> {
        let data = &recorded.reply.as_ref()?.table()["data"];
        let Some(request) = &recorded.request else { return data.as_table()?.get(name.as_text()?) };
        let is_same = |asked: &Value| {
            asked
                .as_table()
                .zip(wanted.as_table())
                .is_some_and(|(asked, wanted)| self.comparison.differences(asked, wanted).is_empty())
        };
        let (own_name, _) = request.table()["sensors"].entries().iter().find(|(_, asked)| is_same(asked))?;
        data.as_table()?.get(own_name.as_text()?)
    }

    /// A poll of other sensors than any one recorded, from those that have them.
    fn compose_poll(
        &mut self,
        key: &Key,
        at_step: Range<usize>,
        whole: Option<Exchange>,
    ) -> Result<Option<Exchange>, Miss> {
        let mut data = Table::default();
        for sensor in self.request.0["sensors"].entries() {
            let has_it = |search: &Self, recorded: &Exchange| search.reading(recorded, sensor).is_some();
            let part = if whole.is_some() {
                None
            } else {
                self.take(key, at_step.clone(), at_step.clone(), |_| true, has_it)?
            };
            let Some(reading) = whole.as_ref().or(part.as_ref()).and_then(|recorded| self.reading(recorded, sensor))
            else {
                return Ok(None);
            };
            data.push(sensor.0.clone(), reading.clone());
        }
        let reply = Message::reply(Reply::new("SensorData", table! { "data" => data }).0);
        Ok(Some(Exchange { reply: Some(reply), ..whole.unwrap_or_default() }))
    }

    /// The answer to a command that is not in the recording as it is, if one can be given.
    fn let_pass(&self, nearest: Option<&Exchange>) -> Option<Found> {
        let reply = match catalogue::purpose(self.request) {
            Purpose::Query => return None,
            Purpose::Setter => None,
            Purpose::Both if self.kind() == "Teleport" => {
                Some(Message::reply(Reply::new("Teleported", table! { "success" => true }).0))
            }
            // Its results are borrowed, so it must be about the same thing.
            Purpose::Both => {
                let (request, reply) =
                    nearest.and_then(|nearest| nearest.request.as_ref().zip(nearest.reply.as_ref()))?;
                let is_same = ["name", "level"].iter().all(|key| request.table()[key] == self.request.0[key]);
                Some(Some(reply.clone()).filter(|reply| is_same && error_text(reply.table()).is_none())?)
            }
        };
        // Without values, so that a setter in a loop is one notice.
        let change = match nearest.and_then(|nearest| nearest.request.as_ref()) {
            Some(request) => {
                let fields =
                    self.comparison.differences(request.table(), &self.request.0).into_iter().map(|field| field.path);
                format!("differs from the recording in {}", fields.collect::<Vec<_>>().join(", "))
            }
            None => "is not in the recording at this step".to_owned(),
        };
        Some(Found { exchange: Exchange { reply, ..Exchange::default() }, change: Some(change) })
    }
}
