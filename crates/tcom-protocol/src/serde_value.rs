//! Values to and from the formats of serde, with the limits and conventions of [`crate::msgpack`].

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::msgpack::{MAX_DEPTH, MAX_VALUES, whole_number};
use crate::{Table, Value};

/// Reads a value from any self-describing format.
pub fn read_value<'de, D: de::Deserializer<'de>>(source: D) -> Result<Value, D::Error> {
    Reader {
        depth: 0,
        values_left: &Cell::new(MAX_VALUES),
    }
    .deserialize(source)
}

/// Builds a [`Value`], and counts its depth and size on the way.
#[derive(Clone, Copy)]
struct Reader<'a> {
    depth: usize,
    values_left: &'a Cell<usize>,
}

impl Reader<'_> {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!(
                "it nests more than {MAX_DEPTH} deep"
            )));
        }
        Ok(Self {
            depth: self.depth + 1,
            ..self
        })
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, source: D) -> Result<Value, D::Error> {
        let left = self.values_left.get().checked_sub(1);
        let too_many = || de::Error::custom(format_args!("it holds more than {MAX_VALUES} values"));
        self.values_left.set(left.ok_or_else(too_many)?);
        source.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("nil, a boolean, a number, a string, an array or a map")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Nil)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.into()))
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Value, E> {
        Ok(Value::string(bytes.to_vec()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let reader = self.deeper()?;
        let mut items = Vec::new();
        while let Some(item) = source.next_element_seed(reader)? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let reader = self.deeper()?;
        let mut table = Table::default();
        while let Some((key, value)) = source.next_entry_seed(reader, reader)? {
            table.push(key, value);
        }
        Ok(Value::Table(table))
    }
}

/// A value or a table, written with integers for its whole numbers.
pub struct Plain<'a, T>(pub &'a T);

impl Serialize for Plain<'_, Value> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Nil => out.serialize_unit(),
            Value::Bool(flag) => out.serialize_bool(*flag),
            Value::Number(number) => match whole_number(*number) {
                Some(whole) => out.serialize_i64(whole),
                None => out.serialize_f64(*number),
            },
            Value::Text(text) => out.serialize_str(text),
            Value::Binary(bytes) => out.serialize_bytes(bytes),
            Value::List(items) => out.collect_seq(items.iter().map(Plain)),
            Value::Table(table) => Plain(table).serialize(out),
            Value::EmptyMap => out.serialize_map(Some(0))?.end(),
        }
    }
}

impl Serialize for Plain<'_, Table> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.0.entries() {
            [] => out.collect_seq([(); 0]),
            entries => out.collect_map(
                entries
                    .iter()
                    .map(|(key, value)| (Plain(key), Plain(value))),
            ),
        }
    }
}
