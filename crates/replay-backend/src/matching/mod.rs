//! Finds the recorded exchange for a live request, or says why there is none.

mod content;
mod order;
mod sequence;
mod time;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use tcom_capture::{Comparison, Exchange, Handle, Store};
use tcom_protocol::requests::Step;
use tcom_protocol::{Request, catalogue, printable};

use crate::Matching;
use crate::recording::{Entry, Run};

/// How many differing fields a miss names.
const MAX_NAMED_FIELDS: usize = 8;
const ANOTHER_STEP: &str = "was recorded after another count of steps";

/// How far the live client has come in its run.
#[derive(Debug, Default)]
pub(crate) struct Position {
    pub steps: u64,
    /// The latest recorded command that it has sent too.
    pub last_command: Option<Handle>,
    /// How often a client has said `Hello` to the game engine.
    pub hellos: usize,
    /// For each series of setters, the latest recorded one that the client has sent too.
    latest_setters: BTreeMap<order::Series, Handle>,
    /// Whether the simulation has answered a setter that the recording lacks.
    pub has_left_recording: bool,
}

pub(crate) struct Search<'a> {
    pub store: &'a mut Store,
    pub run: &'a mut Run,
    pub comparison: &'a Comparison,
    pub position: &'a mut Position,
    pub vehicle: Option<&'a Arc<str>>,
    pub socket: u64,
    pub request: &'a Request,
    /// The entry with an equal request that the search has taken, as it was before.
    pub taken: Option<Entry>,
}

pub(crate) struct Found {
    /// Without a reply where a bare ack will do.
    pub exchange: Exchange,
    /// Why the client may not get what a game would have answered. Each goes on a sentence about
    /// the request.
    pub doubts: Vec<String>,
    /// Whether the request is a setter for which the recording has no counterpart.
    pub is_new: bool,
}

impl From<Exchange> for Found {
    fn from(exchange: Exchange) -> Self {
        Self {
            exchange,
            doubts: Vec::new(),
            is_new: false,
        }
    }
}

/// What was expected, and how the request differs.
pub(crate) struct Miss(pub String);

impl From<io::Error> for Miss {
    fn from(error: io::Error) -> Self {
        Self(format!("the recording cannot be read: {error}"))
    }
}

impl Search<'_> {
    pub fn find(&mut self, matching: Matching) -> Result<Found, Miss> {
        let steps_before = self.position.steps;
        if let Some(Ok(Step { count })) = (self.kind() == "Step").then(|| self.request.parse()) {
            let is_awaited = !catalogue::is_unawaited(self.request);
            self.position.steps += if self.run.has_requests {
                count.0.into()
            } else {
                u64::from(is_awaited)
            };
        }
        let mut found = match matching {
            Matching::Sequence => self.next_in_sequence()?,
            Matching::Request => self.by_content()?.into(),
            Matching::Time => self.by_time(steps_before)?,
        };
        if let Some(entry) = self.taken.filter(|_| self.run.has_requests) {
            found
                .doubts
                .extend(self.doubt_about_place(entry, matching, steps_before));
        }
        Ok(found)
    }

    fn kind(&self) -> &str {
        self.request.kind().unwrap_or_default()
    }

    /// `None` if the exchange fits the live request. Otherwise what it is, and how the request
    /// differs.
    fn misfit(&self, recorded: &Exchange) -> Option<String> {
        let place = &recorded.place;
        if let Some(request) = &recorded.request {
            if request.kind() != self.kind() {
                return Some(format!("{} at {place}", printable(request.kind())));
            }
            let differences = self
                .comparison
                .differences(request.table(), &self.request.0);
            let named = differences
                .iter()
                .take(MAX_NAMED_FIELDS)
                .map(|field| field.describe("in the recording", "now"));
            let rest = (differences.len() > MAX_NAMED_FIELDS)
                .then(|| format!("{} more", differences.len() - MAX_NAMED_FIELDS));
            let fields = named.chain(rest).collect::<Vec<_>>().join("; ");
            return (!differences.is_empty())
                .then(|| format!("{} at {place}, where {fields}", printable(request.kind())));
        }

        // Without its request, a reply shows only its type and some names.
        let (reply, asked) = (recorded.reply.as_ref()?.table(), &self.request.0);
        let is_unknown_too = || {
            catalogue::entries()
                .iter()
                .all(|row| !row.is_answered_by(reply))
                || recorded.kind().is_empty()
        };
        let reply_to = |detail: String| {
            Some(format!(
                "the reply {} at {place}{detail}",
                printable(recorded.kind())
            ))
        };
        if !catalogue::lookup(self.request)
            .map_or_else(is_unknown_too, |row| row.is_answered_by(reply))
        {
            return reply_to(String::new());
        }
        let (recorded_names, names) = match recorded.kind() {
            "SensorData" => (
                sensor_names(&reply["data"]),
                sensor_names(&asked["sensors"]),
            ),
            "StartVehicleConnection" => (
                reply["vid"].as_text().into_iter().collect(),
                asked["vid"].as_text().into_iter().collect(),
            ),
            "VehicleSpawned" => (
                reply["name"].as_text().into_iter().collect(),
                asked["name"].as_text().into_iter().collect(),
            ),
            _ => return None,
        };
        let listed = |names: &[&str]| printable(&names.join(", "));
        (names != recorded_names && !names.is_empty()).then(|| {
            reply_to(format!(
                ", which is for '{}', not '{}'",
                listed(&recorded_names),
                listed(&names)
            ))
        })?
    }
}

pub(crate) fn sensor_names(sensors: &tcom_protocol::Value) -> Vec<&str> {
    let mut names: Vec<_> = sensors
        .entries()
        .iter()
        .filter_map(|(name, _)| name.as_text())
        .collect();
    names.sort_unstable();
    names
}
