//! Summarises a message in a few bytes, so that most unequal messages need not be compared in full.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use tcom_protocol::{Table, Value};

use super::strings::{NUMBER, PREFAB_PATH};
use super::{Comparison, key_text, with_child_path};

/// Larger numbers are left out of the sum, so that it stays finite as an `f32`.
const MAX_SUMMED_MAGNITUDE: f64 = 1e30;

/// A summary of a message, by which most other messages can be ruled out without reading them.
///
/// Messages that count as equal have the same shape, and sums that differ by at most the tolerance.
#[derive(Debug, Clone, Copy, Default)]
pub struct Fingerprint {
    /// A hash of the message's keys, flags and `type` fields.
    pub shape: u64,
    /// A weighted sum of the message's numbers, and of hashes of its strings.
    pub sum: f64,
    /// How far the sum of an equal message can be from `sum`, even after it is rounded to an `f32`.
    pub sum_tolerance: f64,
}

impl Comparison {
    /// Computes the fingerprint of a message under these rules.
    pub fn fingerprint(&self, message: &Table) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        self.add_table(&mut String::new(), message, &mut fingerprint);
        fingerprint
    }

    fn add_table(&self, path: &mut String, table: &Table, fingerprint: &mut Fingerprint) {
        for (key, value) in table.entries() {
            with_child_path(path, key_text(key), |path| {
                self.add_value(path, value, fingerprint);
            });
        }
    }

    fn add_value(&self, path: &mut String, value: &Value, fingerprint: &mut Fingerprint) {
        if self.is_ignored(path) {
            return;
        }
        match value {
            Value::Table(table) => self.add_table(path, table, fingerprint),
            Value::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    with_child_path(path, index, |path| self.add_value(path, item, fingerprint));
                }
            }
            _ => self.add_leaf(path, value, fingerprint),
        }
    }

    fn add_leaf(&self, path: &str, value: &Value, fingerprint: &mut Fingerprint) {
        let rounding_error = f64::from(f32::EPSILON);
        let value_shape: u64 = match value {
            Value::Number(number) if number.abs() < MAX_SUMMED_MAGNITUDE => {
                // Each field has its own weight from 1 to 2, so that swapped values change the sum.
                let weight = 1.0 + (hash(path) % 1000) as f64 / 1000.0;
                fingerprint.sum += weight * number;
                fingerprint.sum_tolerance +=
                    weight * number.abs().max(1.0) * (self.tolerance + rounding_error);
                0
            }
            Value::Text(text) if path.ends_with("type") => hash(text),
            // Other strings go into the sum, because a recording may hold a million different ones,
            // and each would otherwise make a shape of its own.
            Value::Text(text) => {
                let masked = self.mask(path, text);
                let text_hash = if path == PREFAB_PATH {
                    hash(NUMBER.replace_all(&masked, ""))
                } else {
                    hash(&masked)
                };
                let term = (text_hash % (1 << 20)) as f64 / 1024.0;
                fingerprint.sum += term;
                fingerprint.sum_tolerance += term * rounding_error;
                1
            }
            Value::Bool(flag) => hash(flag),
            _ => 0,
        };
        // The hashes are added, so that the order of the keys does not matter.
        fingerprint.shape = fingerprint.shape.wrapping_add(hash((path, value_shape)));
    }
}

/// Hashes a value with fixed keys, so that the result is the same in every run.
fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
