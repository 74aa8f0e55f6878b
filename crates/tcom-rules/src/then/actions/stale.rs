//! The action `stale`, which repeats an earlier reply. The rule set caches replies for this action.

use tcom_protocol::{Reply, msgpack};

use super::reply::without_id;
use crate::then::definition::{Compatibility, Definition, Effect, StubInput, Usage};

pub const DEFINITION: Definition<bool> = Definition {
    description: "The last reply to an equal request, if there was one. \
                  The request is then not served.",
    usage: Usage::new(Compatibility::NeedsReply),
    effect: Effect::InsteadOfReply(repeat_cached_replies),
    faults: &[],
};

fn repeat_cached_replies(_: &bool, input: &StubInput) -> Option<Vec<Reply>> {
    input
        .cached_replies?
        .iter()
        .map(|payload| {
            let mut reply = msgpack::decode_reply(payload).ok()?;
            reply.keep_empty_maps();
            Some(without_id(reply))
        })
        .collect()
}
