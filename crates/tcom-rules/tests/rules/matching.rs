//! The requests that a `when` selects.

use serde_json::{Value as Json, json};
use tcom_protocol::{Table, table};
use tcom_rules::{Event, MatchInput, RuleSet};

use crate::{GAME_PORT, input, rule, sample_request};

fn rules_for(when: &Json, times: Option<u64>, seed: u64) -> RuleSet {
    let rule = rule(&json!({ "when": when, "times": times, "then": { "close": true } }));
    RuleSet::new(&[rule], seed, false).unwrap()
}

fn selects(when: &Json, input: &MatchInput) -> bool {
    rules_for(when, None, 0).evaluate(input).is_some()
}

/// Sends `request` `count` times, and returns the positions of those that fire, counted from 1.
fn fired_positions(rules: &mut RuleSet, request: &Table, count: u32) -> Vec<u32> {
    (1..=count)
        .filter(|_| rules.evaluate(&input(request)).is_some())
        .collect()
}

#[test]
fn types_match_by_name_list_or_glob() {
    let request = table! { "type" => "PollCamera" };
    for (kind, expected) in [
        (json!("PollCamera"), true),
        (json!("pollcamera"), false),
        (json!("Poll"), false),
        (json!("Poll*"), true),
        (json!("*Lidar"), false),
        (json!(["Step", "*Camera"]), true),
        (json!(["Step", "Pause"]), false),
    ] {
        let when = json!({ "type": kind });
        assert_eq!(selects(&when, &input(&request)), expected, "{when}");
    }
    assert!(selects(&json!({}), &input(&table! {})));
    assert!(!selects(&json!({ "type": "*" }), &input(&table! {})));
}

#[test]
fn fields_match_a_subset_of_the_request() {
    let request = table! {
        "vid" => "ego-1",
        "speed" => f64::from(0.1_f32),
        "pos" => [1, 2],
        "options" => table! { "cling" => true, "reset" => false },
    };
    for (fields, expected) in [
        (json!({ "vid": "ego-1", "pos": [1, 2] }), true),
        (json!({ "vid": "ego-1", "pos": [1] }), false),
        (json!({ "vid": "ego*" }), false),
        (json!({ "speed": 0.1 }), true),
        (json!({ "speed": 0.1001 }), false),
        (json!({ "options": { "cling": true } }), true),
        (json!({ "options": { "reset": true } }), false),
        (json!({ "absent": null }), true),
        (json!({ "vid": null }), false),
        (json!({ "vid": { "$contains": "go-" } }), true),
        (json!({ "vid": { "$regex": "^ego-\\d$" } }), true),
        (json!({ "vid": { "$regex": "^go" } }), false),
        (json!({ "pos": [{ "$min": 1 }, { "$max": 2 }] }), true),
        (json!({ "speed": { "$min": 0, "$max": 0.05 } }), false),
        (json!({ "vid": { "$min": 0 } }), false),
        (json!({ "vid": { "$not": null } }), true),
        (json!({ "vid": { "$not": { "$contains": "ego" } } }), false),
    ] {
        let when = json!({ "fields": fields });
        assert_eq!(selects(&when, &input(&request)), expected, "{when}");
    }
}

#[test]
fn ports_and_vehicles_match_where_the_request_arrives() {
    let request = table! { "type" => "Pause", "vid" => "ego" };
    let to_game = input(&request);
    let to_vehicle = MatchInput {
        vehicle: Some("ego"),
        port: 40000,
        ..to_game
    };
    for (when, expected) in [
        (json!({}), [true, true]),
        (json!({ "port": "ge" }), [true, false]),
        (json!({ "port": "vehicle" }), [false, true]),
        (json!({ "port": GAME_PORT }), [true, false]),
        (json!({ "port": 40000 }), [false, true]),
        (json!({ "vehicle": "ego" }), [false, true]),
        (json!({ "vehicle": "e*" }), [false, true]),
        (json!({ "vehicle": "other" }), [false, false]),
    ] {
        let selected = [to_game, to_vehicle].map(|input| selects(&when, &input));
        assert_eq!(selected, expected, "{when}");
    }
}

#[test]
fn a_rule_waits_for_one_kind_of_event() {
    let empty = table! {};
    let request = input(&empty);
    let connect = MatchInput {
        event: Event::Connect,
        ..request
    };
    for (when, expected) in [
        (json!({}), [true, false]),
        (json!({ "event": "connect" }), [false, true]),
    ] {
        let selected = [request, connect].map(|input| selects(&when, &input));
        assert_eq!(selected, expected, "{when}");
    }
}

#[test]
fn counts_select_positions_and_times_spends_the_rule() {
    for (when, times, expected) in [
        (json!({}), None, vec![1, 2, 3, 4, 5]),
        (json!({}), Some(2), vec![1, 2]),
        (json!({ "nth": 3 }), None, vec![3]),
        (json!({ "nth": 3 }), Some(2), vec![3, 4]),
        (json!({ "from_nth": 3 }), None, vec![3, 4, 5]),
        (json!({ "from_nth": 2 }), Some(1), vec![2]),
    ] {
        let mut rules = rules_for(&when, times, 0);
        let fired = fired_positions(&mut rules, &sample_request(), 5);
        assert_eq!(fired, expected, "{when} {times:?}");

        let listing = rules.listing();
        let listed = match times {
            Some(_) => &listing.spent,
            None => &listing.rules,
        };
        assert_eq!(listed[0].fired, expected.len() as u64, "{when} {times:?}");
    }
}

#[test]
fn only_requests_that_fit_are_counted() {
    let mut rules = rules_for(&json!({ "type": "Pause", "nth": 2 }), None, 0);
    assert!(fired_positions(&mut rules, &table! { "type" => "Resume" }, 3).is_empty());
    assert_eq!(fired_positions(&mut rules, &sample_request(), 3), [2]);
    assert_eq!(rules.listing().rules[0].matched, 3);
}

#[test]
fn a_window_includes_its_start_and_excludes_its_end() {
    let request = sample_request();
    for (clock, wall_s, world_s, expected) in [
        ("wall", 0.99, 1.5, false),
        ("wall", 1.0, 0.0, true),
        ("wall", 1.99, 0.0, true),
        ("wall", 2.0, 1.5, false),
        ("world", 1.5, 0.99, false),
        ("world", 0.0, 1.0, true),
        // A sum of frame durations may fall just short of a round time.
        ("world", 0.0, 1.0 - 1e-12, true),
        ("world", 1.5, 2.0 - 1e-12, false),
    ] {
        let when = json!({ "after_s": 1, "before_s": 2, "clock": clock });
        let input = MatchInput {
            wall_s,
            world_s,
            ..input(&request)
        };
        assert_eq!(selects(&when, &input), expected, "{input:?} by {clock}");
    }
}

#[test]
fn wall_time_counts_from_when_the_rule_is_added() {
    let mut rules = RuleSet::default();
    let late = rule(&json!({ "when": { "after_s": 1 }, "then": { "drop": true } }));
    rules.add(late, 10.0).unwrap();

    let request = sample_request();
    for (wall_s, expected) in [(10.5, false), (11.0, true)] {
        let input = MatchInput {
            wall_s,
            ..input(&request)
        };
        assert_eq!(rules.evaluate(&input).is_some(), expected, "{wall_s}");
    }
}

#[test]
fn chance_follows_the_probability_and_the_seed() {
    let fired = |probability: f64, seed| {
        let mut rules = rules_for(&json!({ "probability": probability }), None, seed);
        fired_positions(&mut rules, &sample_request(), 1000)
    };
    for (probability, expected_count) in [(0.0, 0..=0), (0.3, 250..=350), (1.0, 1000..=1000)] {
        let count = fired(probability, 1).len();
        assert!(expected_count.contains(&count), "{probability}: {count}");
    }
    assert_eq!(fired(0.3, 1), fired(0.3, 1));
    assert_ne!(fired(0.3, 1), fired(0.3, 2));
}

#[test]
fn chance_does_not_depend_on_requests_of_other_types() {
    let when = json!({ "probability": 0.5 });
    let alone = fired_positions(&mut rules_for(&when, None, 1), &sample_request(), 50);

    let mut rules = rules_for(&when, None, 1);
    fired_positions(&mut rules, &table! { "type" => "Resume" }, 7);
    assert_eq!(fired_positions(&mut rules, &sample_request(), 50), alone);
}
