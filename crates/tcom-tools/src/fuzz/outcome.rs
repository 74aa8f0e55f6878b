//! Sorts a run, and boils a failure down to what equal failures share.

use std::sync::LazyLock;

use regex_lite::Regex;
use tcom_protocol::printable;
use tcom_rules::faults::Fault;

use super::process::End;

#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Passed,
    Expected,
    Failed(Symptom),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symptom {
    pub is_hang: bool,
    /// The class of the error, or its last line without what varies. Of a hang, its faults: every
    /// wait looks the same.
    pub error: String,
    /// `file:line`, if the output tells.
    pub place: Option<String>,
}

impl Symptom {
    /// While faults are taken away.
    pub fn looks_like(&self, other: &Self) -> bool {
        (self.is_hang, &self.place) == (other.is_hang, &other.place)
            && (self.is_hang || self.error == other.error)
    }
}

impl Outcome {
    /// `None` if it was stopped.
    pub fn of(end: End, output: &str, expect: Option<&Regex>, faults: &[Fault]) -> Option<Self> {
        let is_final = |pattern: &Regex| pattern.is_match(&without_handled_errors(output));
        Some(match end {
            End::Stopped => return None,
            End::Exited(status) if status.success() => Self::Passed,
            End::Exited(status) if status.code().is_some() && expect.is_some_and(is_final) => {
                Self::Expected
            }
            End::Exited(status) => {
                let error = error_of(output).unwrap_or_else(|| status.to_string());
                Self::Failed(Symptom {
                    is_hang: false,
                    error,
                    place: place_of(output),
                })
            }
            End::TimedOut => {
                let error = faults
                    .iter()
                    .map(|fault| fault.name())
                    .collect::<Vec<_>>()
                    .join(" and ");
                let stack = output
                    .rsplit_once("(most recent call first):")
                    .map_or("", |(_, stack)| stack);
                Self::Failed(Symptom {
                    is_hang: true,
                    error,
                    place: places(&PYTHON_FRAME, stack).next(),
                })
            }
        })
    }
}

/// Python also prints the error whose handler has failed, and that one may well be expected.
fn without_handled_errors(output: &str) -> String {
    const START: &str = "Traceback (most recent call last):";
    match output.split_once(START).zip(output.rsplit_once(START)) {
        Some(((before, _), (_, last))) => format!("{before}{START}{last}"),
        None => output.to_owned(),
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the tests use every pattern here")
}

static PYTHON_FRAME: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"File "(?:[^"]*[/\\])?([^"/\\]+)", line (\d+)"#));
static ANY_FRAME: LazyLock<Regex> =
    LazyLock::new(|| regex(r"([\w-]+\.[a-z]{1,4}):(?:line )?(\d+)\b"));

fn places<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = String> + 'a {
    pattern
        .captures_iter(text)
        .map(|found| printable(&format!("{}:{}", &found[1], &found[2])))
}

/// Python prints the innermost frame last, and most others first.
fn place_of(output: &str) -> Option<String> {
    places(&PYTHON_FRAME, output)
        .last()
        .or_else(|| places(&ANY_FRAME, output).next())
}

fn error_of(output: &str) -> Option<String> {
    static CLASS: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"(?m)^(?:E +|Exception in thread \S+ )?(?:\w+\.)*(\w*(?:Error|Exception))\b")
    });
    static VARYING: LazyLock<Regex> =
        LazyLock::new(|| regex(r#""[^"]*"|'[^']*'|0x[0-9a-fA-F]+|\d+(\.\d+)?"#));
    // A Python exception follows its last frame, whatever its name.
    let after_frames = PYTHON_FRAME
        .find_iter(output)
        .last()
        .map(|frame| &output[frame.end()..]);
    let raised = after_frames.and_then(|rest| {
        rest.lines()
            .skip(1)
            .find(|line| line.starts_with(char::is_alphabetic))
    });
    let class = raised.and_then(|line| line.split(':').next()?.rsplit('.').next());
    let class = class.or_else(|| Some(CLASS.captures_iter(output).last()?.get(1)?.as_str()));
    let is_telling = |line: &&str| !line.trim().is_empty() && !line.starts_with("note: run with");
    let last_line = || {
        Some(
            VARYING
                .replace_all(output.lines().rfind(is_telling)?.trim(), "_")
                .into_owned(),
        )
    };
    class
        .map(str::to_owned)
        .or_else(last_line)
        .map(|error| printable(&error.chars().take(100).collect::<String>()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_known_by_its_error_and_its_innermost_frame() {
        let python = "Traceback:\n  File \"a.py\", line 1, in <module>\n  File \"/x/b.py\", line 7, in f\n    \
            g()\nmsgpack.exceptions.ExtraData: 3 more\nsecond line\n";
        let rust = "thread 'main' panicked at src/main.rs:12:5:\nno key \"x\" in 17\nnote: run with `RUST_BACKTRACE=1`";
        let node = "TypeError: undefined\n    at read (/x/client.js:40:3)\n    at main (/x/app.js:2:1)\n\nNode.js v20";
        let found = [python, rust, node]
            .map(|output| [error_of(output), place_of(output)].map(Option::unwrap));
        assert_eq!(
            found,
            [
                ["ExtraData", "b.py:7"],
                ["no key _ in _", "main.rs:12"],
                ["TypeError", "client.js:40"]
            ]
        );
    }
}
