//! Edits an encoded reply. All that is not edited keeps its wire type.

use rand::seq::{IndexedRandom, SliceRandom};
use rmpv::Value as Wire;
use tcom_protocol::{Dialect, msgpack, table};

use crate::path::{self, ANY_FIELD, Step};
use crate::{Dice, Mutation, Patch, Spoil, faults, json};

const HUGE_STRING_BYTES: usize = 1 << 20;
const HUGE_LIST_ITEMS: usize = 10_000;
/// A `*` can multiply what one patch adds.
const MAX_GROWTH_BYTES: usize = 64 << 20;

pub struct Tamper<'a> {
    message: Wire,
    dialect: &'a Dialect,
    dice: &'a mut Dice,
    room_bytes: usize,
    has_run_out: bool,
}

/// Makes the new value from the old, if there was one. `None` takes the field out.
type Edit<'a> = &'a mut dyn FnMut(Option<Wire>) -> Option<Wire>;

impl<'a> Tamper<'a> {
    /// `None` if it is no message.
    pub fn open(mut payload: &[u8], dialect: &'a Dialect, dice: &'a mut Dice) -> Option<Self> {
        msgpack::decode(payload).ok()?;
        let message = rmpv::decode::read_value(&mut payload).ok()?;
        Some(Self {
            message,
            dialect,
            dice,
            room_bytes: MAX_GROWTH_BYTES,
            has_run_out: false,
        })
    }

    /// Says so if a patch has left something as it was, for lack of room.
    pub fn shortfall(&self) -> Option<String> {
        self.has_run_out.then(|| {
            format!(
                "patches may add {} MiB to a reply, and have left the rest",
                MAX_GROWTH_BYTES >> 20
            )
        })
    }

    pub fn finish(self) -> Vec<u8> {
        encode(&self.message)
    }

    /// Gives the paths that lead nowhere.
    pub fn patch(&mut self, patch: &Patch) -> Vec<String> {
        let mut missed = Vec::new();
        for (path, json) in &patch.set {
            let wrapped =
                table! { "" => vec![json::to_value(json).unwrap_or(tcom_protocol::Value::Nil)] };
            let encoded =
                rmpv::decode::read_value(&mut &msgpack::encode(&wrapped, self.dialect)[..]);
            let value = encoded.map_or(Wire::Nil, |wrapped| wrapped[""][0].clone());
            missed.extend(self.edit(path, None, |_| Some(value.clone())));
        }
        patch
            .remove
            .iter()
            .for_each(|path| missed.extend(self.edit(path, None, |_| None)));
        for (path, &mutation) in &patch.mutate {
            missed.extend(self.edit(path, Some(mutation), |old| Some(mutate(old?, mutation))));
        }
        missed
    }

    fn edit(
        &mut self,
        path: &str,
        mutation: Option<Mutation>,
        make: impl Fn(Option<Wire>) -> Option<Wire>,
    ) -> Option<String> {
        let steps = path::split(&if path == ANY_FIELD {
            self.any_field(mutation)?
        } else {
            path.to_owned()
        });
        let mut has_hit = false;
        walk(&mut self.message, &steps, &mut |old| {
            if self.room_bytes == 0 {
                self.has_run_out = true;
                return old;
            }
            let before = old.clone().filter(|_| mutation.is_some());
            let existed = old.is_some();
            let new = make(old);
            self.room_bytes = self
                .room_bytes
                .saturating_sub(new.as_ref().map_or(0, |new| encode(new).len()));
            has_hit |= if mutation.is_some() {
                new != before
            } else {
                existed || new.is_some()
            };
            new
        });
        (!has_hit && path != ANY_FIELD).then(|| path.to_owned())
    }

    fn any_field(&mut self, mutation: Option<Mutation>) -> Option<String> {
        let fields = faults::fields_for(&msgpack::decode(&encode(&self.message)).ok()?, mutation);
        Some(
            fields
                .choose(self.dice)
                .cloned()
                .unwrap_or("type".to_owned()),
        )
    }

    pub fn spoil(&mut self, key: &str, how: Spoil) {
        self.edit(key, None, |old| match (how, old?) {
            (Spoil::Missing, _) => None,
            // Far from any that the client is about to use.
            (_, Wire::F64(id)) => Some(Wire::F64(id + 1e6)),
            (_, Wire::Integer(id)) => Some(id.as_i64().unwrap_or(0).wrapping_add(1_000_000).into()),
            (_, Wire::String(_)) => Some("WrongType".into()),
            _ => Some(b"WrongType"[..].into()),
        });
    }

    pub fn shuffle_keys(&mut self) {
        let mut open = vec![&mut self.message];
        while let Some(value) = open.pop() {
            match value {
                Wire::Array(items) => open.extend(items),
                Wire::Map(entries) => {
                    entries.shuffle(self.dice);
                    open.extend(entries.iter_mut().map(|(_, value)| value));
                }
                _ => {}
            }
        }
    }
}

fn encode(value: &Wire) -> Vec<u8> {
    let mut payload = Vec::new();
    rmpv::encode::write_value(&mut payload, value).expect("writing to memory cannot fail");
    payload
}

fn walk(holder: &mut Wire, steps: &[Step], edit: Edit) {
    let Some((step, rest)) = steps.split_first() else {
        return;
    };
    let mut has_found = false;
    let mut visit = |key: &dyn Fn() -> String, value: &mut Wire| {
        if matches!(step, Step::Key(wanted) if *wanted != key()) {
            return true;
        }
        has_found = true;
        if !rest.is_empty() {
            walk(value, rest, edit);
            return true;
        }
        edit(Some(std::mem::replace(value, Wire::Nil)))
            .map(|new| *value = new)
            .is_some()
    };
    match holder {
        Wire::Map(entries) => entries.retain_mut(|(key, value)| visit(&|| key_text(key), value)),
        Wire::Array(items) => {
            let mut indices = 0..;
            items.retain_mut(|item| {
                indices
                    .next()
                    .is_some_and(|index: usize| visit(&|| index.to_string(), item))
            });
        }
        _ => return,
    }
    let (Step::Key(key), false, []) = (step, has_found, rest) else {
        return;
    };
    // The game sends an empty map as an empty list.
    let is_map = holder.is_map() || holder.as_array().is_some_and(Vec::is_empty);
    match (is_map.then(|| edit(None)).flatten(), holder) {
        (Some(new), Wire::Map(entries)) => entries.push((key.as_str().into(), new)),
        (Some(new), empty) => *empty = Wire::Map(vec![(key.as_str().into(), new)]),
        (None, _) => {}
    }
}

fn key_text(key: &Wire) -> String {
    key.as_slice().map_or_else(
        || key.to_string(),
        |bytes| String::from_utf8_lossy(bytes).into_owned(),
    )
}

fn mutate(value: Wire, mutation: Mutation) -> Wire {
    match (mutation, value) {
        (Mutation::Nan, _) => Wire::F64(f64::NAN),
        (Mutation::OtherType, Wire::Binary(_) | Wire::String(_)) => Wire::F64(7.0),
        (Mutation::OtherType, _) => b"text"[..].into(),
        (Mutation::Empty, Wire::Binary(_)) => Wire::Binary(Vec::new()),
        (Mutation::Empty, Wire::String(_)) => "".into(),
        (Mutation::Empty, Wire::Array(_) | Wire::Map(_)) => Wire::Array(Vec::new()),
        (Mutation::Empty, Wire::Boolean(_)) => false.into(),
        (Mutation::Empty, _) => Wire::F64(0.0),
        (Mutation::Huge, Wire::Binary(_)) => vec![b'x'; HUGE_STRING_BYTES].into(),
        (Mutation::Huge, Wire::String(_)) => "x".repeat(HUGE_STRING_BYTES).into(),
        (Mutation::Huge, Wire::Array(items)) => {
            let first = items.into_iter().next().unwrap_or(Wire::F64(0.0));
            let count = HUGE_LIST_ITEMS
                .min(MAX_GROWTH_BYTES / 8 / encode(&first).len())
                .max(1);
            Wire::Array(vec![first; count])
        }
        (Mutation::Huge, _) => Wire::F64(1e308),
        (Mutation::Str, Wire::Binary(bytes)) => String::from_utf8_lossy(&bytes).into(),
        (Mutation::Str, other) => other,
    }
}
