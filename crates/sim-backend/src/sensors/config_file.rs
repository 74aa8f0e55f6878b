//! Reads the files that the game's sensor editors save.
//!
//! Such a file is JSON. Its `data` field holds one value in the game's packed text format
//! (common/lpack.lua): an `a`, the value, and a `~`. The first character of a value gives its type:
//!
//! | Tag | Value |
//! |---|---|
//! | `-`, `=` | a positive or a negative number |
//! | `\|`, `~` | true or false |
//! | `A` to `I` | a string: its length in 1 to 9 digits, and then its bytes |
//! | `^`, `&` | a vector of three numbers, or a quaternion of four |
//! | `[` | a list: the number of items, perhaps `,` and a number of `:` pairs, and then those |
//! | `{` | a map: the number of pairs, and then each key and value |

use tcom_protocol::msgpack::{MAX_DEPTH, MAX_VALUES};
use tcom_protocol::serde_value::read_value;
use tcom_protocol::{Table, Value};

/// Returns the value that is packed in a file. A vector becomes a table of `x`, `y` and `z`.
pub fn read(text: &str) -> Result<Value, String> {
    let not_json = |error| format!("it is not JSON that can be read: {error}");
    let mut deserializer = serde_json::Deserializer::from_str(text);
    let file = read_value(&mut deserializer).map_err(not_json)?;
    deserializer.end().map_err(not_json)?;

    let packed = file["data"]
        .as_text()
        .and_then(|data| data.strip_prefix('a'))
        .ok_or("its \"data\" must be a packed text that starts with 'a'")?;
    let mut unpacker = Unpacker {
        rest: packed,
        value_count: 0,
    };
    let value = unpacker.read_value(0);
    if unpacker.value_count > MAX_VALUES {
        return Err(format!("its \"data\" holds more than {MAX_VALUES} values"));
    }
    match value {
        Some(value) if unpacker.rest.trim_end() == "~" => Ok(value),
        _ => {
            let offset = packed.len() - unpacker.rest.len() + 1;
            Err(format!(
                "its \"data\" cannot be unpacked near byte {offset}"
            ))
        }
    }
}

/// A parser of packed text. Its methods return `None` for text that is malformed or over a limit.
struct Unpacker<'a> {
    /// The text that has not been read yet.
    rest: &'a str,
    value_count: usize,
}

impl<'a> Unpacker<'a> {
    /// Consumes and returns the next `length` bytes.
    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    /// Consumes `token` if it comes next, and returns whether it did.
    fn skip(&mut self, token: char) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Reads the number of entries in a list or a map. The game writes zero as no digit at all.
    fn read_count(&mut self) -> Option<usize> {
        let length = self.rest.bytes().take_while(u8::is_ascii_digit).count();
        if length == 0 {
            return Some(0);
        }
        self.take(length)?.parse().ok()
    }

    /// Reads a finite number, which has no sign.
    fn read_number(&mut self) -> Option<f64> {
        // A minus is also the tag of the next number, so it counts only in an exponent.
        let bytes = self.rest.as_bytes();
        let is_in_number = |&index: &usize| {
            b"0123456789.e+".contains(&bytes[index]) || bytes[..=index].ends_with(b"e-")
        };
        let length = (0..bytes.len()).take_while(is_in_number).count();
        let number: f64 = self.take(length)?.parse().ok()?;
        number.is_finite().then_some(number)
    }

    /// Reads a value that is nested in `depth` others.
    fn read_value(&mut self, depth: usize) -> Option<Value> {
        self.value_count += 1;
        let tag = self.take(1)?.as_bytes()[0];
        if depth >= MAX_DEPTH || self.value_count > MAX_VALUES {
            return None;
        }
        let value = match tag {
            b'-' => self.read_number()?.into(),
            b'=' => (-self.read_number()?).into(),
            b'|' => true.into(),
            b'~' => false.into(),
            b'A'..=b'I' => {
                let digit_count = usize::from(tag - b'A') + 1;
                let length = self.take(digit_count)?.parse().ok()?;
                self.take(length)?.to_owned().into()
            }
            b'^' => self.read_vector(&["x", "y", "z"], depth)?.into(),
            b'&' => self.read_vector(&["x", "y", "z", "w"], depth)?.into(),
            b'[' => self.read_list(depth)?,
            b'{' => self.read_map(depth)?.into(),
            _ => return None,
        };
        Some(value)
    }

    fn read_vector(&mut self, axes: &[&'static str], depth: usize) -> Option<Table> {
        let mut vector = Table::default();
        for axis in axes {
            vector.push(*axis, self.read_value(depth + 1)?.as_number()?);
        }
        Some(vector)
    }

    /// Reads a list. If it also has keyed entries, it becomes a table whose items have the keys 1,
    /// 2 and so on, as in Lua.
    fn read_list(&mut self, depth: usize) -> Option<Value> {
        let item_count = self.read_count()?;
        let pair_count = if self.skip(',') {
            self.read_count()?
        } else {
            0
        };

        let mut items = Vec::new();
        let mut pairs = Table::default();
        for _ in 0..item_count.checked_add(pair_count)? {
            if self.skip(':') {
                let key = self.read_value(depth + 1)?;
                pairs.push(key, self.read_value(depth + 1)?);
            } else {
                items.push(self.read_value(depth + 1)?);
            }
        }

        if pairs.is_empty() {
            return Some(items.into());
        }
        let numbered_items = (1_u32..).map(Value::from).zip(items);
        Some(numbered_items.chain(pairs).collect::<Table>().into())
    }

    fn read_map(&mut self, depth: usize) -> Option<Table> {
        let mut map = Table::default();
        for _ in 0..self.read_count()? {
            let key = self.read_value(depth + 1)?;
            map.push(key, self.read_value(depth + 1)?);
        }
        Some(map)
    }
}

#[cfg(test)]
mod tests {
    use tcom_protocol::table;

    use super::*;

    fn unpack(packed: &str) -> Result<Value, String> {
        read(&format!(r#"{{"data": "{packed}"}}"#))
    }

    #[test]
    fn reads_values_of_each_type() {
        let expected = table! {
            "pos" => table! { "x" => 1e-5, "y" => -2.5, "z" => 0 },
            "ten_umlaü" => vec![Value::from(true), false.into(), table! {}.into()],
            "mixed" => table! { 1 => 7, "k" => 8 },
        };
        assert_eq!(
            unpack("a{3A3pos^-1e-05=2.5-0B10ten_umlaü[3|~{A5mixed[1,1-7:A1k-8~"),
            Ok(expected.into())
        );
    }

    #[test]
    fn refuses_truncated_or_too_deeply_nested_text() {
        for packed in [
            "a",
            "a[2-1",
            "a[99999999999-1~",
            "aA9x~",
            "aA1ü~",
            "a-1~~",
            &format!("a{}", "[1".repeat(100_000)),
        ] {
            assert!(
                unpack(packed).is_err_and(|cause| cause.contains("near byte")),
                "{packed}"
            );
        }
    }
}
