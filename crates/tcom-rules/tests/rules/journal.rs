//! The journal's bounds, its pages and the verification of its requests.

use serde_json::{Value as Json, json};
use tcom_protocol::{Table, table};
use tcom_rules::{Journal, Matcher, RuleError, Verdict, When, read_json};

use crate::{frame, input};

const ROOMY_BYTES: usize = 16 << 20;

fn add(journal: &mut Journal, request: &Table) -> u64 {
    journal.add(&input(request), None, 1, &frame(request), Vec::new())
}

/// Returns a journal that has got `count` requests `Step`, each of a little over 10 kB.
fn journal_of_large_steps(capacity_bytes: usize, count: u32) -> Journal {
    let mut journal = Journal::new(capacity_bytes);
    for _ in 0..count {
        add(
            &mut journal,
            &table! { "type" => "Step", "pad" => "x".repeat(10_000) },
        );
    }
    journal
}

fn numbers(journal: &Journal) -> Vec<u64> {
    journal.entries().map(|entry| entry.number).collect()
}

fn verify(journal: &Journal, expectation: &Json) -> Result<Verdict, RuleError> {
    journal.verify(&read_json(expectation.to_string().as_bytes()).unwrap())
}

fn three_steps_and_a_pause() -> Journal {
    let mut journal = Journal::new(ROOMY_BYTES);
    for count in [1, 1, 5] {
        add(&mut journal, &table! { "type" => "Step", "count" => count });
    }
    add(&mut journal, &table! { "type" => "Pause" });
    journal
}

#[test]
fn a_full_journal_drops_its_oldest_entries() {
    for (capacity_bytes, kept, dropped) in [
        (ROOMY_BYTES, vec![1, 2, 3, 4], 0),
        (25_000, vec![3, 4], 2),
        (5_000, vec![], 4),
        (0, vec![], 4),
    ] {
        let journal = journal_of_large_steps(capacity_bytes, 4);
        assert_eq!(numbers(&journal), kept, "{capacity_bytes}");
        assert_eq!(journal.dropped(), dropped, "{capacity_bytes}");
    }
}

#[test]
fn only_the_first_reply_to_a_kept_request_counts_towards_the_capacity() {
    let mut journal = journal_of_large_steps(25_000, 4);
    let large = table! { "pad" => "x".repeat(10_000) };
    for (number, kept) in [(1, vec![3, 4]), (4, vec![4]), (4, vec![4])] {
        journal.add_reply(number, &frame(&large), &large);
        assert_eq!(numbers(&journal), kept, "reply to {number}");
    }
    assert_eq!(journal.entries().next().unwrap().reply(), Some(large));
}

#[test]
fn a_large_message_loses_its_long_strings() {
    // Each case has the length of a string, and whether a request and a reply keep that string.
    for (length, expected) in [
        (60_000, [true, true]),
        (70_000, [true, false]),
        (1 << 20, [false, false]),
    ] {
        let message = table! { "name" => "ego", "image" => "x".repeat(length) };
        let mut journal = Journal::new(ROOMY_BYTES);
        let number = add(&mut journal, &message);
        journal.add_reply(number, &frame(&message), &message);

        let abridged = table! { "name" => "ego", "image" => format!("<{length} bytes>") };
        let entry = journal.entries().next().unwrap();
        let stored = [entry.request(), entry.reply().unwrap()];
        for (stored, is_whole) in stored.iter().zip(expected) {
            assert!(
                stored == if is_whole { &message } else { &abridged },
                "{length}"
            );
        }
    }
}

#[test]
fn clearing_restarts_the_numbers() {
    let mut journal = journal_of_large_steps(25_000, 4);
    journal.clear();
    assert!(journal.was_ever_used());
    assert_eq!(journal.dropped(), 0);
    assert_eq!(add(&mut journal, &table! {}), 1);
}

#[test]
fn a_page_has_the_newest_selected_entries() {
    let journal = three_steps_and_a_pause();
    let steps: When = read_json(br#"{"type": "Step"}"#).unwrap();
    for (after, max_entries, expected) in [
        (0, 9, vec![1, 2, 3]),
        (0, 2, vec![2, 3]),
        (2, 9, vec![3]),
        (3, 9, vec![]),
    ] {
        let page = journal.page(Matcher::new(&steps).unwrap(), after, max_entries);
        let numbers: Vec<_> = page.entries.iter().map(|entry| entry.number).collect();
        assert_eq!(numbers, expected, "after {after}, at most {max_entries}");
    }
}

#[test]
fn verification_compares_the_count_with_the_expectation() {
    let journal = three_steps_and_a_pause();
    let steps = json!({ "type": "Step" });
    for (expectation, passed, count) in [
        (json!({ "when": steps }), true, 3),
        (json!({ "when": steps, "times": 3 }), true, 3),
        (json!({ "when": steps, "times": 2 }), false, 3),
        (json!({ "when": steps, "at_least": 4 }), false, 3),
        (
            json!({ "when": steps, "at_least": 1, "at_most": 3 }),
            true,
            3,
        ),
        (
            json!({ "when": { "fields": { "count": 1 } }, "at_most": 1 }),
            false,
            2,
        ),
        (json!({ "when": { "type": "Resume" } }), false, 0),
        (
            json!({ "when": { "type": "Resume" }, "at_most": 1 }),
            true,
            0,
        ),
        // A misspelt type must not pass for an absence.
        (json!({ "when": { "type": "Setp" }, "times": 0 }), false, 0),
    ] {
        let verdict = verify(&journal, &expectation).unwrap();
        assert_eq!(
            (verdict.passed, verdict.count),
            (passed, count),
            "{expectation}"
        );
    }
}

#[test]
fn verification_fails_if_dropped_requests_could_change_the_result() {
    let journal = journal_of_large_steps(25_000, 4);
    for (expectation, passed) in [
        (json!({ "when": {}, "at_least": 2 }), true),
        (json!({ "when": {}, "at_most": 4 }), true),
        (json!({ "when": {}, "times": 2 }), false),
        (json!({ "when": { "nth": 1 } }), false),
    ] {
        let verdict = verify(&journal, &expectation).unwrap();
        assert_eq!(
            (verdict.passed, verdict.dropped),
            (passed, 2),
            "{expectation}"
        );
    }
}

#[test]
fn a_failed_verification_names_the_nearest_requests() {
    let expectation = json!({ "when": { "type": "Step", "fields": { "count": 2 } } });
    let verdict = verify(&three_steps_and_a_pause(), &expectation).unwrap();
    let lines: Vec<_> = verdict.message.lines().collect();
    assert_eq!(
        lines,
        [
            r#"Requests like {"type":"Step","fields":{"count":2}}: expected at least 1, found 0."#,
            "  2 x Step, last as number 2: count is 1, not 2",
            "  1 x Step, last as number 3: count is 5, not 2",
        ]
    );
}

#[test]
fn a_contradictory_expectation_is_refused() {
    for (expectation, expected) in [
        (
            json!({ "when": {}, "times": 1, "at_most": 1 }),
            "times: cannot go with at_least or at_most",
        ),
        (
            json!({ "when": {}, "at_least": 2, "at_most": 1 }),
            "at_most: is below at_least",
        ),
        (json!({ "when": { "nth": 0 } }), "when.nth: counts from 1"),
    ] {
        let error = verify(&Journal::default(), &expectation).unwrap_err();
        assert_eq!(error.to_string(), expected);
    }
}
