//! Seeded randomness. A draw depends on what it is for, and never on earlier draws.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

/// The random number generator of rules and faults.
pub type Rng = ChaCha8Rng;

/// Returns the generator for draw number `index` of the stream `stream_id`.
pub fn derive_rng(seed: u64, stream_id: u64, index: u64) -> Rng {
    let words = [seed, stream_id, index].map(u64::to_le_bytes);
    let mut key = [0; 32];
    key[..24].copy_from_slice(words.as_flattened());
    Rng::from_seed(key)
}

/// Derives the id of a random stream from a value, by hashing the value's JSON.
pub fn stream_id(value: &impl Serialize) -> u64 {
    tcom_protocol::name_hash(serde_json::to_vec(value).unwrap_or_default())
}
