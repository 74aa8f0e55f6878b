//! Vectors and quaternions in data files.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

/// A list of exactly `N` numbers. A plain array would silently drop surplus numbers.
#[derive(Debug, Clone, Copy)]
pub(super) struct Numbers<const N: usize>(pub [f64; N]);

impl<'de, const N: usize> Deserialize<'de> for Numbers<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let numbers = Vec::<f64>::deserialize(deserializer)?;
        let count = numbers.len();
        numbers
            .try_into()
            .map(Self)
            .map_err(|_| D::Error::custom(wrong_count_message(N, count)))
    }
}

impl<const N: usize> JsonSchema for Numbers<N>
where
    [f64; N]: JsonSchema,
{
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        <[f64; N]>::schema_name()
    }

    fn json_schema(schemas: &mut SchemaGenerator) -> Schema {
        <[f64; N]>::json_schema(schemas)
    }
}

pub(super) fn wrong_count_message(expected: usize, found: usize) -> String {
    // A decimal comma turns one number into two.
    let hint = if found > expected {
        "; write decimals with a point, as in 10.5"
    } else {
        ""
    };
    format!("expected {expected} numbers, but there are {found}{hint}")
}

/// Refuses a quaternion that holds an angle by mistake, such as `[0, 0, 90, 1]`.
pub(super) fn check_quaternion(Numbers(xyzw): Numbers<4>) -> Result<[f64; 4], String> {
    if xyzw.iter().any(|component| component.abs() > 1.001) {
        return Err(format!(
            "must be a quaternion, whose parts lie from -1 to 1, not {xyzw:?}; \
            it holds no degrees or radians, and a quarter turn is [0, 0, 0.7071, 0.7071]"
        ));
    }
    Ok(xyzw)
}
