//! The action `truncate_bytes`, which sends only the start of the first reply.

use super::Action;
use crate::delivery::Transmission;
use crate::parameter::Whole;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::fault::{Fault, FaultInput, Needs};

pub type ByteCount = Whole<0>;

pub const DEFINITION: Definition<ByteCount> = Definition {
    description: "Sends only this many bytes of the reply's frame, and never all.",
    usage: Usage::new(Compatibility::Truncates),
    effect: Effect::OnTransport(truncate),
    faults: &[
        Fault::new("close-mid-reply", Needs::Reply, |input| {
            vec![random_cut(input), Action::Close(true)]
        }),
        Fault::new("reset-mid-reply", Needs::Reply, |input| {
            vec![random_cut(input), Action::Reset(true)]
        }),
        Fault::new("truncate", Needs::Reply, |input| vec![random_cut(input)]),
    ],
};

fn truncate(count: &ByteCount, transmission: &mut Transmission) {
    // A truncated frame always loses at least its last byte.
    let max_bytes = transmission.first_frame_bytes.saturating_sub(1);
    transmission.bytes.truncate(max_bytes.min(count.0 as usize));
    transmission.frames.clear();
    transmission.is_truncated = true;
}

fn random_cut(input: &FaultInput) -> Action {
    Action::TruncateBytes(Whole(input.cut_after_bytes))
}
