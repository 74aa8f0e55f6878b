//! Warns of a request that has its equal in the recording, but at another point of the run. The
//! recorded replies then do not show what a game would do.

use std::sync::Arc;

use backend_api::Matching;
use tcom_protocol::messages::{Purpose, SensorRequest};
use tcom_protocol::ports::named_vehicle;
use tcom_protocol::sensors::sensor_of;

use super::{STEP_COUNT_WARNING, Search};
use crate::index::IndexEntry;

/// Identifies a series of setters that must keep their recorded order among each other.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SetterSeries {
    /// The vehicle on whose port the setters come, or `None` for the game engine.
    vehicle: Option<Arc<str>>,
    /// Under `--match request`: the setters' type, and the name of what they act on. Only setters
    /// that agree in both must keep their order. Under `--match time`, all on one port must.
    kind_and_target: Option<(String, String)>,
}

impl Search<'_> {
    /// Returns a warning if the live request is repeated, or comes too early or too late.
    ///
    /// `entry` is the entry that answers the request, as it was before it was marked as used.
    pub(super) fn check_order(
        &mut self,
        entry: IndexEntry,
        matching: Matching,
        steps_before: u64,
    ) -> Option<&'static str> {
        let is_setter = self.request.purpose() != Purpose::Query;
        if is_setter && entry.is_used() {
            return Some("is sent more often than in the recording");
        }
        let is_about_sensor =
            self.request.is(SensorRequest::TYPE) || sensor_of(self.request).is_some();
        if (is_setter || is_about_sensor) && entry.steps() != steps_before {
            return Some(STEP_COUNT_WARNING);
        }
        if !is_setter {
            return None;
        }

        let series = self.setter_series(matching);
        let latest = self
            .cursor
            .latest_setter_by_series
            .entry(series)
            .or_insert(entry.handle);
        if entry.handle < *latest {
            return Some("comes in another order than in the recording");
        }
        *latest = entry.handle;
        None
    }

    /// Returns the series that the live request, a setter, belongs to.
    fn setter_series(&self, matching: Matching) -> SetterSeries {
        let kind_and_target = (matching == Matching::Request).then(|| {
            let target = named_vehicle(self.request.table()).unwrap_or_default();
            (self.kind().to_owned(), target.to_owned())
        });
        SetterSeries {
            vehicle: self.vehicle.cloned(),
            kind_and_target,
        }
    }
}
