//! `--match sequence`, and the comparison of requests that all modes share.

use backend_api::Matching;
use tcom_capture::Comparison;
use tcom_protocol::{Request, Value, table};

use crate::exchanges::{Exchange, control, get_gravity, pause, poll, step, teleport};
use crate::rig::{Case, Setup, check_cases};

#[test]
fn each_connection_keeps_its_own_order() {
    let recorded = [get_gravity(-9.0), control(0.5), poll(1), get_gravity(-3.0)];
    let cases = &[
        Case {
            name: "unchanged",
            live: &[get_gravity(-9.0), control(0.5), poll(1), get_gravity(-3.0)],
            complaints: &[],
        },
        Case {
            name: "the ports interleave differently",
            live: &[control(0.5), poll(1), get_gravity(-9.0), get_gravity(-3.0)],
            complaints: &[],
        },
        Case {
            name: "the client stops early",
            live: &[get_gravity(-9.0)],
            complaints: &[
                "unused records: 1 on GE, from GetGravity at drive.tcap:8",
                "unused records: 2 on vehicle 'ego', from Control at drive.tcap:4",
            ],
        },
    ];
    check_cases(|| Setup::new(Matching::Sequence, &recorded), cases);
}

#[test]
fn a_miss_names_what_was_expected() {
    let recorded = [control(0.5), poll(1)];
    let cases = &[
        Case {
            name: "another type",
            live: &[
                poll(1).fails(
                    "Replay miss of SensorRequest on vehicle 'ego': expected Control at \
                     drive.tcap:2.",
                ),
                control(0.5),
                poll(1),
            ],
            complaints: &[],
        },
        Case {
            name: "a changed request is sent again as recorded",
            live: &[
                control(0.9).fails(
                    "Replay miss of Control on vehicle 'ego': expected Control at \
                     drive.tcap:2, where throttle is 0.9 now, 0.5 in the recording.",
                ),
                control(0.5),
                poll(1),
            ],
            complaints: &[],
        },
        Case {
            name: "the client goes on after a changed request",
            live: &[
                control(0.9).fails(
                    "Replay miss of Control on vehicle 'ego': expected Control at \
                     drive.tcap:2, where throttle is 0.9 now, 0.5 in the recording.",
                ),
                poll(1),
            ],
            complaints: &["unused records: 1 on vehicle 'ego', from Control at drive.tcap:2"],
        },
        Case {
            name: "past the end",
            live: &[
                control(0.5),
                poll(1),
                poll(1).fails(
                    "Replay miss of SensorRequest on vehicle 'ego': the recording of this \
                     connection has ended, with SensorRequest at drive.tcap:4.",
                ),
            ],
            complaints: &[],
        },
        Case {
            name: "a port without records",
            live: &[
                pause().fails(
                    "Replay miss of Pause on GE: the recording has nothing on this \
                     connection.",
                ),
                control(0.5),
                poll(1),
            ],
            complaints: &[],
        },
    ];
    check_cases(|| Setup::new(Matching::Sequence, &recorded), cases);
}

#[test]
fn steps_order_a_vehicle_against_the_game_engine() {
    let recorded = [control(0.5), step(10), poll(1)];
    let cases = &[
        Case {
            name: "unchanged",
            live: &[control(0.5), step(10), poll(1)],
            complaints: &[],
        },
        Case {
            name: "a late control",
            live: &[step(10), control(0.5), poll(1)],
            complaints: &["Control on vehicle 'ego' was recorded after another count of steps"],
        },
        Case {
            name: "an early poll",
            live: &[control(0.5), poll(1), step(10)],
            complaints: &[
                "SensorRequest on vehicle 'ego' was recorded after another count of \
                     steps",
            ],
        },
    ];
    check_cases(|| Setup::new(Matching::Sequence, &recorded), cases);
}

#[test]
fn tolerance_and_ignored_fields_decide_what_is_equal() {
    // Each row has the tolerance, an ignored field, both positions, and whether they are equal.
    let cases = [
        (1e-6, None, 0.5, 0.500_000_5, true),
        (1e-6, None, 0.5, 0.500_002, false),
        (0.01, None, 0.5, 0.509, true),
        (0.01, None, 0.5, 0.511, false),
        (0.01, None, 1000.0, 1009.0, true),
        (0.01, None, 1000.0, 1011.0, false),
        (0.0, None, 0.5, 0.5, true),
        (1e-6, Some("pos"), 1.0, 2.0, true),
        (1e-6, Some("pos.0"), 1.0, 2.0, true),
        (1e-6, Some("pos.1"), 1.0, 2.0, false),
        (1e-6, Some("os"), 1.0, 2.0, false),
    ];
    for matching in [Matching::Sequence, Matching::Request, Matching::Time] {
        for (tolerance, ignored, recorded_m, live_m, is_equal) in cases {
            let ignored = ignored.map(str::to_owned);
            let mut setup = Setup::new(matching, &[teleport(recorded_m)]);
            setup.comparison = Comparison::new(tolerance, ignored.as_slice());
            let mut replay = setup.start();

            replay
                .server
                .request(None, &Request::new(teleport(live_m).request));
            let has_missed = replay.monitor.summary(true).miss_count > 0;
            assert_eq!(
                !has_missed && replay.complaints().is_empty(),
                is_equal,
                "{matching:?}, {tolerance}, {ignored:?}: {recorded_m} and {live_m}"
            );
        }
    }
}

#[test]
fn ids_and_uuids_never_count() {
    let load = |uuid: &str, id: i32| {
        let path = format!("/levels/a/{uuid}.json");
        let request = table! { "type" => "LoadScenario", "path" => path, "_id" => id };
        Exchange::new(request, table! { "type" => "MapLoaded" })
    };
    let mut recorded = load("11111111-2222-4333-8444-555555555555", 0);
    recorded.request.set("_id", Value::Nil);
    let mut replay = Setup::new(Matching::Sequence, &[recorded]).start();
    replay.expect(&[load("aaaaaaaa-bbbb-4ccc-8ddd-eeeeeeeeeeee", 77)]);
}
