//! The facts about one message, and the builder with which a family's file states them.

use std::ops::RangeInclusive;

use super::sensors::{SensorKind, SensorVerb};
use crate::{Dialect, ProtocolVersion, Reply, Table, error_text};

/// The kind of port on which the game takes a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Port {
    /// A game-engine port.
    Ge,
    /// A vehicle's port.
    Vehicle,
    /// Either kind of port.
    Both,
}

/// The reason for which a client sends a request. A replay treats the three differently.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The client wants the reply.
    Query,
    /// The client wants the effect. The reply, if there is one, holds nothing but its `type`.
    Setter,
    /// The client wants the effect, and also reads something in the reply.
    SetterWithResult,
}

/// How far the simulation supports a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Support {
    /// The request acts on the world, or reads it.
    Modelled,
    /// The request sets something that can only be read back.
    Stored,
    /// The request has no effect that the game's protocol would show, for the given reason.
    Acknowledged(&'static str),
    /// The request gets the game's "not handled" error, with the given reason.
    Refused(&'static str),
}

/// The form of the reply to a request that succeeds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ReplyKind {
    /// No reply is sent.
    Silent,
    /// The reply has no `type`.
    Untyped,
    /// The reply has the given `type`.
    Typed(&'static str),
}

/// Everything that the protocol says about one message, apart from the Rust types of its
/// arguments and its reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Declaration {
    /// The request's `type`.
    pub name: &'static str,
    /// The field that must be set, where two messages share a `type`.
    pub when_set: Option<&'static str>,
    /// The kind of port on which the game takes the request.
    pub port: Port,
    /// The first and the last protocol version whose BeamNGpy sends the request, if any does.
    pub releases: Option<RangeInclusive<ProtocolVersion>>,
    /// The first and the last protocol version whose game has a handler for the request. The
    /// scripts of releases 0.33 and 0.39 settle v1.22 and v1.27. Where no script is known, a game
    /// is taken to have the requests that its client sends.
    pub game_releases: RangeInclusive<ProtocolVersion>,
    /// A protocol version within `game_releases` whose game lacks the handler all the same.
    pub missing_under: Option<ProtocolVersion>,
    /// The reason for which clients send the request.
    pub purpose: Purpose,
    /// A flag that makes the request a query whatever its `purpose`.
    pub query_flag: Option<&'static str>,
    /// How far the simulation supports the request.
    pub support: Support,
    /// The form of the reply.
    pub reply: ReplyKind,
    /// The `type` of the further reply that dialects with [`Dialect::second_acks`] wait for.
    pub second_ack: Option<&'static str>,
    /// Whether some releases of the game send no reply.
    pub may_go_unanswered: bool,
    /// Whether a reader of captures must allow for replies to later requests that come first.
    pub may_be_overtaken: bool,
    /// Whether the reply's `data` is a sensor's reading, which can hold images or points as bytes.
    pub returns_reading: bool,
    /// Whether tables in the request or the reply have numbers as keys, such as the ids of roads or
    /// nodes. The game's captures, which are JSON, turn such keys into text.
    pub has_numeric_keys: bool,
    /// Whether the request can add much to the world, and so is refused when memory is short.
    pub allocates: bool,
    /// The keys that clients send beside `type` and `_id`, apart from the flags.
    pub keys: &'static [&'static str],
    /// The keys that the game reads as flags, where anything but nil and false is true.
    pub flags: &'static [&'static str],
    /// The kind of sensor that the request opens, reads or closes, and which of these it does.
    pub sensor: Option<(SensorKind, SensorVerb)>,
}

/// Starts the declaration of a request that is sent for its reply.
pub(super) const fn query(port: Port) -> Declaration {
    Declaration::new(port, Purpose::Query)
}

/// Starts the declaration of a request that is sent for its effect.
pub(super) const fn setter(port: Port) -> Declaration {
    Declaration::new(port, Purpose::Setter)
}

/// Starts the declaration of a request that is sent for its effect, and whose reply has a result.
pub(super) const fn setter_with_result(port: Port) -> Declaration {
    Declaration::new(port, Purpose::SetterWithResult)
}

/// The builder. Each method sets the field of its name, unless it says otherwise.
impl Declaration {
    /// A modelled request without keys or a reply, which every release of the client sends.
    const fn new(port: Port, purpose: Purpose) -> Self {
        Self {
            name: "",
            when_set: None,
            port,
            releases: Some(ProtocolVersion::OLDEST..=ProtocolVersion::NEWEST),
            game_releases: ProtocolVersion::OLDEST..=ProtocolVersion::NEWEST,
            missing_under: None,
            purpose,
            query_flag: None,
            support: Support::Modelled,
            reply: ReplyKind::Silent,
            second_ack: None,
            may_go_unanswered: false,
            may_be_overtaken: false,
            returns_reading: false,
            has_numeric_keys: false,
            allocates: false,
            keys: &[],
            flags: &[],
            sensor: None,
        }
    }

    /// Sets the request's `type`. By default, that is the name of the message.
    pub(super) const fn named(mut self, name: &'static str) -> Self {
        self.name = name;
        self
    }

    pub(super) const fn named_by_default(self, name: &'static str) -> Self {
        if self.name.is_empty() {
            self.named(name)
        } else {
            self
        }
    }

    pub(super) const fn when_set(mut self, field: &'static str) -> Self {
        self.when_set = Some(field);
        self
    }

    /// Says that clients send the request, and games handle it, from protocol `v1.<minor>` on.
    pub(super) const fn since(self, minor: u16) -> Self {
        self.between(minor, ProtocolVersion::NEWEST_MINOR)
    }

    /// Says that clients send the request, and games handle it, from protocol `v1.<first>` to
    /// `v1.<last>`.
    pub(super) const fn between(mut self, first: u16, last: u16) -> Self {
        self.releases = Some(ProtocolVersion::v1(first)..=ProtocolVersion::v1(last));
        self.in_games(first, last)
    }

    /// Says that games handle the request from protocol `v1.<first>` to `v1.<last>`, whatever
    /// their clients send. This must come after `since` or `between`.
    pub(super) const fn in_games(mut self, first: u16, last: u16) -> Self {
        self.game_releases = ProtocolVersion::v1(first)..=ProtocolVersion::v1(last);
        self
    }

    /// Says that the newest game still handles a request that clients have stopped sending. This
    /// must come after `between`.
    pub(super) const fn kept_by_games(mut self) -> Self {
        self.game_releases = *self.game_releases.start()..=ProtocolVersion::NEWEST;
        self
    }

    pub(super) const fn missing_under(mut self, minor: u16) -> Self {
        self.missing_under = Some(ProtocolVersion::v1(minor));
        self
    }

    /// Says that no release of BeamNGpy sends the request.
    pub(super) const fn unused_by_beamngpy(mut self) -> Self {
        self.releases = None;
        self
    }

    pub(super) const fn query_flag(mut self, flag: &'static str) -> Self {
        self.query_flag = Some(flag);
        self
    }

    /// Sets the support to [`Support::Stored`].
    pub(super) const fn stored(mut self) -> Self {
        self.support = Support::Stored;
        self
    }

    /// Sets the support to [`Support::Acknowledged`].
    pub(super) const fn acknowledged(mut self, reason: &'static str) -> Self {
        self.support = Support::Acknowledged(reason);
        self
    }

    /// Sets the support to [`Support::Refused`].
    pub(super) const fn refused(mut self, reason: &'static str) -> Self {
        self.support = Support::Refused(reason);
        self
    }

    /// Says that the game answers with a reply of the given `type`.
    pub(super) const fn reply(mut self, name: &'static str) -> Self {
        self.reply = ReplyKind::Typed(name);
        self
    }

    /// Says that the game answers with a reply that has no `type`.
    pub(super) const fn untyped_reply(mut self) -> Self {
        self.reply = ReplyKind::Untyped;
        self
    }

    pub(super) const fn second_ack(mut self, name: &'static str) -> Self {
        self.second_ack = Some(name);
        self
    }

    pub(super) const fn may_go_unanswered(mut self) -> Self {
        self.may_go_unanswered = true;
        self
    }

    pub(super) const fn may_be_overtaken(mut self) -> Self {
        self.may_be_overtaken = true;
        self
    }

    pub(super) const fn returns_reading(mut self) -> Self {
        self.returns_reading = true;
        self
    }

    pub(super) const fn has_numeric_keys(mut self) -> Self {
        self.has_numeric_keys = true;
        self
    }

    pub(super) const fn allocates(mut self) -> Self {
        self.allocates = true;
        self
    }

    pub(super) const fn keys(mut self, keys: &'static [&'static str]) -> Self {
        self.keys = keys;
        self
    }

    pub(super) const fn flags(mut self, flags: &'static [&'static str]) -> Self {
        self.flags = flags;
        self
    }

    /// Also sets the facts that follow from the verb: a poll or a picture is a reading, and a poll
    /// of a sensor that is not rendered numbers its readings.
    pub(super) const fn sensor(mut self, kind: SensorKind, verb: SensorVerb) -> Self {
        self.sensor = Some((kind, verb));
        self.returns_reading |= matches!(verb, SensorVerb::Poll | SensorVerb::ReadPicture);
        self.has_numeric_keys |= matches!(verb, SensorVerb::Poll) && !kind.is_rendered();
        self
    }
}

impl Declaration {
    /// The form of each reply that a client of the given dialect waits for, in order.
    pub fn reply_kinds(&self, dialect: &Dialect) -> impl Iterator<Item = ReplyKind> + use<> {
        // A reply that the client does not wait for is harmless, unless replies are paired by
        // order.
        let would_confuse = dialect.pairs_by_order && self.may_go_unanswered;
        let is_sent = self.reply != ReplyKind::Silent && !would_confuse;
        let first = is_sent.then_some(self.reply);
        let second = self.second_ack.filter(|_| dialect.second_acks);
        first.into_iter().chain(second.map(ReplyKind::Typed))
    }

    /// The replies that carry `results` to a client of the given dialect. The first holds them all.
    pub fn replies(
        &self,
        mut results: Table,
        dialect: &Dialect,
    ) -> impl Iterator<Item = Reply> + use<> {
        self.reply_kinds(dialect).map(move |kind| {
            let results = std::mem::take(&mut results);
            match kind {
                ReplyKind::Typed(name) => Reply::new(name, results),
                ReplyKind::Silent | ReplyKind::Untyped => Reply(results),
            }
        })
    }

    /// Whether `reply` can be the first answer to this request. An error can answer any request.
    pub fn is_answered_by(&self, reply: &Table) -> bool {
        match (self.reply, reply["type"].as_text()) {
            (ReplyKind::Typed(expected), Some(name)) => expected == name,
            (ReplyKind::Untyped, None) => true,
            (_, name) => name.is_none() && error_text(reply).is_some(),
        }
    }

    /// Whether the game of a protocol version has a handler for the request. An unknown version
    /// counts as the nearest known one.
    pub fn is_in_game(&self, version: ProtocolVersion) -> bool {
        let version = version.clamp(ProtocolVersion::OLDEST, ProtocolVersion::NEWEST);
        self.game_releases.contains(&version) && self.missing_under != Some(version)
    }

    /// Whether the simulation refuses the request.
    pub fn is_refused(&self) -> bool {
        matches!(self.support, Support::Refused(_))
    }
}
