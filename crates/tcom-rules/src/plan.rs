//! The combined actions of all rules that have fired for one request.
//!
//! Every fired rule acts. If two rules have the same action the newer one wins, except that all
//! patches are applied.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use rand::Rng as _;
use tcom_protocol::{
    Dialect, Failure, Frame, FrameCodec, Reply, Request, Table, Value, msgpack, table,
};
use tokio_util::codec::Encoder;

use crate::reply_editor::ReplyEditor;
use crate::rule_set::CacheKey;
use crate::{Rng, Rule, Then, json};

/// How the server ends a connection.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disconnect {
    /// An orderly shutdown.
    Close,
    /// A TCP reset.
    Reset,
}

/// Bytes to write to a socket, with the transport faults to apply to them.
#[derive(Debug, Clone, Default)]
pub struct Delivery {
    /// The encoded frames, including their length prefixes.
    pub bytes: Bytes,
    /// How long to wait before the first byte.
    pub delay: Duration,
    /// The size of each write, if the bytes are to be split.
    pub chunk_bytes: Option<usize>,
    /// The rate of writing, if it is throttled.
    pub bytes_per_s: Option<u32>,
    /// Whether the socket's next reply may be written first.
    pub may_be_overtaken: bool,
    /// How to end the connection after the last byte. `None` keeps it open.
    pub disconnect: Option<Disconnect>,
}

/// The result of applying a [`Plan`] to the replies to its request.
#[derive(Debug, Default)]
pub struct AppliedPlan {
    /// The frames that reach the client complete, for the journal and the taps.
    pub frames: Vec<Frame>,
    /// The bytes that are actually written.
    pub delivery: Delivery,
    /// One message for each patch that found nothing to change.
    pub patch_warnings: Vec<String>,
}

/// A rule that has fired, with its id in the rule set.
#[derive(Debug)]
pub(crate) struct FiredRule {
    pub id: u64,
    pub rule: Arc<Rule>,
}

/// The actions that the rules take on one request and its replies.
#[derive(Debug)]
pub struct Plan {
    /// The rules that have fired, oldest first.
    pub(crate) fired: Vec<FiredRule>,
    pub(crate) rng: Rng,
    /// The key under which to cache the real replies, if a `stale` rule may want them later.
    pub(crate) cache_key: Option<CacheKey>,
    /// The encoded replies to the last equal request, for the `stale` action.
    pub(crate) cached_replies: Option<Vec<Bytes>>,
}

impl Plan {
    /// Returns the ids of the rules that have fired.
    pub fn rule_ids(&self) -> Vec<u64> {
        self.fired.iter().map(|fired| fired.id).collect()
    }

    /// Returns an action's value from the newest fired rule that has the action.
    fn newest_action<'a, T>(&'a self, get_action: impl Fn(&'a Then) -> Option<T>) -> Option<T> {
        self.fired
            .iter()
            .rev()
            .find_map(|fired| get_action(&fired.rule.then))
    }

    /// Whether any fired rule has the action that `is_set` looks for.
    fn has_action(&self, is_set: impl Fn(&Then) -> bool) -> bool {
        self.fired.iter().any(|fired| is_set(&fired.rule.then))
    }

    /// Returns the exit status, if a rule ends the server at once.
    pub fn exit_status(&self) -> Option<u8> {
        self.newest_action(Then::exit_status)
    }

    /// Whether a rule closes the port of the request's vehicle.
    pub fn closes_port(&self) -> bool {
        self.has_action(|then| then.close_port)
    }

    /// Returns the game-engine requests to serve before the client's request.
    pub fn injected_requests(&self) -> Vec<Request> {
        let mut requests = Vec::new();
        for fired in &self.fired {
            if let Some(fields) = &fired.rule.then.inject
                && let Ok(table) = json::to_table(fields)
            {
                requests.push(Request::new(table));
            }
        }
        requests
    }

    /// Returns the replies to send instead of serving the request, or `None` to serve it.
    pub fn stub_replies(&mut self, request: &Request, dialect: &Dialect) -> Option<Vec<Reply>> {
        let replies = self.newest_action(|then| self.stub_of_rule(then, request, dialect))?;
        // Only real replies are cached for `stale`.
        self.cache_key = None;
        Some(replies)
    }

    /// Returns the replies with which one rule answers the request, if it does.
    fn stub_of_rule(
        &self,
        then: &Then,
        request: &Request,
        dialect: &Dialect,
    ) -> Option<Vec<Reply>> {
        if let Some(reply) = &then.reply {
            Some(vec![without_id(json::to_table(reply).ok()?)])
        } else if let Some(text) = &then.error {
            Some(vec![Failure::error(text).into()])
        } else if let Some(text) = &then.value_error {
            Some(vec![Failure::value_error(text).into()])
        } else if then.ignore {
            Some(match request.declaration() {
                Some(entry) => entry.replies(table! {}, dialect).collect(),
                None => vec![Reply(table! { "type" => request["type"].clone() })],
            })
        } else if then.stale {
            let payloads = self.cached_replies.as_ref()?;
            payloads
                .iter()
                .map(|payload| msgpack::decode(payload).ok().map(without_id))
                .collect()
        } else {
            None
        }
    }

    /// Returns `delay_ms` plus a random part of `jitter_ms`.
    pub(crate) fn draw_delay(&mut self) -> Duration {
        let delay_ms = self.newest_action(|then| then.delay_ms).unwrap_or(0);
        let jitter_ms = match self.newest_action(|then| then.jitter_ms) {
            Some(max_jitter_ms) => self.rng.random_range(0..=max_jitter_ms),
            None => 0,
        };
        Duration::from_millis((delay_ms + jitter_ms).into())
    }

    /// Applies the plan to the encoded replies, of which there may be none. Actions that edit a
    /// message edit only the first reply.
    pub fn apply(mut self, mut frames: Vec<Frame>, dialect: &Dialect) -> AppliedPlan {
        let mut patch_warnings = Vec::new();
        if let Some(first) = frames.first_mut() {
            patch_warnings = self.edit_message(first, dialect);
            self.corrupt_payload(first);
        } else {
            for FiredRule { id, rule } in &self.fired {
                if rule.then.patch.is_some() {
                    patch_warnings.push(format!("rule {id} patches a request that has no reply"));
                }
            }
        }

        let disconnect = self.newest_action(disconnect_of);
        let truncate_bytes = self.newest_action(|then| then.truncate_bytes);
        if self.has_action(|then| then.drop) || (disconnect.is_some() && truncate_bytes.is_none()) {
            frames.clear();
        } else if truncate_bytes.is_some() {
            frames.truncate(1);
        } else if self.has_action(|then| then.duplicate) {
            frames.extend_from_within(..);
        }

        let mut bytes = BytesMut::new();
        for frame in &frames {
            let _ = FrameCodec::default().encode(frame.clone(), &mut bytes);
        }
        if let Some(length) = truncate_bytes {
            // A truncated frame always loses at least its last byte.
            bytes.truncate(bytes.len().saturating_sub(1).min(length as usize));
            frames.clear();
        }

        let split_bytes = self.newest_action(|then| then.split_bytes);
        let delivery = Delivery {
            bytes: bytes.freeze(),
            delay: self.draw_delay(),
            chunk_bytes: split_bytes.map(|size| size as usize),
            bytes_per_s: self.newest_action(|then| then.throttle_bytes_per_s),
            may_be_overtaken: self.has_action(|then| then.reorder),
            disconnect,
        };
        AppliedPlan {
            frames,
            delivery,
            patch_warnings,
        }
    }

    /// Applies the actions `patch`, `id`, `type` and `shuffle_keys` to a reply, in this order.
    /// Returns a warning for each patch that found nothing to change.
    fn edit_message(&mut self, frame: &mut Frame, dialect: &Dialect) -> Vec<String> {
        let id_fault = self.newest_action(|then| then.id);
        let type_fault = self.newest_action(|then| then.kind);
        let shuffles_keys = self.has_action(|then| then.shuffle_keys);
        let has_patch = self.has_action(|then| then.patch.is_some());
        let has_edits = id_fault.is_some() || type_fault.is_some() || shuffles_keys || has_patch;
        if !has_edits {
            return Vec::new();
        }
        let Some(mut editor) = ReplyEditor::new(&frame.payload, dialect, &mut self.rng) else {
            return Vec::new();
        };

        let mut warnings = Vec::new();
        for FiredRule { id, rule } in &self.fired {
            if let Some(patch) = &rule.then.patch {
                for path in editor.apply_patch(patch) {
                    warnings.push(format!("rule {id} finds nothing to change at '{path}'"));
                }
            }
        }
        warnings.extend(editor.growth_limit_warning());

        if let Some(fault) = id_fault {
            editor.apply_envelope_fault("_id", fault);
        }
        if let Some(fault) = type_fault {
            editor.apply_envelope_fault("type", fault);
        }
        if shuffles_keys {
            editor.shuffle_keys();
        }
        frame.payload = editor.finish().into();
        warnings
    }

    /// Applies the action `corrupt_bytes` to a reply.
    fn corrupt_payload(&mut self, frame: &mut Frame) {
        let Some(count) = self.newest_action(|then| then.corrupt_bytes) else {
            return;
        };
        if frame.payload.is_empty() {
            return;
        }
        let mut payload = frame.payload.to_vec();
        let last_index = u32::try_from(payload.len() - 1).unwrap_or(u32::MAX);
        for _ in 0..count {
            // The mask is never zero, so the byte always changes.
            let mask = self.rng.random_range(1..=u8::MAX);
            let index = self.rng.random_range(0..=last_index) as usize;
            payload[index] ^= mask;
        }
        frame.payload = payload.into();
    }
}

/// Returns how a rule ends the connection, if it does.
fn disconnect_of(then: &Then) -> Option<Disconnect> {
    if then.reset {
        Some(Disconnect::Reset)
    } else if then.close {
        Some(Disconnect::Close)
    } else {
        None
    }
}

/// Removes a stub's own `_id`, since the server fills in the `_id` of the request.
fn without_id(mut reply: Table) -> Reply {
    reply.set("_id", Value::Nil);
    Reply(reply)
}
