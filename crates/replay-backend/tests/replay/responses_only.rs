//! Recordings that hold the replies but not the requests, and those that cannot be replayed.

use backend_api::Matching;
use tempfile::TempDir;

use crate::exchanges::{
    connect, control, get_gravity, pause, poll, poll_sensors, step, step_without_ack,
};
use crate::rig::{Case, Setup, check_cases};

#[test]
fn a_sequence_compares_only_types_and_names() {
    let recorded = [control(0.5), poll(1), step(10)];
    let cases = &[
        Case {
            name: "changed values go unnoticed",
            live: &[control(0.9), poll(1), step(99)],
            complaints: &[],
        },
        Case {
            name: "a request without a reply has left no record",
            live: &[step_without_ack(5), control(0.5), poll(1), step(10)],
            complaints: &[],
        },
        Case {
            name: "another type",
            live: &[
                pause().fails(
                    "Replay miss of Pause on GE: expected the reply Stepped at \
                     drive.tcap:4.",
                ),
                control(0.5),
                poll(1),
                step(10),
            ],
            complaints: &[],
        },
        Case {
            name: "another sensor",
            live: &[
                control(0.5),
                poll_sensors(&[("other", "State", 1)]).fails(
                    "Replay miss of SensorRequest on vehicle 'ego': expected the reply \
                     SensorData at drive.tcap:3, which is for 'state', not 'other'.",
                ),
                poll(1),
                step(10),
            ],
            complaints: &[],
        },
    ];
    check_cases(
        || Setup::responses_only(Matching::Sequence, &recorded),
        cases,
    );
}

#[test]
fn a_port_is_given_only_for_the_recorded_vehicle() {
    let recorded = [connect("ego", 5000)];
    let cases = &[Case {
        name: "another vehicle",
        live: &[
            connect("other", 0).fails(
                "Replay miss of StartVehicleConnection on GE: expected the reply \
                     StartVehicleConnection at drive.tcap:2, which is for 'ego', not \
                     'other'.",
            ),
            connect("ego", 0),
        ],
        complaints: &[],
    }];
    check_cases(
        || Setup::responses_only(Matching::Sequence, &recorded),
        cases,
    );
}

#[test]
fn each_awaited_step_counts_as_one() {
    let recorded = [
        poll(0),
        step(10),
        control(0.5),
        poll(10),
        step(10),
        poll(20),
    ];
    let cases = &[
        Case {
            name: "steps of other lengths",
            live: &[
                step(1),
                control(0.9),
                poll(10),
                step_without_ack(3),
                step(500),
                poll(20),
            ],
            complaints: &[],
        },
        Case {
            name: "a removed setter",
            live: &[step(10), step(10), poll(20)],
            complaints: &[
                "Step on GE passes over a recorded Controlled on vehicle 'ego', whose \
                     effect stays in the replies",
            ],
        },
        Case {
            name: "one step too many",
            live: &[
                step(1),
                control(0.5),
                step(1),
                step(1),
                poll(0).fails(
                    "Replay miss of SensorRequest on vehicle 'ego': the recording has no \
                     SensorRequest after 3 Step requests; the nearest is after 2, at \
                     drive.tcap:7.",
                ),
            ],
            complaints: &[],
        },
    ];
    check_cases(|| Setup::responses_only(Matching::Time, &recorded), cases);
}

#[test]
fn a_recorded_error_answers_any_request() {
    for matching in [Matching::Sequence, Matching::Time] {
        let mut replay = Setup::responses_only(matching, &[pause().fails("No.")]).start();
        replay.expect(&[get_gravity(0.0).fails("No.")]);
    }
}

#[test]
fn a_capture_that_lacks_what_the_mode_needs_is_refused() {
    let requests_only = Setup {
        has_replies: false,
        ..Setup::new(Matching::Sequence, &[pause()])
    };
    let cases = [
        (
            Setup::responses_only(Matching::Request, &[pause()]),
            "--match request needs the requests",
        ),
        (requests_only, "it holds only requests"),
        (Setup::new(Matching::Sequence, &[]), "it holds no record"),
    ];
    for (setup, cause) in cases {
        let Err(error) = setup.load(&TempDir::new().unwrap()) else {
            panic!("a capture was loaded, although {cause}");
        };
        assert!(
            error.to_string().contains(&format!("drive.tcap: {cause}")),
            "{error}"
        );
    }
}
