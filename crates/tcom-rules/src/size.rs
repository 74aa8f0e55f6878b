//! Limits on the memory that rules take.
//!
//! The limits apply to the active rules together, and separately to the spent rules that are still
//! listed.

use crate::Rule;
use crate::json::count_values;
use crate::pattern::{MAX_REGEXES, count_regexes};

pub const MAX_RULES: usize = 1000;
/// Maximum total length of the rules as JSON.
const MAX_JSON_BYTES: usize = 16 << 20;
/// Maximum number of JSON values, in all rules together and in one parsed document.
pub const MAX_VALUES: usize = 500_000;

/// How much one rule, or several together, count towards each limit.
#[derive(Debug, Clone, Copy, Default)]
pub struct RuleSize {
    rules: usize,
    json_bytes: usize,
    values: usize,
    regexes: usize,
}

impl RuleSize {
    pub fn of(rule: &Rule) -> Self {
        let json = serde_json::to_vec(rule).unwrap_or_default();
        Self {
            rules: 1,
            json_bytes: json.len(),
            values: count_values(&json),
            regexes: count_regexes(&rule.when),
        }
    }

    /// Describes the first limit that the sum of `sizes` exceeds, such as "1000 rules".
    pub fn exceeded_limit(sizes: impl Iterator<Item = Self>) -> Option<String> {
        let mut total = Self::default();
        for size in sizes {
            total.rules += size.rules;
            total.json_bytes += size.json_bytes;
            total.values += size.values;
            total.regexes += size.regexes;
        }

        if total.rules > MAX_RULES {
            Some(format!("{MAX_RULES} rules"))
        } else if total.json_bytes > MAX_JSON_BYTES {
            Some(format!("{MAX_JSON_BYTES} bytes of rules"))
        } else if total.values > MAX_VALUES {
            Some(format!("{MAX_VALUES} values in rules"))
        } else if total.regexes > MAX_REGEXES {
            Some(format!("{MAX_REGEXES} regular expressions"))
        } else {
            None
        }
    }
}
