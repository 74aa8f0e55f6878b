//! Paths into a message: keys and list indices, joined by dots. A backslash escapes the next
//! character.

/// The part of a path between two dots.
#[derive(Debug, Clone, PartialEq)]
pub enum PathSegment {
    /// A map key, or a list index in decimal.
    Key(String),
    /// An unescaped `*`, which selects every child.
    Wildcard,
}

/// The path that selects one field of the message at random.
pub const ANY_FIELD: &str = "?";

/// Parses a path. The result always has at least one segment.
pub fn split(path: &str) -> Vec<PathSegment> {
    let mut segments = Vec::new();
    let mut key = String::new();
    let mut has_escape = false;
    let mut chars = path.chars();
    while let Some(character) = chars.next() {
        match character {
            '\\' => {
                if let Some(escaped) = chars.next() {
                    key.push(escaped);
                }
                has_escape = true;
            }
            '.' => {
                segments.push(to_segment(std::mem::take(&mut key), has_escape));
                has_escape = false;
            }
            other => key.push(other),
        }
    }
    segments.push(to_segment(key, has_escape));
    segments
}

fn to_segment(key: String, has_escape: bool) -> PathSegment {
    if key == "*" && !has_escape {
        PathSegment::Wildcard
    } else {
        PathSegment::Key(key)
    }
}

/// Appends `key` to the path `parent`, and escapes the key's special characters.
pub fn join(parent: &str, key: &str) -> String {
    let mut path = parent.to_owned();
    if !parent.is_empty() {
        path.push('.');
    }
    for character in key.chars() {
        if matches!(character, '.' | '*' | '?' | '\\') {
            path.push('\\');
        }
        path.push(character);
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_joined_path_splits_into_its_keys() {
        let keys = ["data", "a.b", "*", "?", "c\\"];
        let mut path = String::new();
        for key in keys {
            path = join(&path, key);
        }
        assert_eq!(
            split(&path),
            keys.map(|key| PathSegment::Key(key.to_owned()))
        );
        assert_eq!(
            split("*.0"),
            [PathSegment::Wildcard, PathSegment::Key("0".to_owned())]
        );
    }
}
