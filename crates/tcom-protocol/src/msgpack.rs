//! MessagePack, read as leniently and written as oddly as the game does it.
//!
//! The game's codec is `common/libs/lua-MessagePack/MessagePack.lua`. This module works on `rmp`'s
//! markers and not through serde, whose layers cost more than all else in a small request.

use rmp::Marker;
use rmp::encode::{self, ByteBuf};

use crate::{Dialect, Table, Value};

/// How deep arrays and maps may nest.
pub const MAX_DEPTH: usize = 64;
/// How many values one message may hold. A value takes one byte on the wire, but 32 in memory.
pub const MAX_VALUES: usize = 4_000_000;
/// How many values a reply may hold, since it may describe a whole map.
pub const MAX_REPLY_VALUES: usize = 8_000_000;
/// The most items that are reserved for an array or a map, whose announced length may be false.
const MAX_RESERVED_ITEMS: usize = 256;
/// The most unused capacity that an encoded payload keeps.
const MAX_SPARE_BYTES: usize = 64 << 10;

/// Why a payload is no message.
#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    /// An extension type, or the one byte that MessagePack never uses.
    #[error(
        "The message cannot be read as MessagePack: \
         the game knows no value that starts with {0:#04x}."
    )]
    UnknownMarker(u8),
    /// The message nests deeper than [`MAX_DEPTH`].
    #[error("The message cannot be read as MessagePack: it nests more than {MAX_DEPTH} deep.")]
    TooDeep,
    /// The message holds more values than the given limit.
    #[error("The message cannot be read as MessagePack: it holds more than {0} values.")]
    TooMany(usize),
    /// The length prefix covers less than one value.
    #[error("The frame ends in the middle of its message.")]
    CutShort,
    /// The length prefix covers more than one value.
    #[error("The message is followed by {0} more bytes in its frame.")]
    TrailingBytes(usize),
    /// The payload begins with a brace, which no MessagePack map does.
    #[error("The message looks like JSON. Send it as MessagePack.")]
    Json,
    /// The payload is one value, but not a map.
    #[error("The message is not a map.")]
    NotAMap,
}

/// Reads the one map that a frame holds.
pub fn decode(payload: &[u8]) -> Result<Table, DecodeError> {
    decode_within(payload, MAX_VALUES)
}

/// Reads the one map that a frame holds, within the higher limit of a reply.
pub fn decode_reply(payload: &[u8]) -> Result<Table, DecodeError> {
    decode_within(payload, MAX_REPLY_VALUES)
}

fn decode_within(payload: &[u8], max_values: usize) -> Result<Table, DecodeError> {
    let mut reader = Reader {
        rest: payload,
        values_left: max_values,
        max_values,
    };
    match reader.value(0)? {
        _ if payload.starts_with(b"{") => Err(DecodeError::Json),
        _ if !reader.rest.is_empty() => Err(DecodeError::TrailingBytes(reader.rest.len())),
        Value::Table(table) => Ok(table),
        Value::List(items) if items.is_empty() => Ok(Table::default()),
        _ => Err(DecodeError::NotAMap),
    }
}

struct Reader<'a> {
    rest: &'a [u8],
    values_left: usize,
    max_values: usize,
}

impl Reader<'_> {
    #[inline(always)]
    fn take<const BYTES: usize>(&mut self) -> Result<[u8; BYTES], DecodeError> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(DecodeError::CutShort)?;
        self.rest = rest;
        Ok(*bytes)
    }

    /// Reads one value. Floats and short strings, which are most of a reply, take an inlined path.
    #[inline(always)]
    fn value(&mut self, depth: usize) -> Result<Value, DecodeError> {
        self.values_left = self
            .values_left
            .checked_sub(1)
            .ok_or(DecodeError::TooMany(self.max_values))?;
        let [first] = self.take()?;
        match Marker::from_u8(first) {
            Marker::F64 => Ok(f64::from_be_bytes(self.take()?).into()),
            Marker::FixStr(length) => self.string(length.into()),
            other => self.other_value(other, depth),
        }
    }

    fn other_value(&mut self, marker: Marker, depth: usize) -> Result<Value, DecodeError> {
        use Marker::*;
        let length = match marker {
            FixArray(length) | FixMap(length) => length.into(),
            Str8 | Bin8 => u8::from_be_bytes(self.take()?).into(),
            Str16 | Bin16 | Array16 | Map16 => u16::from_be_bytes(self.take()?).into(),
            Str32 | Bin32 | Array32 | Map32 => u32::from_be_bytes(self.take()?) as usize,
            _ => 0,
        };
        Ok(Value::Number(match marker {
            Null => return Ok(Value::Nil),
            True | False => return Ok((marker == True).into()),
            Str8 | Str16 | Str32 | Bin8 | Bin16 | Bin32 => return self.string(length),
            FixArray(_) | Array16 | Array32 | FixMap(_) | Map16 | Map32 if depth == MAX_DEPTH => {
                return Err(DecodeError::TooDeep);
            }
            FixArray(_) | Array16 | Array32 => {
                let mut items = Vec::with_capacity(length.min(MAX_RESERVED_ITEMS));
                for _ in 0..length {
                    items.push(self.value(depth + 1)?);
                }
                return Ok(items.into());
            }
            FixMap(_) | Map16 | Map32 => {
                let mut table = Table::with_capacity(length.min(MAX_RESERVED_ITEMS));
                for _ in 0..length {
                    table.push(self.value(depth + 1)?, self.value(depth + 1)?);
                }
                return Ok(table.into());
            }
            FixPos(number) => number.into(),
            FixNeg(number) => number.into(),
            U8 => u8::from_be_bytes(self.take()?).into(),
            U16 => u16::from_be_bytes(self.take()?).into(),
            U32 => u32::from_be_bytes(self.take()?).into(),
            U64 => u64::from_be_bytes(self.take()?) as f64,
            I8 => i8::from_be_bytes(self.take()?).into(),
            I16 => i16::from_be_bytes(self.take()?).into(),
            I32 => i32::from_be_bytes(self.take()?).into(),
            I64 => i64::from_be_bytes(self.take()?) as f64,
            F32 => f32::from_be_bytes(self.take()?).into(),
            _ => return Err(DecodeError::UnknownMarker(marker.to_u8())),
        }))
    }

    #[inline(always)]
    fn string(&mut self, length: usize) -> Result<Value, DecodeError> {
        let bytes = self.rest.split_off(..length).ok_or(DecodeError::CutShort)?;
        Ok(str::from_utf8(bytes).map_or_else(
            |_| Value::Binary(bytes.to_vec()),
            |text| Value::Text(text.into()),
        ))
    }
}

/// Writes a message in the encoding that `dialect` asks for.
pub fn encode(message: &Table, dialect: &Dialect) -> Vec<u8> {
    let mut writer = Writer {
        out: ByteBuf::with_capacity(estimate_bytes(message, 2)),
        is_plain: dialect.plain_values,
    };
    writer.table(message);
    let mut payload = writer.out.into_vec();
    // A payload that has grown may hold twice its size, while the limits on unread replies count
    // only its length.
    if payload.capacity() - payload.len() > MAX_SPARE_BYTES {
        payload.shrink_to_fit();
    }
    payload
}

/// Estimates the encoded size, so that an image is not copied again while its payload grows.
/// Images lie near the top of a reply, so the search stops `depth` levels down.
fn estimate_bytes(table: &Table, depth: usize) -> usize {
    let entry_bytes = |(_, value): &(Value, Value)| match value {
        Value::Binary(bytes) => bytes.len(),
        Value::Table(inner) if depth > 0 => estimate_bytes(inner, depth - 1),
        Value::Table(inner) => 32 * inner.entries().len(),
        _ => 0,
    };
    48 * table.entries().len() + table.entries().iter().map(entry_bytes).sum::<usize>()
}

/// The number as an integer, if it is one that a float holds exactly.
pub(crate) fn whole_number(number: f64) -> Option<i64> {
    let whole = number as i64;
    let is_exact = whole as f64 == number && whole.unsigned_abs() <= 1 << 53;
    is_exact.then_some(whole)
}

struct Writer {
    out: ByteBuf,
    is_plain: bool,
}

// Writing to memory cannot fail, which is why every result is ignored.
impl Writer {
    /// Writes one value. Floats, which are most of a reply, take an inlined path.
    #[inline(always)]
    fn value(&mut self, value: &Value) {
        match value {
            // Adding zero turns -0.0 into 0.0, as the game's encoder does.
            Value::Number(number) if !self.is_plain => {
                let _ = encode::write_f64(&mut self.out, number + 0.0);
            }
            _ => self.other_value(value),
        }
    }

    fn other_value(&mut self, value: &Value) {
        match value {
            Value::Nil => {
                let _ = encode::write_nil(&mut self.out);
            }
            Value::Bool(flag) => {
                let _ = encode::write_bool(&mut self.out, *flag);
            }
            Value::Number(number) => match whole_number(*number) {
                Some(whole) => {
                    let _ = encode::write_sint(&mut self.out, whole);
                }
                None => {
                    let _ = encode::write_f64(&mut self.out, *number);
                }
            },
            Value::Text(text) if self.is_plain => {
                let _ = encode::write_str(&mut self.out, text);
            }
            Value::Text(text) => {
                let _ = encode::write_bin(&mut self.out, text.as_bytes());
            }
            Value::Binary(bytes) => {
                let _ = encode::write_bin(&mut self.out, bytes);
            }
            Value::List(items) => {
                let _ = encode::write_array_len(&mut self.out, items.len() as u32);
                for item in items {
                    self.value(item);
                }
            }
            Value::Table(table) => self.table(table),
            Value::EmptyMap => {
                let _ = encode::write_map_len(&mut self.out, 0);
            }
        }
    }

    fn table(&mut self, table: &Table) {
        // Lua cannot tell an empty map from an empty array, and the game sends an array.
        if table.is_empty() {
            let _ = encode::write_array_len(&mut self.out, 0);
            return;
        }
        let _ = encode::write_map_len(&mut self.out, table.entries().len() as u32);
        for (key, value) in table.entries() {
            match key.as_text() {
                // BeamNGpy turns bin values into text, but not bin keys (connection/connection.py).
                Some(text) => {
                    let _ = encode::write_str(&mut self.out, text);
                }
                None => self.value(key),
            }
            self.value(value);
        }
    }
}
