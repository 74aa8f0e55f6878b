//! Whole numbers as people and their programs write them: `200.0` is as good as `200`.

use std::fmt;
use std::str::FromStr;

use serde::de::{Error, Unexpected, Visitor};
use serde::{Deserialize, Deserializer};

/// Parses a whole number from a command-line argument.
pub fn parse<T: FromStr>(text: &str) -> Option<T> {
    let (digits, fraction) = text.trim().split_once('.').unwrap_or((text.trim(), ""));
    if fraction.bytes().any(|digit| digit != b'0') {
        return None;
    }
    digits.parse().ok()
}

/// Reads an unsigned integer, for use in `#[serde(deserialize_with)]`.
pub fn required<'de, D: Deserializer<'de>, T: TryFrom<u64>>(source: D) -> Result<T, D::Error> {
    Whole::deserialize(source)?.narrow()
}

/// Reads an optional unsigned integer, for use in `#[serde(deserialize_with)]`. The field also
/// needs `#[serde(default)]`.
pub fn optional<'de, D: Deserializer<'de>, T: TryFrom<u64>>(
    source: D,
) -> Result<Option<T>, D::Error> {
    Option::<Whole>::deserialize(source)?
        .map(Whole::narrow)
        .transpose()
}

struct Whole(u64);

impl Whole {
    fn narrow<T: TryFrom<u64>, E: Error>(self) -> Result<T, E> {
        T::try_from(self.0).map_err(|_| E::custom(format_args!("{} is out of range", self.0)))
    }
}

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_any(WholeVisitor)
    }
}

struct WholeVisitor;

impl Visitor<'_> for WholeVisitor {
    type Value = Whole;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a whole number from 0")
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Whole, E> {
        Ok(Whole(number))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Whole, E> {
        number
            .try_into()
            .map(Whole)
            .map_err(|_| E::invalid_value(Unexpected::Signed(number), &self))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Whole, E> {
        match crate::msgpack::whole_number(number) {
            Some(whole) => self.visit_i64(whole),
            None => Err(E::invalid_value(Unexpected::Float(number), &self)),
        }
    }
}
