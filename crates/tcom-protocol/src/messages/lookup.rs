//! Finds the message that a request or a reply belongs to.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{MessageType, ReplyKind};
use crate::{Reply, Table};

/// Messages that belong together, and that one module of the simulation handles.
#[derive(Debug, Clone, Copy)]
pub struct Family {
    /// The family's heading in `docs/coverage.md`.
    pub title: &'static str,
    /// The family's messages, in the order of their declarations.
    pub messages: &'static [MessageType],
}

impl Family {
    /// Every family of the protocol.
    pub fn all() -> Vec<Self> {
        let mut families = Vec::new();
        MessageType::list_families(&mut families);
        families
    }
}

/// The messages of each request `type`. Where there are two, the one with a `when_set` is first.
static BY_REQUEST_NAME: LazyLock<FxHashMap<&str, Vec<MessageType>>> = LazyLock::new(|| {
    let mut by_name = FxHashMap::<_, Vec<_>>::default();
    for message in MessageType::all() {
        let namesakes = by_name.entry(message.name()).or_default();
        if message.declaration().when_set.is_some() {
            namesakes.insert(0, message);
        } else {
            namesakes.push(message);
        }
    }
    by_name
});

static BY_REPLY_NAME: LazyLock<FxHashMap<&str, MessageType>> = LazyLock::new(|| {
    let mut by_name = FxHashMap::default();
    for message in MessageType::all() {
        if let ReplyKind::Typed(name) = message.declaration().reply
            && (name == message.name() || !by_name.contains_key(name))
        {
            by_name.insert(name, message);
        }
    }
    by_name
});

static SECOND_ACKS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    MessageType::all()
        .filter_map(|message| message.declaration().second_ack)
        .collect()
});

impl MessageType {
    /// Every message, family by family.
    pub fn all() -> impl Iterator<Item = Self> {
        Family::all()
            .into_iter()
            .flat_map(|family| family.messages)
            .copied()
    }

    /// The message that a request belongs to, if its `type` is known.
    pub(crate) fn of_request(request: &Table) -> Option<Self> {
        let namesakes = BY_REQUEST_NAME.get(request["type"].as_text()?)?;
        let fits = |message: &Self| {
            message
                .declaration()
                .when_set
                .is_none_or(|field| request[field].is_truthy())
        };
        namesakes.iter().copied().find(fits)
    }

    /// The message that a reply belongs to, for readers that have not seen its request.
    ///
    /// Where several messages share the reply's `type`, this is the one of that name, or else the
    /// one that is declared first.
    pub fn of_reply(reply: &Table) -> Option<Self> {
        BY_REPLY_NAME.get(reply["type"].as_text()?).copied()
    }

    /// The message that a table belongs to, for readers that treat requests and replies alike.
    pub fn of_request_or_reply(message: &Table) -> Option<Self> {
        Self::of_request(message).or_else(|| Self::of_reply(message))
    }

    /// Whether `reply` has the `type` with which this message is answered when it succeeds.
    pub fn is_reply(self, reply: &Table) -> bool {
        match self.declaration().reply {
            ReplyKind::Typed(name) => reply["type"].as_text() == Some(name),
            ReplyKind::Silent | ReplyKind::Untyped => false,
        }
    }
}

/// Whether a reply of the given `type` is only the further ack of
/// [`Dialect::second_acks`](crate::Dialect::second_acks).
pub fn is_second_ack(reply_name: &str) -> bool {
    SECOND_ACKS.contains(reply_name)
}

impl Reply {
    /// Builds the reply to a declared message from its fields, without regard to a dialect.
    pub fn of(message: MessageType, results: Table) -> Self {
        match message.declaration().reply {
            ReplyKind::Typed(name) => Self::new(name, results),
            ReplyKind::Silent | ReplyKind::Untyped => Self(results),
        }
    }
}
