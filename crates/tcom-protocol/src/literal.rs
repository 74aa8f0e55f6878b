//! Reads a table from one line of the game's JSON or of a Python `repr`. Neither is UTF-8 JSON, so
//! no crate reads them.

use crate::msgpack::{MAX_DEPTH, MAX_VALUES};
use crate::{Table, Value};

/// Parses a line that holds exactly one table. An error gives the column and the cause.
pub fn read(line: &[u8]) -> Result<Table, String> {
    let mut reader = Reader {
        rest: line,
        values_read: 0,
    };
    let table = match reader.value(0) {
        Ok(Value::Table(table)) if reader.rest.trim_ascii().is_empty() => Ok(table),
        Ok(Value::Table(_)) => Err("text follows the message"),
        Ok(_) => Err("a message must be an object"),
        Err(cause) => Err(cause),
    };
    table.map_err(|cause| format!("column {}: {cause}", line.len() - reader.rest.len() + 1))
}

struct Reader<'a> {
    rest: &'a [u8],
    values_read: usize,
}

type Read<T> = Result<T, &'static str>;

impl<'a> Reader<'a> {
    /// Skips white space, and then `byte` if that comes next. Returns whether it did.
    fn eat(&mut self, byte: u8) -> bool {
        self.rest = self.rest.trim_ascii_start();
        let Some(rest) = self.rest.strip_prefix(&[byte]) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a [u8] {
        let end = self.rest.iter().position(|byte| !wanted(*byte));
        let (taken, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn value(&mut self, depth: usize) -> Read<Value> {
        self.values_read += 1;
        if depth > MAX_DEPTH || self.values_read > MAX_VALUES {
            return Err("the message nests too deep, or holds too many values");
        }
        if self.eat(b'{') {
            let mut table = Table::default();
            self.items(b'}', |reader| {
                let key = reader.value(depth + 1)?;
                if !reader.eat(b':') {
                    return Err("expected ':'");
                }
                table.push(key, reader.value(depth + 1)?);
                Ok(())
            })?;
            return Ok(table.into());
        }
        if let Some([_, close]) = [*b"[]", *b"()"]
            .into_iter()
            .find(|[open, _]| self.eat(*open))
        {
            let mut list = Vec::new();
            self.items(close, |reader| {
                list.push(reader.value(depth + 1)?);
                Ok(())
            })?;
            return Ok(list.into());
        }
        let word = self.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-._".contains(&byte));
        match (word, self.rest.first()) {
            (b"" | b"b", Some(&quote @ (b'"' | b'\''))) => self.string(quote, word == b"b"),
            (b"true" | b"True" | b"np.True_", _) => Ok(true.into()),
            (b"false" | b"False" | b"np.False_", _) => Ok(false.into()),
            (b"null" | b"None", _) => Ok(Value::Nil),
            // A call such as `np.float64(1.5)` or `bytearray(b'')` stands for its argument.
            ([_, ..], Some(b'(')) => {
                let arguments = self.value(depth + 1)?;
                arguments
                    .as_list()
                    .and_then(<[Value]>::first)
                    .cloned()
                    .ok_or("expected a value")
            }
            _ => str::from_utf8(word)
                .ok()
                .and_then(|word| word.parse().ok())
                .map(Value::Number)
                .ok_or("expected a value"),
        }
    }

    /// Calls `item` for each comma-separated item, up to the bracket `close`.
    fn items(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Read<()>) -> Read<()> {
        while !self.eat(close) {
            item(self)?;
            if !self.eat(b',') && self.rest.first() != Some(&close) {
                return Err("expected ',' or a closing bracket");
            }
        }
        Ok(())
    }

    fn string(&mut self, quote: u8, is_bytes: bool) -> Read<Value> {
        let mut bytes = Vec::new();
        self.rest = &self.rest[1..];
        loop {
            bytes.extend(self.take_while(|byte| byte != quote && byte != b'\\'));
            let escaped = match self.rest {
                [b'\\', escaped, rest @ ..] => {
                    self.rest = rest;
                    *escaped
                }
                [last, rest @ ..] if *last == quote => {
                    self.rest = rest;
                    return Ok(Value::string(bytes));
                }
                _ => return Err("a string does not end"),
            };
            match escaped {
                b'n' => bytes.push(b'\n'),
                b'r' => bytes.push(b'\r'),
                b't' => bytes.push(b'\t'),
                b'b' => bytes.push(8),
                b'f' => bytes.push(12),
                b'\\' | b'"' | b'\'' | b'/' => bytes.push(escaped),
                b'x' if is_bytes => bytes.push(self.hex(2)? as u8),
                b'x' | b'u' | b'U' => {
                    bytes.extend(self.character(escaped)?.encode_utf8(&mut [0; 4]).bytes())
                }
                // The game escapes nothing in a key.
                _ => bytes.extend([b'\\', escaped]),
            }
        }
    }

    /// Reads the digits of a `\x`, `\u` or `\U` escape, and joins a UTF-16 surrogate pair.
    fn character(&mut self, escape: u8) -> Read<char> {
        let mut code = self.hex(match escape {
            b'x' => 2,
            b'u' => 4,
            _ => 8,
        })?;
        if let Some(rest) = self
            .rest
            .strip_prefix(b"\\u")
            .filter(|_| (0xd800..0xdc00).contains(&code))
        {
            self.rest = rest;
            code = 0x1_0000 + ((code & 0x3ff) << 10) + (self.hex(4)? & 0x3ff);
        }
        Ok(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
    }

    fn hex(&mut self, digits: usize) -> Read<u32> {
        let (digits, rest) = self
            .rest
            .split_at_checked(digits)
            .ok_or("a string does not end")?;
        self.rest = rest;
        let number = digits.iter().try_fold(0, |number, digit| {
            Some(number * 16 + char::from(*digit).to_digit(16)?)
        });
        number.ok_or("expected hexadecimal digits")
    }
}

#[cfg(test)]
mod tests {
    use crate::table;

    use super::*;

    #[test]
    fn the_games_json() {
        let line = b"{\"a\":[1e-05,-9e999,inf,null],\"b\":\"\\\\x\\n\0\xff\",\"c\":{},\"d\":null}";
        let list = vec![
            1e-5.into(),
            f64::NEG_INFINITY.into(),
            f64::INFINITY.into(),
            Value::Nil,
        ];
        let expected =
            table! { "a" => list, "b" => Value::Binary(b"\\x\n\0\xff".to_vec()), "c" => table! {} };
        assert_eq!(read(line), Ok(expected));
    }

    #[test]
    fn a_python_repr() {
        let line = br#"{'a': (np.float64(1.5),), 2.0: b'\xff"', "it's": '\xe9\U0001f697', 'b': True, 'c': None}"#;
        let binary = Value::Binary(b"\xff\"".to_vec());
        assert_eq!(
            read(line),
            Ok(table! { "a" => [1.5], 2 => binary, "it's" => "é🚗", "b" => true })
        );
    }

    #[test]
    fn errors_give_the_column() {
        assert_eq!(read(b"{\"a\" 1}").unwrap_err(), "column 6: expected ':'");
        assert!(read(&[b'['; 100_000]).unwrap_err().contains("too deep"));
    }
}
