//! MessagePack, read as leniently and written as oddly as the game does it.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::{Dialect, Table, Value};

/// How deep arrays and maps may nest.
pub const MAX_DEPTH: usize = 64;
/// How many values one message may hold. A value takes one byte on the wire, but 32 in memory.
pub const MAX_VALUES: usize = 4_000_000;
/// An announced length is the client's word, so no more than this is reserved for it.
const TRUSTED_LENGTH: usize = 256;

/// Why a payload is no message.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    /// Not MessagePack, or past a limit.
    #[error("The message cannot be read as MessagePack: {0}.")]
    Invalid(#[from] rmp_serde::decode::Error),
    /// The length prefix covers less than one value.
    #[error("The frame ends in the middle of its message.")]
    CutShort,
    /// The length prefix covers more than one value.
    #[error("The message is followed by {0} more bytes in its frame.")]
    TrailingBytes(usize),
    /// One value, but no map.
    #[error("The message is not a map.")]
    NotAMap,
}

/// Reads the one map that a frame holds.
pub fn decode(mut payload: &[u8]) -> Result<Table, DecodeError> {
    use rmp_serde::decode::Error::{InvalidDataRead, InvalidMarkerRead};
    let value = read_value(&mut rmp_serde::Deserializer::new(&mut payload)).map_err(|error| match error {
        InvalidMarkerRead(_) | InvalidDataRead(_) => DecodeError::CutShort,
        other => other.into(),
    })?;
    match value {
        _ if !payload.is_empty() => Err(DecodeError::TrailingBytes(payload.len())),
        Value::Table(table) => Ok(table),
        Value::List(items) if items.is_empty() => Ok(Table::default()),
        _ => Err(DecodeError::NotAMap),
    }
}

/// Writes a message in the encoding that `dialect` asks for.
pub fn encode(message: &Table, dialect: &Dialect) -> Vec<u8> {
    let mut payload = Vec::with_capacity(message.entries().iter().map(room_bytes).sum());
    Encoded(message, dialect)
        .serialize(&mut rmp_serde::Serializer::new(&mut payload))
        .expect("writing to memory cannot fail, and every length is known");
    payload
}

/// Mostly enough for an entry, so that an image is not copied again while its payload grows.
fn room_bytes((_, value): &(Value, Value)) -> usize {
    48 + value.as_bytes().map_or_else(|| value.entries().iter().map(room_bytes).sum(), <[u8]>::len)
}

/// Reads a value from any self-describing format, within this module's limits.
pub fn read_value<'de, D: de::Deserializer<'de>>(source: D) -> Result<Value, D::Error> {
    Reader { depth: 0, values_left: &Cell::new(MAX_VALUES) }.deserialize(source)
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    depth: usize,
    values_left: &'a Cell<usize>,
}

impl Reader<'_> {
    fn deeper<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!("it nests more than {MAX_DEPTH} deep")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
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
        Ok(text.to_owned().into())
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Value, E> {
        Ok(Value::string(bytes.to_vec()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let reader = self.deeper()?;
        let mut items = Vec::with_capacity(source.size_hint().unwrap_or_default().min(TRUSTED_LENGTH));
        while let Some(item) = source.next_element_seed(reader)? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut source: A) -> Result<Value, A::Error> {
        let reader = self.deeper()?;
        let mut table = Table::with_capacity(source.size_hint().unwrap_or_default().min(TRUSTED_LENGTH));
        while let Some((key, value)) = source.next_entry_seed(reader, reader)? {
            table.push(key, value);
        }
        Ok(Value::Table(table))
    }
}

/// A value or table as a dialect writes it. Also serves formats other than MessagePack.
pub struct Encoded<'a, T>(pub &'a T, pub &'a Dialect);

impl Serialize for Encoded<'_, Value> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        const LARGEST_EXACT_INTEGER: f64 = (1_u64 << 53) as f64;
        let Self(value, dialect) = *self;
        match value {
            Value::Nil => out.serialize_unit(),
            Value::Bool(flag) => out.serialize_bool(*flag),
            Value::Number(number)
                if dialect.plain_values && number.fract() == 0.0 && number.abs() <= LARGEST_EXACT_INTEGER =>
            {
                out.serialize_i64(*number as i64)
            }
            // Adding zero turns -0.0 into 0.0, as the game's encoder does.
            Value::Number(number) => out.serialize_f64(number + 0.0),
            Value::Text(text) if dialect.plain_values => out.serialize_str(text),
            Value::Text(text) => out.serialize_bytes(text.as_bytes()),
            Value::Binary(bytes) => out.serialize_bytes(bytes),
            Value::List(items) => out.collect_seq(items.iter().map(|item| Encoded(item, dialect))),
            Value::Table(table) => Encoded(table, dialect).serialize(out),
            Value::EmptyMap => out.serialize_map(Some(0))?.end(),
        }
    }
}

impl Serialize for Encoded<'_, Table> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(table, dialect) = *self;
        if table.is_empty() {
            return out.collect_seq([(); 0]);
        }
        let mut map = out.serialize_map(Some(table.entries().len()))?;
        for (key, value) in table.entries() {
            // Clients turn bin values into text, but not bin keys.
            match key.as_text() {
                Some(text) => map.serialize_key(text)?,
                None => map.serialize_key(&Encoded(key, dialect))?,
            }
            map.serialize_value(&Encoded(value, dialect))?;
        }
        map.end()
    }
}
