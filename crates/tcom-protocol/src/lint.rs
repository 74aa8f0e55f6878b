//! Slips of a client that the game would pass over without a word. The keys of each request are in
//! `keys.txt`.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::{Notice, NoticeKind, Origin, Request, Value, catalogue};

/// No more of a request's keys are looked at.
const MAX_KEYS: usize = 64;
const MAX_KEY_BYTES: usize = 40;
/// A name is kept, and many replies repeat it.
pub const MAX_NAME_BYTES: usize = 4096;

/// Each key, and whether it is a flag.
static KEYS: LazyLock<FxHashMap<&str, Vec<(&str, bool)>>> = LazyLock::new(|| {
    let mut all = FxHashMap::<_, Vec<_>>::default();
    let rows = include_str!("keys.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    for (kind, keys) in rows.filter_map(|line| line.split_once(' ')) {
        all.entry(kind).or_default().extend(
            keys.split(' ')
                .map(|key| (key.trim_end_matches('?'), key.ends_with('?'))),
        );
    }
    all
});

/// Why a request does not belong on the port that it came to, if it does not.
pub fn wrong_port(request: &Request, origin: Origin) -> Option<String> {
    let entry = catalogue::lookup(request).filter(|entry| !entry.port.admits(origin))?;
    let right_port = if origin == Origin::Ge {
        "a vehicle's port"
    } else {
        "the game-engine port"
    };
    Some(format!("'{}' must be sent to {right_port}", entry.request))
}

/// The key of a name that is over [`MAX_NAME_BYTES`], if there is one.
pub fn overlong_name(request: &Request) -> Option<&str> {
    const NAMES: [&str; 8] = [
        "name",
        "model",
        "level",
        "target",
        "material",
        "annotation",
        "licenseText",
        "text",
    ];
    let long = request
        .0
        .entries()
        .iter()
        .filter(|(_, value)| value.as_bytes().is_some_and(|it| it.len() > MAX_NAME_BYTES));
    long.filter_map(|(key, _)| key.as_text())
        .find(|key| NAMES.contains(key))
}

/// Keys that look misspelt, and flags that look false and are not.
pub fn suspicious_fields(request: &Request) -> Vec<Notice> {
    let Some((kind, known)) = request.kind().and_then(|kind| KEYS.get_key_value(kind)) else {
        return Vec::new();
    };
    let slip = |(key, value): &(Value, Value)| {
        let key = key
            .as_text()
            .filter(|key| !["type", "_id"].contains(key) && key.len() <= MAX_KEY_BYTES)?;
        if let Some((_, is_flag)) = known.iter().find(|(name, _)| *name == key) {
            let shown = is_flag.then(|| false_looking(value))??;
            return Some(format!(
                "{kind} has {shown} for '{key}', which the game takes as true; send false"
            ));
        }
        let absent = known
            .iter()
            .map(|(name, _)| *name)
            .filter(|name| request.0.get(name).is_none());
        Some(format!(
            "{kind} has the unknown key '{key}', which is ignored; is it '{}'?",
            nearest_name(key, absent)?
        ))
    };
    let slips = request.0.entries().iter().take(MAX_KEYS).filter_map(slip);
    slips
        .map(|message| Notice::harmless(NoticeKind::Message, message))
        .collect()
}

/// The known name that is nearest to one which was sent, if a slip can explain the difference.
pub fn nearest_name<'a>(sent: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    known
        .filter_map(|name| Some((typos(sent, name)?, name)))
        .min()
        .map(|(_, name)| name)
}

fn false_looking(value: &Value) -> Option<String> {
    match value {
        Value::Number(0.0) => Some("0".to_owned()),
        Value::Text(text) if text.is_empty() || text.eq_ignore_ascii_case("false") => {
            Some(format!("\"{text}\""))
        }
        _ => None,
    }
}

/// Case and underscores aside; `None` if there are too many for a slip.
fn typos(sent: &str, known: &str) -> Option<usize> {
    let [sent, known] = [sent, known].map(|key| key.to_lowercase().replace('_', ""));
    let most = match known.len() {
        ..=3 => 0,
        4..=7 => 1,
        _ => 2,
    };
    Some(strsim::osa_distance(&sent, &known)).filter(|count| *count <= most)
}
