//! Joins a request capture with its response capture. They come from different runs, so times and
//! contexts differ.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use tcom_protocol::catalogue;

use super::Reader;
use crate::{CaptureError, Event, Message, Place, Record};

/// How far the replies are read ahead in search of one.
const MAX_WAITING: usize = 4096;
const MAX_WAITING_BYTES: usize = 32 << 20;
/// How many replies of its own port may stand before the one that fits, and how often each may be
/// passed over.
const MAX_OVERTAKEN: usize = 8;

struct Waiting {
    reply: Message,
    place: Place,
    /// Since the reply before it.
    gap_s: f64,
    passed_over: usize,
}

/// Gives each request, and then its reply.
pub struct Pair {
    requests: Reader,
    replies: Reader,
    next_request: Option<Record>,
    next_reply: Option<Record>,
    waiting: BTreeMap<Option<Arc<str>>, VecDeque<Waiting>>,
    waiting_bytes: usize,
    last_reply_s: Option<f64>,
    /// How many replies answer no request, and where the first stands.
    unpaired: Option<(usize, Place)>,
}

impl Pair {
    pub fn new(mut requests: Reader, replies: Reader) -> Result<Self, CaptureError> {
        let (next_request, waiting) = (requests.next()?, BTreeMap::new());
        Ok(Self {
            requests,
            replies,
            next_request,
            next_reply: None,
            waiting,
            waiting_bytes: 0,
            last_reply_s: None,
            unpaired: None,
        })
    }

    pub fn next(&mut self) -> Result<Option<Record>, CaptureError> {
        if let Some(reply) = self.next_reply.take() {
            return Ok(Some(reply));
        }
        let Some(record) = self.next_request.take() else {
            return self.finish().map(|()| None);
        };
        self.next_request = self.requests.next()?;
        if let Event::Request(request) = &record.event
            && let Some(Waiting {
                reply,
                place,
                gap_s,
                ..
            }) = self.find(&record.vehicle, request)?
        {
            // The latency is in neither file, but each of these two gaps holds it.
            let latency_s = self
                .next_request
                .as_ref()
                .map_or(gap_s, |next| gap_s.min(next.time_s - record.time_s));
            let reply = if reply.id() == request.id() {
                reply
            } else {
                let mut table = reply.into_table();
                table.set("_id", request.id());
                Message::reply(table)
            };
            let time_s = record.time_s + latency_s.max(0.0);
            self.next_reply = Some(Record {
                time_s,
                place,
                ..record.beside(Event::Reply(reply))
            });
        }
        Ok(Some(record))
    }

    fn find(
        &mut self,
        port: &Option<Arc<str>>,
        request: &Message,
    ) -> Result<Option<Waiting>, CaptureError> {
        if catalogue::is_unawaited(request.as_request()) {
            return Ok(None);
        }
        let row = catalogue::lookup(request.as_request());
        for index in 0..MAX_OVERTAKEN {
            while self
                .waiting
                .get(port)
                .is_none_or(|line| line.len() <= index)
            {
                if !self.read_reply()? {
                    return Ok(None);
                }
            }
            let reply = &self.waiting[port][index].reply;
            let is_same = reply
                .id()
                .map_or(index == 0 || !reply.kind().is_empty(), |id| {
                    Some(id) == request.id()
                });
            if is_same && row.is_none_or(|row| row.is_answered_by(reply.table())) {
                return Ok(self.take(port, index));
            }
            // Ids start again after a `Hello`. Without ids, the only reply that is overtaken is
            // that of a spawn.
            let may_be_overtaken = reply.id().is_some()
                || [reply.kind(), request.kind()]
                    .iter()
                    .any(|kind| kind.contains("Spawn"));
            if reply.kind() == "Hello" || !(may_be_overtaken || request.kind() == "Hello") {
                break;
            }
        }
        Ok(None)
    }

    fn take(&mut self, port: &Option<Arc<str>>, index: usize) -> Option<Waiting> {
        let line = self.waiting.get_mut(port)?;
        let found = line.remove(index)?;
        self.waiting_bytes -= found.reply.frame().payload.len();
        line.iter_mut()
            .take(index)
            .for_each(|earlier| earlier.passed_over += 1);
        let is_left_over = |earlier: &mut Waiting| earlier.passed_over >= MAX_OVERTAKEN;
        while let Some(left_over) = self.waiting.get_mut(port)?.pop_front_if(is_left_over) {
            self.drop_unpaired(left_over);
        }
        Some(found)
    }

    /// False at the end of the file, or while too many wait.
    fn read_reply(&mut self) -> Result<bool, CaptureError> {
        if self.waiting_bytes > MAX_WAITING_BYTES
            || self.waiting.values().map(VecDeque::len).sum::<usize>() > MAX_WAITING
        {
            return Ok(false);
        }
        let Some(Record {
            time_s,
            vehicle,
            event: Event::Reply(reply),
            place,
            ..
        }) = self.replies.next()?
        else {
            return Ok(false);
        };
        let gap_s = time_s - self.last_reply_s.replace(time_s).unwrap_or(time_s);
        if !catalogue::is_second_ack(reply.kind()) {
            self.waiting_bytes += reply.frame().payload.len();
            self.waiting.entry(vehicle).or_default().push_back(Waiting {
                reply,
                place,
                gap_s,
                passed_over: 0,
            });
        }
        Ok(true)
    }

    fn drop_unpaired(&mut self, Waiting { reply, place, .. }: Waiting) {
        self.waiting_bytes -= reply.frame().payload.len();
        self.unpaired.get_or_insert((0, place)).0 += 1;
    }

    fn finish(&mut self) -> Result<(), CaptureError> {
        loop {
            std::mem::take(&mut self.waiting)
                .into_values()
                .flatten()
                .for_each(|left| self.drop_unpaired(left));
            if !self.read_reply()? {
                break;
            }
        }
        if let Some((count, place)) = self.unpaired.take() {
            place.warn(format_args!(
                "{count} replies, such as this one, answer nothing in the request capture"
            ));
        }
        Ok(())
    }
}
