//! Joins a request capture with its response capture.
//!
//! The game records the replies only when it plays the requests back
//! (ge/extensions/tech/capturePlayer.lua). The two captures thus come from different runs, and
//! neither their times nor their contexts correspond. A reply is matched by its vehicle, its
//! position in that vehicle's replies, its type and, if it has one, its `_id`.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use tcom_protocol::messages::{Hello, MessageType, is_second_ack};

use super::Reader;
use crate::{CaptureError, Event, Location, Message, Record};

/// Maximum number of replies that are read ahead in the search for one.
const MAX_BUFFERED_REPLIES: usize = 4096;
/// Maximum total size of the replies that are read ahead.
const MAX_BUFFERED_BYTES: usize = 32 << 20;
/// How many replies of a port are tried for one request. A reply is also given up once this many
/// later replies have been matched before it.
const MAX_REORDERING: usize = 8;

/// The vehicle whose port a message is on, or `None` for the game engine's port.
type PortName = Option<Arc<str>>;

/// A reply that has been read, but not yet matched with a request.
struct BufferedReply {
    message: Message,
    location: Location,
    /// The time since the previous reply in the response capture.
    gap_s: f64,
    /// How many later replies on the same port have been matched before this one.
    times_skipped: usize,
}

/// The replies that answer no request, for one warning at the end.
struct UnmatchedReplies {
    count: usize,
    first_location: Location,
}

/// Reads a request capture and a response capture together, and returns each request followed by
/// its reply.
pub struct PairedReader {
    requests: Reader,
    replies: Reader,
    /// The next request. It is read ahead, because its time limits the previous reply's latency.
    next_request: Option<Record>,
    /// The reply to the request that was returned last.
    next_reply: Option<Record>,
    buffered: BTreeMap<PortName, VecDeque<BufferedReply>>,
    buffered_bytes: usize,
    last_reply_s: Option<f64>,
    unmatched: Option<UnmatchedReplies>,
}

impl PairedReader {
    pub fn new(mut requests: Reader, replies: Reader) -> Result<Self, CaptureError> {
        let next_request = requests.next()?;
        Ok(Self {
            requests,
            replies,
            next_request,
            next_reply: None,
            buffered: BTreeMap::new(),
            buffered_bytes: 0,
            last_reply_s: None,
            unmatched: None,
        })
    }

    /// Returns the next record, or `None` after the last request and its reply.
    pub fn next(&mut self) -> Result<Option<Record>, CaptureError> {
        if let Some(reply) = self.next_reply.take() {
            return Ok(Some(reply));
        }
        let Some(record) = self.next_request.take() else {
            self.warn_of_unmatched_replies()?;
            return Ok(None);
        };
        self.next_request = self.requests.next()?;

        if let Event::Request(request) = &record.event
            && let Some(reply) = self.find_reply(&record.vehicle, request)?
        {
            // Neither file has the latency, but it fits both into the gap before the reply and into
            // the gap after the request.
            let mut latency_s = reply.gap_s;
            if let Some(next_request) = &self.next_request {
                latency_s = latency_s.min(next_request.time_s - record.time_s);
            }
            let message = with_id(reply.message, request.id());
            self.next_reply = Some(Record {
                time_s: record.time_s + latency_s.max(0.0),
                location: reply.location,
                ..record.with_event(Event::Reply(message))
            });
        }
        Ok(Some(record))
    }

    /// Finds the reply to `request` among the next replies on its port, and takes it from the
    /// buffer.
    fn find_reply(
        &mut self,
        port: &PortName,
        request: &Message,
    ) -> Result<Option<BufferedReply>, CaptureError> {
        if request.as_request().is_unawaited() {
            return Ok(None);
        }
        let declaration = request.as_request().declaration();
        for index in 0..MAX_REORDERING {
            while self.buffered.get(port).map_or(0, VecDeque::len) <= index {
                if !self.buffer_next_reply()? {
                    return Ok(None);
                }
            }
            let reply = &self.buffered[port][index].message;

            // The replies of release 0.33 have no `_id`. Its errors have no type either, so an
            // error can answer a request only if it is the port's very next reply.
            let id_fits = match reply.id() {
                Some(id) => request.id() == Some(id),
                None => index == 0 || !reply.kind().is_empty(),
            };
            if id_fits && declaration.is_none_or(|known| known.is_answered_by(reply.table())) {
                return Ok(self.take_reply(port, index));
            }
            if !may_search_past(reply, request) {
                break;
            }
        }
        Ok(None)
    }

    /// Takes a reply from a port's buffer, and gives up the replies that were skipped too often.
    fn take_reply(&mut self, port: &PortName, index: usize) -> Option<BufferedReply> {
        let replies = self.buffered.get_mut(port)?;
        let reply = replies.remove(index)?;
        self.buffered_bytes -= reply.message.frame().payload.len();
        for earlier in replies.iter_mut().take(index) {
            earlier.times_skipped += 1;
        }

        let is_stale = |earlier: &mut BufferedReply| earlier.times_skipped >= MAX_REORDERING;
        while let Some(stale) = self.buffered.get_mut(port)?.pop_front_if(is_stale) {
            self.discard_unmatched(stale);
        }
        Some(reply)
    }

    /// Reads one more reply into its port's buffer. Returns `false` at the end of the response
    /// capture, and when the buffers are full.
    fn buffer_next_reply(&mut self) -> Result<bool, CaptureError> {
        let buffered_replies: usize = self.buffered.values().map(VecDeque::len).sum();
        if self.buffered_bytes > MAX_BUFFERED_BYTES || buffered_replies > MAX_BUFFERED_REPLIES {
            return Ok(false);
        }
        let Some(record) = self.replies.next()? else {
            return Ok(false);
        };
        let Event::Reply(message) = record.event else {
            return Ok(false);
        };

        let gap_s = record.time_s - self.last_reply_s.unwrap_or(record.time_s);
        self.last_reply_s = Some(record.time_s);
        if !is_second_ack(message.kind()) {
            self.buffered_bytes += message.frame().payload.len();
            let replies = self.buffered.entry(record.vehicle).or_default();
            replies.push_back(BufferedReply {
                message,
                location: record.location,
                gap_s,
                times_skipped: 0,
            });
        }
        Ok(true)
    }

    fn discard_unmatched(&mut self, reply: BufferedReply) {
        self.buffered_bytes -= reply.message.frame().payload.len();
        let unmatched = self.unmatched.get_or_insert(UnmatchedReplies {
            count: 0,
            first_location: reply.location,
        });
        unmatched.count += 1;
    }

    /// Reads the replies that remain after the last request, and logs how many answered nothing.
    fn warn_of_unmatched_replies(&mut self) -> Result<(), CaptureError> {
        loop {
            for reply in std::mem::take(&mut self.buffered).into_values().flatten() {
                self.discard_unmatched(reply);
            }
            if !self.buffer_next_reply()? {
                break;
            }
        }
        if let Some(unmatched) = self.unmatched.take() {
            unmatched.first_location.warn(format_args!(
                "{} replies, such as this one, answer nothing in the request capture",
                unmatched.count
            ));
        }
        Ok(())
    }
}

/// Returns whether the reply to `request` may come after `reply`, which does not answer it.
fn may_search_past(reply: &Message, request: &Message) -> bool {
    // Ids start again at a `Hello`, so later replies belong to another connection.
    if Hello::TYPE.is_reply(reply.table()) {
        return false;
    }
    // Without ids, replies are taken to be in order. The exceptions are the reply to a spawn, which
    // can be overtaken, and the replies that an earlier connection has left before a `Hello`.
    reply.id().is_some()
        || may_be_overtaken(reply.reply_type(), reply)
        || may_be_overtaken(request.request_type(), request)
        || request.request_type() == Some(Hello::TYPE)
}

/// Returns whether `message`, a request or a reply, belongs to an exchange that can end late.
fn may_be_overtaken(message_type: Option<MessageType>, message: &Message) -> bool {
    match message_type {
        Some(known) => known.declaration().may_be_overtaken,
        // A capture can hold messages of a mod or of a newer game, which only their names describe.
        None => message.kind().contains("Spawn"),
    }
}

/// Gives `reply` the `_id` of its request, unless it has that already.
fn with_id(reply: Message, id: Option<f64>) -> Message {
    if reply.id() == id {
        return reply;
    }
    let mut table = reply.into_table();
    table.set("_id", id);
    Message::reply(table)
}
