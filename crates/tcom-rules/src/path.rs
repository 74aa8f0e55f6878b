//! Paths into a message: keys and list indices, joined by dots. A backslash makes the next
//! character plain.

/// One step.
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    Key(String),
    All,
}

/// As a whole path, any one field.
pub const ANY_FIELD: &str = "?";

pub fn split(path: &str) -> Vec<Step> {
    let (mut steps, mut key, mut is_escaped, mut chars) =
        (Vec::new(), String::new(), false, path.chars());
    loop {
        match chars.next() {
            Some('\\') => {
                key.extend(chars.next());
                is_escaped = true;
            }
            next @ (Some('.') | None) => {
                let (key, is_escaped) = (std::mem::take(&mut key), std::mem::take(&mut is_escaped));
                steps.push(if key == "*" && !is_escaped {
                    Step::All
                } else {
                    Step::Key(key)
                });
                if next.is_none() {
                    return steps;
                }
            }
            Some(other) => key.push(other),
        }
    }
}

pub fn join(parent: &str, key: &str) -> String {
    let mut path = if parent.is_empty() {
        String::new()
    } else {
        format!("{parent}.")
    };
    for letter in key.chars() {
        path.extend(
            ".*?\\"
                .contains(letter)
                .then_some('\\')
                .into_iter()
                .chain([letter]),
        );
    }
    path
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_joined_path_splits_into_its_keys() {
        let keys = ["data", "a.b", "*", "?", "c\\"];
        let path = keys
            .iter()
            .fold(String::new(), |path, key| join(&path, key));
        assert_eq!(split(&path), keys.map(|key| Step::Key(key.to_owned())));
        assert_eq!(split("*.0"), [Step::All, Step::Key("0".to_owned())]);
    }
}
