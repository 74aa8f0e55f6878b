//! Notices a request that has its equal in the recording, but at another place. The recorded
//! replies do not hold then.

use std::sync::Arc;

use tcom_protocol::catalogue::{self, Purpose};
use tcom_protocol::ports::named_vehicle;
use tcom_protocol::sensors::sensor_of;

use super::{ANOTHER_STEP, Search};
use crate::Matching;
use crate::recording::Entry;

/// Setters that must keep their recorded order among each other.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Series {
    vehicle: Option<Arc<str>>,
    /// By request, the order may vary except among the setters of one type for one thing: these are
    /// that type and thing.
    kind_and_subject: Option<(String, String)>,
}

impl Search<'_> {
    /// `entry` is the one that answers the request, as it was before it was taken.
    pub(super) fn doubt_about_place(
        &mut self,
        entry: Entry,
        matching: Matching,
        steps_before: u64,
    ) -> Option<String> {
        let is_setter = catalogue::purpose(self.request) != Purpose::Query;
        if is_setter && entry.is_used() {
            return Some("is sent more often than in the recording".to_owned());
        }
        let is_reading = self.kind() == "SensorRequest" || sensor_of(&self.request.0).is_some();
        if (is_setter || is_reading) && entry.steps() != steps_before {
            return Some(ANOTHER_STEP.to_owned());
        }
        if !is_setter {
            return None;
        }
        let subject = || {
            named_vehicle(&self.request.0)
                .unwrap_or_default()
                .to_owned()
        };
        let series = Series {
            vehicle: self.vehicle.cloned(),
            kind_and_subject: (matching == Matching::Request)
                .then(|| (self.kind().to_owned(), subject())),
        };
        let latest = self
            .position
            .latest_setters
            .entry(series)
            .or_insert(entry.handle);
        if entry.handle < *latest {
            return Some("comes in another order than in the recording".to_owned());
        }
        *latest = entry.handle;
        None
    }
}
