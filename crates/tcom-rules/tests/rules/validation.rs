//! The written form of rules, and the errors for those that are refused.

use tcom_rules::{Rule, RulesFile, Then, read_json};

/// Returns the error for a rule with this `when` and `then`, or "ok".
fn verdict(when: &str, then: &str) -> String {
    let text = format!(r#"{{"when": {{{when}}}, "then": {{{then}}}}}"#);
    match read_json::<Rule>(text.as_bytes()).and_then(|rule| rule.check()) {
        Ok(()) => "ok".to_owned(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn actions_must_go_together() {
    const NO_ACTION: &str =
        "then: it has no action; give one, such as reply, error, delay_ms or drop";
    #[rustfmt::skip]
    let cases = [
        ("", NO_ACTION),
        (r#""drop": false, "exit": false, "error": null"#, NO_ACTION),
        (r#""reply": {}, "error": "a""#, "then.reply: cannot go with error"),
        (r#""ignore": true, "stale": true"#, "then.stale: cannot go with ignore"),
        (r#""drop": true, "close": true"#, "then.drop: cannot go with close"),
        (r#""close": true, "reset": true"#, "then.reset: cannot go with close"),
        (r#""drop": true, "error": "a""#, "then.error: cannot go with drop"),
        (r#""drop": true, "truncate_bytes": 1"#, "then.truncate_bytes: cannot go with drop"),
        (r#""reset": true, "shuffle_keys": true"#, "then.shuffle_keys: cannot go with reset"),
        (r#""exit": 0, "delay_ms": 1"#, "then.delay_ms: cannot go with exit"),
        (r#""reset": true, "shuffle_keys": true, "truncate_bytes": 1"#, "ok"),
        (r#""drop": true, "ignore": true, "delay_ms": 1, "jitter_ms": 1"#, "ok"),
        (r#""close": true, "close_port": true, "inject": {"type": "Pause"}"#, "ok"),
    ];
    for (then, expected) in cases {
        assert_eq!(verdict("", then), expected, "{then}");
    }
}

#[test]
fn actions_must_suit_the_event() {
    #[rustfmt::skip]
    let cases = [
        ("connect", r#""close": true"#, "ok"),
        ("connect", r#""reset": true"#, "ok"),
        ("connect", r#""exit": true"#, "ok"),
        ("connect", r#""delay_ms": 1"#, "then.delay_ms: cannot go with the event connect"),
        ("start", r#""delay_ms": 1"#, "ok"),
        ("start", r#""jitter_ms": 1"#, "then.jitter_ms: cannot go with the event start"),
    ];
    for (event, then, expected) in cases {
        assert_eq!(verdict(&format!(r#""event": "{event}""#), then), expected);
    }
}

#[test]
fn parameters_must_be_usable() {
    const BASE64: &str = "then.reply: $base64 must stand alone, and hold Base64";
    const NOT_FOR_THE_GAME: &str = "then.inject.type: must be a request of the game-engine port";
    const STEP: &str = "then.inject.type: a Step would still run when the request is served";
    #[rustfmt::skip]
    let cases = [
        (r#""delay_ms": 3600000.0"#, "ok"),
        (r#""delay_ms": 3600001"#, "then.delay_ms: must be from 0 to 3600000, not 3600001"),
        (r#""corrupt_bytes": 0"#, "then.corrupt_bytes: must be from 1 to 1000000, not 0"),
        (r#""split_bytes": 0"#, "then.split_bytes: must be from 1 to 4294967295, not 0"),
        (r#""reply": {"a": {"$base64": "!"}}"#, BASE64),
        (r#""inject": {}"#, NOT_FOR_THE_GAME),
        (r#""inject": {"type": "Control"}"#, NOT_FOR_THE_GAME),
        (r#""inject": {"type": "Step"}"#, STEP),
        (r#""inject": {"type": "Step", "ack": true}"#, STEP),
        (r#""patch": {}"#, "then.patch: it needs set, remove or mutate"),
        (r#""patch": {"remove": [""]}"#, "then.patch: '' is no path; join 1 to 64 keys by dots"),
    ];
    for (then, expected) in cases {
        assert_eq!(verdict("", then), expected, "{then}");
    }
}

#[test]
fn a_malformed_action_is_named() {
    #[rustfmt::skip]
    let cases = [
        (r#""dorp": true"#, "then.dorp: unknown field `dorp`, expected one of `reply`, `error`"),
        (r#""drop": false, "drop": true"#, "then: duplicate field `drop`"),
        (r#""drop": null"#, "then.drop: invalid type: null, expected a boolean"),
        (r#""delay_ms": 1.5"#, "then.delay_ms: invalid value: floating point `1.5`"),
        (r#""exit": 256"#, "then.exit: give true, or an exit status from 0 to 255"),
    ];
    for (then, expected_start) in cases {
        let error = verdict("", then);
        assert!(error.starts_with(expected_start), "{error}");
    }
}

#[test]
fn conditions_must_be_satisfiable() {
    #[rustfmt::skip]
    let cases = [
        (r#""nth": 0"#, "when.nth: counts from 1"),
        (r#""nth": 1, "from_nth": 1"#, "when.from_nth: cannot go with nth"),
        (r#""probability": 1.5"#, "when.probability: must be from 0 to 1"),
        (r#""after_s": -1"#, "when.after_s: must not be negative"),
        (r#""after_s": 2, "before_s": 2"#, "when.before_s: must be above after_s"),
        (r#""type": []"#, "when.type: must not be empty"),
        (r#""port": "ge", "vehicle": "ego""#, "when.vehicle: means its own port"),
        (r#""event": "connect", "type": "Step""#, "when.type: needs the event request"),
        (r#""event": "start", "nth": 1"#, "when.event: start must stand alone"),
        (r#""fields": {"a": {"$min": "x"}}"#, "when.fields.a.$min: must be a number"),
    ];
    for (when, expected) in cases {
        assert_eq!(verdict(when, r#""close": true"#), expected, "{when}");
    }
}

#[test]
fn actions_are_written_in_a_fixed_order() {
    let text = r#"{"exit":false,"delay_ms":2.0,"drop":false,"id":null,"type":"wrong","error":"a"}"#;
    let then: Then = read_json(text.as_bytes()).unwrap();
    assert_eq!(
        serde_json::to_string(&then).unwrap(),
        r#"{"error":"a","type":"wrong","delay_ms":2,"exit":false}"#
    );
}

#[test]
fn toml_and_json_give_the_same_rules() {
    let json = r#"{"rules": [{"then": {"delay_ms": 5, "patch": {"remove": ["a"]}}}]}"#;
    let toml = "[[rules]]\nthen.patch.remove = ['a']\nthen.delay_ms = 5";
    assert_eq!(
        RulesFile::read(toml).unwrap(),
        RulesFile::read(json).unwrap()
    );
}
