//! Edits an encoded reply. Every value that is not edited keeps its MessagePack type.

use rand::seq::{IndexedRandom, SliceRandom};
use rmpv::Value as WireValue;
use serde_json::Value as Json;
use tcom_protocol::{Dialect, msgpack, table};

use crate::path::{self, ANY_FIELD, PathSegment};
use crate::{EnvelopeFault, Mutation, Patch, Rng, faults, json};

const HUGE_STRING_BYTES: usize = 1 << 20;
const HUGE_LIST_ITEMS: usize = 10_000;
/// Maximum total size of the values that edits write into one reply. The limit is needed because a
/// `*` in a path multiplies what one patch adds.
const MAX_GROWTH_BYTES: usize = 64 << 20;

/// A decoded reply that is being edited.
pub struct ReplyEditor<'a> {
    message: WireValue,
    dialect: &'a Dialect,
    rng: &'a mut Rng,
    /// The unused part of [`MAX_GROWTH_BYTES`].
    growth_left_bytes: usize,
    /// Whether an edit has been skipped because of [`MAX_GROWTH_BYTES`].
    has_hit_growth_limit: bool,
}

/// Computes a field's new value from its old value. On either side, `None` means that the field is
/// absent.
type FieldEdit<'a> = &'a mut dyn FnMut(Option<WireValue>) -> Option<WireValue>;

impl<'a> ReplyEditor<'a> {
    /// Decodes a reply. Returns `None` if the payload is not a valid message.
    pub fn new(mut payload: &[u8], dialect: &'a Dialect, rng: &'a mut Rng) -> Option<Self> {
        // The protocol's decoder is stricter than `rmpv`, so it checks the payload first.
        msgpack::decode(payload).ok()?;
        let message = rmpv::decode::read_value(&mut payload).ok()?;
        Some(Self {
            message,
            dialect,
            rng,
            growth_left_bytes: MAX_GROWTH_BYTES,
            has_hit_growth_limit: false,
        })
    }

    /// Returns a warning if a patch has left a field unchanged because the reply grew too much.
    pub fn growth_limit_warning(&self) -> Option<String> {
        if !self.has_hit_growth_limit {
            return None;
        }
        Some(format!(
            "patches may add {} MiB to a reply, and have left the rest",
            MAX_GROWTH_BYTES >> 20
        ))
    }

    /// Encodes the edited reply.
    pub fn finish(self) -> Vec<u8> {
        encode(&self.message)
    }

    /// Applies a patch. Returns the paths at which there was nothing to change.
    pub fn apply_patch(&mut self, patch: &Patch) -> Vec<String> {
        let mut missed_paths = Vec::new();
        for (path, json) in &patch.set {
            let value = to_wire_value(json, self.dialect);
            if !self.edit(path, None, |_| Some(value.clone())) {
                missed_paths.push(path.clone());
            }
        }
        for path in &patch.remove {
            if !self.edit(path, None, |_| None) {
                missed_paths.push(path.clone());
            }
        }
        for (path, &mutation) in &patch.mutate {
            if !self.edit(path, Some(mutation), |old| Some(mutate(old?, mutation))) {
                missed_paths.push(path.clone());
            }
        }
        missed_paths
    }

    /// Replaces each field at `path` by what `new_value` makes of it. `mutation` is the mutation
    /// that `new_value` applies, if it applies one.
    ///
    /// Returns false if the path finds nothing to change. The path `?` never counts as a miss.
    fn edit(
        &mut self,
        path: &str,
        mutation: Option<Mutation>,
        new_value: impl Fn(Option<WireValue>) -> Option<WireValue>,
    ) -> bool {
        let segments = if path == ANY_FIELD {
            let Some(chosen_path) = self.choose_field(mutation) else {
                return true;
            };
            path::split(&chosen_path)
        } else {
            path::split(path)
        };

        let mut has_effect = false;
        edit_at_path(&mut self.message, &segments, &mut |old| {
            if self.growth_left_bytes == 0 {
                self.has_hit_growth_limit = true;
                return old;
            }
            let new;
            if mutation.is_some() {
                // A mutation can leave a value as it is, for example by emptying an empty list.
                new = new_value(old.clone());
                has_effect |= new != old;
            } else {
                let existed = old.is_some();
                new = new_value(old);
                has_effect |= existed || new.is_some();
            }
            if let Some(new) = &new {
                self.growth_left_bytes = self.growth_left_bytes.saturating_sub(encode(new).len());
            }
            new
        });
        has_effect || path == ANY_FIELD
    }

    /// Picks the path of a random field that the mutation, or else a removal, would change. Falls
    /// back on `type` if there is no such field.
    fn choose_field(&mut self, mutation: Option<Mutation>) -> Option<String> {
        let reply = msgpack::decode(&encode(&self.message)).ok()?;
        let paths = faults::changeable_fields(&reply, mutation);
        let chosen = paths.choose(self.rng).map_or("type", String::as_str);
        Some(chosen.to_owned())
    }

    /// Removes or falsifies the field `key`, which is `_id` or `type`.
    pub fn apply_envelope_fault(&mut self, key: &str, fault: EnvelopeFault) {
        self.edit(key, None, |old| match fault {
            EnvelopeFault::Missing => None,
            EnvelopeFault::Wrong => old.map(wrong_envelope_value),
        });
    }

    /// Shuffles the entries of every map in the reply.
    pub fn shuffle_keys(&mut self) {
        let mut stack = vec![&mut self.message];
        while let Some(value) = stack.pop() {
            match value {
                WireValue::Array(items) => stack.extend(items),
                WireValue::Map(entries) => {
                    entries.shuffle(self.rng);
                    stack.extend(entries.iter_mut().map(|(_, value)| value));
                }
                _ => {}
            }
        }
    }
}

fn encode(value: &WireValue) -> Vec<u8> {
    let mut payload = Vec::new();
    rmpv::encode::write_value(&mut payload, value).expect("writing to memory cannot fail");
    payload
}

/// Converts JSON to the MessagePack types that the server would send in `dialect`.
fn to_wire_value(json: &Json, dialect: &Dialect) -> WireValue {
    let value = json::to_value(json).unwrap_or(tcom_protocol::Value::Nil);
    // The encoder takes only tables, and a table cannot hold nil, so the value goes into a list.
    let wrapper = table! { "" => vec![value] };
    let payload = msgpack::encode(&wrapper, dialect);
    match rmpv::decode::read_value(&mut payload.as_slice()) {
        Ok(wrapper) => wrapper[""][0].clone(),
        Err(_) => WireValue::Nil,
    }
}

/// Returns a wrong value for a reply's `_id` or `type`, with the same MessagePack type.
fn wrong_envelope_value(value: WireValue) -> WireValue {
    match value {
        // A wrong `_id` is far from any that the client is about to use.
        WireValue::F64(id) => WireValue::F64(id + 1e6),
        WireValue::Integer(id) => id.as_i64().unwrap_or(0).wrapping_add(1_000_000).into(),
        WireValue::String(_) => "WrongType".into(),
        _ => b"WrongType"[..].into(),
    }
}

/// Applies `edit` to each field that `segments` selects below `parent`. If only the last key is
/// missing, `edit` may create that field.
fn edit_at_path(parent: &mut WireValue, segments: &[PathSegment], edit: FieldEdit) {
    let Some((segment, rest)) = segments.split_first() else {
        return;
    };

    let mut has_match = false;
    match parent {
        WireValue::Map(entries) => entries.retain_mut(|(key, child)| {
            if !selects_child(segment, || key_text(key)) {
                return true;
            }
            has_match = true;
            edit_child(child, rest, edit)
        }),
        WireValue::Array(items) => {
            let mut next_index = 0_usize;
            items.retain_mut(|child| {
                let index = next_index;
                next_index += 1;
                if !selects_child(segment, || index.to_string()) {
                    return true;
                }
                has_match = true;
                edit_child(child, rest, edit)
            });
        }
        _ => return,
    }

    if !has_match
        && rest.is_empty()
        && let PathSegment::Key(key) = segment
    {
        insert_field(parent, key, edit);
    }
}

/// Whether `segment` selects the child whose key or index `child_key` returns.
fn selects_child(segment: &PathSegment, child_key: impl FnOnce() -> String) -> bool {
    match segment {
        PathSegment::Key(key) => *key == child_key(),
        PathSegment::Wildcard => true,
    }
}

/// Edits the fields at `rest` below `child`, or `child` itself if `rest` is empty. Returns false if
/// `child` is to be removed.
fn edit_child(child: &mut WireValue, rest: &[PathSegment], edit: FieldEdit) -> bool {
    if !rest.is_empty() {
        edit_at_path(child, rest, edit);
        return true;
    }
    let old = std::mem::replace(child, WireValue::Nil);
    let Some(new) = edit(Some(old)) else {
        return false;
    };
    *child = new;
    true
}

/// Adds the field `key` to `parent`, if `parent` is a map and `edit` supplies a value.
fn insert_field(parent: &mut WireValue, key: &str, edit: FieldEdit) {
    // The game sends an empty map as an empty list (common/libs/lua-MessagePack/MessagePack.lua).
    let is_map = parent.is_map() || parent.as_array().is_some_and(Vec::is_empty);
    if !is_map {
        return;
    }
    let Some(value) = edit(None) else {
        return;
    };
    match parent {
        WireValue::Map(entries) => entries.push((key.into(), value)),
        empty_list => *empty_list = WireValue::Map(vec![(key.into(), value)]),
    }
}

/// Returns a map key as it is written in a path.
fn key_text(key: &WireValue) -> String {
    match key.as_slice() {
        Some(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        None => key.to_string(),
    }
}

fn mutate(value: WireValue, mutation: Mutation) -> WireValue {
    match mutation {
        Mutation::Nan => WireValue::F64(f64::NAN),
        Mutation::OtherType => match value {
            WireValue::Binary(_) | WireValue::String(_) => WireValue::F64(7.0),
            _ => b"text"[..].into(),
        },
        Mutation::Empty => match value {
            WireValue::Binary(_) => WireValue::Binary(Vec::new()),
            WireValue::String(_) => "".into(),
            WireValue::Array(_) | WireValue::Map(_) => WireValue::Array(Vec::new()),
            WireValue::Boolean(_) => false.into(),
            _ => WireValue::F64(0.0),
        },
        Mutation::Huge => match value {
            WireValue::Binary(_) => vec![b'x'; HUGE_STRING_BYTES].into(),
            WireValue::String(_) => "x".repeat(HUGE_STRING_BYTES).into(),
            WireValue::Array(items) => {
                let first = items.into_iter().next().unwrap_or(WireValue::F64(0.0));
                // A large item is repeated less often, to stay well within the growth limit.
                let max_count = MAX_GROWTH_BYTES / 8 / encode(&first).len();
                WireValue::Array(vec![first; max_count.clamp(1, HUGE_LIST_ITEMS)])
            }
            _ => WireValue::F64(1e308),
        },
        // The game sends string values as bin (common/libs/lua-MessagePack/MessagePack.lua).
        Mutation::Str => match value {
            WireValue::Binary(bytes) => String::from_utf8_lossy(&bytes).into(),
            other => other,
        },
    }
}
