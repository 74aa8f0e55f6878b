//! Counts the runs, groups the failures, and writes the rules files, the report and the JUnit XML.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::io;
use std::path::Path;
use std::time::Duration;

use tcom_protocol::{Notice, printable};
use tcom_rules::{Journal, RulesFile};

use super::outcome::{Outcome, Symptom};
use super::{Campaign, Confirmation, Finding, Trial};

const QUOTED_LINES: usize = 12;
const OUTCOMES: [&str; 5] = [
    "passed",
    "failed as expected",
    "crashed",
    "hung",
    "met no fault",
];
// The places in `OUTCOMES`.
const PASSED: usize = 0;
const EXPECTED: usize = 1;
const CRASHED: usize = 2;
const HUNG: usize = 3;
const MET_NO_FAULT: usize = 4;

/// What a campaign has found.
pub struct Results {
    command: String,
    seed: u64,
    pub(super) timeout: Duration,
    /// In the order of [`OUTCOMES`].
    counts: [u32; 5],
    /// The same for the runs that had only that fault.
    by_fault: BTreeMap<&'static str, [u32; 4]>,
    /// How often the clean run has sent each type.
    request_types: BTreeMap<String, u32>,
    notices: Vec<(Notice, u64)>,
    pub(super) findings: Vec<Finding>,
    /// Failures after a fault that did not come again under the same rules.
    unrepeated: Vec<Finding>,
    /// Failures that did come again, of a client that also fails without a fault.
    doubted: Vec<Finding>,
    /// How runs have failed before any fault, each with the output of the first such run.
    faultless_failures: Vec<(Symptom, String)>,
    /// Why the closing clean run has failed, if it has.
    pub clean_failure: Option<String>,
}

impl Results {
    pub(super) fn new(campaign: &Campaign, clean: &Journal, notices: Vec<(Notice, u64)>) -> Self {
        let mut request_types = BTreeMap::new();
        for entry in clean.entries() {
            *request_types
                .entry(printable(
                    entry.request()["type"].as_text().unwrap_or("(none)"),
                ))
                .or_default() += 1;
        }
        let words: Vec<_> = campaign
            .command
            .iter()
            .map(|word| printable(&word.to_string_lossy()))
            .collect();
        let (timeout, counts, by_fault, findings) = Default::default();
        Self {
            command: words.join(" "),
            seed: campaign.seed,
            timeout,
            counts,
            by_fault,
            request_types,
            notices,
            findings,
            unrepeated: Vec::new(),
            doubted: Vec::new(),
            faultless_failures: Vec::new(),
            clean_failure: None,
        }
    }

    /// The order in which runs end decides nothing.
    pub(super) fn add(&mut self, number: usize, trial: Trial) {
        let column = match &trial.outcome {
            _ if trial.faults.is_empty() => MET_NO_FAULT,
            Outcome::Passed => PASSED,
            Outcome::Expected => EXPECTED,
            Outcome::Failed(symptom) if symptom.is_hang => HUNG,
            Outcome::Failed(_) => CRASHED,
        };
        self.counts[column] += 1;
        if let [only] = &trial.faults[..] {
            self.by_fault.entry(only.fault.name()).or_default()[column] += 1;
        }
        let Outcome::Failed(symptom) = trial.outcome.clone() else {
            return;
        };
        if trial.faults.is_empty() {
            if !self.comes_without_fault(&symptom) {
                self.faultless_failures.push((symptom, trial.output));
            }
            return;
        }
        match self
            .findings
            .iter_mut()
            .find(|known| known.symptom == symptom)
        {
            Some(known) => {
                known.runs += 1;
                if (trial.faults.len(), number) < (known.best.faults.len(), known.best_number) {
                    (known.best, known.best_number) = (trial, number);
                }
            }
            None => {
                let confirmation = Confirmation::Open;
                self.findings.push(Finding {
                    symptom,
                    runs: 1,
                    best: trial,
                    best_number: number,
                    confirmation,
                })
            }
        }
    }

    fn comes_without_fault(&self, symptom: &Symptom) -> bool {
        self.faultless_failures
            .iter()
            .any(|(faultless, _)| faultless.looks_like(symptom))
    }

    /// The client has come to fail by itself, and would repeat any finding.
    pub(super) fn doubt_all_findings(&mut self, clean_failure: String) {
        self.doubted.append(&mut self.findings);
        self.clean_failure = Some(clean_failure);
    }

    /// Shrinking may have made it the same as another.
    pub(super) fn add_shrunk(&mut self, finding: Finding) {
        if finding.confirmation == Confirmation::NotRepeated {
            self.unrepeated.push(finding);
            return;
        }
        if self.comes_without_fault(&finding.symptom) {
            self.doubted.push(finding);
            return;
        }
        match self
            .findings
            .iter_mut()
            .find(|known| known.symptom == finding.symptom)
        {
            Some(known) => known.runs += finding.runs,
            None => self.findings.push(finding),
        }
    }

    /// Whether a fault has made the client crash or hang, and has done so again unless a signal
    /// came first.
    pub fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    /// Whether most runs have met no fault, so that their passing shows nothing.
    pub fn is_void(&self) -> bool {
        2 * self.counts[MET_NO_FAULT] > self.counts.iter().sum()
    }

    pub(super) fn tally(&self) -> String {
        let parts: Vec<_> = self
            .counts
            .iter()
            .zip(OUTCOMES)
            .map(|(count, word)| format!("{count} {word}"))
            .collect();
        parts.join(", ")
    }

    /// Writes all files, and gives the report.
    pub fn write(&self, folder: &Path) -> io::Result<String> {
        let mut named: Vec<(String, &Finding)> = Vec::new();
        for finding in &self.findings {
            let stem = file_stem(&finding.symptom);
            let is_free = |name: &String| named.iter().all(|(other, _)| other != name);
            let name = [stem.clone()]
                .into_iter()
                .chain((2..).map(|number| format!("{stem}-{number}")))
                .find(is_free);
            named.push((name.unwrap_or(stem), finding));
        }
        for (name, finding) in &named {
            let rules = finding
                .best
                .faults
                .iter()
                .map(|injection| injection.rule.clone())
                .collect();
            let file = RulesFile {
                format: None,
                about: Some(title(&finding.symptom)),
                rules,
            };
            std::fs::write(
                folder.join(format!("{name}.rules.json")),
                serde_json::to_string_pretty(&file)? + "\n",
            )?;
        }
        let text = self.text(&named, folder).map_err(io::Error::other)?;
        std::fs::write(
            folder.join("junit.xml"),
            self.junit(&named, folder).map_err(io::Error::other)?,
        )?;
        std::fs::write(folder.join("report.txt"), &text).map(|()| text)
    }

    fn text(&self, named: &[(String, &Finding)], folder: &Path) -> Result<String, std::fmt::Error> {
        let mut out = format!("Fuzzed: {}\n", self.command);
        writeln!(
            out,
            "Seed {}; a run has hung {:.1} s after its last fault.",
            self.seed,
            self.timeout.as_secs_f64()
        )?;
        for (number, (name, finding)) in named.iter().enumerate() {
            write!(
                out,
                "\n{}. {}\n{}",
                number + 1,
                title(&finding.symptom),
                details(finding, name, folder)
            )?;
        }
        for (failures, cause) in [
            (&self.unrepeated, "did not repeat"),
            (&self.doubted, "may need no fault"),
        ] {
            if !failures.is_empty() {
                writeln!(out, "\nFailures that {cause}, and so are no findings")?;
            }
            for Finding { symptom, best, .. } in failures {
                write!(
                    out,
                    "- {}\n{}{}",
                    title(symptom),
                    rule_lines(best),
                    quoted(&best.output)
                )?;
            }
        }
        if let Some((_, output)) = self.faultless_failures.first() {
            write!(
                out,
                "\nA run has failed before any fault, so the client is flaky\n{}",
                quoted(output)
            )?;
        }
        let others = std::fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|file| file.file_name().into_string().ok());
        let is_old = |file: &String| {
            file.strip_suffix(".rules.json")
                .is_some_and(|stem| named.iter().all(|(name, _)| name != stem))
        };
        if let count @ 1.. = others.filter(is_old).count() {
            writeln!(
                out,
                "\nOther rules files in that folder, which are not of this campaign: {count}"
            )?;
        }
        writeln!(
            out,
            "\nRuns with one fault    passed  expected   crashed      hung"
        )?;
        for (name, counts) in &self.by_fault {
            writeln!(
                out,
                "  {name:<17}{}",
                counts.map(|count| format!("{count:>10}")).concat()
            )?;
        }
        writeln!(out, "\nRequest types that the client used")?;
        self.request_types
            .iter()
            .try_for_each(|(kind, count)| writeln!(out, "  {count:>4} x {kind}"))?;
        if !self.notices.is_empty() {
            writeln!(out, "\nNotices of the clean run")?;
        }
        for (notice, count) in &self.notices {
            writeln!(out, "  {count:>4} x {}: {}", notice.kind, notice.message)?;
        }
        writeln!(
            out,
            "\n{} runs: {}. Findings: {}.",
            self.counts.iter().sum::<u32>(),
            self.tally(),
            named.len()
        )?;
        Ok(out)
    }

    /// A case for each finding, and one for each kind of fault that the client has always
    /// withstood.
    fn junit(
        &self,
        named: &[(String, &Finding)],
        folder: &Path,
    ) -> Result<String, std::fmt::Error> {
        let withstood = self
            .by_fault
            .iter()
            .filter(|(_, counts)| counts[CRASHED] + counts[HUNG] == 0)
            .map(|(name, _)| *name);
        let passing: Vec<_> = ["clean run"].into_iter().chain(withstood).collect();
        let (failures, errors) = (named.len(), usize::from(self.clean_failure.is_some()));
        let tests = passing.len() + failures + errors;
        let mut out = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n".to_owned();
        writeln!(
            out,
            r#"<testsuite name="beamng-mock fuzz" tests="{tests}" failures="{failures}" errors="{errors}">"#
        )?;
        if let Some(cause) = &self.clean_failure {
            writeln!(
                out,
                r#"<testcase classname="fuzz" name="second clean run"><error>{}</error></testcase>"#,
                xml(cause)
            )?;
        }
        passing
            .iter()
            .try_for_each(|name| writeln!(out, r#"<testcase classname="fuzz" name="{name}"/>"#))?;
        for (name, finding) in named {
            let (message, body) = (
                xml(&title(&finding.symptom)),
                xml(&details(finding, name, folder)),
            );
            writeln!(out, r#"<testcase classname="fuzz" name="{name}">"#)?;
            writeln!(
                out,
                r#"<failure message="{message}">{body}</failure></testcase>"#
            )?;
        }
        Ok(out + "</testsuite>\n</testsuites>\n")
    }
}

fn title(
    Symptom {
        is_hang,
        error,
        place,
    }: &Symptom,
) -> String {
    let place = place
        .as_ref()
        .map(|place| format!(" at {place}"))
        .unwrap_or_default();
    if *is_hang {
        format!("Hang{place} after {error}")
    } else {
        format!("Crash{place}: {error}")
    }
}

fn file_stem(
    Symptom {
        is_hang,
        error,
        place,
    }: &Symptom,
) -> String {
    let error: String = error.chars().take(40).collect();
    let text = format!(
        "{} {error} {}",
        if *is_hang { "hang" } else { "crash" },
        place.as_deref().unwrap_or_default()
    );
    let words: Vec<_> = text
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    words.join("-").to_lowercase().chars().take(100).collect()
}

fn rule_lines(trial: &Trial) -> String {
    let rule = |injection: &super::Injection| {
        printable(&serde_json::to_string(&injection.rule).unwrap_or_default())
    };
    trial
        .faults
        .iter()
        .map(|injection| format!("   Rule: {}\n", rule(injection)))
        .collect()
}

fn details(
    Finding {
        runs,
        best,
        confirmation,
        ..
    }: &Finding,
    name: &str,
    folder: &Path,
) -> String {
    let file = printable(&folder.join(format!("{name}.rules.json")).to_string_lossy());
    let (rules, output) = (rule_lines(best), quoted(&best.output));
    let doubt = if *confirmation == Confirmation::Open {
        " It is not confirmed, since a signal came first."
    } else {
        ""
    };
    format!(
        "   Runs: {runs}.{doubt}\n{rules}   To repeat it, serve with the same options and --rules {file}\n{output}"
    )
}

/// The end of a client's output, fit for a terminal.
pub(super) fn quoted(output: &str) -> String {
    // Python lists them after the stack of a hang.
    let lines: Vec<_> = output
        .trim_end()
        .lines()
        .filter(|line| !line.starts_with("Extension modules:"))
        .collect();
    let innermost = lines
        .iter()
        .rposition(|line| line.ends_with("(most recent call first):"));
    let shown = lines[innermost.unwrap_or(lines.len().saturating_sub(QUOTED_LINES))..]
        .iter()
        .take(QUOTED_LINES);
    shown
        .filter(|line| !line.is_empty())
        .map(|line| format!("   | {}\n", printable(line)))
        .collect()
}

/// Its input has been through `printable`, which leaves no character that XML forbids.
fn xml(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
