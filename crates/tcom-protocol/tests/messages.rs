//! Typed arguments, dialects and the catalogue.

use std::collections::BTreeSet;

use tcom_protocol::catalogue::{self, Port};
use tcom_protocol::requests::{NameOrId, SensorRequest, Step, Teleport};
use tcom_protocol::{Dialect, Framing, Notice, NoticeKind, Request, Table, Value, table};

#[test]
fn arguments_follow_lua_rules() {
    let request = Request(table! {
        "vehicle" => 7, "pos" => [1, 2, 3], "rot" => Value::Nil, "reset" => 0, 5 => "key", "extra" => f64::NAN,
    });
    let teleport: Teleport = request.parse().unwrap();
    assert_eq!(
        (teleport.vehicle, teleport.pos, teleport.rot),
        (NameOrId::Id(7.0), [1.0, 2.0, 3.0], None)
    );
    assert_eq!((teleport.reset, teleport.safe_spawn), (Some(true), false));

    let request = Request(table! { "sensors" => Value::List(vec![]) });
    assert!(request.parse::<SensorRequest>().unwrap().sensors.is_empty());
}

#[test]
fn errors_name_the_field() {
    let teleport = |pos: Value| {
        let request = Request(table! { "type" => "Teleport", "vehicle" => "ego", "pos" => pos });
        request.parse::<Teleport>().unwrap_err().to_string()
    };
    assert_eq!(teleport(Value::Nil), "Teleport: field 'pos' is missing.");
    assert_eq!(
        teleport([1, 2].into()),
        "Teleport: field 'pos' must be a list of 3, not a list of 2."
    );
    assert_eq!(
        teleport([0.0, f64::NAN, 0.0].into()),
        "Teleport: field 'pos[1]' must be a finite number, not NaN."
    );

    let step = |count: f64| {
        Request(table! { "type" => "Step", "count" => count })
            .parse::<Step>()
            .unwrap_err()
    };
    assert_eq!(
        step(1.5).to_string(),
        "Step: field 'count' must be a whole number, not 1.5."
    );
    assert_eq!(
        step(0.0).to_string(),
        "Step: field 'count' must be from 1 to 1000000, not 0."
    );

    let poll = Request(table! { "sensors" => table! { "mine" => table! { "type" => true } } });
    assert!(
        poll.parse::<SensorRequest>()
            .unwrap_err()
            .to_string()
            .contains("'sensors.mine.type' must be text")
    );
}

fn dialect(version: &'static str) -> Dialect {
    let hello = Request(table! { "type" => "Hello", "protocolVersion" => version });
    Dialect::default().after(&hello, Framing::Binary, None)
}

fn reply_types(request: Table, version: &'static str) -> Vec<Value> {
    let replies = catalogue::lookup(&Request(request))
        .unwrap()
        .replies(table! { "data" => 1 }, &dialect(version));
    replies
        .iter()
        .map(|reply| reply.0["type"].clone())
        .collect()
}

#[test]
fn replies_depend_on_dialect_and_fields() {
    let kind = |kind: &'static str| table! { "type" => kind };
    assert_eq!(
        reply_types(kind("PollCamera"), "v1.21"),
        ["PollCamera".into(), "PolledCamera".into()]
    );
    assert_eq!(
        reply_types(kind("PollCamera"), "v1.22"),
        ["PollCamera".into()]
    );
    assert_eq!(
        reply_types(kind("GetCenterOfGravity"), "v1.27"),
        [Value::Nil]
    );
    assert_eq!(reply_types(kind("SetLicensePlate"), "v1.19"), []);
    assert_eq!(
        reply_types(kind("SetLicensePlate"), "v1.22"),
        ["SetLicensePlate".into()]
    );
    assert_eq!(
        reply_types(table! { "type" => "Step", "ack" => false }, "v1.27"),
        []
    );
    assert_eq!(
        reply_types(table! { "type" => "Step", "ack" => true }, "v1.27"),
        ["Stepped".into()]
    );
    assert_eq!(
        reply_types(kind("JoinPlatoon"), "v1.26"),
        ["platoonJoined".into()]
    );
    assert_eq!(
        reply_types(
            table! { "type" => "JoinPlatoon", "platoonId" => 1 },
            "v1.27"
        ),
        ["JoinPlatoon".into()]
    );
}

#[test]
fn every_row_of_the_catalogue_is_reachable() {
    let mut seen = BTreeSet::new();
    for entry in catalogue::entries() {
        assert!(
            seen.insert((entry.request, entry.when_set)),
            "{entry:?} is listed twice"
        );
        let mut request = table! { "type" => entry.request };
        request.extend(entry.when_set.map(|field| (field, true)));
        assert_eq!(catalogue::lookup(&Request(request)), Some(entry));
    }
}

#[test]
fn a_sensor_poll_shows_its_port() {
    let poll = |sensor: Table| {
        Request(table! { "type" => "SensorRequest", "sensors" => table! { "s" => sensor } })
    };
    assert_eq!(
        catalogue::intended_port(&poll(table! { "type" => "Timer", "vehicle" => "ego" })),
        Port::Ge
    );
    assert_eq!(
        catalogue::intended_port(&poll(table! { "type" => "State" })),
        Port::Vehicle
    );
}

#[test]
fn a_notice_cannot_forge_a_log_line() {
    let notice = Notice::new(NoticeKind::Model, "a\nb\u{1b}[31m \"é\"\u{202e}");
    assert_eq!(notice.message, r#"a\nb\u{1b}[31m "é"\u{202e}"#);
    assert_eq!(
        Notice::new(NoticeKind::Model, "x".repeat(10_000))
            .message
            .len(),
        603
    );
}
