//! The effect of each action on a reply and on its delivery.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use tcom_protocol::{Dialect, Frame, Reply, Request, Value, msgpack, table};
use tcom_rules::{Delivery, Disconnect, RuleSet};

use crate::{
    apply, decode, frame, input, plan, rule, rules_with, sample_reply, sample_request, stub,
};

fn with_prefix(frame: &Frame) -> Vec<u8> {
    let prefix = (frame.payload.len() as u32).to_be_bytes();
    [&prefix[..], &frame.payload].concat()
}

#[test]
fn stubs_answer_instead_of_the_backend() {
    for (then, expected) in [
        (
            json!({ "reply": { "type": "A", "_id": 1 } }),
            json!([{ "type": "A" }]),
        ),
        (json!({ "error": "boom" }), json!([{ "bngError": "boom" }])),
        (
            json!({ "value_error": "bad" }),
            json!([{ "bngValueError": "bad" }]),
        ),
        (json!({ "ignore": true }), json!([{ "type": "Paused" }])),
        (json!({ "stale": true }), json!(null)),
        (json!({ "drop": true }), json!(null)),
    ] {
        let replies = stub(&mut plan(&json!([then])), sample_request());
        assert_eq!(replies, expected, "{then}");
    }

    let unknown = table! { "type" => "Custom" };
    let replies = stub(&mut plan(&json!([{ "ignore": true }])), unknown);
    assert_eq!(replies, json!([{ "type": "Custom" }]));
}

#[test]
fn stale_repeats_the_real_reply_to_an_equal_request() {
    let mut rules = rules_with(&json!([{ "stale": true }]), 0);
    // The request's `_id` serves as the value of the real reply.
    for (id, vid, expected) in [
        (1, "ego", json!(null)),
        (2, "other", json!(null)),
        (3, "ego", json!([{ "value": 1 }])),
        (4, "ego", json!([{ "value": 1 }])),
        (5, "other", json!([{ "value": 2 }])),
    ] {
        let request = table! { "type" => "GetValue", "_id" => id, "vid" => vid };
        let mut plan = rules.evaluate(&input(&request)).unwrap();
        assert_eq!(stub(&mut plan, request), expected, "request {id}");

        let reply = frame(&table! { "_id" => id, "value" => id });
        rules.cache_replies(&mut plan, || vec![reply.payload]);
    }
}

#[test]
fn some_actions_come_before_the_request() {
    for (then, exit_status, closes_port, injected) in [
        (json!({ "exit": true }), Some(1), false, vec![]),
        (json!({ "exit": 0 }), Some(0), false, vec![]),
        (json!({ "exit": false, "drop": true }), None, false, vec![]),
        (json!({ "close_port": true }), None, true, vec![]),
        (
            json!({ "inject": { "type": "Resume" } }),
            None,
            false,
            vec!["Resume"],
        ),
    ] {
        let mut plan = plan(&json!([then]));
        assert_eq!(plan.exit_status(), exit_status, "{then}");
        assert_eq!(plan.closes_port(), closes_port, "{then}");
        let requests = plan.take_injected_requests();
        let kinds: Vec<_> = requests.iter().filter_map(|it| it.kind()).collect();
        assert_eq!(kinds, injected, "{then}");
    }
}

#[test]
fn patches_change_fields() {
    let mutate = |path: &str, mutation: &str| json!({ "mutate": { path: mutation } });
    for (patch, expected_data) in [
        (
            json!({ "set": { "data.name": "x" } }),
            json!({ "name": "x", "pos": [1, 2] }),
        ),
        (
            json!({ "set": { "data.pos.*": 0 } }),
            json!({ "name": "ego", "pos": [0, 0] }),
        ),
        (
            json!({ "set": { "data.on": true } }),
            json!({ "name": "ego", "pos": [1, 2], "on": true }),
        ),
        (
            json!({ "remove": ["data.name", "data.pos.0"] }),
            json!({ "pos": [2] }),
        ),
        (
            mutate("data.*", "other_type"),
            json!({ "name": 7, "pos": "text" }),
        ),
        (mutate("data.*", "empty"), json!({ "name": "", "pos": [] })),
        (
            mutate("data.pos.1", "nan"),
            json!({ "name": "ego", "pos": [1, "NaN"] }),
        ),
        (
            mutate("data.pos.1", "huge"),
            json!({ "name": "ego", "pos": [1, 1e308] }),
        ),
    ] {
        let applied = apply(&json!([{ "patch": patch }]));
        assert_eq!(decode(&applied.frames[0])["data"], expected_data, "{patch}");
        assert_eq!(applied.delivery.bytes, with_prefix(&applied.frames[0]));
        assert!(applied.patch_warnings.is_empty(), "{patch}");
    }
}

#[test]
fn the_mutation_str_changes_only_the_messagepack_type() {
    let applied = apply(&json!([{ "patch": { "mutate": { "?": "str" } } }]));
    let has_str = |frame: &Frame| frame.payload.windows(4).any(|bytes| bytes == b"\xa3ego");
    let original = frame(&sample_reply());
    assert!(!has_str(&original));
    assert!(has_str(&applied.frames[0]));
    assert_eq!(decode(&applied.frames[0]), decode(&original));
}

#[test]
fn a_patch_without_effect_warns() {
    for (patch, path) in [
        (json!({ "set": { "no.such": 1 } }), "no.such"),
        (json!({ "remove": ["data.pos.2"] }), "data.pos.2"),
        (json!({ "mutate": { "data.pos": "str" } }), "data.pos"),
    ] {
        let applied = apply(&json!([{ "patch": patch }]));
        let expected = format!("rule 1 finds nothing to change at '{path}'");
        assert_eq!(applied.patch_warnings, [expected]);
        assert_eq!(applied.frames, [frame(&sample_reply())]);
    }

    let plan = plan(&json!([{ "patch": { "remove": ["a"] }, "id": "wrong" }]));
    assert_eq!(
        plan.apply(Vec::new(), &Dialect::default()).patch_warnings,
        ["rule 1 patches a request that has no reply"]
    );
}

#[test]
fn envelope_faults_spoil_the_id_or_the_type() {
    for (then, key, expected) in [
        (json!({ "id": "wrong" }), "_id", Some(json!(1_000_007))),
        (json!({ "id": "missing" }), "_id", None),
        (json!({ "type": "wrong" }), "type", Some(json!("WrongType"))),
        (json!({ "type": "missing" }), "type", None),
    ] {
        let reply = decode(&apply(&json!([then])).frames[0]);
        assert_eq!(reply.get(key), expected.as_ref(), "{then}");
        assert_eq!(reply["data"], json!({ "name": "ego", "pos": [1, 2] }));
    }
}

#[test]
fn shuffling_gives_every_order_of_the_same_content() {
    let original = frame(&sample_reply());
    let mut rules = rules_with(&json!([{ "shuffle_keys": true }]), 0);
    let mut payloads = BTreeSet::new();
    for _ in 0..200 {
        let plan = rules.evaluate(&input(&sample_request())).unwrap();
        let applied = plan.apply(vec![original.clone()], &Dialect::default());
        assert_eq!(decode(&applied.frames[0]), decode(&original));
        payloads.insert(applied.frames[0].payload.clone());
    }
    // The outer map has 6 orders, and the inner map has 2.
    assert_eq!(payloads.len(), 12);
}

#[test]
fn corruption_changes_a_byte_of_the_first_reply_but_not_its_length() {
    let original = frame(&sample_reply());
    let frames = vec![original.clone(); 2];
    let applied = plan(&json!([{ "corrupt_bytes": 1 }])).apply(frames, &Dialect::default());

    let corrupted = &applied.frames[0].payload;
    assert_eq!(corrupted.len(), original.payload.len());
    let pairs = corrupted.iter().zip(&original.payload);
    assert_eq!(pairs.filter(|(new, old)| new != old).count(), 1);
    assert_eq!(applied.frames[1], original);
}

#[test]
fn transport_faults_decide_which_bytes_are_sent() {
    let frames = vec![
        frame(&sample_reply()),
        frame(&table! { "type" => "Second" }),
    ];
    let first = with_prefix(&frames[0]);
    let both = [first.clone(), with_prefix(&frames[1])].concat();
    let close = Some(Disconnect::Close);
    let reset = Some(Disconnect::Reset);

    for (then, bytes, complete_frames, disconnect) in [
        (json!({ "reorder": true }), &both[..], 2, None),
        (json!({ "duplicate": true }), &both.repeat(2), 4, None),
        (json!({ "drop": true }), &[], 0, None),
        (json!({ "close": true }), &[], 0, close),
        (json!({ "reset": true }), &[], 0, reset),
        (json!({ "truncate_bytes": 6 }), &first[..6], 0, None),
        (
            json!({ "truncate_bytes": 999 }),
            &first[..first.len() - 1],
            0,
            None,
        ),
        (
            json!({ "truncate_bytes": 6, "duplicate": true }),
            &first[..6],
            0,
            None,
        ),
        (
            json!({ "truncate_bytes": 2, "close": true }),
            &first[..2],
            0,
            close,
        ),
        (
            json!({ "truncate_bytes": 2, "reset": true }),
            &first[..2],
            0,
            reset,
        ),
    ] {
        let applied = plan(&json!([then])).apply(frames.clone(), &Dialect::default());
        assert_eq!(applied.delivery.bytes, bytes, "{then}");
        assert_eq!(applied.frames.len(), complete_frames, "{then}");
        assert_eq!(applied.delivery.disconnect, disconnect, "{then}");
    }
}

#[test]
fn timing_faults_reach_the_delivery() {
    for (then, expected) in [
        (json!({ "delay_ms": 250 }), (250, None, None, false)),
        (json!({ "split_bytes": 3 }), (0, Some(3), None, false)),
        (
            json!({ "throttle_bytes_per_s": 90 }),
            (0, None, Some(90), false),
        ),
        (json!({ "reorder": true }), (0, None, None, true)),
    ] {
        let Delivery {
            bytes,
            delay,
            chunk_bytes,
            bytes_per_s,
            may_be_overtaken,
            ..
        } = apply(&json!([then])).delivery;
        let timing = (
            delay.as_millis(),
            chunk_bytes,
            bytes_per_s,
            may_be_overtaken,
        );
        assert_eq!(timing, expected, "{then}");
        assert_eq!(bytes, with_prefix(&frame(&sample_reply())), "{then}");
    }
}

#[test]
fn jitter_adds_up_to_its_amount_to_the_delay() {
    let mut rules = rules_with(&json!([{ "delay_ms": 100, "jitter_ms": 2 }]), 0);
    let mut delays_ms = BTreeSet::new();
    for _ in 0..50 {
        let plan = rules.evaluate(&input(&sample_request())).unwrap();
        let applied = plan.apply(Vec::new(), &Dialect::default());
        delays_ms.insert(applied.delivery.delay.as_millis());
    }
    assert_eq!(delays_ms, BTreeSet::from([100, 101, 102]));
}

#[test]
fn a_start_rule_delays_the_ports() {
    let late = rule(&json!({ "when": { "event": "start" }, "then": { "delay_ms": 1500 } }));
    let mut rules = RuleSet::new(&[late], 0, false).unwrap();
    assert_eq!(rules.fire_start_rules(), Duration::from_millis(1500));
    assert_eq!(RuleSet::default().fire_start_rules(), Duration::ZERO);
}

/// Returns a reply with a list of `count` flags, each of which takes one byte.
fn reply_with_flags(count: usize) -> Frame {
    let mut reply = frame(&table! { "type" => "Paused", "flags" => [true] });
    let mut payload = reply.payload.to_vec();
    // The list of one flag is the payload's last two bytes. An `array 32` takes its place.
    payload.truncate(payload.len() - 2);
    payload.push(0xdd);
    payload.extend((count as u32).to_be_bytes());
    payload.resize(payload.len() + count, 0xc3);
    reply.payload = payload.into();
    reply
}

#[test]
fn rules_act_on_a_reply_with_more_values_than_a_request_may_have() {
    let reply = reply_with_flags(msgpack::MAX_VALUES);
    let removal = json!([{ "patch": { "remove": ["flags"] } }]);
    let applied = plan(&removal).apply(vec![reply.clone()], &Dialect::default());
    assert_eq!(decode(&applied.frames[0]), json!({ "type": "Paused" }));

    let replies = repeat_as_stale(reply);
    let flags = replies[0].0["flags"].as_list().unwrap();
    assert_eq!(flags.len(), msgpack::MAX_VALUES);

    let too_large = reply_with_flags(msgpack::MAX_REPLY_VALUES);
    let applied = plan(&removal).apply(vec![too_large], &Dialect::default());
    assert!(applied.patch_warnings[0].contains("more than 8000000 values"));
}

#[test]
fn stale_keeps_an_empty_map_apart_from_an_empty_list() {
    let reply = frame(&table! { "map" => Value::EmptyMap, "list" => table! {} });
    assert_eq!(frame(&repeat_as_stale(reply.clone())[0].0), reply);
}

/// Returns the replies that the action `stale` gives once it has seen `reply`.
fn repeat_as_stale(reply: Frame) -> Vec<Reply> {
    let mut rules = rules_with(&json!([{ "stale": true }]), 0);
    let mut first = rules.evaluate(&input(&sample_request())).unwrap();
    rules.cache_replies(&mut first, || vec![reply.payload]);
    let mut second = rules.evaluate(&input(&sample_request())).unwrap();
    let request = Request::new(sample_request());
    second.stub_replies(&request, &Dialect::default()).unwrap()
}
