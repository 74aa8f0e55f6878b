//! `--match sequence`: a request must be the next one on its connection.
//!
//! Each group of the index is a lane: the recorded connections to one port that follow each other.
//! A port has several lanes if several clients used it at once.

use tcom_capture::Exchange;

use super::{Match, Miss, STEP_COUNT_WARNING, Search};
use crate::index::GroupKey;

/// The recorded exchange that a miss names as the expected one.
struct Expected<'a> {
    lane: &'a GroupKey,
    /// The index of the exchange's entry in its lane.
    index: usize,
    /// How the live request differs from the exchange.
    mismatch: String,
    /// Whether the exchange has a request of the live request's type.
    is_same_kind: bool,
}

impl Search<'_> {
    /// Finds a lane of the request's port whose next exchange fits the request.
    pub(super) fn find_in_sequence(&mut self) -> Result<Match, Miss> {
        if self.is_untraceable() {
            return Ok(Match::bare_ack());
        }

        let lanes = self.lanes_by_preference();
        let mut expected: Option<Expected> = None;
        for key in &lanes {
            let lane = &self.run.groups[key];
            let candidate_count = if lane.may_skip { 2 } else { 1 };
            for index in (lane.next..lane.entries.len()).take(candidate_count) {
                let recorded = self.store.get(self.run.groups[key].entries[index].handle)?;
                let Some(mismatch) = self.mismatch(&recorded) else {
                    return Ok(self.take_from_lane(key, index, recorded));
                };
                // The miss names the first candidate of the request's type, or else the first one.
                let is_same_kind = recorded.request.is_some() && recorded.kind() == self.kind();
                let is_better = |earlier: &Expected| is_same_kind && !earlier.is_same_kind;
                if expected.as_ref().is_none_or(is_better) {
                    expected = Some(Expected {
                        lane: key,
                        index,
                        mismatch,
                        is_same_kind,
                    });
                }
            }
        }

        // The recorded game may have sent no reply to this request, and so have left no record.
        if !self.run.has_requests
            && self
                .request
                .declaration()
                .is_some_and(|declaration| declaration.may_go_unanswered)
        {
            return Ok(Match::bare_ack());
        }
        let Some(expected) = expected else {
            return Err(Miss(self.describe_end(lanes.first())?));
        };

        // The client may send the request again as it was recorded, or go on with what follows it.
        if expected.is_same_kind
            && let Some(lane) = self.run.groups.get_mut(expected.lane)
        {
            lane.next = expected.index;
            lane.may_skip = true;
        }
        Err(Miss(format!("expected {}", expected.mismatch)))
    }

    /// Returns the lanes of the request's port: first the socket's own, then those that no socket
    /// has taken from, and then those of other sockets.
    fn lanes_by_preference(&self) -> Vec<GroupKey> {
        let all_lanes = GroupKey::of_lane(self.vehicle, 0).all_variants();
        let groups = &self.run.groups;
        let mut lanes: Vec<_> = groups
            .range(all_lanes)
            .map(|(key, _)| key.clone())
            .collect();
        lanes.sort_by_key(|key| match groups[key].socket {
            Some(socket) if socket == self.socket => 0,
            None => 1,
            Some(_) => 2,
        });
        lanes
    }

    /// Marks the entry at `index` as used, and gives its lane to the request's socket.
    fn take_from_lane(&mut self, key: &GroupKey, index: usize, recorded: Exchange) -> Match {
        let mut found = Match::from(recorded);
        if let Some(lane) = self.run.groups.get_mut(key) {
            lane.entries[index].mark_used();
            lane.next = index + 1;
            lane.may_skip = false;
            lane.socket = Some(self.socket);

            // Only the step count orders a vehicle's connection against the game engine's.
            if self.run.has_requests
                && self.vehicle.is_some()
                && lane.entries[index].steps() != self.cursor.steps
            {
                found.warnings.push(STEP_COUNT_WARNING.to_owned());
            }
        }
        found
    }

    /// Returns the cause of a miss on a port that has no exchanges left. `lane` is the socket's
    /// preferred lane, if the port has any.
    fn describe_end(&mut self, lane: Option<&GroupKey>) -> Result<String, Miss> {
        let Some(entry) = lane.and_then(|key| self.run.groups[key].entries.last()) else {
            return Ok("the recording has nothing on this connection".to_owned());
        };
        let last = self.store.get(entry.handle)?;
        Ok(format!(
            "the recording of this connection has ended, with {} at {}",
            last.kind(),
            last.location
        ))
    }
}
