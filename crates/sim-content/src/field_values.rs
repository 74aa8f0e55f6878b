//! Reads the values of objects' fields, which the game accepts both as text and as numbers.

use tcom_protocol::Value;

/// Converts a field's value to text, the only form in which the game's `getField` gives it back.
pub(crate) fn field_text(value: &Value) -> Option<String> {
    match value {
        Value::Text(text) => Some(text.to_string()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(u8::from(*flag).to_string()),
        Value::List(items) => {
            let texts: Vec<_> = items.iter().filter_map(field_text).collect();
            Some(texts.join(" "))
        }
        _ => None,
    }
}

/// Reads the numbers in a list, or in a text such as `1 0 0` or `(1, 0, 0)`.
pub(crate) fn parse_numbers(value: &Value) -> Option<Vec<f64>> {
    match value {
        Value::List(items) => items.iter().map(Value::as_number).collect(),
        Value::Text(text) => {
            let words = text
                .split([' ', ',', '(', ')', '[', ']'])
                .filter(|word| !word.is_empty());
            words.map(|word| word.parse().ok()).collect()
        }
        _ => None,
    }
}

/// Reads a paint of three or four finite numbers.
///
/// Old clients also send the names of colours. These give `None`, and the game does not know them
/// either.
pub fn parse_paint(value: &Value) -> Option<[f64; 4]> {
    let numbers = parse_numbers(value)?;
    if !numbers.iter().all(|number| number.is_finite()) {
        return None;
    }
    match numbers[..] {
        [red, green, blue] => Some([red, green, blue, 0.0]),
        [red, green, blue, gloss] => Some([red, green, blue, gloss]),
        _ => None,
    }
}
