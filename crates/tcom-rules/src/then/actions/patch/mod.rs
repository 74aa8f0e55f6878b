//! The action `patch`, which sets, removes or mutates fields of a reply.

mod mutation;

use std::collections::BTreeMap;

use rand::seq::IndexedRandom;
use rmpv::Value as WireValue;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tcom_protocol::msgpack::{self, MAX_DEPTH};
use tcom_protocol::{Dialect, Value, table};

use super::Action;
use crate::parameter::Parameter;
use crate::path::{self, ANY_FIELD};
use crate::reply_editor::{ReplyEditor, encode};
use crate::reply_fields::field_paths;
use crate::then::definition::{Compatibility, Definition, Effect, Overlap, Usage};
use crate::then::fault::{Fault, FaultInput, Needs};
use crate::{RuleError, json};
use mutation::Mutation;

pub const DEFINITION: Definition<Patch> = Definition {
    description: "Changes fields of the reply.",
    usage: Usage::new(Compatibility::NeedsReply)
        .overlap(Overlap::AllApply)
        .warns_without_reply("patches a request that has no reply"),
    effect: Effect::OnReply(apply),
    faults: &[
        Fault::new("missing-key", Needs::Field(|_| true), removal_fault),
        Fault::new(
            "other-type",
            Needs::Field(|value| Mutation::OtherType.would_change(value)),
            |input| mutation_fault(input, Mutation::OtherType),
        ),
        Fault::new(
            "nan",
            Needs::Field(|value| Mutation::Nan.would_change(value)),
            |input| mutation_fault(input, Mutation::Nan),
        ),
        Fault::new(
            "empty",
            Needs::Field(|value| Mutation::Empty.would_change(value)),
            |input| mutation_fault(input, Mutation::Empty),
        ),
        Fault::new(
            "huge",
            Needs::Field(|value| Mutation::Huge.would_change(value)),
            |input| mutation_fault(input, Mutation::Huge),
        ),
        Fault::new(
            "str-for-bin",
            Needs::Field(|value| Mutation::Str.would_change(value)),
            |input| mutation_fault(input, Mutation::Str),
        ),
    ],
};

/// Changes to a reply. A path is keys and list indices joined by dots; `*` is all at its level, and
/// `?` alone is a seeded choice among all fields.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    /// New values by path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    set: BTreeMap<String, Json>,
    /// Paths to take out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    remove: Vec<String>,
    /// Bad values by path.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    mutate: BTreeMap<String, Mutation>,
}

impl Parameter for Patch {
    fn check(&self) -> Result<(), RuleError> {
        if *self == Self::default() {
            return Err(RuleError::new("", "it needs set, remove or mutate"));
        }
        for (path, value) in &self.set {
            json::to_value(value).map_err(|cause| RuleError::new(format!("set.{path}"), cause))?;
        }
        let paths = self
            .set
            .keys()
            .chain(&self.remove)
            .chain(self.mutate.keys());
        for path in paths {
            if path.is_empty() || path::split(path).len() > MAX_DEPTH {
                return Err(RuleError::new(
                    "",
                    format_args!("'{path}' is no path; join 1 to 64 keys by dots"),
                ));
            }
        }
        Ok(())
    }
}

fn apply(patch: &Patch, editor: &mut ReplyEditor) {
    for (path, json) in &patch.set {
        let value = to_wire_value(json, editor.dialect);
        change_fields(editor, path, Change::Set(value));
    }
    for path in &patch.remove {
        change_fields(editor, path, Change::Remove);
    }
    for (path, &mutation) in &patch.mutate {
        change_fields(editor, path, Change::Mutate(mutation));
    }
    editor.warn_of_skipped_edits();
}

/// One change of a patch.
enum Change {
    Set(WireValue),
    Remove,
    Mutate(Mutation),
}

/// Applies a change to each field at `path`, and warns if there is nothing to change. The path `?`
/// never causes a warning.
fn change_fields(editor: &mut ReplyEditor, path: &str, change: Change) {
    if path == ANY_FIELD {
        if let Some(chosen_path) = choose_field(editor, &change) {
            try_change(editor, &chosen_path, &change);
        }
    } else if !try_change(editor, path, &change) {
        let warning = format!("finds nothing to change at '{path}'");
        editor.warnings.push(warning);
    }
}

/// Applies a change to each field at `path`. Returns whether the change had an effect.
fn try_change(editor: &mut ReplyEditor, path: &str, change: &Change) -> bool {
    let mut has_effect = false;
    editor.edit(path, |old| match change {
        Change::Set(value) => {
            has_effect = true;
            Some(value.clone())
        }
        Change::Remove => {
            has_effect |= old.is_some();
            None
        }
        Change::Mutate(mutation) => {
            // A mutation can leave a value as it is, for example by emptying an empty list.
            let old = old?;
            let new = mutation.apply(old.clone());
            has_effect |= new != old;
            Some(new)
        }
    });
    has_effect
}

/// Picks the path of a random field that suits `change`. Falls back on `type` if there is none.
fn choose_field(editor: &mut ReplyEditor, change: &Change) -> Option<String> {
    let reply = msgpack::decode_reply(&encode(&editor.message)).ok()?;
    let paths = field_paths(&reply, &|value| match change {
        Change::Mutate(mutation) => mutation.would_change(value),
        Change::Set(_) | Change::Remove => true,
    });
    let chosen = paths.choose(editor.rng).map_or("type", String::as_str);
    Some(chosen.to_owned())
}

/// Converts JSON to the MessagePack types that the server would send in `dialect`.
fn to_wire_value(json: &Json, dialect: &Dialect) -> WireValue {
    let value = json::to_value(json).unwrap_or(Value::Nil);
    // The encoder takes only tables, and a table cannot hold nil, so the value goes into a list.
    let wrapper = table! { "" => vec![value] };
    let payload = msgpack::encode(&wrapper, dialect);
    match rmpv::decode::read_value(&mut payload.as_slice()) {
        Ok(wrapper) => wrapper[""][0].clone(),
        Err(_) => WireValue::Nil,
    }
}

fn removal_fault(input: &mut FaultInput) -> Vec<Action> {
    vec![Action::Patch(Patch {
        remove: vec![input.field.to_owned()],
        ..Patch::default()
    })]
}

fn mutation_fault(input: &FaultInput, mutation: Mutation) -> Vec<Action> {
    vec![Action::Patch(Patch {
        mutate: [(input.field.to_owned(), mutation)].into(),
        ..Patch::default()
    })]
}
