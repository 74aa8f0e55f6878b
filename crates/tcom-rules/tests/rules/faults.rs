//! The faults of the fuzzer and of `--chaos`. A new fault is covered without a new case.

use std::collections::BTreeSet;

use tcom_protocol::table;
use tcom_rules::{Fault, Rule, RuleSet, derive_rng, read_json};

use crate::sample_reply;

fn fault(name: &str) -> &'static Fault {
    Fault::all().find(|fault| fault.name == name).unwrap()
}

#[test]
fn every_fault_has_its_own_name_and_makes_a_valid_rule() {
    let mut names = BTreeSet::new();
    for fault in Fault::all() {
        assert!(names.insert(fault.name), "{}", fault.name);
        for seed in 0..20 {
            let rule = Rule {
                then: fault.actions(None, &mut derive_rng(seed, 0, 0)),
                ..Rule::default()
            };
            assert_eq!(rule.check(), Ok(()), "{}", fault.name);
            assert_eq!(read_json(&serde_json::to_vec(&rule).unwrap()), Ok(rule));
        }
    }
}

#[test]
fn faults_keep_the_order_that_seeds_depend_on() {
    let expected: Vec<_> = "drop close reset close-mid-reply reset-mid-reply truncate corrupt \
        exit error value-error duplicate wrong-id missing-id wrong-type missing-type missing-key \
        other-type nan empty huge str-for-bin delay split reorder shuffle-keys"
        .split(' ')
        .collect();
    let names: Vec<_> = Fault::all()
        .map(|fault| fault.name)
        .filter(|name| expected.contains(name))
        .collect();
    assert_eq!(names, expected);
}

#[test]
fn a_fault_is_tried_only_where_it_can_have_an_effect() {
    let ack = table! { "type" => "Paused" };
    let full = sample_reply();
    let exchanges = [
        (None, true),
        (Some(&ack), false),
        (Some(&ack), true),
        (Some(&full), false),
    ];
    for (name, expected) in [
        ("close", [true, true, true, true]),
        ("drop", [false, true, true, true]),
        ("wrong-id", [false, false, true, false]),
        ("nan", [false, false, false, true]),
    ] {
        let can_affect = exchanges.map(|(reply, has_id)| fault(name).can_affect(reply, has_id));
        assert_eq!(can_affect, expected, "{name}");
    }
}

#[test]
fn a_fault_on_a_field_lists_the_fields_that_it_would_change() {
    for (name, expected) in [
        ("missing-key", "data data.name data.pos data.pos.0"),
        ("huge", "data.name data.pos data.pos.0"),
        ("nan", "data.pos.0"),
        ("str-for-bin", "data.name"),
    ] {
        let fields = fault(name).target_fields(&sample_reply()).unwrap();
        assert_eq!(fields.join(" "), expected, "{name}");
    }
    assert_eq!(fault("drop").target_fields(&sample_reply()), None);
}

#[test]
fn chaos_tries_every_fault_that_spares_the_server_before_it_repeats_one() {
    let expected: BTreeSet<_> = Fault::all()
        .filter(|fault| !fault.ends_server)
        .map(|fault| fault.name.to_owned())
        .collect();
    assert!(!expected.contains("exit"));

    let mut rules = RuleSet::new(&[], 1, true).unwrap();
    let mut tried = BTreeSet::new();
    for run in 1..=expected.len() {
        rules.begin_client_run(0.0);
        let name = rules.listing().rules[0].rule.title();
        tried.insert(name.replace(&format!("chaos run {run}: "), ""));
    }
    assert_eq!(tried, expected);
}
