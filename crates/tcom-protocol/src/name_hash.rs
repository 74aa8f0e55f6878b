//! Turns a name into the key of a random stream.

/// Hashes a name with FNV-1a, which unlike the standard hasher is the same in every release.
pub fn name_hash(name: impl AsRef<[u8]>) -> u64 {
    let add = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    name.as_ref().iter().fold(0xcbf2_9ce4_8422_2325, add)
}
