//! Typed arguments and replies, dialects, and what follows from the declarations.

use serde::Deserialize;
use std::collections::BTreeMap;

use tcom_protocol::messages::{
    Count, LoadScenario, MessageType, NameOrId, PollCamera, Port, Purpose, SpawnVehicle,
    StartVehicleConnection,
};
use tcom_protocol::sensors::sensor_of;
use tcom_protocol::{Dialect, Framing, Request, Table, Value, lint, printable, table};

#[derive(Debug, Deserialize)]
struct Example<'a> {
    #[serde(borrow)]
    vehicle: NameOrId<'a>,
    pos: [f64; 3],
    rot: Option<[f64; 4]>,
    reset: Option<bool>,
    #[serde(default)]
    safe_spawn: bool,
    count: Option<Count<1, 1000>>,
    sensors: Option<BTreeMap<&'a str, BTreeMap<&'a str, &'a str>>>,
}

#[test]
fn arguments_follow_lua_rules() {
    let request = Request::new(table! {
        "vehicle" => 7,
        "pos" => [1, 2, 3],
        "rot" => Value::Nil,
        "reset" => 0,
        "count" => 2.0,
        "sensors" => Value::List(vec![]),
        5 => "key",
        "extra" => f64::NAN,
    });
    let example: Example = request.parse().unwrap();
    assert_eq!(example.vehicle, NameOrId::Id(7.0));
    assert_eq!(example.pos, [1.0, 2.0, 3.0]);
    assert_eq!(example.rot, None);
    assert_eq!(example.reset, Some(true));
    assert!(!example.safe_spawn);
    assert_eq!(example.count, Some(Count(2)));
    assert_eq!(example.sensors, Some(BTreeMap::new()));
}

#[test]
fn errors_name_the_field() {
    let cases: [(&str, Value, &str); 6] = [
        ("pos", Value::Nil, "'pos' is missing"),
        (
            "pos",
            [1, 2].into(),
            "'pos' must be a list of 3, not a list of 2",
        ),
        (
            "pos",
            [0.0, f64::NAN, 0.0].into(),
            "'pos[1]' must be a finite number, not NaN",
        ),
        (
            "count",
            1.5.into(),
            "'count' must be a whole number, not 1.5",
        ),
        ("count", 0.into(), "'count' must be from 1 to 1000, not 0"),
        (
            "sensors",
            table! { "mine" => table! { "type" => true } }.into(),
            "'sensors.mine.type' must be text, not true",
        ),
    ];
    for (key, value, problem) in cases {
        let mut fields = table! { "type" => "Example", "vehicle" => "ego", "pos" => [1, 2, 3] };
        fields.set(key, value);
        let error = Request::new(fields).parse::<Example>().unwrap_err();
        assert_eq!(error.to_string(), format!("Example: field {problem}."));
    }
}

fn request(name: &'static str, mut fields: Table) -> Request {
    fields.push("type", name);
    Request::new(fields)
}

#[test]
fn replies_depend_on_dialect_and_fields() {
    let cases: [(_, _, _, &[Option<&str>]); 9] = [
        (
            "PollCamera",
            table! {},
            "v1.21",
            &[Some("PollCamera"), Some("PolledCamera")],
        ),
        ("PollCamera", table! {}, "v1.22", &[Some("PollCamera")]),
        ("GetCenterOfGravity", table! {}, "v1.27", &[None]),
        ("SetLicensePlate", table! {}, "v1.19", &[]),
        (
            "SetLicensePlate",
            table! {},
            "v1.22",
            &[Some("SetLicensePlate")],
        ),
        ("Step", table! { "ack" => false }, "v1.27", &[]),
        (
            "Step",
            table! { "ack" => true },
            "v1.27",
            &[Some("Stepped")],
        ),
        ("JoinPlatoon", table! {}, "v1.26", &[Some("platoonJoined")]),
        (
            "JoinPlatoon",
            table! { "platoonId" => 1 },
            "v1.27",
            &[Some("JoinPlatoon")],
        ),
    ];
    for (name, fields, version, expected) in cases {
        let hello = request("Hello", table! { "protocolVersion" => version });
        let dialect = Dialect::default().after(&hello, Framing::Binary, None);
        let declaration = request(name, fields).declaration().unwrap();
        let replies: Vec<_> = declaration
            .replies(table! { "data" => 1 }, &dialect)
            .collect();
        let types: Vec<_> = replies
            .iter()
            .map(|reply| reply.0["type"].as_text())
            .collect();
        assert_eq!(types, expected, "{name} under {version}");
    }
}

#[test]
fn every_message_is_found_by_its_request() {
    for message in MessageType::all() {
        let fields = message.declaration().when_set.map(|field| (field, true));
        let request = Request::of(message, fields.into_iter().collect());
        assert_eq!(request.message_type(), Some(message));
    }
}

#[test]
fn a_reply_alone_tells_its_message() {
    let cases = [
        ("MapLoaded", Some(LoadScenario::TYPE)),
        ("PollCamera", Some(PollCamera::TYPE)),
        ("VehicleSpawned", Some(SpawnVehicle::TYPE)),
        ("StartVehicleConnection", Some(StartVehicleConnection::TYPE)),
        ("LoadScenario", None),
    ];
    for (name, expected) in cases {
        assert_eq!(
            MessageType::of_reply(&table! { "type" => name }),
            expected,
            "{name}"
        );
    }
}

#[test]
fn the_purpose_is_declared_and_not_guessed_from_the_name() {
    let cases = [
        ("GetGravity", table! {}, Purpose::Query),
        ("Control", table! {}, Purpose::Setter),
        ("SpawnVehicle", table! {}, Purpose::SetterWithResult),
        ("QueueLuaCommandGE", table! {}, Purpose::Setter),
        (
            "QueueLuaCommandGE",
            table! { "resp" => true },
            Purpose::Query,
        ),
        ("SetSomethingUnknown", table! {}, Purpose::Query),
    ];
    for (name, fields, expected) in cases {
        assert_eq!(request(name, fields).purpose(), expected, "{name}");
    }
}

#[test]
fn only_requests_for_rendered_sensors_name_one() {
    let cases = [
        ("OpenLidar", Some("Lidar/roof")),
        ("GetPPIRadar", Some("Radar/roof")),
        ("OpenIdealRADAR", None),
        ("GetLidarSensorPosition", None),
    ];
    for (name, expected) in cases {
        let sensor = sensor_of(&request(name, table! { "name" => "roof" }));
        assert_eq!(sensor.as_deref(), expected, "{name}");
    }
}

#[test]
fn a_sensor_poll_shows_its_port() {
    let poll = |sensor: Table| {
        request(
            "SensorRequest",
            table! { "sensors" => table! { "s" => sensor } },
        )
    };
    assert_eq!(
        poll(table! { "type" => "Timer", "vehicle" => "ego" }).intended_port(),
        Port::Ge
    );
    assert_eq!(
        poll(table! { "type" => "State" }).intended_port(),
        Port::Vehicle
    );
}

#[test]
fn the_declared_keys_show_typos_and_flags_that_only_look_false() {
    let control = request(
        "Control",
        table! { "throtle" => 1, "is_adas" => 0, "colour" => 1 },
    );
    let expected = [
        "Control has the unknown key 'throtle', which is ignored; is it 'throttle'?",
        "Control has 0 for 'is_adas', which the game takes as true; send false",
    ];
    assert_eq!(lint::suspicious_fields(&control), expected);
}

#[test]
fn a_clients_text_cannot_forge_a_log_line() {
    assert_eq!(
        printable("a\nb\u{1b}[31m \"é\"\u{202e}"),
        r#"a\nb\u{1b}[31m "é"\u{202e}"#
    );
    assert_eq!(printable(&"x".repeat(10_000)).len(), 603);
}
