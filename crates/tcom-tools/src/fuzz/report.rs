//! Writes the results of a campaign: a rules file for each finding, `report.txt` and `junit.xml`.

use std::fmt::{self, Write};
use std::io;
use std::path::Path;

use tcom_protocol::printable;
use tcom_rules::RulesFile;

use super::junit::{self, TestCase, TestResult};
use super::outcome::{PYTHON_STACK_DUMP_HEADING, Symptom};
use super::{CampaignResults, Confirmation, Finding, Trial};

const RULES_FILE_SUFFIX: &str = ".rules.json";
/// The report quotes at most this many lines of a client's output.
const MAX_QUOTED_LINES: usize = 12;

/// A finding, with the name of its rules file and of its JUnit test case.
struct NamedFinding<'a> {
    name: String,
    finding: &'a Finding,
}

impl CampaignResults {
    /// Writes all files into `folder`, and returns the text of the report.
    pub fn write_files(&self, folder: &Path) -> io::Result<String> {
        let findings = name_findings(&self.findings);
        for NamedFinding { name, finding } in &findings {
            let faults = &finding.smallest.faults;
            let file = RulesFile {
                format: None,
                about: Some(title(&finding.symptom)),
                rules: faults
                    .iter()
                    .map(|injection| injection.rule.clone())
                    .collect(),
            };
            let path = folder.join(format!("{name}{RULES_FILE_SUFFIX}"));
            std::fs::write(path, serde_json::to_string_pretty(&file)? + "\n")?;
        }

        let report = self
            .format_report(&findings, folder)
            .map_err(io::Error::other)?;
        let junit = junit::format(&self.test_cases(&findings, folder))?;
        std::fs::write(folder.join("junit.xml"), junit)?;
        std::fs::write(folder.join("report.txt"), &report)?;
        Ok(report)
    }

    fn format_report(
        &self,
        findings: &[NamedFinding],
        folder: &Path,
    ) -> Result<String, fmt::Error> {
        let mut out = format!("Fuzzed: {}\n", self.command);
        writeln!(
            out,
            "Seed {}; a run has hung {:.1} s after its last fault.",
            self.seed,
            self.timeout.as_secs_f64()
        )?;

        for (index, named) in findings.iter().enumerate() {
            writeln!(out, "\n{}. {}", index + 1, title(&named.finding.symptom))?;
            out += &details(named, folder);
        }
        self.write_other_failures(&mut out)?;
        let stale_files = count_stale_rules_files(folder, findings);
        if stale_files > 0 {
            writeln!(
                out,
                "\nOther rules files in that folder, which are not of this campaign: {stale_files}"
            )?;
        }
        self.write_statistics(&mut out)?;

        writeln!(
            out,
            "\n{} runs: {}. Findings: {}.",
            self.counts.total(),
            self.counts,
            findings.len()
        )?;
        Ok(out)
    }

    /// Appends the failures that do not count as findings.
    fn write_other_failures(&self, out: &mut String) -> fmt::Result {
        for (failures, reason) in [
            (&self.unrepeated, "did not repeat"),
            (&self.suspect, "may need no fault"),
        ] {
            if !failures.is_empty() {
                writeln!(out, "\nFailures that {reason}, and so are no findings")?;
            }
            for failure in failures {
                writeln!(out, "- {}", title(&failure.symptom))?;
                out.push_str(&rule_lines(&failure.smallest));
                out.push_str(&quote_output(&failure.smallest.output));
            }
        }
        if let Some((_, output)) = self.faultless_failures.first() {
            writeln!(
                out,
                "\nA run has failed before any fault, so the client is flaky"
            )?;
            out.push_str(&quote_output(output));
        }
        Ok(())
    }

    /// Appends the counts by fault, and the request types and notices of the clean run.
    fn write_statistics(&self, out: &mut String) -> fmt::Result {
        writeln!(
            out,
            "\nRuns with one fault    passed  expected   crashed      hung"
        )?;
        for (name, counts) in &self.counts_by_fault {
            writeln!(
                out,
                "  {name:<17}{:>10}{:>10}{:>10}{:>10}",
                counts.passed, counts.failed_as_expected, counts.crashed, counts.hung
            )?;
        }

        writeln!(out, "\nRequest types that the client used")?;
        for (kind, count) in &self.request_types {
            writeln!(out, "  {count:>4} x {kind}")?;
        }

        if !self.notices.is_empty() {
            writeln!(out, "\nNotices of the clean run")?;
        }
        for (notice, count) in &self.notices {
            writeln!(out, "  {count:>4} x {}: {}", notice.kind, notice.message)?;
        }
        Ok(())
    }

    /// Lists the JUnit test cases. Each finding is a failing one. The clean run is a passing one,
    /// and so is each kind of fault that has never made the client crash or hang.
    fn test_cases<'a>(&'a self, findings: &'a [NamedFinding], folder: &Path) -> Vec<TestCase<'a>> {
        let mut cases = Vec::new();
        let mut add = |name, result| cases.push(TestCase { name, result });

        if let Some(cause) = &self.second_clean_failure {
            add("second clean run", TestResult::Error(cause));
        }
        add("clean run", TestResult::Passed);
        for (name, counts) in &self.counts_by_fault {
            if counts.crashed + counts.hung == 0 {
                add(name, TestResult::Passed);
            }
        }
        for named in findings {
            let failure = TestResult::Failure {
                message: title(&named.finding.symptom),
                details: details(named, folder),
            };
            add(&named.name, failure);
        }
        cases
    }
}

/// Names each finding after its symptom. A name that is taken gets `-2`, `-3` and so on.
fn name_findings(findings: &[Finding]) -> Vec<NamedFinding<'_>> {
    let mut named: Vec<NamedFinding> = Vec::new();
    for finding in findings {
        let stem = file_stem(&finding.symptom);
        let mut name = stem.clone();
        let mut number = 1;
        while named.iter().any(|other| other.name == name) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        named.push(NamedFinding { name, finding });
    }
    named
}

/// Counts the rules files in `folder` that belong to none of `findings`.
fn count_stale_rules_files(folder: &Path, findings: &[NamedFinding]) -> usize {
    let Ok(entries) = std::fs::read_dir(folder) else {
        return 0;
    };
    let is_stale = |file_name: &String| {
        file_name
            .strip_suffix(RULES_FILE_SUFFIX)
            .is_some_and(|stem| findings.iter().all(|named| named.name != stem))
    };
    entries
        .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
        .filter(is_stale)
        .count()
}

/// Describes a symptom in one line, such as "Crash at drive.py:7: KeyError".
fn title(symptom: &Symptom) -> String {
    let at_location = match &symptom.location {
        Some(location) => format!(" at {location}"),
        None => String::new(),
    };
    if symptom.is_hang {
        format!("Hang{at_location} after {}", symptom.error)
    } else {
        format!("Crash{at_location}: {}", symptom.error)
    }
}

/// Turns a symptom into a short name that is safe for a file, such as `crash-keyerror-drive-py-7`.
fn file_stem(symptom: &Symptom) -> String {
    let kind = if symptom.is_hang { "hang" } else { "crash" };
    let error: String = symptom.error.chars().take(40).collect();
    let location = symptom.location.as_deref().unwrap_or_default();
    let text = format!("{kind} {error} {location}");
    let words: Vec<_> = text
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words.join("-").to_lowercase().chars().take(100).collect()
}

/// Formats the rule of each fault in `trial` as a line of JSON.
fn rule_lines(trial: &Trial) -> String {
    let mut lines = String::new();
    for injection in &trial.faults {
        let json = serde_json::to_string(&injection.rule).unwrap_or_default();
        lines += &format!("   Rule: {}\n", printable(&json));
    }
    lines
}

/// Formats what follows a finding's title: its rules, how to repeat it, and the client's output.
fn details(named: &NamedFinding, folder: &Path) -> String {
    let finding = named.finding;
    let warning = if finding.confirmation == Confirmation::Pending {
        " It is not confirmed, since a signal came first."
    } else {
        ""
    };
    let path = folder.join(format!("{}{RULES_FILE_SUFFIX}", named.name));
    let path = printable(&path.to_string_lossy());

    let mut text = format!("   Runs: {}.{warning}\n", finding.runs);
    text += &rule_lines(&finding.smallest);
    text += &format!("   To repeat it, serve with the same options and --rules {path}\n");
    text += &quote_output(&finding.smallest.output);
    text
}

/// Quotes the most telling lines of a client's output, in a form that is safe for a terminal: the
/// top of Python's stack dump after a hang, and otherwise the last lines.
pub(super) fn quote_output(output: &str) -> String {
    // Python follows a stack dump with a long line that lists its extension modules.
    let lines: Vec<_> = output
        .trim_end()
        .lines()
        .filter(|line| !line.starts_with("Extension modules:"))
        .collect();
    let start = lines
        .iter()
        .rposition(|line| line.ends_with(PYTHON_STACK_DUMP_HEADING))
        .unwrap_or(lines.len().saturating_sub(MAX_QUOTED_LINES));
    lines[start..]
        .iter()
        .take(MAX_QUOTED_LINES)
        .filter(|line| !line.is_empty())
        .map(|line| format!("   | {}\n", printable(line)))
        .collect()
}
