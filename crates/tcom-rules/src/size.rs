//! How much room rules take. The limits hold for the live ones, and again for the spent ones that
//! are remembered.

use crate::Rule;
use crate::json::count_values;
use crate::pattern::{MAX_REGEXES, count_regexes};

pub const MAX_RULES: usize = 1000;
pub const MAX_VALUES: usize = 500_000;
const LIMITS: [(usize, &str); 4] = [
    (MAX_RULES, "rules"),
    (16 << 20, "bytes of rules"),
    (MAX_VALUES, "values in rules"),
    (MAX_REGEXES, "regular expressions"),
];

/// A figure for each of the limits.
#[derive(Debug, Clone, Copy)]
pub struct Size([usize; 4]);

impl Size {
    pub fn of(rule: &Rule) -> Self {
        let text = serde_json::to_vec(rule).unwrap_or_default();
        Self([
            1,
            text.len(),
            count_values(&text),
            count_regexes(&rule.when),
        ])
    }

    /// The first limit that these are beyond together, in words.
    pub fn exceeded(sizes: impl Iterator<Item = Self>) -> Option<String> {
        let sums = sizes.fold([0; 4], |sums, Self(own)| {
            std::array::from_fn(|index| sums[index] + own[index])
        });
        LIMITS
            .into_iter()
            .zip(sums)
            .find(|((most, _), sum)| sum > most)
            .map(|((most, what), _)| format!("{most} {what}"))
    }
}
