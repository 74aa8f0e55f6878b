//! Edits an encoded reply. Every value that is not edited keeps its MessagePack type.

use rmpv::Value as WireValue;
use tcom_protocol::{Dialect, msgpack};

use crate::Rng;
use crate::path::{self, PathSegment};

/// Maximum total size of the values that edits write into one reply. The limit is needed because a
/// `*` in a path multiplies what one patch adds.
pub const MAX_GROWTH_BYTES: usize = 64 << 20;

/// A decoded reply that is being edited.
pub struct ReplyEditor<'a> {
    /// The reply, which is a map.
    pub message: WireValue,
    pub dialect: &'a Dialect,
    pub rng: &'a mut Rng,
    /// Warnings of the action that is running. Each continues a sentence that names the rule.
    pub warnings: Vec<String>,
    /// The unused part of [`MAX_GROWTH_BYTES`].
    growth_left_bytes: usize,
    /// Whether an edit has been skipped because of [`MAX_GROWTH_BYTES`].
    has_hit_growth_limit: bool,
    /// Whether an action has asked for a warning about the skipped edits.
    warns_of_growth_limit: bool,
}

/// Computes a field's new value from its old value. On either side, `None` means that the field is
/// absent.
type FieldEdit<'a> = &'a mut dyn FnMut(Option<WireValue>) -> Option<WireValue>;

impl<'a> ReplyEditor<'a> {
    /// Decodes a reply. Fails if the payload is not a valid message.
    pub fn new(mut payload: &[u8], dialect: &'a Dialect, rng: &'a mut Rng) -> Result<Self, String> {
        // The protocol's decoder is stricter than `rmpv`, so it checks the payload first.
        msgpack::decode_reply(payload).map_err(|error| error.to_string())?;
        let message = rmpv::decode::read_value(&mut payload).map_err(|error| error.to_string())?;
        Ok(Self {
            message,
            dialect,
            rng,
            warnings: Vec::new(),
            growth_left_bytes: MAX_GROWTH_BYTES,
            has_hit_growth_limit: false,
            warns_of_growth_limit: false,
        })
    }

    /// Replaces each field at `path` by what `new_value` makes of it, until the reply has grown by
    /// [`MAX_GROWTH_BYTES`]. On either side of `new_value`, `None` means that the field is absent.
    pub fn edit(
        &mut self,
        path: &str,
        mut new_value: impl FnMut(Option<WireValue>) -> Option<WireValue>,
    ) {
        edit_at_path(&mut self.message, &path::split(path), &mut |old| {
            if self.growth_left_bytes == 0 {
                self.has_hit_growth_limit = true;
                return old;
            }
            let new = new_value(old)?;
            self.growth_left_bytes = self.growth_left_bytes.saturating_sub(encode(&new).len());
            Some(new)
        });
    }

    /// Asks for a warning if any edit so far has been skipped because the reply grew too much.
    pub fn warn_of_skipped_edits(&mut self) {
        self.warns_of_growth_limit = self.has_hit_growth_limit;
    }

    /// Returns the warning that [`Self::warn_of_skipped_edits`] has asked for. A reply gets only
    /// one, however many rules edit it.
    pub fn growth_limit_warning(&self) -> Option<String> {
        if !self.warns_of_growth_limit {
            return None;
        }
        Some(format!(
            "patches may add {} MiB to a reply, and have left the rest",
            MAX_GROWTH_BYTES >> 20
        ))
    }
}

/// Encodes a value with exactly the MessagePack types that it has.
pub fn encode(value: &WireValue) -> Vec<u8> {
    let mut payload = Vec::new();
    rmpv::encode::write_value(&mut payload, value).expect("writing to memory cannot fail");
    payload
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
