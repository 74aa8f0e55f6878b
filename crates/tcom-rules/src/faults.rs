//! The faults that the fuzzer and `--chaos` choose from.

use std::collections::VecDeque;

use rand::Rng as _;
use rand::seq::IndexedRandom;
use tcom_protocol::{Table, Value};

use crate::{EnvelopeFault, Exit, Mutation, Patch, Rng, Then, json, path};

/// Maximum number of fields of one reply that faults are tried on. The shallowest fields come
/// first.
const MAX_FIELDS: usize = 2000;

/// A kind of fault. [`Fault::actions`] turns it into the actions of a rule.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "each variant is named after its action")]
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
    Id(EnvelopeFault),
    Type(EnvelopeFault),
    Remove,
    Mutate(Mutation),
    Delay,
    Split,
    Reorder,
    ShuffleKeys,
}

impl Fault {
    /// Every fault, with its name in reports.
    const NAMES: [(Self, &str); 25] = [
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
        (Self::Id(EnvelopeFault::Wrong), "wrong-id"),
        (Self::Id(EnvelopeFault::Missing), "missing-id"),
        (Self::Type(EnvelopeFault::Wrong), "wrong-type"),
        (Self::Type(EnvelopeFault::Missing), "missing-type"),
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

    /// Returns every fault.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::NAMES.into_iter().map(|(fault, _)| fault)
    }

    /// Returns the fault's name in reports, such as `close-mid-reply`.
    pub fn name(self) -> &'static str {
        Self::NAMES
            .iter()
            .find(|(fault, _)| *fault == self)
            .map_or("", |(_, name)| name)
    }

    /// Whether a healthy game may behave like this, so that a client has to cope with it.
    pub fn is_legal(self) -> bool {
        matches!(
            self,
            Self::Delay | Self::Split | Self::Reorder | Self::ShuffleKeys
        )
    }

    /// Returns the paths of the fields of `reply` that this fault can change, or `None` if the
    /// fault does not act on a single field.
    pub fn target_fields(self, reply: &Table) -> Option<Vec<String>> {
        match self {
            Self::Remove => Some(changeable_fields(reply, None)),
            Self::Mutate(mutation) => Some(changeable_fields(reply, Some(mutation))),
            _ => None,
        }
    }

    /// Returns the actions that cause this fault. If the fault acts on a field and `field` is
    /// `None`, the server picks one at random.
    pub fn actions(self, field: Option<&str>, rng: &mut Rng) -> Then {
        const ERROR_TEXT: &str = "A fault injected by beamng-mock.";
        let field = field.unwrap_or(path::ANY_FIELD).to_owned();
        // A frame is cut inside its length prefix, right after the prefix, or inside the message.
        let truncate_bytes = [2, 4, 16].choose(rng).copied();

        let mut then = Then::default();
        match self {
            Self::Drop => then.drop = true,
            Self::Close => then.close = true,
            Self::Reset => then.reset = true,
            Self::CloseMidReply => {
                then.close = true;
                then.truncate_bytes = truncate_bytes;
            }
            Self::ResetMidReply => {
                then.reset = true;
                then.truncate_bytes = truncate_bytes;
            }
            Self::Truncate => then.truncate_bytes = truncate_bytes,
            Self::Corrupt => then.corrupt_bytes = Some(rng.random_range(1..=4)),
            Self::Exit => then.exit = Some(Exit::Flag(true)),
            Self::Error => then.error = Some(ERROR_TEXT.to_owned()),
            Self::ValueError => then.value_error = Some(ERROR_TEXT.to_owned()),
            Self::Duplicate => then.duplicate = true,
            Self::Id(fault) => then.id = Some(fault),
            Self::Type(fault) => then.kind = Some(fault),
            Self::Remove => {
                then.patch = Some(Patch {
                    remove: vec![field],
                    ..Patch::default()
                })
            }
            Self::Mutate(mutation) => {
                then.patch = Some(Patch {
                    mutate: [(field, mutation)].into(),
                    ..Patch::default()
                })
            }
            Self::Delay => then.delay_ms = Some(rng.random_range(50..=300)),
            Self::Split => then.split_bytes = [1, 3, 7, 20].choose(rng).copied(),
            Self::Reorder => then.reorder = true,
            Self::ShuffleKeys => then.shuffle_keys = true,
        }
        then
    }
}

/// Returns the paths of the fields that `mutation` would change or, for `None`, that can be
/// removed.
///
/// The shallowest fields come first. Only the first item of each list is considered.
pub(crate) fn changeable_fields(reply: &Table, mutation: Option<Mutation>) -> Vec<String> {
    let mut queue = VecDeque::new();
    enqueue_entries(&mut queue, "", reply);
    // The envelope has faults of its own, and an empty path is not valid in a patch.
    queue.retain(|(path, _)| !["type", "_id", ""].contains(&path.as_str()));

    let mut paths = Vec::new();
    while paths.len() < MAX_FIELDS
        && let Some((path, value)) = queue.pop_front()
    {
        match value {
            Value::Table(table) => enqueue_entries(&mut queue, &path, table),
            Value::List(items) => {
                if let Some(first) = items.first() {
                    queue.push_back((path::join(&path, "0"), first));
                }
            }
            _ => {}
        }
        if mutation.is_none_or(|mutation| applies_to(mutation, value)) {
            paths.push(path);
        }
    }
    paths
}

/// Appends the path and the value of each entry of `table`, whose own path is `parent`.
fn enqueue_entries<'a>(queue: &mut VecDeque<(String, &'a Value)>, parent: &str, table: &'a Table) {
    for (key, value) in table.entries().iter().take(MAX_FIELDS) {
        queue.push_back((path::join(parent, &json::key_text(key)), value));
    }
}

/// Whether `mutation` suits the type of `value`, and would change it.
fn applies_to(mutation: Mutation, value: &Value) -> bool {
    match mutation {
        Mutation::OtherType => true,
        Mutation::Nan => value.as_number().is_some(),
        Mutation::Str => value.as_bytes().is_some(),
        Mutation::Huge => !matches!(value, Value::Table(_) | Value::EmptyMap | Value::Bool(_)),
        Mutation::Empty => match value {
            Value::Number(number) => *number != 0.0,
            Value::List(items) => !items.is_empty(),
            _ => value.is_truthy() && value.as_bytes() != Some(b""),
        },
    }
}
