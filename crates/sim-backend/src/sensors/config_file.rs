//! The files that the game's sensor editors save: JSON whose `data` is a value in the game's packed
//! text.

use tcom_protocol::msgpack::{MAX_DEPTH, MAX_VALUES};
use tcom_protocol::serde_value::read_value;
use tcom_protocol::{Table, Value};

/// The value in a file. A vector becomes a table of `x`, `y` and `z`.
pub fn read(text: &str) -> Result<Value, String> {
    let mut source = serde_json::Deserializer::from_str(text);
    let file = read_value(&mut source).and_then(|file| source.end().map(|()| file));
    let file = file.map_err(|error| format!("it is not JSON that can be read: {error}"))?;
    let packed = file["data"]
        .as_text()
        .and_then(|data| data.strip_prefix('a'));
    let packed = packed.ok_or("its \"data\" must be a packed text that starts with 'a'")?;
    let mut cursor = Cursor {
        rest: packed,
        values: 0,
    };
    let value = cursor.value(0).filter(|_| cursor.rest.trim_end() == "~");
    if cursor.values > MAX_VALUES {
        return Err(format!("its \"data\" holds more than {MAX_VALUES} values"));
    }
    value.ok_or_else(|| {
        format!(
            "its \"data\" cannot be unpacked near byte {}",
            packed.len() - cursor.rest.len() + 1
        )
    })
}

struct Cursor<'a> {
    rest: &'a str,
    values: usize,
}

impl<'a> Cursor<'a> {
    fn take(&mut self, bytes: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(bytes)?;
        self.rest = rest;
        Some(taken)
    }

    fn eat(&mut self, token: char) -> bool {
        self.rest
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    /// No digit means none.
    fn count(&mut self) -> Option<usize> {
        let digits = self.take(self.rest.bytes().take_while(u8::is_ascii_digit).count())?;
        if digits.is_empty() {
            Some(0)
        } else {
            digits.parse().ok()
        }
    }

    fn number(&mut self) -> Option<f64> {
        // A minus also starts the next number, so it counts only in an exponent.
        let bytes = self.rest.as_bytes();
        let belongs =
            |at: &usize| b"0123456789.e+".contains(&bytes[*at]) || bytes[..=*at].ends_with(b"e-");
        self.take((0..bytes.len()).take_while(belongs).count())?
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        self.values += 1;
        let token = self
            .take(1)
            .filter(|_| depth < MAX_DEPTH && self.values <= MAX_VALUES)?
            .as_bytes()[0];
        Some(match token {
            b'-' => self.number()?.into(),
            b'=' => (-self.number()?).into(),
            b'|' | b'~' => (token == b'|').into(),
            b'A'..=b'I' => {
                let length = self.take(usize::from(token - b'A') + 1)?.parse().ok()?;
                self.take(length)?.to_owned().into()
            }
            b'^' | b'&' => {
                let axes = ["x", "y", "z", "w"]
                    .into_iter()
                    .take(if token == b'^' { 3 } else { 4 });
                axes.map(|axis| Some((axis, self.value(depth + 1)?.as_number()?)))
                    .collect::<Option<Table>>()?
                    .into()
            }
            b'[' => {
                let (items, pairs) = (self.count()?, if self.eat(',') { self.count()? } else { 0 });
                let (mut list, mut named) = (Vec::new(), Table::default());
                for _ in 0..items.checked_add(pairs)? {
                    match self.eat(':') {
                        true => named.push(self.value(depth + 1)?, self.value(depth + 1)?),
                        false => list.push(self.value(depth + 1)?),
                    }
                }
                if named.is_empty() {
                    list.into()
                } else {
                    (1_u32..)
                        .map(Value::from)
                        .zip(list)
                        .chain(named)
                        .collect::<Table>()
                        .into()
                }
            }
            b'{' => {
                let pairs = (0..self.count()?)
                    .map(|_| Some((self.value(depth + 1)?, self.value(depth + 1)?)));
                pairs.collect::<Option<Table>>()?.into()
            }
            _ => return None,
        })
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
    fn every_token_is_read() {
        let expected = table! {
            "pos" => table! { "x" => 1e-5, "y" => -2.5, "z" => 0 },
            "ten_umlaü" => vec![true.into(), false.into(), table! {}.into()],
            "mixed" => table! { 1 => 7, "k" => 8 },
        };
        assert_eq!(
            unpack("a{3A3pos^-1e-05=2.5-0B10ten_umlaü[3|~{A5mixed[1,1-7:A1k-8~"),
            Ok(expected.into())
        );
    }

    #[test]
    fn what_is_cut_short_or_nests_without_end_is_refused() {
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
