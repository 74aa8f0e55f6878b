//! Finds mistakes in a client's request that the game would pass over without a word.

use crate::messages::{Declaration, Port};
use crate::{Request, Value};

/// The most keys of one request that are checked.
const MAX_KEYS: usize = 64;
/// A longer key is not taken for a misspelling.
const MAX_KEY_BYTES: usize = 40;
/// The longest name that a request may give. The world keeps names, and many replies repeat them.
pub const MAX_NAME_BYTES: usize = 4096;

/// Explains why a request does not belong on the kind of port where it arrived, if it does not.
pub fn wrong_port(request: &Request, arrived_on: Port) -> Option<String> {
    let declaration = request.declaration()?;
    let right_port = match declaration.port {
        Port::Vehicle if arrived_on == Port::Ge => "a vehicle's port",
        Port::Ge if arrived_on == Port::Vehicle => "the game-engine port",
        _ => return None,
    };
    Some(format!(
        "'{}' must be sent to {right_port}",
        declaration.name
    ))
}

/// The key of a name that is longer than [`MAX_NAME_BYTES`], if the request has one.
pub fn overlong_name(request: &Request) -> Option<&str> {
    const NAME_KEYS: [&str; 8] = [
        "name",
        "model",
        "level",
        "target",
        "material",
        "annotation",
        "licenseText",
        "text",
    ];
    for (key, value) in request.table().entries() {
        if value
            .as_bytes()
            .is_some_and(|bytes| bytes.len() > MAX_NAME_BYTES)
            && let Some(key) = key.as_text()
            && NAME_KEYS.contains(&key)
        {
            return Some(key);
        }
    }
    None
}

/// Describes each key that looks misspelt, and each flag that looks false but is true to the game.
pub fn suspicious_fields(request: &Request) -> Vec<String> {
    let Some(declaration) = request.declaration() else {
        return Vec::new();
    };
    let entries = request.table().entries().iter().take(MAX_KEYS);
    entries
        .filter_map(|(key, value)| check_field(request, declaration, key.as_text()?, value))
        .collect()
}

fn check_field(
    request: &Request,
    declaration: &Declaration,
    key: &str,
    value: &Value,
) -> Option<String> {
    if key == "type" || key == "_id" || key.len() > MAX_KEY_BYTES || declaration.keys.contains(&key)
    {
        return None;
    }
    let name = declaration.name;
    if declaration.flags.contains(&key) {
        let shown = false_looking(value)?;
        return Some(format!(
            "{name} has {shown} for '{key}', which the game takes as true; send false"
        ));
    }
    let known = declaration.keys.iter().chain(declaration.flags).copied();
    let absent = known.filter(|known| request.table().get(known).is_none());
    let nearest = nearest_name(key, absent)?;
    Some(format!(
        "{name} has the unknown key '{key}', which is ignored; is it '{nearest}'?"
    ))
}

/// The known name that is nearest to the one that was sent, if a typo can explain the difference.
pub fn nearest_name<'a>(sent: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let candidates = known.filter_map(|name| Some((count_typos(sent, name)?, name)));
    candidates.min().map(|(_, name)| name)
}

/// Shows a value that Python takes as false and Lua as true.
fn false_looking(value: &Value) -> Option<String> {
    match value {
        Value::Number(0.0) => Some("0".to_owned()),
        Value::Text(text) if text.is_empty() || text.eq_ignore_ascii_case("false") => {
            Some(format!("\"{text}\""))
        }
        _ => None,
    }
}

/// The edit distance of two names, apart from case and underscores, or `None` if it is too large
/// for a typo.
fn count_typos(sent: &str, known: &str) -> Option<usize> {
    let [sent, known] = [sent, known].map(|name| name.to_lowercase().replace('_', ""));
    let max_typos = match known.len() {
        ..=3 => 0,
        4..=7 => 1,
        _ => 2,
    };
    let typos = strsim::osa_distance(&sent, &known);
    (typos <= max_typos).then_some(typos)
}
