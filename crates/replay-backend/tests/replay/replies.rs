//! Replies that are not simply the recorded ones: handshakes, dialects and lost sensor data.

use backend_api::Matching;
use tcom_capture::game::attachments::UNSAVED_PLACEHOLDER;
use tcom_protocol::{Dialect, Framing, Request, Value, table};

use crate::exchanges::{Exchange, hello, pause, quit};
use crate::rig::Setup;

fn environment_paths(home: &'static str, user: &'static str) -> Exchange {
    Exchange::new(
        table! { "type" => "GetEnvironmentPaths" },
        table! { "type" => "GetEnvironmentPaths", "home" => home, "user" => user },
    )
}

#[test]
fn the_handshake_stands_outside_the_order() {
    let paths = environment_paths("/game", "/user");
    let mut replay = Setup::new(Matching::Sequence, &[paths.clone(), pause()]).start();
    replay.expect(&[hello(), pause(), paths.clone(), paths, quit()]);
    assert!(replay.complaints().is_empty());
}

#[test]
fn a_neutral_reply_stands_in_for_a_missing_handshake() {
    let mut replay = Setup::new(Matching::Sequence, &[pause()]).start();
    replay.expect(&[
        environment_paths("/beamng-mock", "/beamng-mock/user/current"),
        pause(),
    ]);
    assert_eq!(
        replay.complaints(),
        ["harmless: the recording lacks GetEnvironmentPaths; a neutral reply stands in"]
    );
}

#[test]
fn the_live_dialect_decides_on_a_second_ack() {
    let poll_gps = Exchange::new(
        table! { "type" => "PollGPSGE", "name" => "a" },
        table! { "type" => "PollGPSGE", "data" => 7 },
    );
    let cases: [(&str, Exchange, &[&str]); 4] = [
        (
            "v1.21",
            poll_gps.clone(),
            &["PollGPSGE", "PolledGPSGECompleted"],
        ),
        ("v1.22", poll_gps.clone(), &["PollGPSGE"]),
        ("v1.21", poll_gps.fails("No."), &["No."]),
        ("v1.21", pause(), &["Paused"]),
    ];
    for (version, exchange, expected) in cases {
        let mut replay = Setup::new(Matching::Sequence, std::slice::from_ref(&exchange)).start();
        let dialect = Dialect::of(version.parse().unwrap(), Framing::Binary);
        let replies = replay
            .server
            .serve(None, &Request::new(exchange.request), &dialect)
            .replies;

        let types_or_errors: Vec<_> = replies
            .iter()
            .filter_map(|reply| reply.0["type"].as_text().or(reply.error_text()))
            .collect();
        assert_eq!(types_or_errors, expected, "{version}");
        assert_eq!(Some(&replies[0].0), exchange.reply.as_ref());
    }
}

#[test]
fn a_request_whose_reply_was_not_recorded_is_a_miss() {
    let mut replay = Setup::new(Matching::Sequence, &[pause().unanswered()]).start();
    replay.expect(&[pause().fails(
        "Replay miss of Pause on GE: the request at drive.tcap:2 has no reply in the recording.",
    )]);
}

#[test]
fn bytes_that_the_game_did_not_save_become_an_empty_reading() {
    // Each row has the types of a request and of its reply, and whether the reply is a reading.
    let cases = [
        ("PollUltrasonic", "PollUltrasonic", true),
        ("GetPPIRadar", "GetPPIRadar", true),
        ("GetRangeDopplerRadar", "GetRangeDopplerRadar", true),
        ("GetFullCameraRequest", "FullCameraRequest", true),
        ("CollectAdHocPollRequestCamera", "AdHocPollRequest", true),
        ("CollectAdHocPollRequestRadar", "AdHocPollRequestData", true),
        ("PollFutureSensor", "PollFutureSensor", true),
        ("GetFutureThing", "FutureThing", false),
        ("GetGravity", "Gravity", false),
    ];
    for (request_type, reply_type, is_reading) in cases {
        let with_data = |data: Value| {
            let reply = table! { "type" => reply_type, "data" => data };
            Exchange::new(table! { "type" => request_type }, reply)
        };
        let recorded = [with_data(UNSAVED_PLACEHOLDER.into())];
        let mut replay = Setup::new(Matching::Sequence, &recorded).start();

        if is_reading {
            replay.expect(&[with_data(Value::Binary(Vec::new()))]);
            let notice = format!(
                "the recording lacks the data of {reply_type}; filler or an empty reading stands in"
            );
            assert_eq!(replay.notices(), [notice]);
        } else {
            replay.expect(&recorded);
            assert!(replay.notices().is_empty());
        }
    }
}
