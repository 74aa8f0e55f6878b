//! Classifies a trial by the client's exit status and output, and reduces a failure to a symptom
//! that equal failures share.

use std::sync::LazyLock;

use regex_lite::Regex;
use tcom_protocol::printable;
use tcom_rules::Fault;

use super::process::Termination;

/// The heading of the stack that Python's fault handler prints when a hung client is aborted.
pub const PYTHON_STACK_DUMP_HEADING: &str = "(most recent call first):";
const MAX_ERROR_CHARS: usize = 100;

/// Matches a frame of a Python stack. The groups are the file's name and the line.
static PYTHON_FRAME: LazyLock<Regex> =
    LazyLock::new(|| regex(r#"File "(?:[^"]*[/\\])?([^"/\\]+)", line (\d+)"#));
/// Matches `main.rs:12` or `Client.cs:line 12`. The groups are the file's name and the line.
static ANY_FRAME: LazyLock<Regex> =
    LazyLock::new(|| regex(r"([\w-]+\.[a-z]{1,4}):(?:line )?(\d+)\b"));
/// Matches a line that starts with the class of an error, also behind the prefixes of pytest and
/// Java. The group is the class without its module.
static ERROR_CLASS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"(?m)^(?:E +|Exception in thread \S+ )?(?:\w+\.)*(\w*(?:Error|Exception))\b")
});
/// Matches the parts of a message that vary between equal failures: quoted text and numbers.
static VARYING_TEXT: LazyLock<Regex> =
    LazyLock::new(|| regex(r#""[^"]*"|'[^']*'|0x[0-9a-fA-F]+|\d+(\.\d+)?"#));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the tests use every pattern here")
}

/// How the client has coped with the faults of one trial.
#[derive(Debug, Clone, PartialEq)]
pub enum TrialOutcome {
    Passed,
    /// The client has failed with the output that `--expect` describes.
    FailedAsExpected,
    /// The client has crashed or hung.
    Failed(Symptom),
}

/// The traits by which two failures count as the same.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Symptom {
    pub is_hang: bool,
    /// For a crash, the class of the error, or else the last line of output without the parts that
    /// vary. For a hang, the names of its faults, since every wait looks the same.
    pub error: String,
    /// The innermost stack frame as `file:line`, if the output shows one.
    pub location: Option<String>,
}

impl Symptom {
    /// Whether two symptoms are equal apart from the faults of a hang, which shrinking changes.
    pub fn is_same_failure(&self, other: &Self) -> bool {
        self.is_hang == other.is_hang
            && self.location == other.location
            && (self.is_hang || self.error == other.error)
    }

    fn of_hang(output: &str, faults: &[&Fault]) -> Self {
        let fault_names: Vec<_> = faults.iter().map(|fault| fault.name).collect();
        let stack = match output.rsplit_once(PYTHON_STACK_DUMP_HEADING) {
            Some((_, stack)) => stack,
            None => "",
        };
        Self {
            is_hang: true,
            error: fault_names.join(" and "),
            location: frame_locations(&PYTHON_FRAME, stack).next(),
        }
    }
}

impl TrialOutcome {
    /// Classifies a run in which `faults` have fired. Returns `None` if a signal has stopped it.
    pub fn classify(
        termination: Termination,
        output: &str,
        expected_output: Option<&Regex>,
        faults: &[&Fault],
    ) -> Option<Self> {
        let status = match termination {
            Termination::Stopped => return None,
            Termination::TimedOut => return Some(Self::Failed(Symptom::of_hang(output, faults))),
            Termination::Exited(status) => status,
        };
        if status.success() {
            return Some(Self::Passed);
        }

        // A client that a signal has killed has no exit code, and has crashed whatever it printed.
        if status.code().is_some()
            && let Some(pattern) = expected_output
            && pattern.is_match(&without_handled_errors(output))
        {
            return Some(Self::FailedAsExpected);
        }
        Some(Self::Failed(Symptom {
            is_hang: false,
            error: crash_error(output).unwrap_or_else(|| status.to_string()),
            location: crash_location(output),
        }))
    }
}

/// Removes all Python tracebacks but the last. When an error's handler fails, Python prints the
/// handled error too, and that one may well match `--expect`.
fn without_handled_errors(output: &str) -> String {
    const HEADING: &str = "Traceback (most recent call last):";
    match (output.split_once(HEADING), output.rsplit_once(HEADING)) {
        (Some((before_first, _)), Some((_, last))) => format!("{before_first}{HEADING}{last}"),
        _ => output.to_owned(),
    }
}

/// Yields `file:line` for each stack frame that `pattern` finds in `text`.
fn frame_locations<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = String> + 'a {
    pattern
        .captures_iter(text)
        .map(|groups| printable(&format!("{}:{}", &groups[1], &groups[2])))
}

/// Returns the innermost stack frame of a crash. Python prints that frame last, and most other
/// languages print it first.
fn crash_location(output: &str) -> Option<String> {
    frame_locations(&PYTHON_FRAME, output)
        .last()
        .or_else(|| frame_locations(&ANY_FRAME, output).next())
}

/// Returns a short name for the error of a crash, or `None` if the client has printed nothing.
fn crash_error(output: &str) -> Option<String> {
    let error = match python_exception_class(output).or_else(|| last_error_class(output)) {
        Some(class) => class.to_owned(),
        None => generalised_last_line(output)?,
    };
    let shortened: String = error.chars().take(MAX_ERROR_CHARS).collect();
    Some(printable(&shortened))
}

/// Returns the class of a Python exception, whatever it is called. The class starts the first
/// unindented line after the last stack frame.
fn python_exception_class(output: &str) -> Option<&str> {
    let last_frame = PYTHON_FRAME.find_iter(output).last()?;
    let line = output[last_frame.end()..]
        .lines()
        .skip(1)
        .find(|line| line.starts_with(char::is_alphabetic))?;
    let qualified_name = line.split(':').next()?;
    qualified_name.rsplit('.').next()
}

/// Returns the last class in `output` that starts a line and ends in `Error` or `Exception`.
fn last_error_class(output: &str) -> Option<&str> {
    let groups = ERROR_CLASS.captures_iter(output).last()?;
    Some(groups.get(1)?.as_str())
}

/// Returns the last line that says something, with `_` in place of quoted text and numbers.
fn generalised_last_line(output: &str) -> Option<String> {
    // Rust follows a panic's message with a note about `RUST_BACKTRACE`.
    let line = output
        .lines()
        .rfind(|line| !line.trim().is_empty() && !line.starts_with("note: run with"))?;
    Some(VARYING_TEXT.replace_all(line.trim(), "_").into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_is_known_by_its_error_and_its_innermost_frame() {
        let python = concat!(
            "Traceback:\n",
            "  File \"a.py\", line 1, in <module>\n",
            "  File \"/x/b.py\", line 7, in f\n",
            "    g()\n",
            "msgpack.exceptions.ExtraData: 3 more\n",
            "second line\n",
        );
        let rust = concat!(
            "thread 'main' panicked at src/main.rs:12:5:\n",
            "no key \"x\" in 17\n",
            "note: run with `RUST_BACKTRACE=1`",
        );
        let node = concat!(
            "TypeError: undefined\n",
            "    at read (/x/client.js:40:3)\n",
            "    at main (/x/app.js:2:1)\n",
            "\n",
            "Node.js v20",
        );
        for (output, error, location) in [
            (python, "ExtraData", "b.py:7"),
            (rust, "no key _ in _", "main.rs:12"),
            (node, "TypeError", "client.js:40"),
        ] {
            assert_eq!(crash_error(output).as_deref(), Some(error));
            assert_eq!(crash_location(output).as_deref(), Some(location));
        }
    }
}
