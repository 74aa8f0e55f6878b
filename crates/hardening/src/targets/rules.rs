//! The fuzz target for rules files.

use tcom_protocol::messages::{Control, LoadScenario, SensorRequest, StepWithAck};
use tcom_protocol::{Dialect, Frame, Framing, Reply, Request, msgpack, table};
use tcom_rules::{Event, MatchInput, RuleSet, RulesFile};

/// The sample requests are sent this often in all, one a second, so that rules which count requests
/// or wait for a time fire too.
const REQUEST_COUNT: u32 = 16;

/// Reads the input as a rules file, and applies its rules to some sample traffic.
pub fn rules(input: &[u8]) -> bool {
    let Ok(text) = tcom_capture::text::decode(input) else {
        return false;
    };
    let Ok(file) = RulesFile::read(&text) else {
        return false;
    };
    let Ok(mut rule_set) = RuleSet::new(&file.rules, 1, false) else {
        return false;
    };
    rule_set.fire_start_rules();

    let dialect = Dialect::default();
    let reply = sample_reply(&dialect);
    let times_s = (0..REQUEST_COUNT).map(f64::from);
    for (time_s, (vehicle, request)) in times_s.zip(sample_requests().into_iter().cycle()) {
        let seen = MatchInput {
            event: Event::Request,
            request: request.table(),
            vehicle,
            port: 1,
            wall_s: time_s,
            world_s: time_s,
        };
        let Some(mut plan) = rule_set.evaluate(&seen) else {
            continue;
        };
        // The results do not matter, only that nothing panics.
        let _ = plan.exit_status();
        let _ = plan.take_injected_requests();
        let _ = plan.stub_replies(&request, &dialect);
        rule_set.cache_replies(&mut plan, || vec![reply.payload.clone()]);
        plan.apply(vec![reply.clone()], &dialect);
    }
    true
}

/// Returns a few requests, each with the vehicle that it is for.
fn sample_requests() -> [(Option<&'static str>, Request); 4] {
    let step = Request::of(
        StepWithAck::TYPE,
        table! { "_id" => 1, "count" => 5, "ack" => true },
    );
    let load = Request::of(
        LoadScenario::TYPE,
        table! {
            "_id" => 2,
            "path" => "/levels/a/scenarios/b.json",
        },
    );
    let control = Request::of(Control::TYPE, table! { "_id" => 3, "throttle" => 0.5 });
    let sensors = table! { "it" => table! { "type" => "State" } };
    let poll = Request::of(SensorRequest::TYPE, table! { "sensors" => sensors });
    [
        (None, step),
        (None, load),
        (Some("ego"), control),
        (Some("ego"), poll),
    ]
}

/// Returns a reply with nested fields of several types, for the rules to edit.
fn sample_reply(dialect: &Dialect) -> Frame {
    let state = table! { "pos" => [1, 2, 3], "name" => "ego", "on" => true };
    let data = table! { "it" => table! { "state" => state } };
    let Reply(reply) = Reply::of(SensorRequest::TYPE, table! { "_id" => 1, "data" => data });
    Frame {
        framing: Framing::Binary,
        payload: msgpack::encode(&reply, dialect).into(),
    }
}
