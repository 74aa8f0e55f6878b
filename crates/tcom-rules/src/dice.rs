//! Seeded chance that depends on what is drawn for, and not on what was drawn before.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;

/// A source of chance.
pub type Dice = ChaCha8Rng;

/// The nth draw for a subject.
pub fn roll(seed: u64, subject: u64, nth: u64) -> Dice {
    let mut key = [0; 32];
    key[..24].copy_from_slice([seed, subject, nth].map(u64::to_le_bytes).as_flattened());
    Dice::from_seed(key)
}

/// A hash of its JSON.
pub fn subject(value: &impl Serialize) -> u64 {
    tcom_protocol::name_hash(serde_json::to_vec(value).unwrap_or_default())
}
