//! The action `shuffle_keys`, which finds clients that rely on the order of a map's keys.

use rand::seq::SliceRandom;
use rmpv::Value as WireValue;

use super::Action;
use crate::reply_editor::ReplyEditor;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::fault::{Fault, Needs};

pub const DEFINITION: Definition<bool> = Definition {
    description: "Sends the keys of every map in another order.",
    usage: Usage::new(Compatibility::NeedsReply),
    effect: Effect::OnReply(shuffle_keys),
    faults: &[Fault::new("shuffle-keys", Needs::Reply, |_| {
        vec![Action::ShuffleKeys(true)]
    })
    .legal()
    .needing_repeats()],
};

fn shuffle_keys(_: &bool, editor: &mut ReplyEditor) {
    let mut stack = vec![&mut editor.message];
    while let Some(value) = stack.pop() {
        match value {
            WireValue::Array(items) => stack.extend(items),
            WireValue::Map(entries) => {
                entries.shuffle(editor.rng);
                stack.extend(entries.iter_mut().map(|(_, value)| value));
            }
            _ => {}
        }
    }
}
