//! The action `split_bytes`, which the server's writer carries out.

use rand::seq::IndexedRandom;

use super::Action;
use crate::delivery::Transmission;
use crate::parameter::Whole;
use crate::then::definition::{Compatibility, Definition, Effect, Usage};
use crate::then::fault::{Fault, FaultInput, Needs};

pub type ChunkBytes = Whole<1>;

pub const DEFINITION: Definition<ChunkBytes> = Definition {
    description: "Sends the reply in pieces of this size, with pauses between them. \
                  After 64 pieces the rest\nfollows whole.",
    usage: Usage::new(Compatibility::NeedsReply),
    effect: Effect::OnTransport(split),
    faults: &[Fault::new("split", Needs::Reply, random_split)
        .legal()
        .needing_repeats()
        .depending_on_scheduling()],
};

fn split(chunk_bytes: &ChunkBytes, transmission: &mut Transmission) {
    transmission.delivery.chunk_bytes = Some(chunk_bytes.0 as usize);
}

fn random_split(input: &mut FaultInput) -> Vec<Action> {
    let chunk_bytes = [1, 3, 7, 20]
        .choose(input.rng)
        .expect("the list is not empty");
    vec![Action::SplitBytes(Whole(*chunk_bytes))]
}
