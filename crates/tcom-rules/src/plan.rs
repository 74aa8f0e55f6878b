//! What the rules that have fired do to one request and its replies.
//!
//! All of them act. Where two have the same action the newer wins, and patches add up.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use rand::Rng;
use tcom_protocol::{
    Dialect, Failure, Frame, FrameCodec, Reply, Request, Table, Value, catalogue, msgpack, table,
};
use tokio_util::codec::Encoder;

use crate::book::StaleKey;
use crate::tamper::Tamper;
use crate::{Dice, Rule, Then, json};

/// How a socket ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// In order.
    Close,
    /// With a TCP reset.
    Reset,
}

/// Bytes for a socket, and how they are to travel.
#[derive(Debug, Clone, Default)]
pub struct Delivery {
    /// With their length prefixes.
    pub bytes: Bytes,
    /// Before the first byte.
    pub delay: Duration,
    /// The size of the pieces, if it leaves in pieces.
    pub piece_bytes: Option<usize>,
    /// Its rate, if that is limited.
    pub bytes_per_s: Option<u32>,
    /// Whether the next reply may go first.
    pub is_overtaken: bool,
    /// What follows the last byte.
    pub ending: Option<Ending>,
}

/// Replies after the rules.
#[derive(Debug, Default)]
pub struct Tampered {
    /// Those that the client gets whole.
    pub frames: Vec<Frame>,
    /// What is really sent.
    pub delivery: Delivery,
    /// The patches that found nothing to change.
    pub misses: Vec<String>,
}

/// The fate of one request.
#[derive(Debug)]
pub struct Plan {
    pub(crate) fired: Vec<(u64, Arc<Rule>)>,
    pub(crate) dice: Dice,
    pub(crate) stale_key: Option<StaleKey>,
    pub(crate) last_replies: Option<Vec<Bytes>>,
}

impl Plan {
    /// The rules that have fired.
    pub fn rule_ids(&self) -> Vec<u64> {
        self.fired.iter().map(|(id, _)| *id).collect()
    }

    fn newest<'a, T>(&'a self, pick: impl Fn(&'a Then) -> Option<T>) -> Option<T> {
        self.fired
            .iter()
            .rev()
            .find_map(|(_, rule)| pick(&rule.then))
    }

    fn any(&self, pick: impl Fn(&Then) -> bool) -> bool {
        self.fired.iter().any(|(_, rule)| pick(&rule.then))
    }

    /// The status with which the server is to end now, if it is.
    pub fn exit_status(&self) -> Option<u8> {
        self.newest(Then::exit_status)
    }

    /// Whether the vehicle's port is to be closed.
    pub fn closes_port(&self) -> bool {
        self.any(|then| then.close_port)
    }

    /// The game-engine requests to serve first.
    pub fn injected(&self) -> Vec<Request> {
        let requests = self
            .fired
            .iter()
            .filter_map(|(_, rule)| rule.then.inject.as_ref());
        requests
            .filter_map(|request| json::to_table(request).ok())
            .map(Request)
            .collect()
    }

    /// The replies, if the request is not to be served.
    pub fn stub(&mut self, request: &Request, dialect: &Dialect) -> Option<Vec<Reply>> {
        let without_id = |mut reply: Table| {
            reply.set("_id", Value::Nil);
            Reply(reply)
        };
        let replies = self.newest(|then| match then {
            Then {
                reply: Some(reply), ..
            } => Some(vec![without_id(json::to_table(reply).ok()?)]),
            Then {
                error: Some(text), ..
            } => Some(vec![Failure::error(text).into()]),
            Then {
                value_error: Some(text),
                ..
            } => Some(vec![Failure::value_error(text).into()]),
            Then { ignore: true, .. } => Some(match catalogue::lookup(request) {
                Some(entry) => entry.replies(table! {}, dialect),
                None => vec![Reply(table! { "type" => request.0["type"].clone() })],
            }),
            Then { stale: true, .. } => self
                .last_replies
                .as_ref()?
                .iter()
                .map(|payload| msgpack::decode(payload).ok().map(without_id))
                .collect(),
            _ => None,
        })?;
        self.stale_key = None;
        Some(replies)
    }

    pub(crate) fn delay(&mut self) -> Duration {
        let (delay_ms, jitter_ms) = (
            self.newest(|then| then.delay_ms),
            self.newest(|then| then.jitter_ms),
        );
        let jitter_ms = jitter_ms.map_or(0, |most| self.dice.random_range(0..=most));
        Duration::from_millis((delay_ms.unwrap_or(0) + jitter_ms).into())
    }

    /// Acts on the true replies, of which there may be none. What changes a message changes the
    /// first.
    pub fn apply(mut self, mut frames: Vec<Frame>, dialect: &Dialect) -> Tampered {
        let misses = match frames.first_mut() {
            Some(first) => self.change(first, dialect),
            None => {
                let patching = self
                    .fired
                    .iter()
                    .filter(|(_, rule)| rule.then.patch.is_some());
                patching
                    .map(|(id, _)| format!("rule {id} patches a request that has no reply"))
                    .collect()
            }
        };
        let ending = self.newest(|then| {
            then.reset
                .then_some(Ending::Reset)
                .or(then.close.then_some(Ending::Close))
        });
        let cut_at = self.newest(|then| then.truncate_bytes);
        if self.any(|then| then.drop) || (ending.is_some() && cut_at.is_none()) {
            frames.clear();
        } else if cut_at.is_some() {
            frames.truncate(1);
        } else if self.any(|then| then.duplicate) {
            frames.extend_from_within(..);
        }
        let mut bytes = BytesMut::new();
        frames
            .iter()
            .for_each(|frame| drop(FrameCodec::default().encode(frame.clone(), &mut bytes)));
        if let Some(length) = cut_at {
            bytes.truncate(bytes.len().saturating_sub(1).min(length as usize));
            frames.clear();
        }
        let delivery = Delivery {
            bytes: bytes.freeze(),
            delay: self.delay(),
            piece_bytes: self
                .newest(|then| then.split_bytes)
                .map(|size| size as usize),
            bytes_per_s: self.newest(|then| then.throttle_bytes_per_s),
            is_overtaken: self.any(|then| then.reorder),
            ending,
        };
        Tampered {
            frames,
            delivery,
            misses,
        }
    }

    fn change(&mut self, frame: &mut Frame, dialect: &Dialect) -> Vec<String> {
        let (id, kind) = (self.newest(|then| then.id), self.newest(|then| then.kind));
        let (shuffles, patches) = (
            self.any(|then| then.shuffle_keys),
            self.any(|then| then.patch.is_some()),
        );
        let mut misses = Vec::new();
        let is_changed = id.is_some() || kind.is_some() || shuffles || patches;
        if let Some(mut tamper) = is_changed
            .then(|| Tamper::open(&frame.payload, dialect, &mut self.dice))
            .flatten()
        {
            for (id, rule) in &self.fired {
                let missed = rule.then.patch.iter().flat_map(|patch| tamper.patch(patch));
                misses.extend(
                    missed.map(|path| format!("rule {id} finds nothing to change at '{path}'")),
                );
            }
            misses.extend(tamper.shortfall());
            id.into_iter().for_each(|how| tamper.spoil("_id", how));
            kind.into_iter().for_each(|how| tamper.spoil("type", how));
            shuffles.then(|| tamper.shuffle_keys());
            frame.payload = tamper.finish().into();
        }
        if let Some(count) = self
            .newest(|then| then.corrupt_bytes)
            .filter(|_| !frame.payload.is_empty())
        {
            let mut payload = frame.payload.to_vec();
            let last = u32::try_from(payload.len() - 1).unwrap_or(u32::MAX);
            for _ in 0..count {
                payload[self.dice.random_range(0..=last) as usize] ^=
                    self.dice.random_range(1..=u8::MAX);
            }
            frame.payload = payload.into();
        }
        misses
    }
}
