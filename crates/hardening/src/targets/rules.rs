//! Rules files, and what their rules do to some traffic.

use tcom_protocol::{Dialect, Frame, Framing, Request, msgpack, table};
use tcom_rules::{Event, RuleBook, RulesFile, Seen};

pub fn rules(input: &[u8]) -> bool {
    let Some(file) = tcom_capture::text::decode(input)
        .ok()
        .and_then(|text| RulesFile::read(&text).ok())
    else {
        return false;
    };
    let Ok(mut book) = RuleBook::new(&file.rules, 1, false) else {
        return false;
    };
    book.start();
    let (dialect, state) = (
        Dialect::default(),
        table! { "pos" => [1, 2, 3], "name" => "ego", "on" => true },
    );
    let reply = table! { "type" => "SensorData", "_id" => 1, "data" => table! { "it" => table! { "state" => state } } };
    let reply = Frame {
        framing: Framing::Binary,
        payload: msgpack::encode(&reply, &dialect).into(),
    };
    let requests = [
        (
            None,
            table! { "type" => "Step", "_id" => 1, "count" => 5, "ack" => true },
        ),
        (
            None,
            table! { "type" => "LoadScenario", "_id" => 2, "path" => "/levels/a/scenarios/b.json" },
        ),
        (
            Some("ego"),
            table! { "type" => "Control", "_id" => 3, "throttle" => 0.5 },
        ),
        (
            Some("ego"),
            table! { "type" => "SensorRequest", "sensors" => table! { "it" => table! { "type" => "State" } } },
        ),
    ];
    for (time_s, (vehicle, request)) in (0..16).map(f64::from).zip(requests.into_iter().cycle()) {
        let seen = Seen {
            event: Event::Request,
            request: &request,
            vehicle,
            port: 1,
            wall_s: time_s,
            world_s: time_s,
        };
        let Some(mut plan) = book.decide(&seen) else {
            continue;
        };
        let _ = (
            plan.exit_status(),
            plan.injected(),
            plan.stub(&Request(request), &dialect),
        );
        book.remember(&mut plan, || vec![reply.payload.clone()]);
        plan.apply(vec![reply.clone()], &dialect);
    }
    true
}
