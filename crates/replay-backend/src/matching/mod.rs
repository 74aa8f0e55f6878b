//! Finds the recorded exchange for a live request, or says why there is none.
//!
//! The backend makes a [`Search`] for each request, and calls [`Search::find`]. That counts the
//! frames of a `Step` in the [`Cursor`], and then searches in one of three ways:
//!
//! - `sequence` takes the next exchange on the request's connection.
//! - `request` takes any exchange with an equal request.
//! - `time` takes an exchange with an equal request at the same step count. It uses the search of
//!   `request` on that part of the index.
//!
//! Each of them reads its candidates from the store, and asks `mismatch` whether they fit. After a
//! search by `request` or `time`, `order` warns if the request was recorded at another point of the
//! run.

mod mismatch;
mod order;
mod request;
mod sequence;
mod time;

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use backend_api::Matching;
use tcom_capture::{Comparison, Exchange, ExchangeHandle, ExchangeStore, Message};
use tcom_protocol::messages::StepArgs;
use tcom_protocol::{Request, Table};

use crate::index::{IndexEntry, Run, is_step};

/// The warning about a request that comes at another step count than its recorded equal.
const STEP_COUNT_WARNING: &str = "was recorded after another count of steps";

/// How far the live client has come in the current run.
#[derive(Debug, Default)]
pub(crate) struct Cursor {
    /// The number of frames that the client has stepped. In a run without requests, the number of
    /// its awaited `Step`s.
    steps: u64,
    /// The latest recorded setter that the client has sent too.
    latest_setter: Option<ExchangeHandle>,
    /// For each series of setters, the latest recorded one that the client has sent too.
    latest_setter_by_series: BTreeMap<order::SetterSeries, ExchangeHandle>,
    /// How often a client has said `Hello` to the game engine.
    pub hello_count: usize,
    /// Whether the fallback has answered a setter that the recording lacks, so that the recorded
    /// replies describe another world than the client's.
    pub has_diverged: bool,
}

/// The search for the exchange that answers one live request.
pub(crate) struct Search<'a> {
    pub store: &'a mut ExchangeStore,
    pub run: &'a mut Run,
    pub comparison: &'a Comparison,
    pub cursor: &'a mut Cursor,
    /// The vehicle on whose port the request came, or `None` for the game engine.
    pub vehicle: Option<&'a Arc<str>>,
    /// The socket on which the request came.
    pub socket: u64,
    pub request: &'a Request,
    /// The entry that [`Search::take_matching`] has taken, as it was before it was marked as used.
    pub taken: Option<IndexEntry>,
}

/// The result of a successful search.
pub(crate) struct Match {
    /// The exchange that answers the request. It has no reply where a bare ack will do.
    pub exchange: Exchange,
    /// The reasons why the reply may not be what a game would send. Each completes a sentence whose
    /// subject is the request.
    pub warnings: Vec<String>,
    /// Whether the request is a setter for which the recording has no counterpart.
    pub is_new_setter: bool,
}

impl Match {
    /// A match that has the request answered by the bare ack of its type, if it has one.
    fn bare_ack() -> Self {
        Exchange::default().into()
    }
}

impl From<Exchange> for Match {
    fn from(exchange: Exchange) -> Self {
        Self {
            exchange,
            warnings: Vec::new(),
            is_new_setter: false,
        }
    }
}

/// Wraps a reply that was not found in the index, so that it can be used like a recorded one.
pub(crate) fn exchange_with_reply(reply: Table) -> Exchange {
    Exchange {
        reply: Some(Message::reply(reply)),
        ..Exchange::default()
    }
}

/// Why the recording cannot answer a request: what was expected, and how the request differs.
pub(crate) struct Miss(pub String);

impl From<io::Error> for Miss {
    fn from(error: io::Error) -> Self {
        Self(format!("the recording cannot be read: {error}"))
    }
}

impl Search<'_> {
    /// Finds the exchange that answers the request, marks it as used, and advances the cursor.
    pub fn find(&mut self, matching: Matching) -> Result<Match, Miss> {
        let steps_before = self.cursor.steps;
        self.cursor.steps += self.requested_steps();

        let mut found = match matching {
            Matching::Sequence => self.find_in_sequence()?,
            Matching::Request => self.find_by_request()?.into(),
            Matching::Time => self.find_by_time(steps_before)?,
        };
        if self.run.has_requests
            && let Some(entry) = self.taken
            && let Some(warning) = self.check_order(entry, matching, steps_before)
        {
            found.warnings.push(warning.to_owned());
        }
        Ok(found)
    }

    /// The `type` of the live request as it is spelt.
    fn kind(&self) -> &str {
        self.request.kind().unwrap_or_default()
    }

    /// Returns what the request adds to the step count, which is zero unless it is a valid `Step`.
    fn requested_steps(&self) -> u64 {
        if !is_step(self.request) {
            return 0;
        }
        let Ok(StepArgs { count }) = self.request.parse() else {
            return 0;
        };
        if self.run.has_requests {
            count.0.into()
        } else {
            // Replies alone show neither the length of a step, nor a step without an ack.
            u64::from(!self.request.is_unawaited())
        }
    }

    /// Whether the request can have left no trace in the run, because it has no reply and the
    /// recording holds only replies.
    fn is_untraceable(&self) -> bool {
        !self.run.has_requests && self.request.is_unawaited()
    }
}
