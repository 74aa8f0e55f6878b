//! The stages of admission and delivery: rules, journal and lint.

use server_core::{ClockMode, Notices, Options, RefusalPolicy};
use tcom_protocol::table;

use crate::fake_backend::FakeBackend;
use crate::rig::{Rig, step};

fn rig_with_rule(json: &str) -> Rig {
    let rig = Rig::new(ClockMode::Stepped, FakeBackend::default());
    let rule = tcom_rules::read_json(json.as_bytes()).unwrap();
    rig.rules.add_rules(vec![rule]).unwrap();
    rig
}

#[test]
fn a_rule_acts_before_the_backend_in_its_place_or_on_its_reply() {
    let cases: [(_, &[&str], &[&str]); 4] = [
        (
            r#"{"error": "boom"}"#,
            &["1 by rule after 0ns: error: boom"],
            &["2 Look@0"],
        ),
        (
            r#"{"delay_ms": 250}"#,
            &["1 by rule after 250ms: Step@0"],
            &["2 Look@5"],
        ),
        (
            r#"{"patch": {"set": {"frames": 9}}}"#,
            &["1 by rule after 0ns: Step@9"],
            &["2 Look@5"],
        ),
        (r#"{"exit": 3}"#, &["exit Some(3)"], &[]),
    ];
    for (action, outputs, afterwards) in cases {
        let mut rig = rig_with_rule(&format!(
            r#"{{"when": {{"type": "Step"}}, "then": {action}}}"#
        ));
        let [first, second] = [rig.connect(None), rig.connect(None)];
        rig.send(first, "Step", step(5, true));
        assert_eq!(rig.turn(), outputs, "{action}");
        rig.send(second, "Look", table! {});
        assert_eq!(rig.turn(), afterwards, "{action}");
    }
}

#[test]
fn a_mistake_in_a_request_is_a_notice_and_under_strict_an_error() {
    let typo = "Step has the unknown key 'cuont', which is ignored; is it 'count'?";
    for (policy, start) in [
        (RefusalPolicy::UnlessHarmless, "1 Step@0"),
        (
            RefusalPolicy::Always,
            "1 error: Refused under --strict: Step has",
        ),
    ] {
        let mut rig = Rig::with(
            Options::stepped(),
            FakeBackend::default(),
            Notices::new(policy, &[]),
        );
        let client = rig.connect(None);
        let outputs = rig.ask(client, "Step", table! { "cuont" => 1, "ack" => true });
        assert!(outputs[0].starts_with(start), "{outputs:?}");
        assert_eq!(rig.notice_texts(), [typo]);
    }
}

#[test]
fn an_error_that_no_client_waits_for_is_reported() {
    let mut rig = rig_with_rule(r#"{"when": {"type": "Step"}, "then": {"error": "boom"}}"#);
    let client = rig.connect(None);
    rig.ask(client, "Step", step(5, false));
    assert_eq!(
        rig.notice_texts(),
        ["Step failed, and its client cannot know: boom"]
    );
}
