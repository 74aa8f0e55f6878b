//! Several rules that fire for one request. Each list of `then`s has the oldest rule first.

use serde_json::json;
use tcom_rules::Disconnect;

use crate::{apply, decode, plan, sample_request, stub};

#[test]
fn the_newest_stub_with_an_answer_wins() {
    for (thens, expected) in [
        (
            json!([{ "error": "a" }, { "error": "b" }]),
            json!({ "bngError": "b" }),
        ),
        (
            json!([{ "error": "a" }, { "ignore": true }]),
            json!({ "type": "Paused" }),
        ),
        (
            json!([{ "ignore": true }, { "error": "a" }]),
            json!({ "bngError": "a" }),
        ),
        (
            json!([{ "error": "a" }, { "stale": true }]),
            json!({ "bngError": "a" }),
        ),
        (
            json!([{ "error": "a" }, { "delay_ms": 1 }]),
            json!({ "bngError": "a" }),
        ),
    ] {
        let mut plan = plan(&thens);
        assert_eq!(plan.rule_ids(), [1, 2]);
        assert_eq!(
            stub(&mut plan, sample_request()),
            json!([expected]),
            "{thens}"
        );
    }
}

#[test]
fn the_newest_of_each_action_wins() {
    let applied = apply(&json!([
        { "delay_ms": 500, "split_bytes": 3, "duplicate": true, "id": "wrong" },
        { "delay_ms": 20, "duplicate": true, "id": "wrong" },
    ]));
    assert_eq!(applied.delivery.delay.as_millis(), 20);
    assert_eq!(applied.delivery.chunk_bytes, Some(3));
    assert_eq!(applied.frames.len(), 2);
    assert_eq!(decode(&applied.frames[0])["_id"], 1_000_007);

    let exits = json!([{ "exit": 3 }, { "exit": 4 }, { "exit": false, "drop": true }]);
    assert_eq!(plan(&exits).exit_status(), Some(4));
}

#[test]
fn transport_faults_of_several_rules_combine() {
    let close = Some(Disconnect::Close);
    let reset = Some(Disconnect::Reset);
    for (thens, sent_bytes, disconnect) in [
        (json!([{ "close": true }, { "reset": true }]), 0, reset),
        (json!([{ "reset": true }, { "close": true }]), 0, close),
        (
            json!([{ "close": true }, { "truncate_bytes": 5 }]),
            5,
            close,
        ),
        (
            json!([{ "truncate_bytes": 2 }, { "truncate_bytes": 5 }]),
            5,
            None,
        ),
        (json!([{ "drop": true }, { "duplicate": true }]), 0, None),
        (
            json!([{ "drop": true }, { "truncate_bytes": 5, "close": true }]),
            0,
            close,
        ),
    ] {
        let delivery = apply(&thens).delivery;
        assert_eq!(delivery.bytes.len(), sent_bytes, "{thens}");
        assert_eq!(delivery.disconnect, disconnect, "{thens}");
    }
}

#[test]
fn all_patches_apply_oldest_first_and_before_envelope_faults() {
    let applied = apply(&json!([
        { "patch": { "set": { "a": 1, "b": 1 } }, "id": "wrong" },
        { "patch": { "set": { "b": 2, "_id": 5 }, "remove": ["data", "c"] } },
    ]));
    assert_eq!(
        decode(&applied.frames[0]),
        json!({ "type": "Paused", "_id": 1_000_005, "a": 1, "b": 2 })
    );
    assert_eq!(
        applied.patch_warnings,
        ["rule 2 finds nothing to change at 'c'"]
    );
}

#[test]
fn all_requests_are_injected_oldest_first() {
    let thens = json!([{ "inject": { "type": "Pause" } }, { "inject": { "type": "Resume" } }]);
    let requests = plan(&thens).take_injected_requests();
    let kinds: Vec<_> = requests.iter().filter_map(|it| it.kind()).collect();
    assert_eq!(kinds, ["Pause", "Resume"]);
}
