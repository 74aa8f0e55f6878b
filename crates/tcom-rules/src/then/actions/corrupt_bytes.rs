//! The action `corrupt_bytes`, which changes random bytes of a reply.

use rand::Rng as _;

use super::Action;
use crate::Rng;
use crate::parameter::Whole;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::fault::{Fault, Needs};

pub type ByteCount = Whole<1, 1_000_000>;

pub const DEFINITION: Definition<ByteCount> = Definition {
    description: "Changes this many bytes of the reply, but not its length.",
    usage: Usage::new(Compatibility::NeedsReply),
    effect: Effect::OnPayload(|count, payload, rng| corrupt(payload, count.0, rng)),
    faults: &[Fault::new("corrupt", Needs::Reply, |input| {
        vec![Action::CorruptBytes(Whole(input.rng.random_range(1..=4)))]
    })],
};

fn corrupt(payload: &mut [u8], count: u32, rng: &mut Rng) {
    if payload.is_empty() {
        return;
    }
    let last_index = u32::try_from(payload.len() - 1).unwrap_or(u32::MAX);
    for _ in 0..count {
        // The mask is never zero, so the byte always changes.
        let mask = rng.random_range(1..=u8::MAX);
        let index = rng.random_range(0..=last_index) as usize;
        payload[index] ^= mask;
    }
}
