//! The faults that the fuzzer and `--chaos` choose from.

use std::collections::VecDeque;

use rand::Rng;
use rand::seq::IndexedRandom;
use tcom_protocol::{Table, Value};

use crate::{Dice, Exit, Mutation, Patch, Spoil, Then, json, path};

/// Of a larger reply only the shallowest fields are tried.
const MAX_FIELDS: usize = 2000;

/// One kind of trouble.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "each is the action of its name")]
pub enum Fault {
    Drop,
    Close,
    Reset,
    CloseMidReply,
    ResetMidReply,
    Truncate,
    Corrupt,
    Exit,
    Error,
    ValueError,
    Duplicate,
    Id(Spoil),
    Type(Spoil),
    Remove,
    Mutate(Mutation),
    Delay,
    Split,
    Reorder,
    ShuffleKeys,
}

impl Fault {
    /// Each with the name that reports give it.
    const NAMED: [(Self, &str); 25] = [
        (Self::Drop, "drop"),
        (Self::Close, "close"),
        (Self::Reset, "reset"),
        (Self::CloseMidReply, "close-mid-reply"),
        (Self::ResetMidReply, "reset-mid-reply"),
        (Self::Truncate, "truncate"),
        (Self::Corrupt, "corrupt"),
        (Self::Exit, "exit"),
        (Self::Error, "error"),
        (Self::ValueError, "value-error"),
        (Self::Duplicate, "duplicate"),
        (Self::Id(Spoil::Wrong), "wrong-id"),
        (Self::Id(Spoil::Missing), "missing-id"),
        (Self::Type(Spoil::Wrong), "wrong-type"),
        (Self::Type(Spoil::Missing), "missing-type"),
        (Self::Remove, "missing-key"),
        (Self::Mutate(Mutation::OtherType), "other-type"),
        (Self::Mutate(Mutation::Nan), "nan"),
        (Self::Mutate(Mutation::Empty), "empty"),
        (Self::Mutate(Mutation::Huge), "huge"),
        (Self::Mutate(Mutation::Str), "str-for-bin"),
        (Self::Delay, "delay"),
        (Self::Split, "split"),
        (Self::Reorder, "reorder"),
        (Self::ShuffleKeys, "shuffle-keys"),
    ];

    /// All of them.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::NAMED.into_iter().map(|(fault, _)| fault)
    }

    /// As in [`Self::NAMED`].
    pub fn name(self) -> &'static str {
        Self::NAMED
            .iter()
            .find(|(fault, _)| *fault == self)
            .map_or("", |(_, name)| name)
    }

    /// Whether a healthy game may do it.
    pub fn is_legal(self) -> bool {
        matches!(
            self,
            Self::Delay | Self::Split | Self::Reorder | Self::ShuffleKeys
        )
    }

    /// The fields of that reply that it can spoil; `None` if it is not about a field.
    pub fn fields(self, reply: &Table) -> Option<Vec<String>> {
        match self {
            Self::Remove => Some(fields_for(reply, None)),
            Self::Mutate(mutation) => Some(fields_for(reply, Some(mutation))),
            _ => None,
        }
    }

    /// Its actions. Without a `field` the server picks one.
    pub fn actions(self, field: Option<&str>, dice: &mut Dice) -> Then {
        const TEXT: &str = "A fault injected by beamng-mock.";
        let (mut then, field) = (Then::default(), field.unwrap_or(path::ANY_FIELD).to_owned());
        // In the length prefix, right after it, and in the message.
        let cut_at = [2, 4, 16].choose(dice).copied();
        match self {
            Self::Drop => then.drop = true,
            Self::Close => then.close = true,
            Self::Reset => then.reset = true,
            Self::CloseMidReply => (then.close, then.truncate_bytes) = (true, cut_at),
            Self::ResetMidReply => (then.reset, then.truncate_bytes) = (true, cut_at),
            Self::Truncate => then.truncate_bytes = cut_at,
            Self::Corrupt => then.corrupt_bytes = Some(dice.random_range(1..=4)),
            Self::Exit => then.exit = Some(Exit::Flag(true)),
            Self::Error => then.error = Some(TEXT.to_owned()),
            Self::ValueError => then.value_error = Some(TEXT.to_owned()),
            Self::Duplicate => then.duplicate = true,
            Self::Id(how) => then.id = Some(how),
            Self::Type(how) => then.kind = Some(how),
            Self::Remove => {
                then.patch = Some(Patch {
                    remove: vec![field],
                    ..Patch::default()
                })
            }
            Self::Mutate(how) => {
                then.patch = Some(Patch {
                    mutate: [(field, how)].into(),
                    ..Patch::default()
                })
            }
            Self::Delay => then.delay_ms = Some(dice.random_range(50..=300)),
            Self::Split => then.split_bytes = [1, 3, 7, 20].choose(dice).copied(),
            Self::Reorder => then.reorder = true,
            Self::ShuffleKeys => then.shuffle_keys = true,
        }
        then
    }
}

/// The paths that a mutation, or else a removal, would change; the shallowest first. Of a list only
/// the first item.
pub(crate) fn fields_for(reply: &Table, mutation: Option<Mutation>) -> Vec<String> {
    let children = |parent: &str, table: &'_ Table| -> Vec<String> {
        table
            .entries()
            .iter()
            .take(MAX_FIELDS)
            .map(|(key, _)| path::join(parent, &json::key_text(key)))
            .collect()
    };
    let values = |table| Table::entries(table).iter().map(|(_, value)| value);
    let mut open: VecDeque<_> = children("", reply).into_iter().zip(values(reply)).collect();
    open.retain(|(path, _)| !["type", "_id", ""].contains(&path.as_str()));
    let mut found = Vec::new();
    while let Some((path, value)) = open.pop_front().filter(|_| found.len() < MAX_FIELDS) {
        match value {
            Value::Table(table) => {
                open.extend(children(&path, table).into_iter().zip(values(table)))
            }
            Value::List(items) => {
                open.extend(items.first().map(|first| (path::join(&path, "0"), first)))
            }
            _ => {}
        }
        let is_changed = match (mutation, value) {
            (None | Some(Mutation::OtherType), _) => true,
            (Some(Mutation::Nan), value) => value.as_number().is_some(),
            (Some(Mutation::Str), value) => value.as_bytes().is_some(),
            (Some(Mutation::Huge), value) => {
                !matches!(value, Value::Table(_) | Value::EmptyMap | Value::Bool(_))
            }
            (Some(Mutation::Empty), Value::Number(number)) => *number != 0.0,
            (Some(Mutation::Empty), Value::List(items)) => !items.is_empty(),
            (Some(Mutation::Empty), value) => value.is_truthy() && value.as_bytes() != Some(b""),
        };
        found.extend(is_changed.then_some(path));
    }
    found
}
