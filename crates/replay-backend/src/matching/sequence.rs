//! `--match sequence`: a request must be the next one on its connection.

use tcom_capture::Exchange;
use tcom_protocol::catalogue;

use super::{ANOTHER_STEP, Found, Miss, Search};
use crate::recording::Key;

impl Search<'_> {
    pub(super) fn next_in_sequence(&mut self) -> Result<Found, Miss> {
        let row = catalogue::lookup(self.request);
        if !self.run.has_requests && catalogue::is_unawaited(self.request) {
            return Ok(Exchange::default().into());
        }
        // Its own lane first, and then those that no socket has taken from.
        let family = Key::new(self.vehicle, None, 0).family();
        let lanes = self.run.groups.range(family).map(|(key, lane)| {
            (
                lane.socket != Some(self.socket),
                lane.socket.is_some(),
                key.clone(),
            )
        });
        let mut lanes: Vec<_> = lanes.collect();
        lanes.sort();

        let mut expected = None;
        for (.., key) in &lanes {
            let lane = &self.run.groups[key];
            for index in (lane.next..lane.entries.len()).take(1 + usize::from(lane.may_skip)) {
                let recorded = self.store.get(self.run.groups[key].entries[index].handle)?;
                let Some(misfit) = self.misfit(&recorded) else {
                    self.run.groups.entry(key.clone()).and_modify(|lane| {
                        lane.entries[index].mark_used();
                        (lane.next, lane.may_skip, lane.socket) =
                            (index + 1, false, Some(self.socket));
                    });
                    // Nothing else orders a vehicle's connection and the game engine's.
                    let is_untimely = self.run.has_requests
                        && self.vehicle.is_some()
                        && self.run.groups[key].entries[index].steps() != self.position.steps;
                    let doubt = is_untimely.then(|| ANOTHER_STEP.to_owned());
                    return Ok(Found {
                        exchange: recorded,
                        doubts: doubt.into_iter().collect(),
                        is_new: false,
                    });
                };
                let is_same_kind = recorded.request.is_some() && recorded.kind() == self.kind();
                if expected
                    .as_ref()
                    .is_none_or(|(.., was_same): &(_, _, _, bool)| is_same_kind && !was_same)
                {
                    expected = Some((misfit, key, index, is_same_kind));
                }
            }
        }
        if !self.run.has_requests && row.is_some_and(|row| row.may_go_unanswered()) {
            return Ok(Exchange::default().into());
        }
        let Some((misfit, key, index, is_same_kind)) = expected else {
            let last = lanes
                .first()
                .and_then(|(.., key)| self.run.groups[key].entries.last());
            let end = last.map(|last| self.store.get(last.handle)).transpose()?;
            return Err(Miss(end.map_or(
                "the recording has nothing on this connection".to_owned(),
                |last| {
                    format!(
                        "the recording of this connection has ended, with {} at {}",
                        last.kind(),
                        last.place
                    )
                },
            )));
        };
        // The client may send it again as recorded, or go on with what follows it.
        if is_same_kind {
            self.run
                .groups
                .entry(key.clone())
                .and_modify(|lane| (lane.next, lane.may_skip) = (index, true));
        }
        Err(Miss(format!("expected {misfit}")))
    }
}
